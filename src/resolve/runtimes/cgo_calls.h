/* The Go callers of C code that keeps no frame pointer.
 *
 * Once a sample of a thread has lacked them, they are taken at each of its calls into C. A call
 * that had begun before is read from the goroutine's stack instead, but that is later, when it may
 * be in another. Go counts each thread's calls into C. So if that count is the same before and
 * after a sample, the callers that were read before it are the sample's. */
#pragma once
#include "object/gopclntab.h"
#include "resolve/runtimes/call_log.h"
#include "resolve/runtimes/runtime.h"
#include "resolve/runtimes/witness.h"

struct cgo_call {
    int32_t key; /* the tid */
    struct call_log log;
    u32_list logged;       /* the callers of the latest logged call that is not from a callback */
    uint64_t logged_depth; /* of the goroutine's stack in it; 0 if there is none */
    struct witness witness;
    uint64_t read_ns;
    u32_list callers; /* up to the goroutine's start; empty if they could not be read */
};

/* All zeroes but for the first four is empty. */
struct cgo_calls {
    const struct runtime_host *host;
    int32_t pid;
    struct mapping mapping;
    const struct gopclntab *table;
    MAP(struct cgo_call) threads;
};

void cgo_calls_deinit(struct cgo_calls *calls);
/* Makes a stack that ends where Go has called C whole, if it can. */
void cgo_calls_complete(struct cgo_calls *calls, const struct runtime_sample *sample,
                        struct runtime_stack *stack);
