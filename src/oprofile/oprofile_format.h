/* What OProfile's reports have in common: their percentages, and the lines above their tables. */
#pragma once
#include "base/buffer.h"
#include "model/dict.h"

struct op_percent {
    char text[24];
};

/* Seven columns: " 5.7190", "6.1e-04", "100.000" or "      0". A difference has its sign. */
struct op_percent oprofile_percent(double percent, bool is_difference);

void oprofile_cpu_line(const struct dict *dict, struct buffer *out);
/* `mean_period` stands in for the count of an event that was sampled at a frequency. */
void oprofile_event_line(const struct dict *dict, event_id event, uint64_t mean_period,
                         struct buffer *out);
