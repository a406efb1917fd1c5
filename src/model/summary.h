/* A summary is a recording of bounded size. It has the sums of every rank's samples, but threads of
 * their own only for the slowest ranks: the threads of the others are pooled. */
#pragma once
#include "model/dict.h"

/* A run is a summary as a whole, or not at all. */
static inline bool summary_is(const struct dict *dict) {
    return dict->origins.count && dict->origins.at[0].flags & ORIGIN_SUMMARY;
}

/* How many threads a thread's samples are of. */
static inline uint32_t summary_thread_count(const struct dict *dict, thread_id thread) {
    return MAX(dict->threads.at[thread].members, 1);
}

static inline uint32_t summary_process_count(const struct dict *dict, process_id process) {
    return MAX(dict->processes.at[process].members, 1);
}

/* What it has kept and what it has dropped, to be freed. */
char *summary_describe(const struct dict *dict);
