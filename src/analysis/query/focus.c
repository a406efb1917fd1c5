#include "analysis/query/focus.h"

static bool is_named(const owned_text_list *patterns, const struct dict *dict, symbol_id symbol) {
    vec_each (pattern, patterns)
        if (filter_names_frame(*pattern, dict, symbol))
            return true;
    return false;
}

/* By frame id. */
static uint8_t *mark_frames(const struct filter *filter, const struct dict *dict) {
    AUTO_FREE uint8_t *of_symbol = xcalloc(dict->symbols.count, 1);
    for (symbol_id symbol = 0; symbol < dict->symbols.count; symbol++)
        of_symbol[symbol] = (is_named(&filter->focus, dict, symbol) ? FOCUS_WANTED : 0) |
                            (is_named(&filter->excluded, dict, symbol) ? FOCUS_EXCLUDED : 0);
    uint8_t *marks = xcalloc(dict->frames.count, 1);
    for (frame_id id = 0; id < dict->frames.count; id++) {
        const struct frame *frame = &dict->frames.at[id];
        marks[id] = of_symbol[frame->symbol];
        for (location_id at = frame->location; at; at = dict->locations.at[at].key.outer)
            marks[id] |= of_symbol[dict->locations.at[at].key.symbol];
    }
    return marks;
}

bool *focus_choose_stacks(const struct filter *filter, const struct dict *dict) {
    if (!filter_chooses_stacks(filter))
        return NULL;
    AUTO_FREE uint8_t *of_frame = mark_frames(filter, dict);
    AUTO_FREE uint8_t *marks = xcalloc(dict->stacks.count, 1);
    bool *kept = xcalloc(dict->stacks.count, sizeof *kept);
    kept[0] = focus_keeps(filter, of_frame[0]);
    for (stack_id id = 1; id < dict->stacks.count; id++) {
        const struct stack *stack = &dict->stacks.at[id];
        marks[id] = marks[stack->key.parent] | of_frame[stack->key.frame];
        kept[id] = focus_keeps(filter, marks[id]);
    }
    return kept;
}
