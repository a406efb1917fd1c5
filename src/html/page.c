#include "html/page.h"

#include "analysis/diff/diff.h"
#include "analysis/heap/heap_replay.h"
#include "analysis/query/profile.h"
#include "analysis/query/scan.h"
#include "analysis/sched/schedule.h"
#include "analysis/sched/sleeps.h"
#include "analysis/sched/thread_activity.h"
#include "analysis/views/view.h"
#include "model/origins.h"

/* These keep the page under 10 MB. The runs share all but the last four. */
enum {
    MOST_PATHS = 100000,
    MOST_CELLS = 400000,
    MOST_BREAKDOWN_ROWS = 30000,
    MOST_STRIPS = 256,
    MOST_CODE_BYTES = 256 << 10,
    MOST_ANNOTATED_FUNCTIONS = 40,
    MOST_TABLE_ROWS = 2000,
    MOST_BINS = 512,
    MOST_COMPARED_EVENTS = 12,
};

enum {
    LEAST_BINS = 32,
    LEAST_STRIPS = 16,
    LEAST_SAMPLES_PER_BIN = 5, /* of a thread that is busy all the time */
};

static void cut_tables(struct report *report) {
    vec_each (table, &report->tables)
        if (table_row_count(*table) > MOST_TABLE_ROWS)
            table_cut(*table, MOST_TABLE_ROWS);
}

static void keep_report(page_reports *reports, const char *name, struct report *report) {
    cut_tables(report);
    vec_push(reports, (struct page_report){name, report});
}

/* Unless a run lacks what it needs. */
static struct error *add_view(page_reports *reports, const char *name, struct run *const *runs,
                              size_t run_count, const struct view_options *options) {
    const struct view *view;
    TRY(view_find(name, &view));
    for (size_t i = 0; i < run_count; i++)
        if (!view_suits(view, runs[i]))
            return NULL;
    struct report *report;
    TRY(view_build(view, runs, run_count, options, &report));
    keep_report(reports, name, report);
    return NULL;
}

static void add_diff(struct page *page, struct run *const *runs, const char *grain,
                     struct comparison comparison) {
    struct diff_options diff = {comparison, DIFF_LEAST_CHANGE_PERCENT, DIFF_LEAST_SHARE_PERCENT};
    struct report *report = report_create("diff");
    struct regression worst;
    struct error *error = diff_build(runs, &diff, page->options, report, &worst);
    /* Runs that cannot be compared still make a page, which gives the reason. */
    if (error)
        report_warn(report, "%s", error->message);
    error_destroy(error);
    cut_tables(report);
    vec_push(&page->diffs, (struct page_diff){grain, report});
}

static void add_event_diffs(struct page *page, struct run *const *runs, const event_id *event) {
    add_diff(page, runs, "function", (struct comparison){DIFF_BY_FUNCTION, .event = event});
    add_diff(page, runs, "function with callees",
             (struct comparison){DIFF_BY_FUNCTION, .inclusive = true, .event = event});
    add_diff(page, runs, "image", (struct comparison){DIFF_BY_IMAGE, .event = event});
    add_diff(page, runs, "category", (struct comparison){DIFF_BY_CATEGORY, .event = event});
}

static bool has_points(const struct run *run) {
    return run->dict->points.count > 1;
}

static struct error *add_shared_reports(struct page *page, struct run *const *runs,
                                        size_t run_count) {
    TRY(add_view(&page->reports, "libraries", runs, run_count, page->options));
    if (run_count > 1)
        TRY(add_view(&page->reports, "scaling", runs, run_count, page->options));
    if (run_count != 2)
        return NULL;
    add_event_diffs(page, runs, NULL);
    for (size_t i = 0; i < MIN(runs[0]->events.count, MOST_COMPARED_EVENTS); i++)
        if (runs[0]->events.at[i] != profile_main_event(runs[0], runs[0]->profile))
            add_event_diffs(page, runs, &runs[0]->events.at[i]);
    if (has_points(runs[0]) && has_points(runs[1]))
        add_diff(page, runs, "span", (struct comparison){DIFF_BY_SPAN});
    return NULL;
}

