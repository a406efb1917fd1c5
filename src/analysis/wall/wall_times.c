#include "analysis/wall/wall_times.h"

#include "base/clock.h"

/* `row` is the thread's, or NULL if it has no samples. */
static void spread(const struct wall_times *times, const struct breakdown *breakdown,
                   const struct breakdown_row *row, double seconds, double *ret) {
    if (!row) {
        ret[times->column_count - 1] += seconds;
        return;
    }
    for (size_t column = 0; column < breakdown->column_count; column++)
        ret[column] +=
            seconds * (double)breakdown_weights(breakdown, row)[column] / (double)row->tally.weight;
}

struct error *wall_times_init(struct wall_times *times, struct run *run,
                              const struct breakdown *breakdown, const uint32_t *columns) {
    size_t threads = run->dict->threads.count;
    *times = (struct wall_times){.column_count = breakdown->column_count + 1};
    times->seconds = xcalloc(threads, WALL_PARTS * times->column_count * sizeof(double));
    TRY(waits_collect(run, &times->waits));
    AUTO_FREE const struct breakdown_row **rows = xcalloc(threads, sizeof(void *));
    vec_each (row, &breakdown->rows)
        if (row->level == LEVEL_THREAD)
            rows[row->thread] = row;
    for (thread_id thread = 0; thread < threads; thread++)
        spread(times, breakdown, rows[thread], clock_seconds(times->waits.running_ns.at[thread]),
               wall_times_of(times, thread, WALL_RUNNING));
    vec_each (wait, &times->waits.entries) {
        const struct wait_key *key = &wait->key;
        bool is_runnable = key->state == STATE_RUNNABLE;
        double seconds = clock_seconds(wait->durations.total_ns);
        double *sums = wall_times_of(times, key->thread, is_runnable ? WALL_WAITING : WALL_BLOCKED);
        if (!key->stack && is_runnable)
            spread(times, breakdown, rows[key->thread], seconds, sums);
        else if (run->stack_match[key->stack] & MATCH_ANYWHERE)
            sums[key->stack ? columns[key->stack] : times->column_count - 1] += seconds;
    }
    return NULL;
}

void wall_times_deinit(struct wall_times *times) {
    waits_deinit(&times->waits);
    free(times->seconds);
}
