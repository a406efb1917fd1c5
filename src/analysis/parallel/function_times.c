#include "analysis/parallel/function_times.h"

#include "analysis/query/scan.h"

/* A thread whose samples are still coming. */
struct open_thread {
    struct function_weights functions;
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

void top_functions_offer(struct top_functions *functions, struct function_weight function) {
    uint32_t at = functions->count;
    for (; at && compare_weights(&function, &functions->top[at - 1]) < 0; at--)
        if (at < TOP_FUNCTIONS)
            functions->top[at] = functions->top[at - 1];
    if (at < TOP_FUNCTIONS)
        functions->top[at] = function;
    functions->count = MIN(functions->count + 1, TOP_FUNCTIONS);
}

static void close_thread(struct function_maker *maker, thread_id thread) {
    struct open_thread *open = &maker->threads[thread];
    function_weights_sum(&open->functions, &maker->sums);
    vec_each (part, &open->functions.parts) {
        struct function_time *function = &maker->times->functions.at[part->key];
        time_spread_add(&function->spread, thread, part->weight,
                        cpu_time_seconds(maker->time, thread, part->weight));
        function->symbol = part->key;
        function->workers += open->is_worker;
        top_functions_offer(&maker->times->threads[thread], *part);
    }
    if (maker->listener)
        maker->listener->close(maker->listener, thread, &open->functions);
    vec_free(&open->functions.parts);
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

void function_maker_begin(struct function_maker *maker, const struct run *run,
                          const struct cpu_time *time, const struct balance *balance) {
    const struct dict *dict = run->dict;
    *maker = (struct function_maker){
        xcalloc(1, sizeof *maker->times), run, time, .worker_count = balance->workers.count,
        .threads = xcalloc(dict->threads.count, sizeof *maker->threads)};
    maker->times->threads = xcalloc(dict->threads.count, sizeof *maker->times->threads);
    vec_extend(&maker->times->functions, dict->symbols.count);
    vec_each (worker, &balance->workers)
        maker->threads[(*worker)->thread].is_worker = true;
}

void function_maker_add(struct function_maker *maker, const struct record *sample) {
    if (sample->event != maker->time->event)
        return;
    struct open_thread *thread = &maker->threads[sample->thread];
    symbol_id symbol = dict_stack_symbol(maker->run->dict, sample->stack);
    if (maker->run->stack_match[sample->stack] & MATCH_LEAF)
        function_weights_add(&thread->functions, &maker->sums,
                             maker->counts_as ? maker->counts_as[symbol] : symbol, sample->weight);
    thread->samples += sample->count;
    if (thread->samples == maker->time->threads[sample->thread].tally.samples)
        close_thread(maker, sample->thread);
}

struct function_times *function_maker_end(struct function_maker *maker) {
    for (thread_id thread = 0; thread < maker->run->dict->threads.count; thread++)
        vec_free(&maker->threads[thread].functions.parts);
    free(maker->threads);
    vec_free(&maker->sums);
    rank_functions(maker->times, maker->worker_count);
    return maker->times;
}

struct error *function_maker_run(struct function_maker *maker, struct run *run,
                                 struct function_times **ret) {
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan_each (sample, &scan) {
        scan_fetch_symbols(&scan);
        function_maker_add(maker, sample);
    }
    *ret = function_maker_end(maker);
    return scan_end(&scan);
}

void function_times_destroy(void *any) {
    struct function_times *times = any;
    if (!times)
        return;
    vec_free(&times->functions);
    free(times->threads);
    free(times);
}
