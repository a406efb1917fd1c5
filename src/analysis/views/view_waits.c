/* Where threads wait, for how long, and who ends the wait. */
#include "analysis/sched/schedule.h"
#include "analysis/sched/wait_text.h"
#include "analysis/sched/waits.h"
#include "analysis/views/view.h"
#include "base/clock.h"
#include "model/origins.h"

enum {
    FRAMES_IN_TEXT = 4,
};

/* Stacks that differ only in addresses share a path. 0 is the empty one. */
struct path {
    struct {
        uint32_t parent;
        symbol_id symbol;
    } key;
};

struct row {
    struct {
        string_id comm, waker;
        enum thread_state state;
        uint32_t path;
        enum awaited awaited;
        string_id object, holder;
        uint32_t holder_path;
    } key;
    stack_id stack; /* one of those with its path; one with a guessed frame if there is any */
    struct cause cause;
    bool has_many_holders;
    uint64_t estimated_ns;
    struct latency durations;
};

typedef MAP(struct row) row_map;
typedef MAP(struct path) path_map;

/* Which columns have anything to show. */
struct contents {
    bool wakers, stacks, objects, holders;
    bool is_text;
};

/* Numbers the innermost `frames` of a stack. */
static uint32_t path_of(path_map *paths, const struct dict *dict, stack_id stack, size_t frames) {
    uint32_t path = 0;
    for (; stack && frames--; stack = dict_stack_parent(dict, stack))
        path = 1 + map_intern(paths, path, dict_stack_symbol(dict, stack));
    return path;
}

static bool holds_guess(const struct dict *dict, stack_id stack) {
    while (stack && !dict_stack_is_guessed(dict, stack))
        stack = dict_stack_parent(dict, stack);
    return stack;
}

/* Waits that differ only in frames that are not shown share a row. */
static void gather_rows(const struct run *run, const struct waits *waits, bool for_text,
                        row_map *ret) {
    const struct dict *dict = run->dict;
    AUTO(map_free) path_map paths = {0};
    vec_each (wait, &waits->entries) {
        const struct wait_key *key = &wait->key;
        const struct cause *cause = &key->cause;
        if (!(run->stack_match[key->stack] & MATCH_ANYWHERE))
            continue;
        uint32_t path = for_text
                            ? path_of(&paths, dict, wait_entry(dict, key->stack), FRAMES_IN_TEXT)
                            : path_of(&paths, dict, key->stack, SIZE_MAX);
        uint32_t holder_path =
            for_text ? path_of(&paths, dict, wait_caller(dict, cause->holder_stack), 1)
                     : path_of(&paths, dict, cause->holder_stack, SIZE_MAX);
        struct row *row =
            map_put(ret, key->comm, key->waker, key->state, path, cause->awaited, cause->object,
                    cause->holder ? dict->threads.at[cause->holder].name : 0, holder_path);
        if (!holds_guess(dict, row->stack))
            row->stack = key->stack;
        row->has_many_holders |= row->durations.count && row->cause.holder != cause->holder;
        row->cause = *cause;
        row->estimated_ns += wait->estimated_ns;
        latency_merge(&row->durations, &wait->durations);
    }
}

static int compare_rows(const void *left, const void *right) {
    const struct row *a = left, *b = right;
    int order = COMPARE(b->durations.total_ns, a->durations.total_ns);
    return order ? order : memcmp(&a->key, &b->key, sizeof a->key);
}

/* Gives the text as a cell, null if it is empty, and empties it. */
static void add_text(struct table *table, struct buffer *text) {
    table_text(table, text->count ? buffer_string(text) : NULL);
    text->count = 0;
}

static void add_stack(struct table *table, const struct dict *dict, stack_id stack) {
    AUTO(vec_free) u32_list symbols = {0};
    for (; stack; stack = dict_stack_parent(dict, stack))
        vec_push(&symbols, dict_stack_symbol(dict, stack));
    AUTO(buffer_deinit) struct buffer text = {0};
    while (symbols.count)
        buffer_printf(&text, "%s%s", text.count ? ";" : "",
                      dict_symbol_name(dict, symbols.at[--symbols.count]));
    add_text(table, &text);
}

static void add_columns(struct table *table, struct contents has) {
    table_column(table, .key = "total_ns", .title = "off CPU", .type = COLUMN_NANOSECONDS);
    table_column(table, .key = "share_percent", .title = "%", .type = COLUMN_PERCENT);
    table_column(table, .key = "count", .type = COLUMN_INT);
    table_column(table, .key = "p50_ns", .title = "p50", .type = COLUMN_NANOSECONDS,
                 .flags = COLUMN_OPTIONAL);
    table_column(table, .key = "p99_ns", .title = "p99", .type = COLUMN_NANOSECONDS,
                 .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "max_ns", .title = "max", .type = COLUMN_NANOSECONDS,
                 .flags = COLUMN_OPTIONAL);
    table_column(table, .key = "thread");
    table_column(table, .key = "state");
    table_column(table, .key = "waker", .title = "woken by",
                 .flags = has.wakers ? 0 : COLUMN_DATA_ONLY);
    table_column(table, .key = "place", .title = "waiting in", .type = COLUMN_SYMBOL,
                 .flags = has.stacks ? 0 : COLUMN_DATA_ONLY);
    table_column(table, .key = "stack", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "guessed", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "object", .title = "waiting for",
                 .flags = has.objects ? COLUMN_QUIET : COLUMN_DATA_ONLY);
    if (has.holders)
        table_column(table, .key = "held_by", .title = "held by",
                     .flags = COLUMN_TEXT_ONLY | COLUMN_QUIET);
    table_column(table, .key = "holder", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "holder_stack", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "call", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "estimated_ns", .type = COLUMN_NANOSECONDS,
                 .flags = COLUMN_DATA_ONLY);
}

