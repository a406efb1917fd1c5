#include "analysis/query/tally.h"

void profile_destroy(struct profile *profile) {
    if (!profile)
        return;
    vec_free(&profile->entries);
    map_free(&profile->threads);
    free(profile->totals);
    free(profile->idle);
    free(profile->unfocused);
    free(profile);
}
