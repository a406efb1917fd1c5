#include "analysis/wall/wall_times.h"

#include "base/clock.h"

/* The weight that a thread's time on a CPU has in a column. That of `wall` includes its sleeps. */
static double running_weight(const struct wall_times *times, const struct breakdown *breakdown,
                             const struct breakdown_row *row, size_t column) {
    double weight = (double)breakdown_weights(breakdown, row)[column];
    if (!(breakdown->run->dict->events.at[breakdown->time.event].flags & EVENT_WALL))
        return weight;
    const double *blocked = wall_times_of(times, row->thread, WALL_BLOCKED);
    bool has_unknown = column == breakdown->column_count - 1; /* Others */
    return MAX(weight - 1e9 * (blocked[column] + (has_unknown ? blocked[column + 1] : 0)), 0);
}

/* `row` is the thread's, or NULL if it has no samples of time. */
static void spread(const struct wall_times *times, const struct breakdown *breakdown,
                   const struct breakdown_row *row, double seconds, double *ret) {
    double total = 0, shown = 0;
    for (size_t column = 0; row && column < breakdown->column_count; column++) {
        total += running_weight(times, breakdown, row, column);
        shown += (double)breakdown_weights(breakdown, row)[column];
    }
    if (!row || (shown > 0 && total <= 0)) {
        ret[times->column_count - 1] += seconds;
        return;
    }
    total += (double)row->tally.weight - shown; /* what --image or --symbol hides */
    for (size_t column = 0; column < breakdown->column_count; column++)
        ret[column] += seconds * running_weight(times, breakdown, row, column) / total;
}

struct error *wall_times_init(struct wall_times *times, struct run *run,
                              const struct breakdown *breakdown, const uint32_t *columns) {
    size_t threads = run->dict->threads.count;
    *times = (struct wall_times){.column_count = breakdown->column_count + 1};
    times->seconds = xcalloc(threads, WALL_PARTS * times->column_count * sizeof(double));
    TRY(waits_of(run, &times->waits));
    AUTO_FREE uint64_t *unplaced_ns = xcalloc(threads, sizeof *unplaced_ns);
    vec_each (wait, &times->waits->entries) {
        const struct wait_key *key = &wait->key;
        bool is_runnable = key->state == STATE_RUNNABLE;
        double *sums = wall_times_of(times, key->thread, is_runnable ? WALL_WAITING : WALL_BLOCKED);
        if (!key->stack && is_runnable)
            unplaced_ns[key->thread] += wait->durations.total_ns;
        else if (run->stack_match[key->stack] & MATCH_ANYWHERE)
            sums[key->stack ? columns[key->stack] : times->column_count - 1] +=
                clock_seconds(wait->durations.total_ns);
    }
    AUTO_FREE const struct breakdown_row **rows = xcalloc(threads, sizeof(void *));
    vec_each (row, &breakdown->rows)
        if (row->level == LEVEL_THREAD && cpu_time_is_measured_by(run->dict, breakdown->time.event))
            rows[row->thread] = row;
    for (thread_id thread = 0; thread < threads; thread++) {
        spread(times, breakdown, rows[thread], clock_seconds(times->waits->running_ns.at[thread]),
               wall_times_of(times, thread, WALL_RUNNING));
        spread(times, breakdown, rows[thread], clock_seconds(unplaced_ns[thread]),
               wall_times_of(times, thread, WALL_WAITING));
    }
    return NULL;
}

void wall_times_deinit(struct wall_times *times) {
    free(times->seconds);
}
