/* Makes one dictionary of several. Code is shared by its keys, events by their names, and origins,
 * processes and threads stay apart. Adding in stages gives the same as adding all at once. */
#pragma once
#include "model/record.h"
#include "store/id_map.h"

struct part {
    origin_id first_origin;
    thread_id first_thread;
    size_t first_execution;
    uint64_t shift_ns; /* to add to the times of its records; see combination_align */
};

/* Start from `{dict_create()}`. */
struct combination {
    struct dict *dict;
    VEC(struct part) parts;
};

void combination_deinit(struct combination *combination);
/* `ids` is fresh, and gets what the ids of `from` have become, in all tables but TABLE_COMMS. */
void combination_add(struct combination *combination, const struct dict *from, struct id_map *ids);
/* Gives a record of that part its new ids. */
void combination_translate(struct combination *combination, const struct dict *from,
                           struct id_map *ids, struct record *record);
/* Only its images, which may be added again. */
void combination_add_images(struct combination *combination, const struct dict *from,
                            struct id_map *ids);
/* The same as combination_add for all the parts of another combination, which is not yet aligned.
 */
void combination_absorb(struct combination *combination, const struct combination *other,
                        struct id_map *ids);
/* Call it once, after the last part. Each boot has a clock of its own, so it moves all parts to the
 * clock of the earliest boot, by way of their real time. */
void combination_align(struct combination *combination);
