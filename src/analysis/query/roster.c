#include "analysis/query/roster.h"

void roster_init(struct roster *roster, struct run *const *runs, size_t run_count,
                 enum roster_grain grain) {
    *roster = (struct roster){.runs = runs, .run_count = run_count, .grain = grain};
    roster->of_symbol = xcalloc(run_count, sizeof *roster->of_symbol);
    for (size_t run = 0; run < run_count; run++)
        vec_extend(&roster->of_symbol[run], runs[run]->dict->symbols.count);
    if (run_count > 1) {
        roster->kin = xcalloc(run_count, sizeof(struct kin_image *));
        kinship_match_images(runs, run_count, roster->kin);
    }
}

void roster_deinit(struct roster *roster) {
    for (size_t run = 0; run < roster->run_count; run++)
        vec_free(&roster->of_symbol[run]);
    for (size_t run = 0; roster->kin && run < roster->run_count; run++)
        free(roster->kin[run]);
    free(roster->kin);
    free(roster->of_symbol);
    map_free(&roster->entries);
    strtab_deinit(&roster->names);
}

void roster_describe(const struct roster *roster, struct report *report) {
    for (size_t run = 0; roster->kin && run < roster->run_count; run++) {
        const struct dict *dict = roster->runs[run]->dict;
        for (image_id image = 0; image < dict->images.count; image++)
            if (strcmp(dict_image_name(dict, image), roster->kin[run][image].name) != 0)
                report_note(report, "%s of %s is taken to be %s.", dict_image_name(dict, image),
                            roster->runs[run]->label, roster->kin[run][image].name);
    }
    vec_each (entry, &roster->entries)
        if (entry->name && !strcmp(entry->name, KINSHIP_POOLED))
            report_note(report, "%s was rebuilt, so its functions without names are one row.",
                        entry->image);
}

uint32_t roster_add(struct roster *roster, size_t run, symbol_id symbol) {
    const struct dict *dict = roster->runs[run]->dict;
    const char *name = roster->grain == ROSTER_IMAGES ? NULL : dict_symbol_name(dict, symbol);
    image_id image = dict_symbol_image(dict, symbol);
    const struct kin_image *kin = roster->kin ? &roster->kin[run][image] : NULL;
    AUTO_FREE char *kin_name =
        kin && name ? kinship_function_name(dict, symbol, kin->was_rebuilt) : NULL;
    uint32_t image_key = strtab_add(&roster->names, kin ? kin->name : dict_image_name(dict, image));
    uint32_t name_key = strtab_add(&roster->names, kin ? kin_name : name);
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
