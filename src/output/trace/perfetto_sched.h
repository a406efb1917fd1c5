/* Turns and wake-ups as the kernel's scheduler events, from which Perfetto draws a track for each
 * CPU, each thread's states, and who woke whom. */
#pragma once
#include "analysis/timeline/timeline.h"

/* A CPU's last turn, whose end is held back in case the next one starts at that moment. */
struct perfetto_cpu {
    uint32_t key;
    int32_t tid; /* 0 when idle */
    const char *comm;
    uint64_t end_ns;
    enum thread_state then;
};

struct perfetto_sched {
    struct buffer *out;
    MAP(struct perfetto_cpu) cpus;
    struct strtab comms;
};

void perfetto_sched_turn(struct perfetto_sched *sched, const struct timeline_turn *turn);
void perfetto_sched_wakeup(struct perfetto_sched *sched, const struct timeline_wakeup *wakeup);
/* Ends the last turns, and frees what `sched` holds. */
void perfetto_sched_end(struct perfetto_sched *sched);
