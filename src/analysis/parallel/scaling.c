#include "analysis/parallel/scaling.h"

#include <math.h>

#include "analysis/parallel/function_times.h"
#include "analysis/query/profile.h"
#include "base/clock.h"

struct gathering {
    struct scaling *scaling;
    MAP(struct {
        uint32_t key;
    }) places; /* the symbol index's ids, in the order of the functions */
};

/* The longest among the recorders, as the clocks of different nodes need not agree. */
static double wall_seconds(const struct run *run) {
    uint64_t longest_ns = 0;
    vec_each (origin, &run->dict->origins)
        if (origin->end_ns > origin->start_ns)
            longest_ns = MAX(longest_ns, origin->end_ns - origin->start_ns);
    return longest_ns ? clock_seconds(MIN(longest_ns, run->end_ns - run->start_ns)) : NAN;
}

static struct scaling_run measure_run(const struct breakdown *breakdown,
                                      const struct balance *balance) {
    struct scaling_run run = {.threads = balance->workers.count,
                              .point.seconds = wall_seconds(breakdown->run)};
    vec_each (worker, &balance->workers)
        run.processes += worker == balance->workers.at || (*worker)->parent != worker[-1]->parent;
    vec_each (row, &breakdown->rows)
        if (row->level == LEVEL_THREAD)
            run.cpu_seconds += row->seconds;
    return run;
}

/* By symbol id, to be freed: the first symbol that is the same function. */
static symbol_id *find_firsts(struct symbol_index *index, size_t run) {
    const struct dict *dict = index->runs[run]->dict;
    symbol_id *firsts = xcalloc(dict->symbols.count, sizeof *firsts);
    AUTO(map_free)
    MAP(struct {
        uint32_t key;
        symbol_id first;
    }) functions = {0};
    vec_each (entry, &index->runs[run]->profile->entries) {
        symbol_id symbol = dict_stack_symbol(dict, entry->key.stack);
        typeof(functions.at) function = map_put(&functions, symbol_index_id(index, run, symbol));
        function->first = function->first ? function->first : symbol;
        firsts[symbol] = function->first;
    }
    return firsts;
}

static struct scaling_function *find_function(struct gathering *gathering, size_t run,
                                              symbol_id symbol) {
    struct scaling *scaling = gathering->scaling;
    struct symbol_index *index = &scaling->symbol_index;
    uint32_t id = symbol_index_id(index, run, symbol);
    uint32_t place = map_intern(&gathering->places, id);
    if (place == scaling->functions.count)
        vec_push(&scaling->functions,
                 (struct scaling_function){
                     index->entries.at[id].image, index->entries.at[id].name,
                     .runs = xcalloc(index->run_count, sizeof(struct scaling_point))});
    return &scaling->functions.at[place];
}

static void release_times(struct function_times **times) {
    function_times_destroy(*times);
}

static struct error *add_run(struct gathering *gathering, struct run *run,
                             const struct categories *categories, struct report *report) {
    size_t index = gathering->scaling->runs.count;
    AUTO(breakdown_deinit) struct breakdown breakdown;
    TRY(breakdown_init(&breakdown, run, categories, index));
    AUTO(balance_deinit) struct balance balance;
    TRY(balance_init(&balance, run, &breakdown));
    AUTO_FREE symbol_id *firsts = find_firsts(&gathering->scaling->symbol_index, index);
    struct function_maker maker;
    function_maker_begin(&maker, run, &breakdown.time, &balance);
    maker.counts_as = firsts;
    AUTO(release_times) struct function_times *times = NULL;
    TRY(function_maker_run(&maker, run, &times));
    vec_push(&gathering->scaling->runs, measure_run(&breakdown, &balance));
    vec_each (time, &times->functions) {
        struct scaling_function *function = find_function(gathering, index, time->symbol);
        function->runs[index].seconds = time->spread.max_seconds;
        function->most_percent = MAX(function->most_percent,
                                     percent_of(time->spread.weight, breakdown.time.total.weight));
    }
    cpu_time_describe(&breakdown.time, run, run->label, report);
    return NULL;
}

static void compare_point(struct scaling_point *point, double reference_seconds, double ideal) {
    bool comparable = point->seconds > 0 && reference_seconds > 0;
    point->speedup = comparable ? reference_seconds / point->seconds : NAN;
    point->efficiency = point->speedup / ideal;
}

static void compare_runs(struct scaling *scaling) {
    const struct scaling_run *reference = &scaling->runs.at[0];
    for (size_t i = 0; i < scaling->runs.count; i++) {
        struct scaling_run *run = &scaling->runs.at[i];
        double ideal = run->threads && reference->threads
                           ? (double)run->threads / (double)reference->threads
                           : NAN;
        compare_point(&run->point, reference->point.seconds, ideal);
        vec_each (function, &scaling->functions)
            compare_point(&function->runs[i], function->runs[0].seconds, ideal);
    }
}

static int compare_functions(const void *left, const void *right) {
    const struct scaling_function *a = left, *b = right;
    int order = COMPARE(b->most_percent, a->most_percent);
    if (!order)
        order = strcmp(a->symbol, b->symbol);
    return order ? order : strcmp(a->image, b->image);
}

struct error *scaling_init(struct scaling *scaling, struct run *const *runs, size_t run_count,
                           const struct view_options *options, struct report *report) {
    *scaling = (struct scaling){0};
    symbol_index_init(&scaling->symbol_index, runs, run_count, INDEX_BY_NAME);
    AUTO(categories_deinit) struct categories categories;
    struct error *error = categories_init(&categories, runs, run_count, options);
    struct gathering gathering = {scaling};
    for (size_t i = 0; i < run_count && !error; i++)
        error = add_run(&gathering, runs[i], &categories, report);
    map_free(&gathering.places);
    symbol_index_describe(&scaling->symbol_index, report);
    compare_runs(scaling);
    vec_sort(&scaling->functions, compare_functions);
    return error;
}

void scaling_deinit(struct scaling *scaling) {
    vec_each (function, &scaling->functions)
        free(function->runs);
    vec_free(&scaling->functions);
    vec_free(&scaling->runs);
    symbol_index_deinit(&scaling->symbol_index);
}
