/* The threads that stand for the ranks which a summary does not keep. Each program has a pool of
 * each kind (see enum thread_pool), so that a pool's mean means something. */
#pragma once
#include "model/dict.h"

struct pooled_process {
    struct {
        string_id name;
        uint32_t is_quiet; /* none of its threads has samples of time */
    } key;
    origin_id origin; /* that of some member */
    uint32_t members;
};

struct pooled_thread {
    struct {
        uint32_t process; /* an index */
        enum thread_pool kind;
    } key;
    uint32_t members;
    uint64_t running_ns, work_ns;
};

struct thread_pools {
    MAP(struct pooled_process) processes;
    MAP(struct pooled_thread) threads; /* the first stands for the unknown thread */
    VEC(uint8_t) process_states;       /* by process id */
    thread_id seen_threads;
};

void thread_pools_init(struct thread_pools *pools);
void thread_pools_deinit(struct thread_pools *pools);

/* Adds a thread, or a pool of an earlier summary, and gives the index of its pool. `dict` is the
 * same each time. */
uint32_t thread_pools_add(struct thread_pools *pools, const struct dict *dict, thread_id thread,
                          bool is_busiest);
/* Adds the pools to the dictionary. Gives their thread ids by their indexes, to be freed. */
thread_id *thread_pools_define(const struct thread_pools *pools, struct dict *dict);
