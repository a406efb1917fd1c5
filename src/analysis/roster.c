#include "analysis/roster.h"

void roster_init(struct roster *roster, struct run *const *runs, size_t run_count,
                 enum roster_grain grain) {
    *roster = (struct roster){.runs = runs, .run_count = run_count, .grain = grain};
    roster->of_symbol = xcalloc(run_count, sizeof *roster->of_symbol);
    for (size_t run = 0; run < run_count; run++)
        vec_extend(&roster->of_symbol[run], runs[run]->dict->symbols.count);
}

void roster_deinit(struct roster *roster) {
    for (size_t run = 0; run < roster->run_count; run++)
        vec_free(&roster->of_symbol[run]);
    free(roster->of_symbol);
    map_free(&roster->entries);
    strtab_deinit(&roster->names);
}

uint32_t roster_add(struct roster *roster, size_t run, symbol_id symbol) {
    const struct dict *dict = roster->runs[run]->dict;
    const char *name = roster->grain == ROSTER_IMAGES ? NULL : dict_symbol_name(dict, symbol);
    uint32_t image_key =
        strtab_add(&roster->names, dict_image_name(dict, dict_symbol_image(dict, symbol)));
    uint32_t name_key = strtab_add(&roster->names, name);
    uint32_t namesake = roster->grain == ROSTER_SYMBOLS && roster->run_count == 1 ? symbol : 0;
    struct roster_entry *entry = map_put(&roster->entries, image_key, name_key, namesake);
    if (!entry->image) {
        entry->image = strtab_text(&roster->names, image_key);
        entry->name = name ? strtab_text(&roster->names, name_key) : NULL;
        entry->run = (uint32_t)run;
        entry->symbol = symbol;
    }
    uint32_t id = map_index(&roster->entries, entry);
    roster->of_symbol[run].at[symbol] = id + 1;
    return id;
}
