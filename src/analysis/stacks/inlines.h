/* One frame as the source code sees it: the function that was called, and those that the compiler
 * inlined into it at this address. */
#pragma once
#include "model/dict.h"

struct source_frame {
    symbol_id symbol;
    location_id location; /* the line within `symbol`; 0 if not known */
};

typedef VEC(struct source_frame) inline_chain;

/* Replaces the contents of `ret`, innermost first. The last is the frame's own function, and is
 * the only one without `with_inlines`. */
void inlines_expand(const struct dict *dict, const struct frame *frame, bool with_inlines,
                    inline_chain *ret);
