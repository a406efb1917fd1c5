#include "cli/window.h"

#include "analysis/query/run.h"
#include "load/input.h"
#include "model/memory_source.h"

struct sum {
    struct {
        stack_id stack;
        event_id event;
        thread_id idle_thread; /* 0 for every other */
    } key;
    struct tally tally;
};

struct interval {
    uint64_t start_ns;
    MAP(struct sum) sums;
};

struct window {
    struct sink sink;
    struct dict *dict;
    VEC(struct interval) intervals;
    size_t current;
    size_t demangled; /* symbols */
};

static struct error *add(struct sink *sink, const struct batch *batch) {
    struct window *window = (struct window *)sink;
    struct interval *interval = &window->intervals.at[window->current];
    vec_each (record, &batch->records) {
        if (record->kind != RECORD_SAMPLE)
            continue;
        thread_id idle = dict_thread_is_idle(window->dict, record->thread) ? record->thread : 0;
        tally_add(&map_put(&interval->sums, record->stack, record->event, idle)->tally,
                  (struct tally){1, record->weight});
    }
    return NULL;
}

struct window *window_create(struct dict *dict, size_t interval_count) {
    struct window *window = xcalloc(1, sizeof *window);
    *window = (struct window){{add}, dict};
    vec_extend(&window->intervals, interval_count);
    return window;
}

void window_destroy(struct window *window) {
    if (!window)
        return;
    vec_each (interval, &window->intervals)
        map_free(&interval->sums);
    vec_free(&window->intervals);
    free(window);
}

struct sink *window_sink(struct window *window) {
    return &window->sink;
}

void window_advance(struct window *window, uint64_t now_ns) {
    window->current = (window->current + 1) % window->intervals.count;
    window->intervals.at[window->current].start_ns = now_ns;
    map_clear(&window->intervals.at[window->current].sums);
}

void window_clear(struct window *window, uint64_t now_ns) {
    for (size_t i = 0; i < window->intervals.count; i++)
        window_advance(window, now_ns);
}

static void destroy_but_dict(struct source *source) {
    batch_deinit(&((struct memory_source *)source)->batch);
    free(source);
}

struct source *window_source(struct window *window) {
    struct dict *dict = window->dict;
    input_demangle(dict, window->demangled);
    window->demangled = (symbol_id)dict->symbols.count;
    size_t oldest = (window->current + 1) % window->intervals.count;
    dict->origins.at[0].start_ns = window->intervals.at[oldest].start_ns;
    struct memory_source *memory = memory_source_create(dict);
    memory->source.destroy = destroy_but_dict;
    vec_each (interval, &window->intervals)
        vec_each (sum, &interval->sums)
            vec_push(&memory->batch.records, (struct record){.kind = RECORD_SAMPLE,
                                                             .stack = sum->key.stack,
                                                             .event = sum->key.event,
                                                             .thread = sum->key.idle_thread,
                                                             .count = (uint32_t)sum->tally.samples,
                                                             .weight = sum->tally.weight});
    return &memory->source;
}
