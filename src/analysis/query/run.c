#include "analysis/query/run.h"

#include "analysis/query/focus.h"
#include "analysis/query/point_pairs.h"
#include "model/origins.h"

static struct error *no_such_event(const struct run *run, const char *pattern) {
    AUTO(buffer_deinit) struct buffer names = {0};
    vec_each (event, &run->dict->events)
        buffer_printf(&names, "%s%s", names.count ? ", " : "", dict_text(run->dict, event->key));
    return error_new("%s has no event '%s'; it has %s", run->label, pattern,
                     names.count ? buffer_string(&names) : "none");
}

static struct error *choose_events(struct run *run) {
    size_t count = run->dict->events.count;
    run->event_chosen = xcalloc(count, sizeof(bool));
    vec_each (pattern, &run->filter->events) {
        bool found = false;
        for (event_id event = 0; event < count; event++)
            if (filter_matches_event(*pattern, run->dict, event))
                found = run->event_chosen[event] = true;
        if (!found)
            return no_such_event(run, *pattern);
    }
    for (event_id event = 0; event < count; event++) {
        run->event_chosen[event] |=
            !run->filter->events.count && !(run->dict->events.at[event].flags & EVENT_WALL);
        if (run->event_chosen[event])
            vec_push(&run->events, event);
    }
    return NULL;
}

static void choose_threads(struct run *run) {
    const struct dict *dict = run->dict;
    run->thread_chosen = xcalloc(dict->threads.count, sizeof(bool));
    for (thread_id thread = 0; thread < dict->threads.count; thread++)
        run->thread_chosen[thread] = filter_matches_thread(run->filter, dict, thread);
    if (!run->filter->comms.count)
        return;
    run->comm_chosen = xcalloc(strtab_count(&dict->strings), sizeof(bool));
    for (string_id name = 0; name < strtab_count(&dict->strings); name++)
        run->comm_chosen[name] = filter_matches_name(&run->filter->comms, dict_text(dict, name));
}

bool run_chooses_frame(const struct run *run, const struct frame *frame) {
    bool chosen = run->symbol_chosen[frame->symbol];
    for (location_id at = frame->location; at && !chosen;
         at = run->dict->locations.at[at].key.outer)
        chosen = run->symbol_chosen[run->dict->locations.at[at].key.symbol];
    return chosen;
}

static void choose_code(struct run *run) {
    const struct dict *dict = run->dict;
    run->symbol_chosen = xcalloc(dict->symbols.count, sizeof(bool));
    for (symbol_id symbol = 0; symbol < dict->symbols.count; symbol++)
        run->symbol_chosen[symbol] = filter_matches_symbol(run->filter, dict, symbol);
    run->stack_match = xcalloc(dict->stacks.count, 1);
    if (!filter_chooses_code(run->filter)) {
        memset(run->stack_match, MATCH_LEAF | MATCH_ANYWHERE, dict->stacks.count);
        return;
    }
    for (stack_id stack = 1; stack < dict->stacks.count; stack++)
        run->stack_match[stack] =
            run_chooses_frame(run, dict_stack_frame(dict, stack))
                ? MATCH_LEAF | MATCH_ANYWHERE
                : run->stack_match[dict_stack_parent(dict, stack)] & MATCH_ANYWHERE;
}

static void choose_stacks(struct run *run) {
    run->stack_kept = focus_choose_stacks(run->filter, run->dict);
    for (stack_id stack = 0; run->stack_kept && stack < run->dict->stacks.count; stack++)
        if (!run->stack_kept[stack])
            run->stack_match[stack] = 0;
}

static void choose_time(struct run *run) {
    uint64_t start_ns = dict_start_ns(run->dict), length_ns = dict_end_ns(run->dict) - start_ns;
    bool narrowed = run->filter->has_time;
    run->start_ns = start_ns + (narrowed ? MIN(run->filter->from_ns, length_ns) : 0);
    run->end_ns = start_ns + (narrowed ? MIN(run->filter->to_ns, length_ns) : length_ns);
}

static bool wants_all(const struct run *run) {
    for (thread_id thread = 0; !run->with_idle && thread < run->dict->threads.count; thread++)
        if (dict_thread_is_idle(run->dict, thread))
            return false;
    return !filter_chooses_records(run->filter) && !run->stack_kept &&
           run->events.count == run->dict->events.count;
}

void *run_recall(const struct run *run, void (*destroy)(void *value), unsigned variant) {
    vec_each (memo, &run->memos)
        if (memo->destroy == destroy && memo->variant == variant)
            return memo->value;
    return NULL;
}

struct error *run_remember(struct run *run, struct memo memo, struct error *error) {
    if (error)
        memo.destroy(memo.value);
    else
        vec_push(&run->memos, memo);
    return error;
}

static void forget_memos(struct run *run) {
    size_t kept = 0;
    vec_each (memo, &run->memos)
        if (memo->ignores_filter)
            run->memos.at[kept++] = *memo;
        else
            memo->destroy(memo->value);
    run->memos.count = kept;
}

static void forget_verdicts(struct run *run) {
    forget_memos(run);
    profile_destroy(run->profile);
    vec_free(&run->events);
    free(run->event_chosen);
    free(run->thread_chosen);
    free(run->symbol_chosen);
    free(run->comm_chosen);
    free(run->stack_kept);
    free(run->stack_match);
    *run = (struct run){
        .label = run->label, .source = run->source, .dict = run->dict, .memos = run->memos};
}

struct error *run_set_filter(struct run *run, const struct filter *filter) {
    forget_verdicts(run);
    run->filter = filter;
    run->with_idle = filter->with_idle || origins_whole(run->dict).flags & ORIGIN_IDLE_COUNTS;
    TRY(choose_events(run));
    if (filter->has_time && origins_any_has(run->dict, ORIGIN_UNTIMED))
        return error_new("%s has no times, so --time cannot choose from it", run->label);
    choose_threads(run);
    choose_code(run);
    choose_stacks(run);
    choose_time(run);
    run->wants_all = wants_all(run);
    return NULL;
}

struct error *run_create(struct source *source, const char *label, const struct filter *filter,
                         struct run **ret) {
    struct run *run = xcalloc(1, sizeof *run);
    *run = (struct run){.label = xstrdup(label), .source = source, .dict = source->dict};
    point_pairs_name(run->dict);
    struct error *error = run_set_filter(run, filter);
    if (error)
        run_destroy(run);
    else
        *ret = run;
    return error;
}

void run_adopt_symbols(struct run *run) {
    if (filter_chooses_code(run->filter) || filter_chooses_stacks(run->filter))
        forget_memos(run);
    free(run->symbol_chosen);
    free(run->stack_kept);
    free(run->stack_match);
    choose_code(run);
    choose_stacks(run);
}

void run_destroy(struct run *run) {
    if (!run)
        return;
    forget_verdicts(run);
    vec_each (memo, &run->memos)
        memo->destroy(memo->value);
    vec_free(&run->memos);
    run->source->destroy(run->source);
    free(run->label);
    free(run);
}
