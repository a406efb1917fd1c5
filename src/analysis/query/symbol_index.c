#include "analysis/query/symbol_index.h"

void symbol_index_init(struct symbol_index *symbol_index, struct run *const *runs, size_t run_count,
                       enum symbol_index_grain grain) {
    *symbol_index = (struct symbol_index){.runs = runs, .run_count = run_count, .grain = grain};
    symbol_index->of_symbol = xcalloc(run_count, sizeof *symbol_index->of_symbol);
    for (size_t run = 0; run < run_count; run++)
        vec_extend(&symbol_index->of_symbol[run], runs[run]->dict->symbols.count);
    if (run_count > 1) {
        symbol_index->matched = xcalloc(run_count, sizeof(struct matched_image *));
        run_matching_images(runs, run_count, symbol_index->matched);
    }
}

void symbol_index_deinit(struct symbol_index *symbol_index) {
    for (size_t run = 0; run < symbol_index->run_count; run++)
        vec_free(&symbol_index->of_symbol[run]);
    for (size_t run = 0; symbol_index->matched && run < symbol_index->run_count; run++)
        free(symbol_index->matched[run]);
    free(symbol_index->matched);
    free(symbol_index->of_symbol);
    map_free(&symbol_index->entries);
    strtab_deinit(&symbol_index->names);
}

void symbol_index_describe(const struct symbol_index *symbol_index, struct report *report) {
    for (size_t run = 0; symbol_index->matched && run < symbol_index->run_count; run++) {
        const struct dict *dict = symbol_index->runs[run]->dict;
        for (image_id image = 0; image < dict->images.count; image++)
            if (strcmp(dict_image_name(dict, image), symbol_index->matched[run][image].name) != 0)
                report_note(report, "%s of %s is taken to be %s.", dict_image_name(dict, image),
                            symbol_index->runs[run]->label, symbol_index->matched[run][image].name);
    }
    vec_each (entry, &symbol_index->entries)
        if (entry->name && !strcmp(entry->name, POOLED_FUNCTIONS))
            report_note(report, "%s was rebuilt, so its functions without names are one row.",
                        entry->image);
}

uint32_t symbol_index_add(struct symbol_index *symbol_index, size_t run, symbol_id symbol) {
    const struct dict *dict = symbol_index->runs[run]->dict;
    const char *name =
        symbol_index->grain == INDEX_BY_IMAGE ? NULL : dict_symbol_name(dict, symbol);
    image_id image = dict_symbol_image(dict, symbol);
    const struct matched_image *matched =
        symbol_index->matched ? &symbol_index->matched[run][image] : NULL;
    AUTO_FREE char *matched_name =
        matched && name ? run_matching_function_name(dict, symbol, matched->was_rebuilt) : NULL;
    uint32_t image_key =
        strtab_add(&symbol_index->names, matched ? matched->name : dict_image_name(dict, image));
    uint32_t name_key = strtab_add(&symbol_index->names, matched ? matched_name : name);
    uint32_t namesake =
        symbol_index->grain == INDEX_BY_SYMBOL && symbol_index->run_count == 1 ? symbol : 0;
    struct symbol_index_entry *entry =
        map_put(&symbol_index->entries, image_key, name_key, namesake);
    if (!entry->image) {
        entry->image = strtab_text(&symbol_index->names, image_key);
        entry->name = name ? strtab_text(&symbol_index->names, name_key) : NULL;
        entry->run = (uint32_t)run;
        entry->symbol = symbol;
    }
    uint32_t id = map_index(&symbol_index->entries, entry);
    symbol_index->of_symbol[run].at[symbol] = id + 1;
    return id;
}
