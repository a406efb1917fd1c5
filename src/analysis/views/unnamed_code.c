#include "analysis/views/unnamed_code.h"

#include "analysis/query/profile.h"
#include "base/text.h"

enum {
    LEAST_PERCENT = 10,
};

void unnamed_code_advise(const struct run *run, struct report *report) {
    const struct dict *dict = run->dict;
    if (!run->events.count)
        return;
    event_id event = profile_main_event(run, run->profile);
    AUTO_FREE uint64_t *of_image = xcalloc(dict->images.count, sizeof *of_image);
    uint64_t unnamed = 0;
    image_id most = 0;
    vec_each (entry, &run->profile->entries) {
        const struct symbol *symbol = &dict->symbols.at[dict_stack_symbol(dict, entry->key.stack)];
        enum image_kind kind = dict->images.at[symbol->key.image].kind;
        if (entry->key.event != event || symbol->kind == SYMBOL_NAMED ||
            (kind != IMAGE_PROGRAM && kind != IMAGE_LIBRARY))
            continue;
        unnamed += entry->tally.weight;
        of_image[symbol->key.image] += entry->tally.weight;
        if (of_image[symbol->key.image] > of_image[most])
            most = symbol->key.image;
    }
    double percent = percent_of(unnamed, run->profile->totals[event].weight);
    if (percent < LEAST_PERCENT)
        return;
    const char *remedy =
        !text_starts_with(dict_text(dict, dict->origins.at[0].producer), "sonde")
            ? "Install its debug package, or use an unstripped build, where the profile is read or "
              "printed."
        : dict->images.at[most].build_id
            ? "Install its debug package or set DEBUGINFOD_URLS, then run `sonde symbolize`; or "
              "give that an unstripped copy with --binaries."
            : "It has no build id to find a debug file by: record an unstripped build.";
    report_note(report, "%.1f %% of %s is in code without names, above all in %s. %s", percent,
                dict_event_name(dict, event), dict_image_name(dict, most), remedy);
}
