/* Threads as reports list and name them. Pids repeat across nodes, so only ids tell them apart. */
#pragma once
#include "model/dict.h"

/* Sorts by node (in the order of their lowest ranks), then by rank, pid and tid. The threads of a
 * process end up together, and so do the processes of a node. */
void threads_sort(const struct dict *dict, u32_list *threads);

/* The host's name; 0 if it is not known, as for a pool. */
string_id thread_host(const struct dict *dict, thread_id thread);
/* "rank 3 thread 1234", or "thread 1234 (name)" without a rank. To be freed. */
char *thread_describe(const struct dict *dict, thread_id thread);

static inline bool thread_is_main(const struct dict *dict, thread_id thread) {
    return dict->threads.at[thread].tid == dict_thread_process(dict, thread)->pid;
}
