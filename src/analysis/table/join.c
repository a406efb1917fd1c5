#include "analysis/table/join.h"

#include <inttypes.h>

#include "analysis/table/ranking.h"
#include "base/buffer.h"

static bool is_text(const struct column *column) {
    return column->type == COLUMN_TEXT || column->type == COLUMN_SYMBOL;
}

static void copy_cell(const struct table *from, size_t row, int column, struct table *to) {
    const struct cell *cell = column < 0 ? NULL : table_cell(from, row, (size_t)column);
    if (!cell || cell->is_null)
        table_null(to);
    else if (is_text(&from->columns.at[column]))
        table_text(to, cell->text);
    else if (from->columns.at[column].type == COLUMN_HISTOGRAM)
        table_counts(to, cell->list.count ? from->counts.at + cell->list.first : NULL,
                     cell->list.count);
    else
        vec_push(&to->cells, *cell);
}

static int find_like(const struct table *table, const struct column *column) {
    return table_find_column(table, column->key, column->member);
}

void join_down(const join_list *inputs, struct table *ret) {
    const struct table *first = inputs->at[0].table;
    bool is_shown = false;
    vec_each (column, &first->columns)
        is_shown |= !(column->flags & COLUMN_DATA_ONLY);
    table_column(ret, "run", .flags = is_shown ? COLUMN_SECTION : COLUMN_DATA_ONLY);
    vec_each (input, inputs)
        vec_each (column, &input->table->columns)
            if (find_like(ret, column) < 0)
                table_add_column(ret, *column);
    ret->is_record = first->is_record;
    ret->text_limit = 0;
    vec_each (input, inputs) {
        ret->cut_rows += input->table->cut_rows;
        for (size_t row = 0; row < table_row_count(input->table); row++) {
            table_row(ret, input->table->depths.at[row]);
            table_text(ret, input->label);
            for (size_t i = 1; i < ret->columns.count; i++)
                copy_cell(input->table, row, find_like(input->table, &ret->columns.at[i]), ret);
        }
    }
}

struct joined_row {
    struct {
        uint32_t parent, identity, repeat;
    } key;
    uint32_t depth, first_child, next_sibling;
    double rank;
};

struct joining {
    const join_list *inputs;
    MAP(struct joined_row) rows; /* 0 is the parent of the outermost */
    u32_list sources;            /* by joined row, then by input: its row there plus one, or 0 */
    struct strtab identities;
};

static uint32_t identify(struct joining *joining, const struct table *table, size_t row) {
    AUTO(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.at[i];
        const struct cell *cell = table_cell(table, row, i);
        if (column->flags & (COLUMN_IN_ARRAY | COLUMN_DERIVED) || cell->is_null)
            continue;
        if (is_text(column))
            buffer_printf(&text, "%s\n", cell->text);
        else
            buffer_printf(&text, "%" PRId64 "\n", cell->integer);
    }
    return strtab_add(&joining->identities, buffer_string(&text));
}

static void match_rows(struct joining *joining, size_t input) {
    const struct table *table = joining->inputs->at[input].table;
    int percent = table_find_column(table, "percent", NULL);
    size_t width = joining->inputs->count;
    AUTO(vec_free) u32_list parents = {0}; /* by depth */
    for (uint32_t row = 0; row < table_row_count(table); row++) {
        uint32_t depth = table->depths.at[row], identity = identify(joining, table, row);
        uint32_t id, repeat = 0;
        vec_extend(&parents, depth + 2);
        do {
            id = map_intern(&joining->rows, parents.at[depth], identity, repeat++);
            vec_extend(&joining->sources, joining->rows.count * width);
        } while (joining->sources.at[id * width + input]);
        joining->sources.at[id * width + input] = row + 1;
        parents.at[depth + 1] = id;
        joining->rows.at[id].depth = depth;
        if (percent >= 0 && !table_cell(table, row, (size_t)percent)->is_null)
            joining->rows.at[id].rank += table_cell(table, row, (size_t)percent)->real;
    }
}

static void link_rows(struct joining *joining) {
    AUTO(vec_free) ranking order = {0};
    for (uint32_t id = 1; id < joining->rows.count; id++)
        vec_push(&order, (struct ranked){joining->rows.at[id].rank, id});
    ranking_sort(&order);
    for (size_t i = order.count; i--;) {
        struct joined_row *row = &joining->rows.at[order.at[i].id];
        row->next_sibling = joining->rows.at[row->key.parent].first_child;
        joining->rows.at[row->key.parent].first_child = order.at[i].id;
    }
}

static uint32_t next_row(const struct joined_row *rows, uint32_t id) {
    if (rows[id].first_child)
        return rows[id].first_child;
    while (id && !rows[id].next_sibling)
        id = rows[id].key.parent;
    return rows[id].next_sibling;
}

static void add_joined_columns(const join_list *inputs, struct table *ret) {
    vec_each (input, inputs) {
        vec_each (column, &input->table->columns) {
            struct column copy = *column;
            copy.above = copy.above ? copy.above : input->label;
            if (copy.flags & COLUMN_IN_ARRAY)
                table_add_column(ret, copy);
        }
    }
    vec_each (column, &inputs->at[0].table->columns)
        if (!(column->flags & COLUMN_IN_ARRAY))
            table_add_column(ret, *column);
}

static void add_joined_row(const struct joining *joining, uint32_t id, bool may_omit_rows,
                           struct table *ret) {
    const join_list *inputs = joining->inputs;
    const uint32_t *sources = &joining->sources.at[id * inputs->count];
    size_t holder = 0;
    table_row(ret, joining->rows.at[id].depth);
    for (size_t input = 0; input < inputs->count; input++) {
        const struct table *table = inputs->at[input].table;
        holder = sources[input] ? input : holder;
        for (size_t i = 0; i < table->columns.count; i++) {
            const struct column *column = &table->columns.at[i];
            if (!(column->flags & COLUMN_IN_ARRAY))
                continue;
            if (sources[input])
                copy_cell(table, sources[input] - 1, (int)i, ret);
            else
                vec_push(&ret->cells, (struct cell){.is_null = may_omit_rows || is_text(column)});
        }
    }
    const struct table *table = inputs->at[holder].table;
    vec_each (column, &ret->columns)
        if (!(column->flags & COLUMN_IN_ARRAY))
            copy_cell(table, sources[holder] - 1, find_like(table, column), ret);
}

void join_across(const join_list *inputs, bool may_omit_rows, struct table *ret) {
    struct joining joining = {.inputs = inputs};
    map_put(&joining.rows, 0, UINT32_MAX, 0);
    for (size_t input = 0; input < inputs->count; input++)
        match_rows(&joining, input);
    link_rows(&joining);
    add_joined_columns(inputs, ret);
    for (uint32_t id = 0; (id = next_row(joining.rows.at, id));)
        add_joined_row(&joining, id, may_omit_rows, ret);
    map_free(&joining.rows);
    vec_free(&joining.sources);
    strtab_deinit(&joining.identities);
}
