#include "analysis/views/wall_tables.h"

#include <math.h>

#include "analysis/sched/wait_text.h"
#include "analysis/table/ranking.h"
#include "analysis/wall/findings_waits.h"
#include "base/clock.h"

enum {
    WAIT_ROWS = 5,
};

/* Of the main threads' time. */
#define NOTABLE_SHARE 0.1
#define VISIBLE_SHARE 0.001

static const char unknown_name[] = "[unknown]";
static const char *const seconds_keys[] = {"running_seconds", "waiting_seconds", "blocked_seconds"};

/* The sums of some threads. */
struct sums {
    size_t column_count, threads;
    double *seconds; /* by part, then by column */
    double parts[WALL_PARTS], all;
};

static struct sums sums_create(const struct wall_times *times) {
    return (struct sums){times->column_count,
                         .seconds = xcalloc(WALL_PARTS * times->column_count, sizeof(double))};
}

static void sums_destroy(struct sums *sums) {
    free(sums->seconds);
}

static void sums_add(struct sums *sums, const struct wall_times *times, thread_id thread) {
    const double *seconds = wall_times_of(times, thread, 0);
    sums->threads++;
    for (size_t i = 0; i < WALL_PARTS * sums->column_count; i++) {
        sums->seconds[i] += seconds[i];
        sums->parts[i / sums->column_count] += seconds[i];
        sums->all += seconds[i];
    }
}

static struct sums sum_main_threads(const struct run *run, const struct wall_times *times,
                                    const uint8_t *roles) {
    struct sums sums = sums_create(times);
    for (thread_id thread = 0; thread < run->dict->threads.count; thread++)
        if (roles[thread])
            sums_add(&sums, times, thread);
    return sums;
}

/* Time on a CPU is known by thread, and not by stack as waits are, so a focus would mix the two. */
static bool is_of_whole_threads(const struct run *run) {
    return !filter_chooses_stacks(run->filter);
}

static bool is_notable(const struct sums *sums) {
    return sums->all - sums->parts[WALL_RUNNING] > NOTABLE_SHARE * sums->all;
}

static const char *column_name(const struct categories *categories, size_t column) {
    return column < categories->names.count ? categories->names.at[column] : unknown_name;
}

static void add_wall(const struct categories *categories, const struct sums *sums, bool for_text,
                     struct report *report) {
    static const char *const titles[] = {"Running(s)", "Runnable(s)", "Blocked(s)"};
    AUTO_FREE char *title =
        sums->threads == 1 ? xstrdup("Wall time of the main thread")
                           : xasprintf("Wall time of the %zu main threads, summed", sums->threads);
    struct table *table = report_add_table(report, "wall", title);
    table_column(table, .key = "percent", .title = "%", .type = COLUMN_PERCENT);
    for (size_t part = 0; part < WALL_PARTS; part++)
        table_column(table, .key = seconds_keys[part], .title = titles[part],
                     .type = COLUMN_SECONDS);
    table_column(table, .key = "category", .title = "Category");
    AUTO(vec_free) ranking shares = {0};
    for (uint32_t column = 0; column < sums->column_count; column++) {
        double seconds = 0;
        for (size_t part = 0; part < WALL_PARTS; part++)
            seconds += sums->seconds[part * sums->column_count + column];
        if (seconds > (for_text ? VISIBLE_SHARE * sums->all : 0))
            vec_push(&shares, (struct ranked){100 * seconds / sums->all, column});
    }
    ranking_sort(&shares);
    vec_each (share, &shares) {
        table_row(table, 0);
        table_real(table, share->figure);
        for (size_t part = 0; part < WALL_PARTS; part++)
            table_real(table, sums->seconds[part * sums->column_count + share->id]);
        table_text(table, column_name(categories, share->id));
    }
}

