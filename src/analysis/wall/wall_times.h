/* Each thread's elapsed time, by what it was doing and by category. A blocked thread's category is
 * that of its sleep's stack. One that waits for a CPU shares that time out as it does its running.
 */
#pragma once
#include "analysis/categories/breakdown.h"
#include "analysis/sched/waits.h"

enum wall_part {
    WALL_RUNNING,
    WALL_WAITING, /* for a CPU */
    WALL_BLOCKED,
    WALL_PARTS,
};

struct wall_times {
    const struct waits *waits; /* borrowed from the run */
    size_t column_count;       /* those of the categories, then one for what is unknown */
    double *seconds;           /* see wall_times_of */
};

/* `columns` are the run's, by stack id. Deinitialise also on failure. */
MUST_CHECK struct error *wall_times_init(struct wall_times *times, struct run *run,
                                         const struct breakdown *breakdown,
                                         const uint32_t *columns);
void wall_times_deinit(struct wall_times *times);

/* By column. */
static inline double *wall_times_of(const struct wall_times *times, thread_id thread,
                                    enum wall_part part) {
    return times->seconds + ((size_t)thread * WALL_PARTS + part) * times->column_count;
}
