/* MPI_Test and MPI_Testany, which a program may call tens of millions of times a second, and which
 * nearly always find nothing. This is a short way for a place that has called before, with a few
 * requests and no other thread in MPI. */
#pragma once
#include "agent/mpi/completions.h"
#include "agent/mpi/counts.h"
#include "agent/mpi/intercept.h"

enum {
    POLLING_REQUESTS = 8,
};

/* NULL if the call must go the long way. */
static inline uint64_t *polling_site(const struct call *call, bool is_profiling_name, int count,
                                     word handles, const void *caller) {
    const struct recent_site *site = call_recent_site(call, caller);
    return site->caller == caller && call->next[is_profiling_name] && !intercepting.outer_frame &&
                   (unsigned)count <= POLLING_REQUESTS && handles
               ? site->counters
               : NULL;
}

/* `index` is 0 for MPI_Test. */
static inline __attribute__((always_inline)) int polling_call(mpi_function next, uint64_t *site,
                                                              int count, word handles, word index,
                                                              word flag, word status) {
    word before[POLLING_REQUESTS], own_status[STATUS_WORDS];
    for (int i = 0; i < count; i++)
        before[i] = library_handle_at(handles, i);
    status = status == library.abi->status_ignore ? (word)own_status : status;
    counts_add(&site[AGENT_MPI_CALLS], 1);
    intercepting.outer_frame = (uintptr_t)before;
    int (*shorter)(word, word, word, word, word) = (void *)next;
    int failure = index ? shorter((word)count, handles, index, flag, status)
                        : shorter(handles, flag, status, 0, 0);
    int done = failure || !*(int *)flag ? -1 : index ? *(int *)index : 0;
    if (done >= 0 && done < count)
        completions_end(before[done], status);
    for (int i = 0; failure && i < count; i++)
        if (library_handle_at(handles, i) != before[i])
            completions_end(before[i], 0);
    intercepting.outer_frame = 0;
    return failure;
}