static size_t count_sampled_threads(const struct breakdown *breakdown) {
    size_t count = 0;
    vec_each (row, &breakdown->rows)
        count += row->level == LEVEL_THREAD && row->tally.weight;
    return count;
}

static bool runs_in_parallel(const struct breakdown *breakdown) {
    return breakdown->rows.at->in_regions ||
           breakdown_weights(breakdown, breakdown->rows.at)[CATEGORY_MPI];
}

static struct error *add_run_reports(struct page *page, size_t index) {
    struct page_run *own = &page->runs.at[index];
    struct view_options for_reading = *page->options;
    for_reading.for_text = true;
    const struct view *summary;
    TRY(view_find("summary", &summary));
    TRY(view_build(summary, &own->run, 1, &for_reading, &own->summary));
    cut_tables(own->summary);
    const struct {
        const char *view;
        bool has_data;
    } views[] = {
        {"functions", count_sampled_threads(&own->breakdown) > 1},
        {"threads", true},
        {"phases", runs_in_parallel(&own->breakdown)},
        {"waits", page->paths.runs.at[index].has_wait_stacks},
        {"mpi", origins_any_has(own->run->dict, ORIGIN_MPI_CALLS)},
        {"heap", heap_is_recorded(own->run->dict)},
        {"spans", has_points(own->run)},
        {"lines", own->run->dict->locations.count > 1},
    };
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (views[i].has_data)
            TRY(add_view(&own->reports, views[i].view, &own->run, 1, page->options));
    return NULL;
}

/* The next larger number of three digits. The edges of bins can then be given to --time exactly. */
static uint64_t round_above(uint64_t ns) {
    uint64_t unit = 1;
    while (ns / unit >= 1000)
        unit *= 10;
    return (ns / unit + 1) * unit;
}

static struct time_bins choose_bins(const struct breakdown *breakdown) {
    const struct run *run = breakdown->run;
    uint64_t length_ns = run->end_ns - run->start_ns;
    if (!length_ns || origins_any_has(run->dict, ORIGIN_UNTIMED))
        return (struct time_bins){run->start_ns, MAX(length_ns, 1), 1};
    const struct breakdown_row *whole = breakdown->rows.at;
    double sample_ns = 0;
    if (whole->tally.samples && whole->seconds > 0)
        sample_ns = whole->seconds * 1e9 /
                    (double)MAX(breakdown->time.threads[whole->thread].tally.samples, 1);
    uint32_t count = MOST_BINS;
    while (count > LEAST_BINS && (double)length_ns / count < LEAST_SAMPLES_PER_BIN * sample_ns)
        count /= 2;
    return (struct time_bins){run->start_ns, round_above(length_ns / count), count};
}

static void add_sample(struct page *page, size_t index, const struct record *sample) {
    struct page_run *own = &page->runs.at[index];
    const struct run *run = own->run;
    const uint32_t *series_of = page->paths.series.of_event[index].at;
    uint32_t path = page->paths.runs.at[index].of_stack[sample->stack];
    histogram_add_sample(&own->histogram, sample,
                         series_of[sample->event] - series_of[run->events.at[0]], path);
    if (path && sample->event == own->breakdown.time.event)
        strips_add_sample(&own->strips, sample,
                          page->categories.runs.at[index].columns[sample->stack]);
}

static void fetch_ahead(const struct page *page, size_t index, const struct scan *scan) {
    stack_id stack = scan_peek(scan, SCAN_AHEAD)->stack;
    prefetch(&page->paths.runs.at[index].of_stack[stack]);
    prefetch(&page->categories.runs.at[index].columns[stack]);
    scan_fetch_symbols(scan);
}

