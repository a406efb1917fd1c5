/* The columns that say which thread a row is about, alike in every table. */
#pragma once
#include "analysis/table/table.h"
#include "model/dict.h"

/* Adds host, rank, pid, tid and name. Text shows host and rank only if the run has several. */
void thread_columns_add(struct table *table, const struct dict *dict);
void thread_columns_fill(struct table *table, const struct dict *dict, thread_id thread);
/* A cell that is null for NO_RANK. */
void table_rank(struct table *table, int32_t rank);
