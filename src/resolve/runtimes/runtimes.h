/* Finds the runtimes that a process holds, and gives them their turns. Not thread-safe. */
#pragma once
#include "resolve/runtimes/runtime.h"

struct runtimes;

/* Destroy the spaces that it has entered first. */
struct runtimes *runtimes_create(struct runtime_host host);
/* Accepts NULL. */
void runtimes_destroy(struct runtimes *runtimes);

/* Keeps a copy of what was read of a thread's frames, for its next sample if that comes by
 * `until_ns`. */
void runtimes_receive(struct runtimes *runtimes, int32_t tid, uint64_t until_ns,
                      struct cursor bytes);

/* Says which sample the next two are about. Borrows the arguments. False if they have nothing to
 * do, as the process holds no runtime. */
bool runtimes_enter(struct runtimes *runtimes, struct space *space,
                    const struct perf_record *record, struct unwinder *unwinder);
enum unwind_status runtimes_step(struct runtimes *runtimes, struct unwind_frame *frame,
                                 struct unwind_entry *entry, uint64_t *slot);
void runtimes_merge(struct runtimes *runtimes, struct runtime_stack *stack);
/* Whether a merge has wanted haste since the last call. */
bool runtimes_take_haste(struct runtimes *runtimes);

bool runtimes_describe(struct object *object, uint64_t elf_addr, bool exact,
                       struct unwind_table *table, struct unwind_site *site);