static void add_interval(struct page *page, size_t index, const struct thread_interval *interval) {
    struct page_run *own = &page->runs.at[index];
    const struct run_paths *paths = &page->paths.runs.at[index];
    strips_add_interval(&own->strips, interval);
    if (paths->has_wait_stacks && run_keeps_stack(own->run, interval->stack) &&
        (interval->activity == ACTIVITY_SLEEPING || interval->activity == ACTIVITY_RUNNABLE))
        histogram_add_interval(&own->histogram, interval->thread, interval->start_ns,
                               interval->end_ns, (uint32_t)own->run->events.count,
                               paths->of_stack[interval->stack]);
}

static struct error *read_records(struct page *page, size_t index,
                                  struct function_maker *functions) {
    struct run *run = page->runs.at[index].run;
    AUTO(schedule_deinit) struct schedule schedule;
    TRY(schedule_init(&schedule, run));
    struct thread_interval interval;
    struct sleeps *sleeps = sleeps_create(run->dict);
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE) | KINDS_SLEEPS, SCAN_UNFILTERED);
    scan_each (record, &scan) {
        if (record->kind == RECORD_SAMPLE) {
            if (!scan_wants(&scan, record))
                continue;
            fetch_ahead(page, index, &scan);
            add_sample(page, index, record);
            function_maker_add(functions, record);
        } else if (sleeps_feed(sleeps, scan.batch, record, &interval) &&
                   schedule_narrow(&schedule, &interval)) {
            add_interval(page, index, &interval);
        }
    }
    while (sleeps_finish(sleeps, &interval))
        if (schedule_narrow(&schedule, &interval))
            add_interval(page, index, &interval);
    sleeps_destroy(sleeps);
    return scan_end(&scan);
}

/* The run keeps the functions' times, for their view. */
static struct error *read_run(struct page *page, size_t index) {
    struct page_run *own = &page->runs.at[index];
    AUTO(breakdown_deinit) struct breakdown sampled;
    TRY(breakdown_init(&sampled, own->run, &page->categories, index));
    AUTO(balance_deinit) struct balance balance;
    TRY(balance_init(&balance, own->run, &sampled));
    struct function_maker maker;
    function_maker_begin(&maker, own->run, &sampled.time, &balance);
    maker.listener = &own->top.listener;
    struct error *error = read_records(page, index, &maker);
    struct memo times = {function_times_destroy, page->options->attribution,
                         function_maker_end(&maker)};
    return run_remember(own->run, times, error);
}

/* By thread id: whether it ran, waited or has a sample of any event. */
static struct error *find_active_threads(struct run *run, bool *ret) {
    const struct run_activity *activity;
    TRY(run_activity_of(run, &activity));
    for (thread_id thread = 1; thread < run->dict->threads.count; thread++)
        for (enum activity kind = 0; kind < ACTIVITY_COUNT; kind++)
            ret[thread] |=
                activity->threads[thread].ns[kind] && !dict_thread_is_idle(run->dict, thread);
    if (run->events.count < 2)
        return NULL;
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan_each (sample, &scan)
        ret[sample->thread] = true;
    return scan_end(&scan);
}

static struct error *add_run(struct page *page, size_t index) {
    struct page_run *own = &page->runs.at[index];
    size_t run_count = page->runs.count;
    AUTO_FREE bool *is_active = xcalloc(own->run->dict->threads.count, sizeof *is_active);
    TRY(find_active_threads(own->run, is_active));
    TRY(breakdown_init_keeping(&own->breakdown, own->run, &page->categories, index, is_active));
    own->level = LEVEL_THREAD;
    while (own->level > LEVEL_RUN &&
           breakdown_count_rows(&own->breakdown, own->level) > MOST_BREAKDOWN_ROWS / run_count)
        own->level--;
    uint64_t samples = 0;
    vec_each (event, &own->run->events)
        samples += own->run->profile->totals[*event].samples;
    struct time_bins bins = choose_bins(&own->breakdown);
    row_functions_init(&own->top, &own->breakdown, &page->paths.symbol_index, index);
    strips_init(&own->strips, &own->breakdown, bins, MAX(MOST_STRIPS / run_count, LEAST_STRIPS));
    histogram_init(&own->histogram, &own->breakdown, bins, own->level, samples,
                   MOST_CELLS / run_count);
    TRY(read_run(page, index));
    call_paths_forget_stacks(&page->paths, index);
    histogram_finish(&own->histogram);
    TRY(add_run_reports(page, index));
    struct report *remarks = report_create("categories");
    cpu_time_describe(&own->breakdown.time, own->run, NULL, remarks);
    keep_report(&own->reports, "categories", remarks);
    return NULL;
}

