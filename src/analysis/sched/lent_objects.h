/* What a sighting may say that other, unseen sleeps waited for. Connections, pipes and files can
 * come and go faster than sleeps are sampled. One that was seen only once, at a place where its
 * thread last waited for another, gives only what the two have in common: `tcp 10.0.0.7:*`. */
#pragma once
#include "model/dict.h"

struct first_seen {
    string_id key; /* the object */
    uint64_t time_ns;
};

struct waiting_place {
    struct {
        thread_id thread;
        stack_id stack;
    } key;
    string_id latest, other; /* its object, and the one before that differed */
};

/* All zeroes is empty. */
struct lent_objects {
    MAP(struct first_seen) objects;
    MAP(struct waiting_place) places;
};

void lent_objects_deinit(struct lent_objects *lent);

/* Notes a sighting, and gives the object for the sleeps that it stands for; 0 if none can be named.
 * Sightings less than `period_ns` apart count as one. */
string_id lent_objects_add(struct lent_objects *lent, struct dict *dict, thread_id thread,
                           stack_id stack, string_id object, uint64_t seen_ns, uint64_t period_ns);
