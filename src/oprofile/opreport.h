/* A profile in the layouts of OProfile's opreport, column for column, since scripts cut them up. */
#pragma once
#include "oprofile/op_profile.h"

enum op_sort_key {
    OP_SORT_SAMPLE,
    OP_SORT_IMAGE,
    OP_SORT_APPLICATION,
    OP_SORT_SYMBOL,
    OP_SORT_DEBUG,
    OP_SORT_VMA,
    OP_SORT_KEY_COUNT,
};

struct opreport_layout {
    bool details, calls, places, addresses, accumulated;
    bool reverse, no_header, global_percent;
    double threshold;
    u32_list sort; /* the keys that go before the usual ones */
};

/* The CPU, the events, and what the groups of columns stand for. */
void opreport_header(const struct op_profile *profile, struct buffer *out);
/* Applications, each with the images that it loaded. */
void opreport_images(const struct op_profile *profile, const struct opreport_layout *layout,
                     struct buffer *out);
/* Symbols, with their addresses or calls if asked. A profile of two runs gives their differences,
 * and must have the same number of columns for each. */
void opreport_symbols(const struct op_profile *profile, const struct opreport_layout *layout,
                      struct buffer *out);
