/* Divides every thread's elapsed time among stacks. Switch records give the amounts. A sleep has
 * its own stack (sched/sleeps.h). Time on a CPU goes to the samples taken in it, or as
 * categories/unseen_kernel.h says, and the wait for a CPU is spread over that. The rest has the
 * empty stack. */
#pragma once
#include "analysis/categories/unseen_kernel.h"

#define KINDS_WALL KINDS_UNSEEN

struct wall_piece {
    thread_id thread;
    string_id comm;
    stack_id stack;
    uint32_t cpu;
    uint64_t start_ns, ns;
};

struct wall_listener {
    void (*add)(struct wall_listener *listener, const struct wall_piece *piece);
};

struct wall_replay;

/* Gives each function that was seen asleep a callee "[runnable]", for its waits for a CPU. `*ret`
 * has that stack by the id of the sleep's, or else 0. */
MUST_CHECK struct error *wall_replay_add_stacks(struct source *source, u32_list *ret);

/* All is borrowed. */
struct wall_replay *wall_replay_create(struct dict *dict, const struct owner *owners,
                                       const u32_list *runnable, struct wall_listener *listener);
/* Accepts NULL. */
void wall_replay_destroy(struct wall_replay *replay);
/* Takes every record of KINDS_WALL, unfolded. */
void wall_replay_feed(struct wall_replay *replay, const struct batch *batch,
                      const struct record *record);
void wall_replay_finish(struct wall_replay *replay);
