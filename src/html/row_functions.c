#include "html/row_functions.h"

void row_functions_init(struct row_functions *functions, const struct breakdown *breakdown) {
    *functions = (struct row_functions){.breakdown = breakdown};
    vec_extend(&functions->rows, breakdown->rows.count);
    functions->row_of_thread = xcalloc(breakdown->run->dict->threads.count, sizeof(uint32_t));
    vec_each (row, &breakdown->rows)
        if (row->level == LEVEL_THREAD)
            functions->row_of_thread[row->thread] = (uint32_t)(row - breakdown->rows.at);
}

void row_functions_deinit(struct row_functions *functions) {
    vec_each (row, &functions->rows)
        map_free(&row->all);
    vec_free(&functions->rows);
    free(functions->row_of_thread);
}

static void keep_if_heavy(struct row_top *row, struct row_function function) {
    uint32_t at = row->count;
    for (; at && row->top[at - 1].weight < function.weight; at--)
        if (at < TOP_FUNCTIONS)
            row->top[at] = row->top[at - 1];
    if (at < TOP_FUNCTIONS)
        row->top[at] = function;
    row->count = MIN(row->count + 1, TOP_FUNCTIONS);
}

static void sum_up_if_whole(struct row_functions *functions, uint32_t index) {
    const struct breakdown_row *place = &functions->breakdown->rows.at[index];
    struct row_top *row = &functions->rows.at[index], *parent = &functions->rows.at[place->parent];
    if (row->samples != place->tally.samples)
        return;
    vec_each (function, &row->all) {
        keep_if_heavy(row, *function);
        if (index)
            map_put(&parent->all, function->key)->weight += function->weight;
    }
    map_free(&row->all);
    if (index) {
        parent->samples += row->samples;
        sum_up_if_whole(functions, place->parent);
    }
}

void row_functions_add(struct row_functions *functions, const struct record *sample,
                       uint32_t function) {
    uint32_t index = functions->row_of_thread[sample->thread];
    if (!index)
        return;
    struct row_top *row = &functions->rows.at[index];
    row->samples += sample->count;
    if (function != NO_FUNCTION)
        map_put(&row->all, function)->weight += sample->weight;
    sum_up_if_whole(functions, index);
}