/* The hottest functions that have code or lines, as many as there is room for. */
static void choose_code(struct code_profile *code, double threshold, uint64_t bytes) {
    size_t count = 0;
    vec_each (function, &code->functions) {
        uint64_t size = code->run->dict->symbols.at[function->symbol].size;
        function->is_chosen = count < MOST_ANNOTATED_FUNCTIONS && size <= bytes &&
                              code_profile_can_have_code(code, function) &&
                              code_profile_share(code, function->self, code->totals) >= threshold;
        count += function->is_chosen;
        bytes -= function->is_chosen ? size : 0;
    }
    code_profile_prune(code);
}

static struct error *add_code(struct page *page, struct page_run *own,
                              const text_list *source_folders) {
    const struct view_options *options = page->options;
    TRY(code_profile_init(&own->annotation.code, own->run));
    choose_code(&own->annotation.code, options->threshold, MOST_CODE_BYTES / page->runs.count);
    struct annotation_options wanted = {
        .disassembler = options->disassembler,
        .with_source = true,
        .with_assembly = true,
        .without_text = !source_folders,
        .no_inlines = options->no_inlines,
        .source_folders = source_folders ? *source_folders : (text_list){0},
    };
    struct report *remarks = report_create("annotate");
    keep_report(&own->reports, "code", remarks);
    TRY(annotation_build(&own->annotation, &wanted, remarks));
    /* Without a disassembler the view fails, and the remarks already say what to install. */
    bool has_assembly = false;
    vec_each (function, &own->annotation.code.functions)
        has_assembly |= function->instructions.count > 0;
    struct view_options briefly = *options;
    briefly.reads_less_code = true;
    return has_assembly ? add_view(&own->reports, "loops", &own->run, 1, &briefly) : NULL;
}

struct error *page_init(struct page *page, struct run *const *runs, size_t run_count,
                        const struct view_options *options, const text_list *source_folders) {
    page->options = options;
    page->has_source = source_folders != NULL;
    TRY(categories_init(&page->categories, runs, run_count, options));
    TRY(call_paths_init(&page->paths, runs, run_count, &page->categories, !options->no_inlines,
                        MOST_PATHS));
    for (size_t i = 0; i < run_count; i++)
        vec_push(&page->runs, (struct page_run){.run = runs[i]});
    for (size_t i = 0; i < run_count; i++)
        TRY(add_run(page, i));
    TRY(add_shared_reports(page, runs, run_count));
    vec_each (own, &page->runs)
        TRY(add_code(page, own, source_folders));
    return NULL;
}

static void free_reports(page_reports *reports) {
    vec_each (entry, reports)
        report_destroy(entry->report);
    vec_free(reports);
}

void page_deinit(struct page *page) {
    vec_each (own, &page->runs) {
        report_destroy(own->summary);
        free_reports(&own->reports);
        annotation_deinit(&own->annotation);
        histogram_deinit(&own->histogram);
        strips_deinit(&own->strips);
        row_functions_deinit(&own->top);
        breakdown_deinit(&own->breakdown);
    }
    vec_free(&page->runs);
    free_reports(&page->reports);
    vec_each (diff, &page->diffs)
        report_destroy(diff->report);
    vec_free(&page->diffs);
    call_paths_deinit(&page->paths);
    categories_deinit(&page->categories);
}
