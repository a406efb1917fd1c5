#include "agent/mpi/intercept.h"

#include <string.h>

#include "agent/mpi/completions.h"
#include "agent/mpi/counts.h"
#include "agent/mpi/transfers.h"

enum {
    NO_SUCH_FUNCTION = 16, /* some error, in every MPI */
    NAME_ROOM = 64,
};

PER_THREAD struct intercepting intercepting;

static mpi_function find(const char *name, const void *caller) {
    void *next;
    return interpose_find(&next, name, NULL) ? next : interpose_find_near(name, caller);
}

static __attribute__((noinline, cold)) mpi_function
prepare(struct call *call, bool is_profiling_name, const void *caller) {
    char name[NAME_ROOM] = "P";
    memcpy(name + 1, call->name, strnlen(call->name, NAME_ROOM - 2));
    mpi_function next = find(name + !is_profiling_name, caller);
    if (!next)
        return NULL;
    call->last = (uint8_t)strlen(call->signature);
    for (size_t role = 0; role < ROLE_TOTAL; role++) {
        const char *letter = strchr(call->signature, ROLES[role]);
        call->places[role] = letter ? (uint8_t)(letter - call->signature + 1) : 0;
    }
    if (!intercepting.outer_frame)
        library_identify(next);
    __atomic_store_n(&call->next[is_profiling_name], next, __ATOMIC_RELEASE);
    return next;
}

static int dispatch(const struct call *call, mpi_function next, word *arguments, uint64_t *site) {
    if (call->rule >= RULE_START)
        return completions_call(call, next, arguments, site);
    if (call->rule >= RULE_SEND)
        return transfers_call(call, next, arguments, site);
    if (call->rule == RULE_FREE_COMMUNICATOR)
        library_forget_communicators();
    int failure = call_pass_on(next, arguments);
    if (call->rule == RULE_INIT && !failure) {
        library_learn_world();
        counts_begin_pairs();
    }
    return failure;
}

int intercept_call(struct call *call, bool is_profiling_name, struct arguments *arguments,
                   const void *caller) {
    mpi_function next = __atomic_load_n(&call->next[is_profiling_name], __ATOMIC_ACQUIRE);
    if (!next && !(next = prepare(call, is_profiling_name, caller)))
        return NO_SUCH_FUNCTION;
    if (!library.abi || (uintptr_t)arguments < intercepting.outer_frame)
        return call_pass_on(next, arguments->at);
    intercepting.outer_frame = (uintptr_t)arguments;
    uint64_t *site = counts_of_site(
        call->name, intercepting.fortran_caller ? intercepting.fortran_caller : caller);
    if (call->recent && library.is_serial && !intercepting.fortran_caller)
        *call_recent_site(call, caller) = (struct recent_site){caller, site};
    intercepting.fortran_caller = NULL;
    counts_add(&site[AGENT_MPI_CALLS], 1);
    int failure = dispatch(call, next, arguments->at, site);
    intercepting.outer_frame = 0;
    return failure;
}

int intercept_binding(struct binding *binding, const struct arguments *arguments,
                      const void *caller) {
    mpi_function next = __atomic_load_n(&binding->next, __ATOMIC_RELAXED);
    if (!next)
        __atomic_store_n(&binding->next, next = find(binding->name, caller), __ATOMIC_RELAXED);
    intercepting.fortran_caller =
        intercepting.fortran_caller ? intercepting.fortran_caller : caller;
    int result = next ? call_pass_on(next, arguments->at) : NO_SUCH_FUNCTION;
    intercepting.fortran_caller = NULL;
    return result;
}