static void add_cause(struct table *table, const struct dict *dict, const struct row *row,
                      struct contents has) {
    const struct cause *cause = &row->cause;
    const char *holder = cause->awaited == AWAITS_MUTEX ? dict_text(dict, row->key.holder) : NULL;
    AUTO(buffer_deinit) struct buffer text = {0};
    wait_text_object(&text, dict, cause, row->has_many_holders);
    add_text(table, &text);
    if (holder) {
        buffer_printf(&text, "%s%s", holder, cause->holder_stack ? " in " : "");
        wait_text_place(&text, dict, wait_caller(dict, cause->holder_stack), 1);
    }
    if (has.holders)
        add_text(table, &text);
    table_text(table, holder);
    add_stack(table, dict, cause->holder_stack);
    table_text(table, cause->call ? dict_text(dict, cause->call) : NULL);
    table_int(table, (int64_t)row->estimated_ns);
}

static void add_row(struct table *table, const struct dict *dict, const struct row *row,
                    double percent, struct contents has) {
    table_row(table, 0);
    table_int(table, (int64_t)row->durations.total_ns);
    table_real(table, percent);
    table_int(table, (int64_t)row->durations.count);
    table_int(table, (int64_t)latency_percentile_ns(&row->durations, 50));
    table_int(table, (int64_t)latency_percentile_ns(&row->durations, 99));
    table_int(table, (int64_t)row->durations.max_ns);
    table_text(table, dict_text(dict, row->key.comm));
    table_text(table, thread_state_name(row->key.state));
    table_text(table, row->key.waker ? dict_text(dict, row->key.waker) : NULL);
    AUTO(buffer_deinit) struct buffer place = {0};
    wait_text_place(&place, dict, has.is_text ? wait_entry(dict, row->stack) : row->stack,
                    FRAMES_IN_TEXT);
    add_text(table, &place);
    add_stack(table, dict, row->stack);
    table_int(table, holds_guess(dict, row->stack));
    add_cause(table, dict, row, has);
}

static void explain_gaps(struct report *report, const struct run *run, const struct waits *waits,
                         bool has_wakers) {
    if (!waits->has_switches)
        report_note(report, "%s has no context switches: record with --sched", run->label);
    else if (!has_wakers)
        report_note(
            report,
            "no wake-ups were recorded, so a sleep includes the wait for a CPU that follows it%s",
            origins_any_has(run->dict, ORIGIN_SCHED) ? "" : "; as root, --sched records wakers");
    uint64_t estimated_ns = 0;
    vec_each (wait, &waits->entries)
        estimated_ns += wait->estimated_ns;
    if (percent_of(estimated_ns, waits->total_ns) >= 1)
        report_note(report,
                    "%.0f%% of this time is in sleeps too brief or too many to read each one: they "
                    "are shared out by those that were read",
                    percent_of(estimated_ns, waits->total_ns));
    if (waits->unknown_ns)
        report_warn(report, "%.6f s of thread time is left out, because switch records are missing",
                    clock_seconds(waits->unknown_ns));
}

static struct error *build(struct run *run, const struct view_options *options,
                           struct report *report) {
    const struct waits *waits;
    TRY(waits_of(run, &waits));
    struct contents has = {.is_text = options->for_text};
    vec_each (wait, &waits->entries) {
        has.wakers |= wait->key.waker;
        has.stacks |= wait->key.stack;
        has.objects |= wait->key.cause.object || wait->key.cause.awaited;
        has.holders |= wait->key.cause.awaited == AWAITS_MUTEX;
    }
    struct table *table = report_add_table(report, "rows", NULL);
    table->text_limit = VIEW_TEXT_ROWS;
    add_columns(table, has);

    AUTO(map_free) row_map rows = {0};
    gather_rows(run, waits, options->for_text, &rows);
    vec_sort(&rows, compare_rows);
    vec_each (row, &rows) {
        double percent = percent_of(row->durations.total_ns, waits->total_ns);
        if (percent >= options->threshold)
            add_row(table, run->dict, row, percent, has);
        latency_deinit(&row->durations);
    }
    explain_gaps(report, run, waits, has.wakers);
    return NULL;
}

const struct view view_waits = {
    .name = "waits",
    .summary = "time off the CPU, by blocking stack, object and waker",
    .ignores_samples = true,
    .needs_all_records = true,
    .build = build,
};
