#include "analysis/query/profile.h"

#include "analysis/query/scan.h"

/* Where each entry is, plus 1. Most stacks have samples of one event only, and need no hashing. */
struct places {
    u32_list of_first_event; /* by stack */
    MAP(struct place {
        struct {
            stack_id stack;
            event_id event;
        } key;
        uint32_t place;
    }) of_others;
};

static void places_deinit(struct places *places) {
    vec_free(&places->of_first_event);
    map_free(&places->of_others);
}

static struct profile_entry *entry_of(struct profile *profile, struct places *places,
                                      const struct record *sample) {
    uint32_t *place = &places->of_first_event.at[sample->stack];
    if (*place && profile->entries.at[*place - 1].key.event != sample->event)
        place = &map_put(&places->of_others, sample->stack, sample->event)->place;
    if (!*place) {
        vec_push(&profile->entries, (struct profile_entry){{sample->stack, sample->event}});
        *place = (uint32_t)profile->entries.count;
    }
    return &profile->entries.at[*place - 1];
}

static struct error *gather(struct run *run, struct profile *profile) {
    AUTO(places_deinit) struct places places = {0};
    vec_extend(&places.of_first_event, run->dict->stacks.count);
    bool hides_functions = filter_chooses_code(run->filter);
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan.idle = profile->idle;
    scan.unfocused = profile->unfocused;
    scan_each (sample, &scan) {
        struct tally tally = {sample->count, sample->weight};
        tally_add(&entry_of(profile, &places, sample)->tally, tally);
        if (!hides_functions || run->symbol_chosen[dict_stack_symbol(run->dict, sample->stack)])
            tally_add(&map_put(&profile->threads, sample->thread, sample->event)->tally, tally);
        tally_add(&profile->totals[sample->event], tally);
    }
    return scan_end(&scan);
}

struct error *profile_of(struct run *run, const struct profile **ret) {
    if (!run->profile) {
        struct profile *profile = xcalloc(1, sizeof *profile);
        profile->totals = xcalloc(run->dict->events.count, sizeof *profile->totals);
        profile->idle = xcalloc(run->dict->events.count, sizeof *profile->idle);
        profile->unfocused = xcalloc(run->dict->events.count, sizeof *profile->unfocused);
        struct error *error = gather(run, profile);
        if (error) {
            profile_destroy(profile);
            return error;
        }
        run->profile = profile;
    }
    *ret = run->profile;
    return NULL;
}

event_id profile_main_event(const struct run *run, const struct profile *profile) {
    vec_each (event, &run->events)
        if (profile->totals[*event].samples)
            return *event;
    return run->events.at[0];
}
