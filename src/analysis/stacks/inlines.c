#include "analysis/stacks/inlines.h"

void inlines_expand(const struct dict *dict, const struct frame *frame, bool with_inlines,
                    inline_chain *ret) {
    const struct location *locations = dict->locations.at;
    location_id at = frame->location;
    ret->count = 0;
    for (; locations[at].key.outer; at = locations[at].key.outer)
        if (with_inlines)
            vec_push(ret, (struct source_frame){locations[at].key.symbol, at});
    vec_push(ret, (struct source_frame){frame->symbol, at});
}
