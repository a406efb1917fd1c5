/* The part of a deep stack that the kernel's copy does not reach.
 *
 * It can be read from the process, but only later, when the thread may have returned and come back
 * through other callers. So a hardware watchpoint is first set on a return address within
 * the copy. If a later sample passes through that address, and nothing has written to it, then the
 * same call has been running all along, and its callers are those that were read.
 *
 * The watchpoint is moved along as the stack grows and shrinks, so that it stays within the copies.
 * Each fires at most once, and the thread sees nothing of it. */
#pragma once
#include "resolve/tasks/trap.h"
#include "unwind/walk.h"

enum {
    DEEP_THREADS = 64
};

struct deep_watch {
    uint64_t slot;
    uint64_t read_ns, quiet_ns; /* `outer` is known to hold between these times */
    struct unwind_memory outer;
};

/* All zeroes is empty. */
struct deep_stacks {
    struct deep_thread {
        int32_t tid;      /* 0 if the entry is free */
        struct trap trap; /* closed once it has fired */
        uint64_t sp;      /* of the sample that it was chosen for */
        uint64_t used_ns;
        struct deep_watch latest, earlier; /* samples that wait may still need the earlier one */
    } threads[DEEP_THREADS];
    size_t bytes; /* of all that was read */
    uint64_t swept_ns;
};

void deep_stacks_deinit(struct deep_stacks *deep);

/* What may continue the stack of a sample taken at `time_ns`, or NULL. Borrowed until the next
 * call. */
const struct deep_watch *deep_stacks_find(struct deep_stacks *deep, int32_t tid, uint64_t time_ns);

/* Whether a walk that went on into the watch's memory had the right to. */
bool deep_watch_proves(const struct deep_watch *watch, const struct unwind_stack *copy,
                       const struct unwind_result *walked);

/* After a walk ran off the copy, or went on beyond it: prepares for the thread's later samples. */
void deep_stacks_watch(struct deep_stacks *deep, int32_t tid, uint64_t time_ns,
                       const struct unwind_stack *copy, const struct unwind_result *walked);
