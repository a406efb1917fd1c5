#include "html/row_functions.h"

static void sum_up(struct row_functions *functions, uint32_t index, const function_weights *all) {
    const struct breakdown_row *places = functions->breakdown->rows.at, *place = &places[index];
    struct row_top *parent = &functions->rows.at[place->parent];
    if (index)
        map_reserve(&parent->all, all->count);
    vec_each (function, all) {
        top_functions_offer(&functions->rows.at[index].heaviest, *function);
        if (index)
            map_put(&parent->all, function->key)->weight += function->weight;
    }
    if (!index || (parent->samples += place->tally.samples) != places[place->parent].tally.samples)
        return;
    sum_up(functions, place->parent, &parent->all);
    map_free(&parent->all);
}

static void close_thread(struct function_listener *listener, thread_id thread,
                         const function_weights *symbols) {
    struct row_functions *functions = (struct row_functions *)listener;
    if (!functions->row_of_thread[thread])
        return;
    AUTO(map_free) function_weights named = {0};
    map_reserve(&named, symbols->count);
    vec_each (symbol, symbols)
        map_put(&named, symbol_index_id(functions->index, functions->run_index, symbol->key))
            ->weight += symbol->weight;
    sum_up(functions, functions->row_of_thread[thread], &named);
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
        map_free(&row->all);
    vec_free(&functions->rows);
    free(functions->row_of_thread);
}
