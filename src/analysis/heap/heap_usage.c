#include "analysis/heap/heap_usage.h"

#include "analysis/query/scan.h"
#include "base/text.h"

/* A caller keeps growing if, over the time in which its process allocates, it gains in half of the
 * slices and near the end, never loses much, and ends with a share of the peak that is no noise. */
enum {
    SLICES = 8,
    LEAST_GROWTH_SAMPLES = 16,
    LEAST_GROWTH_PERCENT = 1,
    MOST_LOSS_PERCENT = 10,
};

struct growth {
    struct {
        process_id process;
        uint32_t caller;
    } key;
    double gains[SLICES];
};

struct study {
    struct heap_listener listener;
    struct heap_usage *usage;
    struct run *run;
    struct heap_replay replay;
    u32_list caller_of_stack; /* plus 1 */
    MAP(struct growth) growths;
    size_t point; /* the next of the history */
    double live_bytes, highest_bytes;
    double resident_bytes;
    u64_list resident_of_process;
};

static void study_deinit(struct study *study) {
    heap_replay_deinit(&study->replay);
    vec_free(&study->caller_of_stack);
    map_free(&study->growths);
    vec_free(&study->resident_of_process);
}

static bool is_runtime(const struct dict *dict, symbol_id symbol) {
    return MATCHES(dict_image_name(dict, dict_symbol_image(dict, symbol)), "libc.so*", "libc-*.so",
                   "libstdc++.so*", "libc++.so*", "libgfortran.so*") ||
           MATCHES(dict_text(dict, dict->symbols.at[symbol].key.raw_name), "_ZSt*", "_ZNS[abst]*",
                   "_ZNKS[abst]*", "_ZN9__gnu_cxx*");
}

static symbol_id find_caller(const struct dict *dict, stack_id leaf) {
    for (stack_id stack = leaf; stack > STACK_TRUNCATED; stack = dict_stack_parent(dict, stack))
        if (!is_runtime(dict, dict_stack_symbol(dict, stack)))
            return dict_stack_symbol(dict, stack);
    return dict_stack_symbol(dict, leaf);
}

/* NULL if the filter hides the block. */
static struct heap_caller *caller_of(struct study *study, const struct heap_block *block) {
    const struct run *run = study->run;
    if (!run->thread_chosen[block->thread] ||
        (run->comm_chosen && !run->comm_chosen[block->comm]) ||
        !(run->stack_match[block->stack] & MATCH_ANYWHERE) || !run_keeps_stack(run, block->stack))
        return NULL;
    uint32_t *known = &study->caller_of_stack.at[block->stack];
    if (!*known)
        *known = 1 + map_intern(&study->usage->callers, find_caller(run->dict, block->stack));
    return &study->usage->callers.at[*known - 1];
}

static bool is_shown(const struct study *study, thread_id thread) {
    return dict_thread_process(study->run->dict, thread)->origin == study->usage->origin;
}

/* Fixes the points of the history that lie before this time. */
static void pass_points(struct study *study, uint64_t time_ns) {
    struct heap_usage *usage = study->usage;
    for (; study->point < HEAP_HISTORY_POINTS && usage->history[study->point].time_ns < time_ns;
         study->point++) {
        struct heap_point *point = &usage->history[study->point];
        point->live_bytes = study->live_bytes;
        point->highest_bytes = study->highest_bytes;
        point->resident_bytes = study->resident_bytes > 0 ? study->resident_bytes : NAN;
        study->highest_bytes = study->live_bytes;
    }
}

static void add_to_sum(struct heap_sum *sum, const struct heap_block *block, uint64_t bytes) {
    sum->bytes += (double)bytes;
    sum->variance += (double)bytes * (double)(bytes - MIN(bytes, block->size));
}

static void count(struct heap_listener *listener, enum heap_measure measure,
                  const struct heap_block *block, uint64_t bytes, uint64_t time_ns) {
    struct study *study = (struct study *)listener;
    struct heap_caller *both[] = {caller_of(study, block), &study->usage->total};
    (void)time_ns;
    if (!both[0])
        return;
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        add_to_sum(&both[i]->sums[measure], block, bytes);
        if (measure == HEAP_ALLOCATED)
            both[i]->allocations += block->size ? (double)bytes / (double)block->size : 1;
    }
    if (measure == HEAP_PEAK && is_shown(study, block->thread))
        add_to_sum(&study->usage->peak, block, bytes);
}

