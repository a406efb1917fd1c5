/* How the other events of a run follow its first: their correlation over functions, and the
 * functions that have far more or less of one than their share of the first would suggest. */
#pragma once
#include "analysis/stacks/flat.h"

/* Adds the tables "outliers" and "correlations" if some run has several events. */
MUST_CHECK struct error *outliers_add(struct flat *flat, struct report *report);
