#include "analysis/profile.h"

#include "analysis/scan.h"

static struct error *gather(struct run *run, struct profile *profile) {
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan.idle = profile->idle;
    scan_each (sample, &scan) {
        struct tally tally = {sample->count, sample->weight};
        tally_add(&map_put(&profile->entries, sample->stack, sample->event)->tally, tally);
        tally_add(&profile->totals[sample->event], tally);
    }
    return scan_end(&scan);
}

struct error *profile_of(struct run *run, const struct profile **ret) {
    if (!run->profile) {
        struct profile *profile = xcalloc(1, sizeof *profile);
        profile->totals = xcalloc(run->dict->events.count, sizeof *profile->totals);
        profile->idle = xcalloc(run->dict->events.count, sizeof *profile->idle);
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

void profile_destroy(struct profile *profile) {
    if (!profile)
        return;
    map_free(&profile->entries);
    free(profile->totals);
    free(profile->idle);
    free(profile);
}
