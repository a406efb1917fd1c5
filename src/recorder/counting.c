#include "recorder/counting.h"

#include <math.h>

#include "base/clock.h"
#include "capture/events/cpus.h"
#include "capture/events/event_names.h"
#include "capture/events/event_spec.h"
#include "recorder/tracing.h"

struct counting {
    const struct counting_options *options;
    struct target target;
    struct kernel_support support;
    request_list requests;
    struct tracing *tracing;
    struct counters *counters;
    count_map before, now;
    uint64_t origin_ns;
    struct reading reading;
};

static bool happens_in_kernel(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

/* Those of the usual events that this machine and this user can count. */
static struct error *add_default_events(struct counting *counting) {
    static const char *const names[] = {
        "task-clock",   "context-switches", "cpu-migrations", "page-faults",      "cycles",
        "instructions", "branches",         "branch-misses",  "cache-references", "cache-misses"};
    AUTO(vec_free) text_list usable = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct event_request event = {.attr.exclude_kernel = !counting->support.may_sample_kernel};
        event_names_find(names[i], &event);
        free(event.description);
        if (kernel_accepts(event.attr) &&
            !(event.attr.exclude_kernel && happens_in_kernel(&event.attr)))
            vec_push(&usable, names[i]);
    }
    if (!counting->support.has_pmu)
        vec_push(&counting->reading.notes,
                 xstrdup("This machine has no hardware counters (no PMU), so no cycles."));
    return event_spec_parse_here(&usable, &counting->requests, &(owned_text_list){0});
}

static struct error *open_counters(struct counting *counting) {
    const struct counting_options *options = counting->options;
    AUTO(text_list_free) owned_text_list tracepoints = {0};
    AUTO(vec_free) u32_list cpus = {0};
    if (options->cpus && !cpus_parse(options->cpus, &cpus))
        return error_usage("'%s' is not a list of CPUs such as 0,2-5", options->cpus);
    enum target_kind kind = counting->target.spec->kind;
    if (options->split == SPLIT_THREADS && kind != TARGET_COMMAND && kind != TARGET_PROCESSES)
        return error_usage("counts for each thread need a command or -p");
    TRY(event_spec_parse_here(&options->events, &counting->requests, &tracepoints));
    TRY(kernel_probe(&counting->support));
    if (!options->events.count)
        TRY(add_default_events(counting));
    struct tracing_options tracing = {
        .tracepoints = {(const char **)tracepoints.at, tracepoints.count}};
    TRY(tracing_create(&tracing, &(struct trace_scope){0}, &counting->requests,
                       &counting->tracing));
    if (!counting->support.may_sample_kernel)
        vec_push(&counting->reading.notes,
                 xstrdup("Only the clocks count what happens in the kernel. For the rest, use sudo "
                         "or: sudo sysctl kernel.perf_event_paranoid=1"));
    return counters_create(&counting->requests, &counting->target, &counting->support,
                           options->split, &cpus, &counting->counters);
}

static int by_who_and_event(const void *left, const void *right) {
    const struct reading_row *a = left, *b = right;
    return a->who != b->who ? COMPARE(a->who, b->who) : COMPARE(a->order, b->order);
}

static struct reading_row row_of(struct counting *counting, struct count count) {
    const struct count *before = map_get(&counting->before, count.key);
    if (before) {
        count.value -= MIN(count.value, before->value);
        count.enabled_ns -= MIN(count.enabled_ns, before->enabled_ns);
        count.running_ns -= MIN(count.running_ns, before->running_ns);
    }
    const struct event_request *event = &counting->requests.at[count.key.event];
    bool is_blind = (count.enabled_ns && !count.running_ns) ||
                    (event->attr.exclude_kernel && happens_in_kernel(&event->attr));
    bool is_thread = counting->options->split == SPLIT_THREADS;
    return (struct reading_row){
        .who = count.key.who,
        .thread_name = is_thread ? counters_thread_name(counting->counters, count.key.who) : NULL,
        .event = event,
        .order = count.key.event,
        .count = is_blind ? NAN : round(count_estimate(&count)),
        .counted_share = count.running_ns < count.enabled_ns
                             ? (double)count.running_ns / (double)count.enabled_ns
                             : !is_blind,
    };
}

static void take_reading(struct counting *counting, struct reading_consumer *consumer) {
    struct reading *reading = &counting->reading;
    reading->start_ns = reading->end_ns;
    reading->end_ns = clock_ns(CLOCK_MONOTONIC) - counting->origin_ns;
    counters_read(counting->counters, &counting->now);
    reading->rows.count = 0;
    vec_each (count, &counting->now)
        vec_push(&reading->rows, row_of(counting, *count));
    vec_sort(&reading->rows, by_who_and_event);
    consumer->take(consumer, reading);
    text_list_free(&reading->notes);
    count_map spare = counting->before;
    counting->before = counting->now;
    counting->now = spare;
}

static struct error *count(struct counting *counting, struct reading_consumer *consumer) {
    TRY(open_counters(counting));
    counters_start(counting->counters);
    counting->origin_ns = clock_ns(CLOCK_MONOTONIC);
    TRY(target_start(&counting->target));
    uint64_t interval_ns = counting->options->interval_ns;
    uint64_t due_ns = interval_ns ? interval_ns : UINT64_MAX, elapsed_ns = 0;
    while (target_wait(&counting->target, counters_fd(counting->counters),
                       due_ns - MIN(due_ns, elapsed_ns)) != TARGET_ENDED) {
        counters_pump(counting->counters);
        elapsed_ns = clock_ns(CLOCK_MONOTONIC) - counting->origin_ns;
        if (!interval_ns || elapsed_ns < due_ns)
            continue;
        take_reading(counting, consumer);
        due_ns = (elapsed_ns / interval_ns + 1) * interval_ns;
    }
    counters_stop(counting->counters);
    if (counters_lost_threads(counting->counters))
        vec_push(
            &counting->reading.notes,
            xstrdup("The kernel did not pass on the counts of some threads that ended. They are "
                    "counted with the thread that they descend from; `sonde record` tells them "
                    "apart."));
    take_reading(counting, consumer);
    return NULL;
}

struct error *counting_run(const struct counting_options *options, const text_list *command,
                           struct reading_consumer *consumer, int *exit_status, bool *interrupted) {
    AUTO(target_spec_deinit) struct target_spec spec;
    TRY(target_options_resolve(&options->target, command, &spec));
    struct counting counting = {.options = options};
    struct error *error = target_init(&counting.target, &spec);
    if (!error)
        error = count(&counting, consumer);
    counters_destroy(counting.counters);
    tracing_destroy(counting.tracing);
    request_list_free(&counting.requests);
    map_free(&counting.before);
    map_free(&counting.now);
    vec_free(&counting.reading.rows);
    text_list_free(&counting.reading.notes);
    *exit_status = target_finish(&counting.target);
    *interrupted = counting.target.interrupted;
    target_deinit(&counting.target);
    return error;
}
