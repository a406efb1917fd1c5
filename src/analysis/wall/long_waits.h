/* The waits that matter to a run: those of its main threads, and anyone's for a mutex, which is
 * never idleness. Waits at one place for one object are one, whichever thread it was. */
#pragma once
#include "analysis/wall/main_threads.h"

enum {
    LONG_WAIT_FRAMES = 5, /* that make a place */
};

struct long_wait {
    struct {
        uint32_t place; /* a hash of its innermost functions */
        enum awaited awaited;
        string_id object; /* of pipes and sockets, only the kind */
    } key;
    const struct wait *largest; /* of its parts */
    uint64_t ns, count;
    uint64_t life_ns; /* of the threads that waited */
    uint32_t threads;
    bool has_many_objects;
};

typedef VEC(struct long_wait) long_waits;

/* Appends them, the longest first. They borrow from `waits`. */
void long_waits_find(const struct run *run, const struct waits *waits, const uint8_t *roles,
                     long_waits *ret);
/* Appends what it was for, if that is known. */
void long_wait_object(struct buffer *out, const struct dict *dict, const struct long_wait *wait);
