/* Where threads wait, for how long, and who ends the wait. */
#include "analysis/sched/schedule.h"
#include "analysis/sched/waits.h"
#include "analysis/views/view.h"
#include "base/clock.h"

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
    } key;
    stack_id stack; /* one of those with its path; one with a guessed frame if there is any */
    struct latency durations;
};

typedef MAP(struct row) row_map;

/* By stack id. The caller frees it. */
static uint32_t *number_paths(const struct dict *dict) {
    AUTO(map_free) MAP(struct path) paths = {0};
    uint32_t *numbers = xcalloc(dict->stacks.count, sizeof *numbers);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++)
        numbers[stack] = 1 + map_intern(&paths, numbers[dict_stack_parent(dict, stack)],
                                        dict_stack_symbol(dict, stack));
    return numbers;
}

static bool holds_guess(const struct dict *dict, stack_id stack) {
    while (stack && !dict_stack_is_guessed(dict, stack))
        stack = dict_stack_parent(dict, stack);
    return stack;
}

static void gather_rows(const struct run *run, const struct waits *waits, row_map *ret) {
    AUTO_FREE uint32_t *paths = number_paths(run->dict);
    vec_each (wait, &waits->entries) {
        const struct wait_key *key = &wait->key;
        if (!(run->stack_match[key->stack] & MATCH_ANYWHERE))
            continue;
        struct row *row = map_put(ret, key->comm, key->waker, key->state, paths[key->stack]);
        if (!holds_guess(run->dict, row->stack))
            row->stack = key->stack;
        latency_merge(&row->durations, &wait->durations);
    }
}

static int compare_rows(const void *left, const void *right) {
    const struct row *a = left, *b = right;
    int order = COMPARE(b->durations.total_ns, a->durations.total_ns);
    return order ? order : memcmp(&a->key, &b->key, sizeof a->key);
}

static bool is_in_kernel(const struct dict *dict, stack_id stack) {
    enum image_kind kind =
        dict->images.at[dict_symbol_image(dict, dict_stack_symbol(dict, stack))].kind;
    return kind == IMAGE_KERNEL || kind == IMAGE_MODULE;
}

/* The innermost user frames say more than the scheduler's own, which every wait has. */
static void add_place(struct table *table, const struct dict *dict, stack_id stack) {
    stack_id user = stack;
    while (user && is_in_kernel(dict, user))
        user = dict_stack_parent(dict, user);
    if (user > STACK_TRUNCATED)
        stack = user;
    AUTO(buffer_deinit) struct buffer text = {0};
    for (int i = 0; stack && i < FRAMES_IN_TEXT; i++, stack = dict_stack_parent(dict, stack))
        buffer_printf(&text, "%s%s%s", i ? " < " : "",
                      dict_symbol_name(dict, dict_stack_symbol(dict, stack)),
                      dict_stack_is_guessed(dict, stack) ? " [guessed]" : "");
    table_text(table, text.count ? buffer_string(&text) : NULL);
}

static void add_stack(struct table *table, const struct dict *dict, stack_id stack) {
    AUTO(vec_free) u32_list symbols = {0};
    for (; stack; stack = dict_stack_parent(dict, stack))
        vec_push(&symbols, dict_stack_symbol(dict, stack));
    AUTO(buffer_deinit) struct buffer text = {0};
    while (symbols.count)
        buffer_printf(&text, "%s%s", text.count ? ";" : "",
                      dict_symbol_name(dict, symbols.at[--symbols.count]));
    table_text(table, text.count ? buffer_string(&text) : NULL);
}

static void add_columns(struct table *table, bool has_wakers, bool has_stacks) {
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
                 .flags = has_wakers ? 0 : COLUMN_DATA_ONLY);
    table_column(table, .key = "place", .title = "waiting in", .type = COLUMN_SYMBOL,
                 .flags = has_stacks ? 0 : COLUMN_DATA_ONLY);
    table_column(table, .key = "stack", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "guessed", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY);
}

static void add_row(struct table *table, const struct dict *dict, const struct row *row,
                    double percent) {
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
    add_place(table, dict, row->stack);
    add_stack(table, dict, row->stack);
    table_int(table, holds_guess(dict, row->stack));
}

static void explain_gaps(struct report *report, const struct run *run, const struct waits *waits,
                         bool has_wakers) {
    if (!waits->has_switches)
        report_note(report, "%s has no context switches: record with --sched", run->label);
    else if (!has_wakers)
        report_note(report, "no wake-ups were recorded, so a sleep includes the wait for a CPU "
                            "that follows it; as root, --sched records wakers and blocking stacks");
    if (waits->unknown_ns)
        report_warn(report, "%.6f s of thread time is left out, because switch records are missing",
                    clock_seconds(waits->unknown_ns));
}

static struct error *build(struct run *run, const struct view_options *options,
                           struct report *report) {
    AUTO(waits_deinit) struct waits waits = {0};
    TRY(waits_collect(run, &waits));
    bool has_wakers = false, has_stacks = false;
    vec_each (wait, &waits.entries) {
        has_wakers |= wait->key.waker;
        has_stacks |= wait->key.stack;
    }
    struct table *table = report_add_table(report, "rows", NULL);
    table->text_limit = VIEW_TEXT_ROWS;
    add_columns(table, has_wakers, has_stacks);

    AUTO(map_free) row_map rows = {0};
    gather_rows(run, &waits, &rows);
    vec_sort(&rows, compare_rows);
    vec_each (row, &rows) {
        double percent = percent_of(row->durations.total_ns, waits.total_ns);
        if (percent >= options->threshold)
            add_row(table, run->dict, row, percent);
        latency_deinit(&row->durations);
    }
    explain_gaps(report, run, &waits, has_wakers);
    return NULL;
}

const struct view view_waits = {
    .name = "waits",
    .summary = "time off the CPU, by blocking stack and waker",
    .ignores_samples = true,
    .build = build,
};
