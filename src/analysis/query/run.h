/* One input, seen through the user's filter: what every analysis starts from. */
#pragma once
#include "analysis/query/filter.h"
#include "analysis/query/tally.h"
#include "model/source.h"

/* What a multiplexed event's weights must be multiplied by to stand for the whole run. */
static inline double event_scale(const struct event *event) {
    bool multiplexed = event->running_ns && event->running_ns < event->enabled_ns;
    return multiplexed ? (double)event->enabled_ns / (double)event->running_ns : 1;
}

enum stack_match {
    MATCH_LEAF = 1,     /* the sampled function passes --image and --symbol */
    MATCH_ANYWHERE = 2, /* some frame of the stack does */
};

/* What an analysis worked out for a run, kept for the other views of the same command. */
struct memo {
    void (*destroy)(void *value); /* also says which analysis it is */
    unsigned variant;
    void *value;
    bool ignores_filter; /* so it lasts as long as the run */
};

struct run {
    char *label; /* short, and unlike that of any other run in the same report */
    struct source *source;
    struct dict *dict;
    const struct filter *filter; /* borrowed */
    u32_list events;             /* the chosen event ids, in recording order */
    uint64_t start_ns, end_ns;   /* the run's time, narrowed by --time */

    /* The filter's verdicts, by id. */
    bool with_idle;
    bool wants_all; /* of the records */
    bool *event_chosen, *thread_chosen, *symbol_chosen;
    bool *comm_chosen;    /* by string id; NULL without --comm */
    bool *stack_kept;     /* by --focus and --exclude; NULL without them */
    uint8_t *stack_match; /* enum stack_match bits; none for a stack that is not kept */

    struct profile *profile; /* see profile_of */
    VEC(struct memo) memos;
};

/* Takes `source`, also on failure. Fails when --event names nothing in it. */
MUST_CHECK struct error *run_create(struct source *source, const char *label,
                                    const struct filter *filter, struct run **ret);
/* Applies another filter, or the same one after a change. On failure, only this and run_destroy may
 * follow. */
MUST_CHECK struct error *run_set_filter(struct run *run, const struct filter *filter);
/* By --image and --symbol. A function that was inlined at this frame counts as being there. */
bool run_chooses_frame(const struct run *run, const struct frame *frame);
/* Call it after symbols were added to the dictionary: the verdicts then cover them. */
void run_adopt_symbols(struct run *run);
/* Accepts NULL. */
void run_destroy(struct run *run);

/* A memo's value, which lasts until the verdicts change; or NULL. */
void *run_recall(const struct run *run, void (*destroy)(void *value), unsigned variant);
/* Keeps the memo, or destroys it if its making ended in `error`. Passes `error` through. */
MUST_CHECK struct error *run_remember(struct run *run, struct memo memo, struct error *error);

static inline bool run_keeps_stack(const struct run *run, stack_id stack) {
    return !run->stack_kept || run->stack_kept[stack];
}
