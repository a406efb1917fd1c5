/* --focus and --exclude: choosing whole stacks by the frames in them, inlined ones too. */
#pragma once
#include "analysis/query/filter.h"

/* What a stack has met on its way from the root. */
enum focus_mark {
    FOCUS_WANTED = 1,
    FOCUS_EXCLUDED = 2,
};

static inline bool focus_keeps(const struct filter *filter, unsigned marks) {
    return marks == (filter->focus.count ? FOCUS_WANTED : 0);
}

/* By stack id, to be freed; NULL if the filter keeps every stack. */
bool *focus_choose_stacks(const struct filter *filter, const struct dict *dict);
