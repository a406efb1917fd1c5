#include "analysis/stacks/programs.h"

#include "analysis/query/profile.h"
#include "analysis/query/symbol_index.h"
#include "analysis/table/ranking.h"
#include "model/executions.h"
#include "model/summary.h"

struct program {
    uint32_t key; /* its name, in `names` */
    uint32_t processes, threads;
};

struct programs {
    const struct series_set *set;
    struct symbol_index images;
    struct execution_index executions; /* of the run in hand */
    struct strtab names;
    MAP(struct program) all;
    VEC(struct tally) tallies; /* by program, then by series */
};

static void programs_deinit(struct programs *programs) {
    symbol_index_deinit(&programs->images);
    strtab_deinit(&programs->names);
    map_free(&programs->all);
    vec_free(&programs->tallies);
}

/* A process that is named after its program follows it to its name in the last run. */
static uint32_t name_of(struct programs *programs, size_t run, process_id process) {
    const struct dict *dict = programs->set->runs[run]->dict;
    const char *name = dict_text(dict, dict->processes.at[process].name);
    image_id image = execution_index_program(&programs->executions, process, UINT64_MAX);
    if (!image || !programs->images.matched ||
        strncmp(name, dict_image_name(dict, image), TASK_NAME_LENGTH) != 0)
        return strtab_add(&programs->names, name);
    name = programs->images.matched[run][image].name;
    return strtab_add_bytes(&programs->names, name, strnlen(name, TASK_NAME_LENGTH));
}

static uint32_t add_thread(struct programs *programs, size_t run, thread_id thread,
                           bool *process_seen) {
    const struct dict *dict = programs->set->runs[run]->dict;
    process_id process = dict->threads.at[thread].process;
    struct program *program = map_put(&programs->all, name_of(programs, run, process));
    program->threads += summary_thread_count(dict, thread);
    program->processes += process_seen[process] ? 0 : summary_process_count(dict, process);
    process_seen[process] = true;
    vec_extend(&programs->tallies, programs->all.count * programs->set->all.count);
    return map_index(&programs->all, program);
}

static void add_run(struct programs *programs, size_t index) {
    const struct series_set *set = programs->set;
    struct run *run = set->runs[index];
    AUTO_FREE uint32_t *after = xcalloc(run->dict->threads.count, sizeof *after); /* program + 1 */
    AUTO_FREE bool *process_seen = xcalloc(run->dict->processes.count, sizeof *process_seen);
    execution_index_init(&programs->executions, run->dict);
    vec_each (sampled, &run->profile->threads) {
        thread_id thread = sampled->key.thread;
        if (!after[thread])
            after[thread] = add_thread(programs, index, thread, process_seen) + 1;
        size_t first = (after[thread] - 1) * set->all.count;
        tally_add(&programs->tallies.at[first + set->of_event[index].at[sampled->key.event]],
                  sampled->tally);
    }
    execution_index_deinit(&programs->executions);
}

struct table *programs_add(const struct series_set *set, const struct view_options *options,
                           struct report *report) {
    AUTO(programs_deinit) struct programs programs = {set};
    symbol_index_init(&programs.images, set->runs, set->run_count, INDEX_BY_IMAGE);
    for (size_t run = 0; run < set->run_count; run++)
        add_run(&programs, run);
    AUTO(vec_free) ranking order = {0};
    for (uint32_t id = 0; id < programs.all.count; id++) {
        const struct tally *tallies = &programs.tallies.at[id * set->all.count];
        if (series_largest_percent(set, tallies) >= options->threshold)
            vec_push(&order, (struct ranked){series_rank(set, tallies), id});
    }
    ranking_sort(&order);

    struct table *table = report_add_table(report, "programs", "Programs");
    unsigned flags = set->run_count > 1 ? COLUMN_DATA_ONLY : COLUMN_OPTIONAL;
    report_add_event_columns(report, table);
    table_column(table, "processes", .type = COLUMN_INT, .flags = flags);
    table_column(table, "threads", .type = COLUMN_INT, .flags = flags);
    table_column(table, "name");
    vec_each (item, &order) {
        const struct program *program = &programs.all.at[item->id];
        table_row(table, 0);
        series_add_cells(set, &programs.tallies.at[item->id * set->all.count], table);
        table_int(table, program->processes);
        table_int(table, program->threads);
        table_text(table, strtab_text(&programs.names, program->key));
    }
    return table;
}
