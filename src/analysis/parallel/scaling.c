#include "analysis/parallel/scaling.h"

#include <math.h>

#include "analysis/parallel/function_times.h"
#include "base/clock.h"

struct gathering {
    struct scaling *scaling;
    size_t run_count;
    struct strtab keys; /* an id is one more than the function's place */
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

static struct scaling_function *find_function(struct gathering *gathering, const struct dict *dict,
                                              symbol_id symbol) {
    image_id image = dict_symbol_image(dict, symbol);
    bool in_program = dict->images.at[image].kind == IMAGE_PROGRAM;
    AUTO_FREE char *library = library_short_name(in_program ? "" : dict_image_name(dict, image));
    AUTO_FREE char *key = xasprintf("%s/%s", library, dict_symbol_name(dict, symbol));
    uint32_t id = strtab_add(&gathering->keys, key);
    if (id > gathering->scaling->functions.count)
        vec_push(&gathering->scaling->functions,
                 (struct scaling_function){
                     dict_image_name(dict, image), dict_symbol_name(dict, symbol),
                     .runs = xcalloc(gathering->run_count, sizeof(struct scaling_point))});
    return &gathering->scaling->functions.at[id - 1];
}

static struct error *add_run(struct gathering *gathering, struct run *run,
                             const struct categories *categories, struct report *report) {
    size_t index = gathering->scaling->runs.count;
    AUTO(breakdown_deinit) struct breakdown breakdown;
    TRY(breakdown_init(&breakdown, run, categories, index));
    AUTO(balance_deinit) struct balance balance;
    balance_init(&balance, &breakdown);
    AUTO(function_times_deinit) struct function_times times;
    TRY(function_times_init(&times, run, &breakdown.time, &balance));
    vec_push(&gathering->scaling->runs, measure_run(&breakdown, &balance));
    vec_each (time, &times.functions) {
        struct scaling_function *function = find_function(gathering, run->dict, time->symbol);
        function->runs[index].seconds += time->spread.max_seconds;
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
    AUTO(categories_deinit) struct categories categories;
    struct error *error = categories_init(&categories, runs, run_count, options);
    struct gathering gathering = {scaling, run_count};
    for (size_t i = 0; i < run_count && !error; i++)
        error = add_run(&gathering, runs[i], &categories, report);
    strtab_deinit(&gathering.keys);
    compare_runs(scaling);
    vec_sort(&scaling->functions, compare_functions);
    return error;
}

void scaling_deinit(struct scaling *scaling) {
    vec_each (function, &scaling->functions)
        free(function->runs);
    vec_free(&scaling->functions);
    vec_free(&scaling->runs);
}
