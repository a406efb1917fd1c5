#include "analysis/stacks/census.h"

#include <math.h>

/* What a stack has from any of its frames. */
enum mark {
    MARK_CUT = 1,
    MARK_GUESSED = 2,
};

static uint8_t *mark_stacks(const struct dict *dict) {
    uint8_t *marks = xcalloc(dict->stacks.count, 1);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++)
        marks[stack] =
            marks[dict_stack_parent(dict, stack)] | (stack == STACK_TRUNCATED ? MARK_CUT : 0) |
            (dict_stack_frame(dict, stack)->key.flags & FRAME_GUESSED ? MARK_GUESSED : 0);
    return marks;
}

static void add_stack(struct census *census, const struct dict *dict, stack_id stack, uint8_t marks,
                      struct tally tally) {
    const struct symbol *symbol = &dict->symbols.at[dict_stack_symbol(dict, stack)];
    bool is_whole = stack && !(marks & MARK_CUT), is_unnamed = symbol->kind == SYMBOL_UNKNOWN;
    const bool is_in[SHARE_COUNT] = {
        [SHARE_WHOLE] = is_whole,
        [SHARE_PROVEN] = is_whole && !(marks & MARK_GUESSED),
        [SHARE_CUT] = !is_whole,
        [SHARE_GUESSED] = marks & MARK_GUESSED,
        [SHARE_UNNAMED] = is_unnamed,
        [SHARE_UNNAMED_JIT] = is_unnamed && dict->images.at[symbol->key.image].kind == IMAGE_JIT,
    };
    for (enum census_share share = 0; share < SHARE_COUNT; share++)
        census->weights[share] += is_in[share] ? tally.weight : 0;
    tally_add(&census->all, tally);
    census->squares += (double)tally.weight * (double)tally.weight / (double)MAX(tally.samples, 1);
}

struct census *census_take(const struct run *run) {
    struct census *by_event = xcalloc(run->dict->events.count, sizeof *by_event);
    AUTO_FREE uint8_t *marks = mark_stacks(run->dict);
    vec_each (entry, &run->profile->entries)
        add_stack(&by_event[entry->key.event], run->dict, entry->key.stack, marks[entry->key.stack],
                  entry->tally);
    return by_event;
}

/* Samples of unequal weight count as fewer: Kish's effective sample size. */
double census_error_points(const struct census *census) {
    return census->all.weight
               ? 1.96 * sqrt(10.0 * 90.0 * census->squares) / (double)census->all.weight
               : NAN;
}
