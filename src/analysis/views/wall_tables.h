/* Wall time in the summary and in the view `categories`. */
#pragma once
#include "analysis/wall/wall_times.h"

/* The tables "wall" and "waits" of the main threads, and the findings about them. In text they
 * appear if the threads were much off their CPUs, and lead if they mostly were. */
void wall_add_summary(const struct run *run, const struct categories *categories,
                      const struct wall_times *times, bool for_text, struct report *report);
/* Only "wall", and only in text. */
void wall_add_text(const struct run *run, const struct categories *categories,
                   const struct wall_times *times, struct report *report);

/* Data-only columns for rows of a breakdown, and their cells. */
void wall_add_columns(struct table *table, const struct categories *categories);
void wall_add_cells(struct table *table, const struct wall_times *times,
                    const struct breakdown *breakdown, const struct breakdown_row *row);
