#include "analysis/timeline/timeline.h"

#include "analysis/sched/schedule.h"
#include "analysis/timeline/flame_chart.h"
#include "analysis/timeline/timeline_spans.h"
#include "model/origins.h"

struct cpu_use {
    struct {
        origin_id origin;
        uint32_t cpu;
    } key;
    uint64_t until_ns;
};

struct timeline {
    struct run *run;
    struct scan scan;
    struct timeline_writer *writer;
    struct tracks *tracks;
    struct schedule *schedule;
    struct flame_chart *chart; /* NULL in a run with probes */
    event_id chart_event;
    bool as_turns; /* the writer has its own model of the scheduler, and it fits */
    MAP(struct cpu_use) cpus;
    thread_id latest; /* of the last record that named one */
};

static void add_state(struct timeline *timeline, const struct thread_interval *interval) {
    const struct dict *dict = timeline->run->dict;
    struct timeline_argument waker = {"waker_tid", FIELD_SIGNED,
                                      (uint64_t)dict->threads.at[interval->waker].tid};
    bool asleep = interval->activity == ACTIVITY_SLEEPING;
    const char *awake = interval->activity == ACTIVITY_RUNNING ? "running" : "runnable";
    struct timeline_event event = {
        .phase = PHASE_WHOLE,
        .track = tracks_states(timeline->tracks, interval->thread),
        .time_ns = tracks_time_ns(timeline->tracks, interval->thread, interval->start_ns),
        .end_ns = tracks_time_ns(timeline->tracks, interval->thread, interval->end_ns),
        .name = asleep ? thread_state_name(interval->state) : awake,
        .category = "thread_state",
        .arguments = &waker,
        .argument_count = asleep && interval->waker,
    };
    timeline->writer->event(timeline->writer, &event);
}

static void add_cpu_slice(struct timeline *timeline, thread_id thread,
                          const struct timeline_turn *turn) {
    const struct dict *dict = timeline->run->dict;
    struct timeline_argument ids[] = {
        {"pid", FIELD_SIGNED, (uint64_t)dict_thread_process(dict, thread)->pid},
        {"tid", FIELD_SIGNED, (uint64_t)dict->threads.at[thread].tid},
    };
    struct timeline_event event = {.phase = PHASE_WHOLE,
                                   .track = tracks_cpu(timeline->tracks, thread, turn->cpu),
                                   .time_ns = turn->start_ns,
                                   .end_ns = turn->end_ns,
                                   .name = turn->comm,
                                   .category = "cpu",
                                   .arguments = ids,
                                   .argument_count = COUNT_OF(ids)};
    timeline->writer->event(timeline->writer, &event);
}

/* A turn whose start was not recorded reaches back no further than the CPU's previous one. Where
 * recorders share a CPU, that one may be yet to come, so the turn is left out. */
static void add_turn(struct timeline *timeline, const struct thread_interval *interval,
                     enum thread_state then) {
    const struct dict *dict = timeline->run->dict;
    thread_id thread = interval->thread;
    struct cpu_use *use =
        map_put(&timeline->cpus, dict_thread_process(dict, thread)->origin, interval->cpu);
    bool shared = dict->origins.count > tracks_node_count(timeline->tracks);
    if (interval->end_ns <= use->until_ns || (interval->cut && shared))
        return;
    struct timeline_turn turn = {
        .thread = tracks_thread(timeline->tracks, thread),
        .comm = dict_text(dict, interval->comm),
        .cpu = interval->cpu,
        .start_ns =
            tracks_time_ns(timeline->tracks, thread, MAX(interval->start_ns, use->until_ns)),
        .end_ns = tracks_time_ns(timeline->tracks, thread, interval->end_ns),
        .then = then,
    };
    use->until_ns = interval->end_ns;
    if (timeline->as_turns)
        timeline->writer->turn(timeline->writer, &turn);
    else
        add_cpu_slice(timeline, thread, &turn);
}

/* `then` is the thread's state afterwards, if it was running. */
static void add_interval(struct timeline *timeline, const struct thread_interval *interval,
                         enum thread_state then) {
    if (interval->activity == ACTIVITY_RUNNING && interval->cpu != NO_CPU)
        add_turn(timeline, interval, then);
    if (!timeline->as_turns && interval->activity != ACTIVITY_UNKNOWN)
        add_state(timeline, interval);
}

static void add_wakeup(struct timeline *timeline, const struct record *record) {
    const struct run *run = timeline->run;
    struct record of_woken = *record;
    of_woken.thread = record->woken;
    of_woken.comm = run->dict->threads.at[record->woken].name;
    if (!timeline->schedule->switched[record->woken] || !scan_wants(&timeline->scan, &of_woken))
        return;
    bool by_thread =
        run->dict->threads.at[record->thread].tid > 0 && scan_wants(&timeline->scan, record);
    struct timeline_wakeup wakeup = {
        .waker = by_thread ? tracks_thread(timeline->tracks, record->thread) : NULL,
        .woken = tracks_thread(timeline->tracks, record->woken),
        .woken_comm = dict_text(run->dict, of_woken.comm),
        .cpu = record->cpu,
        .time_ns = tracks_time_ns(timeline->tracks, record->woken, record->time_ns),
    };
    timeline->writer->wakeup(timeline->writer, &wakeup);
}

