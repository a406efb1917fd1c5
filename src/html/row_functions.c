#include "html/row_functions.h"

static void sum_up(struct row_functions *functions, uint32_t index) {
    const struct breakdown_row *places = functions->breakdown->rows.at, *place = &places[index];
    struct row_top *row = &functions->rows.at[index], *parent = &functions->rows.at[place->parent];
    function_weights_sum(&row->all, &functions->sums);
    vec_each (function, &row->all.parts) {
        top_functions_offer(&row->heaviest, *function);
        if (index)
            function_weights_add(&parent->all, &functions->sums, function->key, function->weight);
    }
    vec_free(&row->all.parts);
    if (index && (parent->samples += place->tally.samples) == places[place->parent].tally.samples)
        sum_up(functions, place->parent);
}

static void close_thread(struct function_listener *listener, thread_id thread,
                         const struct function_weights *symbols) {
    struct row_functions *functions = (struct row_functions *)listener;
    uint32_t row = functions->row_of_thread[thread];
    if (!row)
        return;
    struct function_weights *named = &functions->rows.at[row].all;
    vec_reserve(&named->parts, symbols->parts.count);
    vec_each (symbol, &symbols->parts)
        vec_push(&named->parts,
                 (struct function_weight){
                     symbol_index_id(functions->index, functions->run_index, symbol->key),
                     symbol->weight});
    sum_up(functions, row);
}

void row_functions_init(struct row_functions *functions, const struct breakdown *breakdown,
                        struct symbol_index *index, size_t run_index) {
    *functions = (struct row_functions){{close_thread}, breakdown, index, run_index};
    vec_extend(&functions->rows, breakdown->rows.count);
    functions->row_of_thread = xcalloc(breakdown->run->dict->threads.count, sizeof(uint32_t));
    vec_each (row, &breakdown->rows)
        if (row->level == LEVEL_THREAD)
            functions->row_of_thread[row->thread] = (uint32_t)(row - breakdown->rows.at);
}

void row_functions_deinit(struct row_functions *functions) {
    vec_each (row, &functions->rows)
        vec_free(&row->all.parts);
    vec_free(&functions->rows);
    vec_free(&functions->sums);
    free(functions->row_of_thread);
}