static void add_waits(const struct dict *dict, const long_waits *longest, double least_seconds,
                      struct report *report) {
    struct table *table = report_add_table(report, "waits", "Longest waits");
    table_column(table, .key = "total_ns", .title = "Blocked", .type = COLUMN_NANOSECONDS);
    table_column(table, .key = "threads", .title = "Threads", .type = COLUMN_INT,
                 .flags = COLUMN_OPTIONAL);
    table_column(table, .key = "thread", .title = "Thread");
    table_column(table, .key = "object", .title = "For", .flags = COLUMN_QUIET);
    table_column(table, .key = "place", .title = "In", .type = COLUMN_SYMBOL);
    AUTO(buffer_deinit) struct buffer text = {0};
    vec_each (wait, longest) {
        if (table_row_count(table) == WAIT_ROWS || clock_seconds(wait->ns) < least_seconds)
            break;
        const struct wait_key *key = &wait->largest->key;
        table_row(table, 0);
        table_int(table, (int64_t)wait->ns);
        table_int(table, wait->threads);
        table_text(table, dict_text(dict, key->comm));
        text.count = 0;
        long_wait_object(&text, dict, wait);
        table_text(table, text.count ? buffer_string(&text) : NULL);
        text.count = 0;
        wait_text_place(&text, dict, wait_entry(dict, key->stack), LONG_WAIT_FRAMES);
        table_text(table, text.count ? buffer_string(&text) : unknown_name);
    }
}

/* Moves the last table to the front. */
static void lead_with_last(struct report *report) {
    struct table *last = *vec_last(&report->tables);
    for (size_t i = report->tables.count; --i;)
        report->tables.at[i] = report->tables.at[i - 1];
    report->tables.at[0] = last;
}

void wall_add_summary(const struct run *run, const struct categories *categories,
                      const struct wall_times *times, bool for_text, struct report *report) {
    AUTO_FREE uint8_t *roles = main_threads_find(run, times->waits);
    AUTO(sums_destroy) struct sums sums = sum_main_threads(run, times, roles);
    AUTO(vec_free) long_waits longest = {0};
    long_waits_find(run, times->waits, roles, &longest);
    double blocked_seconds = 0;
    vec_each (wait, &longest)
        blocked_seconds += clock_seconds(wait->ns);
    bool leads = for_text && blocked_seconds > sums.parts[WALL_RUNNING];
    if (!for_text || blocked_seconds > NOTABLE_SHARE * sums.parts[WALL_RUNNING]) {
        add_waits(run->dict, &longest, NOTABLE_SHARE * NOTABLE_SHARE * blocked_seconds, report);
        if (leads)
            lead_with_last(report);
        if (for_text)
            report_note(report, "--view waits lists every wait, and --event wall weighs any view "
                                "by elapsed time.");
    }
    if (!is_of_whole_threads(run))
        return;
    if (!for_text || is_notable(&sums)) {
        add_wall(categories, &sums, for_text, report);
        if (leads)
            lead_with_last(report);
    }
    findings_add_waits(run, times->waits, &longest, categories->runs.at[0].owners, report);
}

void wall_add_text(const struct run *run, const struct categories *categories,
                   const struct wall_times *times, struct report *report) {
    AUTO_FREE uint8_t *roles = main_threads_find(run, times->waits);
    AUTO(sums_destroy) struct sums sums = sum_main_threads(run, times, roles);
    if (is_of_whole_threads(run) && is_notable(&sums))
        add_wall(categories, &sums, true, report);
}

void wall_add_columns(struct table *table, const struct categories *categories) {
    for (size_t part = 0; part < WALL_PARTS; part++)
        table_column(table, .key = seconds_keys[part], .type = COLUMN_SECONDS,
                     .flags = COLUMN_DATA_ONLY);
    for (size_t part = WALL_WAITING; part < WALL_PARTS; part++)
        for (size_t column = 0; column <= categories->names.count; column++)
            table_column(table, .key = part == WALL_WAITING ? "waiting_percent" : "blocked_percent",
                         .member = column_name(categories, column), .type = COLUMN_PERCENT,
                         .flags = COLUMN_IN_OBJECT | COLUMN_DATA_ONLY);
}

void wall_add_cells(struct table *table, const struct wall_times *times,
                    const struct breakdown *breakdown, const struct breakdown_row *row) {
    AUTO(sums_destroy) struct sums sums = sums_create(times);
    for (const struct breakdown_row *each = row; each < breakdown->rows.at + row->end; each++)
        if (each->level == LEVEL_THREAD)
            sums_add(&sums, times, each->thread);
    bool is_known = times->waits->has_switches && is_of_whole_threads(breakdown->run);
    for (size_t part = 0; part < WALL_PARTS; part++)
        table_real(table, is_known ? sums.parts[part] : NAN);
    for (size_t part = WALL_WAITING; part < WALL_PARTS; part++)
        for (size_t column = 0; column < sums.column_count; column++)
            table_real(table, !is_known ? NAN
                              : sums.parts[part]
                                  ? 100 * sums.seconds[part * sums.column_count + column] /
                                        sums.parts[part]
                                  : 0);
}
