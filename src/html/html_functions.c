#include "html/html_functions.h"

#include "html/write_each.h"

static const struct symbol_index_entry *entry_of(const struct html_functions *functions,
                                                 uint32_t id) {
    static const struct symbol_index_entry folded = {.image = "", .name = "[folded]"};
    return id == PATHS_FOLDED ? &folded : &functions->symbol_index->entries.at[id];
}

static const char *image_of(const struct dict *dict, symbol_id symbol) {
    return dict_image_name(dict, dict_symbol_image(dict, symbol));
}

/* Every symbol of each function that has a symbol of another name or image in this run. */
static void write_own_names(struct json *json, const struct html_functions *functions, size_t run) {
    const struct symbol_index *symbol_index = functions->symbol_index;
    const struct dict *dict = symbol_index->runs[run]->dict;
    const u32_list *entries = &symbol_index->of_symbol[run]; /* each plus one */
    AUTO_FREE bool *differs = xcalloc(symbol_index->entries.count + 1, sizeof *differs);
    for (symbol_id symbol = 0; symbol < entries->count; symbol++) {
        if (!entries->at[symbol])
            continue;
        const struct symbol_index_entry *entry = entry_of(functions, entries->at[symbol] - 1);
        differs[entries->at[symbol]] |= strcmp(entry->name, dict_symbol_name(dict, symbol)) != 0 ||
                                        strcmp(entry->image, image_of(dict, symbol)) != 0;
    }
    json_begin_array(json, NULL);
    for (symbol_id symbol = 0; symbol < entries->count; symbol++) {
        if (!differs[entries->at[symbol]])
            continue;
        typeof(functions->ids.at) id = map_get(&functions->ids, entries->at[symbol] - 1);
        if (!id)
            continue;
        json_begin_array(json, NULL);
        json_uint(json, NULL, map_index(&functions->ids, id));
        json_string(json, NULL, image_of(dict, symbol));
        json_string(json, NULL, dict_symbol_name(dict, symbol));
        json_end_array(json);
    }
    json_end_array(json);
}

void html_functions(struct json *json, const char *key, const struct html_functions *functions) {
    json_begin_object(json, key);
    WRITE_EACH(json, "name", id, &functions->ids, json_string, entry_of(functions, id->key)->name);
    WRITE_EACH(json, "image", id, &functions->ids, json_string,
               entry_of(functions, id->key)->image);
    WRITE_EACH(json, "chosen", id, &functions->ids, json_uint,
               id->key == PATHS_FOLDED || symbol_index_is_chosen(functions->symbol_index, id->key));
    json_begin_array(json, "ownNames");
    for (size_t run = 0; run < functions->symbol_index->run_count; run++)
        write_own_names(json, functions, run);
    json_end_array(json);
    json_end_object(json);
}