/* The samples of such an event repeat its hits or switches. */
static bool is_tracepoint(const struct dict *dict, event_id event) {
    return dict->events.at[event].flags & EVENT_TRACEPOINT;
}

static void add_sample(struct timeline *timeline, const struct record *record) {
    const struct run *run = timeline->run;
    if (is_tracepoint(run->dict, record->event) || !scan_wants(&timeline->scan, record) ||
        !(run->stack_match[record->stack] & MATCH_ANYWHERE))
        return;
    if (timeline->chart && record->event == timeline->chart_event)
        flame_chart_add(timeline->chart, record);
    if (!timeline->writer->sample)
        return;
    struct timeline_sample sample = {
        .thread = tracks_thread(timeline->tracks, record->thread),
        .dict = run->dict,
        .record = record,
        .time_ns = tracks_time_ns(timeline->tracks, record->thread, record->time_ns),
    };
    timeline->writer->sample(timeline->writer, &sample);
}

static void add_loss(struct timeline *timeline, const struct record *record) {
    if (record->time_ns < timeline->scan.from_ns || record->time_ns >= timeline->scan.to_ns)
        return;
    struct timeline_argument arguments[] = {{"count", FIELD_UNSIGNED, record->count},
                                            {"cpu", FIELD_UNSIGNED, record->cpu}};
    struct timeline_event event = {
        .phase = PHASE_INSTANT,
        .track = tracks_losses(timeline->tracks, timeline->latest),
        .time_ns = tracks_time_ns(timeline->tracks, timeline->latest, record->time_ns),
        .name = "records lost",
        .category = "loss",
        .arguments = arguments,
        .argument_count = record->cpu == NO_CPU ? 1 : 2,
    };
    timeline->writer->event(timeline->writer, &event);
}

static void add_record(struct timeline *timeline, const struct record *record) {
    if (record->thread)
        timeline->latest = record->thread;
    if (record->kind == RECORD_SAMPLE)
        add_sample(timeline, record);
    else if (record->kind == RECORD_WAKEUP && timeline->as_turns)
        add_wakeup(timeline, record);
    else if (record->kind == RECORD_LOSS)
        add_loss(timeline, record);
}

/* Sampled slices would not nest with spans, so only a run without probes has them. */
static void begin_chart(struct timeline *timeline) {
    const struct dict *dict = timeline->run->dict;
    vec_each (event, &timeline->run->events) {
        if (timeline->chart || dict->points.count > 1 || is_tracepoint(dict, *event))
            continue;
        timeline->chart = flame_chart_create(dict, timeline->tracks, timeline->writer);
        timeline->chart_event = *event;
    }
}

/* Learns how each span ends, and which threads have switches. */
static struct error *survey(struct run *run, struct span_painter *painter,
                            struct schedule *schedule) {
    struct scan scan = scan_begin(run, PAIRER_KINDS | SCHEDULE_SURVEY_KINDS, SCAN_UNFILTERED);
    struct pairer *pairer = span_painter_survey(painter, &scan);
    scan_each (record, &scan) {
        schedule_survey(schedule, record);
        if (KIND(record->kind) & PAIRER_KINDS)
            pairer_feed(pairer, record);
    }
    pairer_finish(pairer);
    return scan_end(&scan);
}

static void stream(struct timeline *timeline, struct span_painter *painter) {
    struct pairer *pairer =
        span_painter_begin(painter, &timeline->scan, timeline->tracks, timeline->writer);
    struct thread_interval interval;
    scan_each (record, &timeline->scan) {
        pairer_feed(pairer, record);
        if (schedule_feed(timeline->schedule, record, &interval))
            add_interval(timeline, &interval, record->state);
        add_record(timeline, record);
    }
    pairer_finish(pairer);
    while (schedule_finish(timeline->schedule, &interval))
        add_interval(timeline, &interval, interval.cut ? STATE_RUNNABLE : STATE_EXITED);
}

struct error *timeline_write(struct run *run, const text_list *pair_by,
                             struct timeline_writer *writer) {
    if (origins_any_has(run->dict, ORIGIN_UNTIMED))
        return error_new("%s has no times, so it makes no timeline; try --to folded or pprof",
                         run->label);
    AUTO(span_painter_deinit) struct span_painter painter = {0};
    TRY(span_painter_init(&painter, run, pair_by));
    AUTO(schedule_deinit) struct schedule schedule;
    schedule_begin(&schedule, run);
    TRY(survey(run, &painter, &schedule));

    struct timeline timeline = {.run = run,
                                .scan = scan_begin(run, KINDS_ALL, SCAN_UNFILTERED),
                                .writer = writer,
                                .schedule = &schedule,
                                .tracks = tracks_create(run->dict, writer)};
    /* A viewer derives states from turns, and would show a thread on a hidden CPU as waiting. */
    timeline.as_turns =
        writer->turn && tracks_node_count(timeline.tracks) == 1 && !run->filter->cpus.count;
    begin_chart(&timeline);
    stream(&timeline, &painter);
    if (timeline.chart)
        flame_chart_finish(timeline.chart);
    map_free(&timeline.cpus);
    tracks_destroy(timeline.tracks);
    return scan_end(&timeline.scan);
}
