#include "analysis/parallel/function_times.h"

#include "analysis/query/scan.h"

/* A thread whose samples are still coming. */
struct open_thread {
    MAP(struct function_weight) functions;
    uint64_t samples;
    bool is_worker;
};

void time_spread_add(struct time_spread *spread, thread_id thread, uint64_t weight,
                     double seconds) {
    if (!spread->count || seconds > spread->max_seconds ||
        (seconds == spread->max_seconds && thread < spread->slowest)) {
        spread->max_seconds = seconds;
        spread->slowest = thread;
    }
    if (!spread->count || seconds < spread->min_seconds)
        spread->min_seconds = seconds;
    spread->count++;
    spread->weight += weight;
    spread->sum_seconds += seconds;
}

static int compare_weights(const void *left, const void *right) {
    const struct function_weight *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->key, b->key);
}

static int compare_functions(const void *left, const void *right) {
    const struct function_time *a = left, *b = right;
    return compare_weights(&(struct function_weight){a->symbol, a->spread.weight},
                           &(struct function_weight){b->symbol, b->spread.weight});
}

static void close_thread(struct function_times *times, const struct cpu_time *time,
                         thread_id thread, struct open_thread *open) {
    struct thread_functions *own = &times->threads[thread];
    vec_sort(&open->functions, compare_weights);
    vec_each (part, &open->functions) {
        struct function_time *function = &times->functions.at[part->key];
        time_spread_add(&function->spread, thread, part->weight,
                        cpu_time_seconds(time, thread, part->weight));
        function->symbol = part->key;
        function->workers += open->is_worker;
        if (own->count < TOP_FUNCTIONS)
            own->top[own->count++] = *part;
    }
    map_free(&open->functions);
}

/* Until now the functions were by symbol id. */
static void rank_functions(struct function_times *times, size_t worker_count) {
    size_t kept = 0;
    vec_each (function, &times->functions) {
        if (!function->spread.weight)
            continue;
        size_t absent = worker_count - function->workers;
        if (absent)
            function->spread.min_seconds = 0;
        function->mean_seconds =
            function->spread.sum_seconds / (double)(function->spread.count + absent);
        times->functions.at[kept++] = *function;
    }
    times->functions.count = kept;
    vec_sort(&times->functions, compare_functions);
}

struct error *function_times_init(struct function_times *times, struct run *run,
                                  const struct cpu_time *time, const struct balance *balance,
                                  const symbol_id *counts_as) {
    const struct dict *dict = run->dict;
    *times = (struct function_times){0};
    times->threads = xcalloc(dict->threads.count, sizeof *times->threads);
    vec_extend(&times->functions, dict->symbols.count);
    AUTO_FREE struct open_thread *threads = xcalloc(dict->threads.count, sizeof *threads);
    vec_each (worker, &balance->workers)
        threads[(*worker)->thread].is_worker = true;

    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan_each (sample, &scan) {
        if (sample->event != time->event)
            continue;
        struct open_thread *thread = &threads[sample->thread];
        symbol_id symbol = dict_stack_symbol(dict, sample->stack);
        if (run->stack_match[sample->stack] & MATCH_LEAF)
            map_put(&thread->functions, counts_as ? counts_as[symbol] : symbol)->weight +=
                sample->weight;
        thread->samples += sample->count;
        if (thread->samples == time->threads[sample->thread].tally.samples)
            close_thread(times, time, sample->thread, thread);
    }
    for (thread_id thread = 0; thread < dict->threads.count; thread++)
        map_free(&threads[thread].functions);
    rank_functions(times, balance->workers.count);
    return scan_end(&scan);
}

void function_times_deinit(struct function_times *times) {
    vec_free(&times->functions);
    free(times->threads);
}