static void change(struct heap_listener *listener, const struct heap_block *block, int64_t bytes,
                   uint64_t time_ns) {
    struct study *study = (struct study *)listener;
    struct heap_caller *caller = caller_of(study, block);
    if (!caller)
        return;
    process_id process = study->run->dict->threads.at[block->thread].process;
    struct heap_span span = study->replay.spans[process];
    if (time_ns >= span.first_ns && time_ns <= span.last_ns) {
        size_t slice = (time_ns - span.first_ns) / ((span.last_ns - span.first_ns) / SLICES + 1);
        map_put(&study->growths, process, map_index(&study->usage->callers, caller))
            ->gains[slice] += (double)bytes;
    }
    if (!is_shown(study, block->thread))
        return;
    pass_points(study, time_ns);
    study->live_bytes += (double)bytes;
    study->highest_bytes = fmax(study->highest_bytes, study->live_bytes);
    if (!caller->history)
        caller->history = xcalloc(HEAP_HISTORY_POINTS, sizeof *caller->history);
    if (study->point < HEAP_HISTORY_POINTS)
        caller->history[study->point] += (double)bytes;
}

static void add_resident(struct study *study, const struct record *record, uint64_t bytes) {
    if (!is_shown(study, record->thread))
        return;
    pass_points(study, record->time_ns);
    uint64_t *own =
        &study->resident_of_process.at[study->run->dict->threads.at[record->thread].process];
    study->resident_bytes += (double)bytes - (double)*own;
    *own = bytes;
    study->usage->most_resident_bytes =
        MAX(study->usage->most_resident_bytes, (uint64_t)study->resident_bytes);
}

static void choose_origin(struct study *study) {
    const struct dict *dict = study->run->dict;
    const struct heap_origin *origins = study->replay.origins, *best = NULL;
    for (thread_id thread = 1; thread < dict->threads.count; thread++) {
        const struct heap_origin *own = &origins[dict_thread_process(dict, thread)->origin];
        if (study->run->thread_chosen[thread] && (!best || own->peak_bytes > best->peak_bytes))
            best = own;
    }
    struct heap_usage *usage = study->usage;
    usage->origin = best ? (origin_id)(best - origins) : 0;
    const struct origin *origin = &dict->origins.at[usage->origin];
    usage->peak_ns = MAX(origins[usage->origin].peak_ns, origin->start_ns);
    usage->interval = origin->heap_interval;
    size_t point = HEAP_HISTORY_POINTS - 1;
    for (size_t i = 0; i < point; i++)
        usage->history[i].time_ns =
            origin->start_ns + (origin->end_ns - origin->start_ns) / (point - 1) * i;
    for (; point && usage->history[point - 1].time_ns > usage->peak_ns; point--)
        usage->history[point] = usage->history[point - 1];
    usage->history[point].time_ns = usage->peak_ns;
}

static void judge_growth(struct study *study, const struct growth *growth) {
    const struct dict *dict = study->run->dict;
    origin_id origin = dict->processes.at[growth->key.process].origin;
    double total = 0, worst = 0;
    size_t rising = 0, latest = 0;
    for (size_t slice = 0; slice < SLICES; slice++)
        total += growth->gains[slice];
    for (size_t slice = 0; slice < SLICES; slice++) {
        worst = fmin(worst, growth->gains[slice]);
        if (growth->gains[slice] > total / SLICES / 4) {
            rising++;
            latest = slice;
        }
    }
    if (rising < SLICES / 2 || latest < SLICES - 2 || -100 * worst > MOST_LOSS_PERCENT * total ||
        total < LEAST_GROWTH_SAMPLES * (double)dict->origins.at[origin].heap_interval ||
        100 * total < LEAST_GROWTH_PERCENT * (double)study->replay.origins[origin].peak_bytes)
        return;
    struct heap_caller *caller = &study->usage->callers.at[growth->key.caller];
    struct heap_span span = study->replay.spans[growth->key.process];
    caller->growth_bytes += (uint64_t)total;
    caller->growth_ns = MAX(caller->growth_ns, span.last_ns - span.first_ns);
}

struct error *heap_usage_init(struct heap_usage *usage, struct run *run) {
    AUTO(study_deinit) struct study study = {{count, change}, usage, run};
    TRY(heap_replay_init(&study.replay, run->source));
    vec_extend(&study.caller_of_stack, run->dict->stacks.count);
    vec_extend(&study.resident_of_process, run->dict->processes.count);
    choose_origin(&study);
    struct scan scan = scan_begin(run, HEAP_KINDS | KIND(RECORD_RESIDENT), SCAN_UNFILTERED);
    scan_each (record, &scan) {
        if (record->kind == RECORD_RESIDENT)
            add_resident(&study, record, scan.batch->values.at[record->first_value]);
        heap_replay_feed(&study.replay, scan.batch, record, &study.listener);
    }
    TRY(scan_end(&scan));
    heap_replay_finish(&study.replay, &study.listener);
    pass_points(&study, UINT64_MAX);
    vec_each (growth, &study.growths)
        judge_growth(&study, growth);
    vec_each (caller, &usage->callers)
        for (size_t point = 1; caller->history && point < HEAP_HISTORY_POINTS; point++)
            caller->history[point] += caller->history[point - 1];
    return NULL;
}

void heap_usage_deinit(struct heap_usage *usage) {
    vec_each (caller, &usage->callers)
        free(caller->history);
    map_free(&usage->callers);
}
