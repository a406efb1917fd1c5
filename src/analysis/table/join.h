/* Two ways to make one table of several runs' tables. Both fill an empty table. */
#pragma once
#include "analysis/table/table.h"

struct join_input {
    const struct table *table;
    const char *label;
};

typedef VEC(struct join_input) join_list;

/* Each input's rows in turn, after a column "run". A cell that an input lacks is null. */
void join_down(const join_list *inputs, struct table *ret);
/* Every input's array columns, then the first's other columns, which are what identifies a row.
 * Where an input lacks a row its cells are zero, or null if it `may_omit_rows`. */
void join_across(const join_list *inputs, bool may_omit_rows, struct table *ret);
