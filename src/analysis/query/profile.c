#include "analysis/query/profile.h"

void profile_maker_begin(struct profile_maker *maker, struct run *run) {
    *maker = (struct profile_maker){scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD),
                                    .hides_functions = filter_chooses_code(run->filter)};
    if (run->profile)
        return;
    const struct dict *dict = run->dict;
    struct profile *profile = maker->profile = xcalloc(1, sizeof *profile);
    profile->totals = xcalloc(dict->events.count, sizeof(struct tally));
    maker->scan.idle = profile->idle = xcalloc(dict->events.count, sizeof(struct tally));
    maker->scan.unfocused = profile->unfocused = xcalloc(dict->events.count, sizeof(struct tally));
    vec_extend(&maker->stack_places, dict->stacks.count);
    vec_extend(&maker->thread_places, dict->threads.count);
}

static struct tally *stack_tally(struct profile_maker *maker, const struct record *sample) {
    struct profile *profile = maker->profile;
    uint32_t *place = &maker->stack_places.at[sample->stack];
    if (*place && profile->entries.at[*place - 1].key.event != sample->event)
        place = &map_put(&maker->other_places, sample->stack, sample->event)->place;
    if (!*place) {
        vec_push(&profile->entries, (struct profile_entry){{sample->stack, sample->event}});
        *place = (uint32_t)profile->entries.count;
    }
    return &profile->entries.at[*place - 1].tally;
}

static struct tally *thread_tally(struct profile_maker *maker, const struct record *sample) {
    struct profile *profile = maker->profile;
    uint32_t *place = &maker->thread_places.at[sample->thread];
    if (!*place || profile->threads.at[*place - 1].key.event != sample->event)
        *place = map_intern(&profile->threads, sample->thread, sample->event) + 1;
    return &profile->threads.at[*place - 1].tally;
}

void profile_maker_add(struct profile_maker *maker, const struct record *sample) {
    if (!maker->profile)
        return;
    const struct run *run = maker->scan.run;
    const uint32_t *places = maker->stack_places.at;
    prefetch(&places[scan_peek(&maker->scan, 2 * SCAN_AHEAD)->stack]);
    uint32_t coming = places[scan_peek(&maker->scan, SCAN_AHEAD)->stack];
    if (coming)
        prefetch(&maker->profile->entries.at[coming - 1].tally);
    struct tally tally = {sample->count, sample->weight};
    tally_add(stack_tally(maker, sample), tally);
    if (!maker->hides_functions || run->symbol_chosen[dict_stack_symbol(run->dict, sample->stack)])
        tally_add(thread_tally(maker, sample), tally);
    tally_add(&maker->profile->totals[sample->event], tally);
}

struct error *profile_maker_end(struct profile_maker *maker) {
    vec_free(&maker->stack_places);
    vec_free(&maker->thread_places);
    map_free(&maker->other_places);
    struct error *error = scan_end(&maker->scan);
    if (error)
        profile_destroy(maker->profile);
    else if (maker->profile)
        maker->scan.run->profile = maker->profile;
    return error;
}

struct error *profile_of(struct run *run, const struct profile **ret) {
    if (!run->profile) {
        struct profile_maker maker;
        profile_maker_begin(&maker, run);
        scan_each (sample, &maker.scan)
            profile_maker_add(&maker, sample);
        TRY(profile_maker_end(&maker));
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
