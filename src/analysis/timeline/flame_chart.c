#include "analysis/timeline/flame_chart.h"

#include "base/clock.h"

struct slice {
    symbol_id symbol;
    bool is_guessed;
};

typedef VEC(struct slice) slice_list;

/* The slices that are open on one thread's track. */
struct flame {
    uint32_t key; /* the track's id */
    const struct track *track;
    slice_list slices; /* root first */
    uint64_t sample_ns, period_ns;
};

struct flame_chart {
    const struct dict *dict;
    struct tracks *tracks;
    struct timeline_writer *writer;
    MAP(struct flame) flames;
    slice_list path; /* of the current sample, leaf first */
};

struct flame_chart *flame_chart_create(const struct dict *dict, struct tracks *tracks,
                                       struct timeline_writer *writer) {
    struct flame_chart *chart = xmalloc(sizeof *chart);
    *chart = (struct flame_chart){.dict = dict, .tracks = tracks, .writer = writer};
    return chart;
}

static void paint(struct flame_chart *chart, const struct flame *flame, enum phase phase,
                  struct slice slice, uint64_t time_ns) {
    static const struct timeline_argument guessed = {"guessed", FIELD_SIGNED, 1};
    struct timeline_event event = {.phase = phase,
                                   .track = flame->track,
                                   .time_ns = time_ns,
                                   .name = dict_symbol_name(chart->dict, slice.symbol),
                                   .category = "sampled",
                                   .arguments = &guessed,
                                   .argument_count = slice.is_guessed && phase == PHASE_BEGIN};
    chart->writer->event(chart->writer, &event);
}

static void close_down_to(struct flame_chart *chart, struct flame *flame, size_t depth,
                          uint64_t time_ns) {
    while (flame->slices.count > depth)
        paint(chart, flame, PHASE_END, flame->slices.at[--flame->slices.count], time_ns);
}

/* How much time a sample stands for. Events with a fixed period say nothing about time. */
static uint64_t period_ns(const struct dict *dict, const struct record *sample) {
    const struct event *event = &dict->events.at[sample->event];
    if (event->flags & EVENT_NANOSECONDS)
        return sample->weight;
    return event->frequency_hz ? NS_PER_S / event->frequency_hz : NS_PER_MS;
}

static void find_path(struct flame_chart *chart, const struct record *sample) {
    const struct dict *dict = chart->dict;
    const struct origin *origin =
        &dict->origins.at[dict_thread_process(dict, sample->thread)->origin];
    chart->path.count = 0;
    for (stack_id stack = sample->stack; stack; stack = dict_stack_parent(dict, stack))
        if (stack != STACK_TRUNCATED || origin->stacks != STACKS_NONE)
            vec_push(&chart->path, (struct slice){dict_stack_symbol(dict, stack),
                                                  dict_stack_is_guessed(dict, stack)});
}

void flame_chart_add(struct flame_chart *chart, const struct record *sample) {
    const struct track *track = tracks_thread(chart->tracks, sample->thread);
    struct flame *flame = map_put(&chart->flames, track->id);
    uint64_t time_ns = tracks_time_ns(chart->tracks, sample->thread, sample->time_ns);
    time_ns = MAX(time_ns, flame->sample_ns);
    flame->track = track;
    /* When a sample is overdue, the thread was off its CPU. */
    if (time_ns - flame->sample_ns > flame->period_ns + flame->period_ns / 2)
        close_down_to(chart, flame, 0, flame->sample_ns + flame->period_ns);

    find_path(chart, sample);
    slice_list *path = &chart->path;
    size_t shared = 0;
    for (; path->count && shared < flame->slices.count; shared++, path->count--)
        if (flame->slices.at[shared].symbol != vec_last(path)->symbol ||
            flame->slices.at[shared].is_guessed != vec_last(path)->is_guessed)
            break;
    close_down_to(chart, flame, shared, time_ns);
    for (; path->count; path->count--) {
        vec_push(&flame->slices, *vec_last(path));
        paint(chart, flame, PHASE_BEGIN, *vec_last(path), time_ns);
    }
    flame->sample_ns = time_ns;
    flame->period_ns = period_ns(chart->dict, sample);
}

void flame_chart_finish(struct flame_chart *chart) {
    vec_each (flame, &chart->flames) {
        close_down_to(chart, flame, 0, flame->sample_ns + flame->period_ns);
        vec_free(&flame->slices);
    }
    map_free(&chart->flames);
    vec_free(&chart->path);
    free(chart);
}
