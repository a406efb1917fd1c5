#include "analysis/sched/lent_objects.h"

void lent_objects_deinit(struct lent_objects *lent) {
    map_free(&lent->objects);
    map_free(&lent->places);
}

static string_id common_pattern(struct dict *dict, string_id one, string_id other) {
    const char *a = dict_text(dict, one), *b = dict_text(dict, other);
    int length = 0;
    for (int at = 0; a[at] && a[at] == b[at]; at++)
        if (strchr("/: ", a[at]))
            length = at + 1;
    AUTO_FREE char *pattern = xasprintf("%.*s*", length, a);
    return length ? dict_add_string(dict, pattern) : 0;
}

string_id lent_objects_add(struct lent_objects *lent, struct dict *dict, thread_id thread,
                           stack_id stack, string_id object, uint64_t seen_ns, uint64_t period_ns) {
    struct first_seen *first = map_put(&lent->objects, object);
    if (!first->time_ns)
        first->time_ns = seen_ns;
    struct waiting_place *place = map_put(&lent->places, thread, stack);
    if (place->latest != object)
        place->other = place->latest;
    place->latest = object;
    bool lasts = seen_ns >= first->time_ns + period_ns;
    return lasts || !place->other ? object : common_pattern(dict, object, place->other);
}
