#include "tui/menu.h"

#include "analysis/query/profile.h"
#include "analysis/query/thread_order.h"
#include "analysis/table/ranking.h"
#include "analysis/views/view.h"
#include "base/text.h"
#include "model/origins.h"
#include "tui/text_pane.h"

/* Returns the choice's question, to be changed. */
PRINTF_LIKE(3, 4)
static struct question *add_choice(struct menu *menu, const struct question *like,
                                   const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vec_push(&menu->choices, (struct choice){xvasprintf(format, arguments), question_copy(like)});
    va_end(arguments);
    return &vec_last(&menu->choices)->question;
}

/* Of several side by side, the first stands for all. */
static struct run *run_of(const struct answerer *answerer, const struct question *question) {
    return answerer->runs[question->run == ALL_RUNS ? 0 : question->run];
}

static void choose_number(range_list *ranges, int64_t number) {
    ranges->count = 0;
    vec_push(ranges, (struct range){number, number});
}

struct error *menu_of_events(struct answerer *answerer, const struct question *present,
                             struct menu *ret) {
    const struct dict *dict = run_of(answerer, present)->dict;
    AUTO(question_deinit) struct question all = question_copy(present);
    text_list_free(&all.filter.events);
    ret->title = "Choose an event";
    add_choice(ret, &all, "all events");
    vec_each (event, &dict->events) {
        if (event->flags & EVENT_WALL)
            continue;
        const char *name = dict_text(dict, event->key);
        struct question *question = add_choice(ret, &all, "%s", name);
        vec_push(&question->filter.events, xstrdup(name));
    }
    if (origins_any_has(dict, ORIGIN_SWITCHES | ORIGIN_CPU_SWITCHES)) {
        struct question *question = add_choice(ret, &all, "wall: elapsed time, running or not");
        vec_push(&question->filter.events, xstrdup("wall"));
    }
    return NULL;
}

/* Those with samples come first, heaviest first. */
struct error *menu_of_threads(struct answerer *answerer, const struct question *present,
                              struct menu *ret) {
    AUTO(question_deinit) struct question all = question_copy(present);
    vec_free(&all.filter.tids);
    TRY(answerer_apply(answerer, &all));
    struct run *run = run_of(answerer, present);
    const struct profile *profile;
    TRY(profile_of(run, &profile));
    event_id event = run->events.count ? profile_main_event(run, profile) : 0;
    AUTO(vec_free) ranking order = {0};
    for (thread_id thread = 1; thread < run->dict->threads.count; thread++) {
        const struct profile_thread *own = map_get(&profile->threads, thread, event);
        double percent = own ? percent_of(own->tally.weight, profile->totals[event].weight) : 0;
        if (run->thread_chosen[thread] && run->dict->threads.at[thread].tid >= 0)
            vec_push(&order, (struct ranked){percent, thread});
    }
    ranking_sort(&order);
    ret->title = "Choose a thread";
    add_choice(ret, &all, "all threads");
    vec_each (item, &order) {
        AUTO_FREE char *name = thread_describe(run->dict, item->id);
        struct question *question = add_choice(ret, &all, "%6.2f %%  %s", item->figure, name);
        choose_number(&question->filter.tids, run->dict->threads.at[item->id].tid);
        int32_t rank = dict_thread_process(run->dict, item->id)->rank;
        if (rank != NO_RANK) /* tids repeat across nodes */
            choose_number(&question->filter.ranks, rank);
    }
    return NULL;
}

struct error *menu_of_ranks(struct answerer *answerer, const struct question *present,
                            struct menu *ret) {
    AUTO(vec_free) ranking ranks = {0};
    vec_each (process, &run_of(answerer, present)->dict->processes)
        if (process->rank != NO_RANK)
            vec_push(&ranks, (struct ranked){0, (uint32_t)process->rank});
    if (!ranks.count)
        return error_new("this run has no ranks");
    ranking_sort(&ranks);
    AUTO(question_deinit) struct question all = question_copy(present);
    vec_free(&all.filter.ranks);
    vec_free(&all.filter.tids);
    ret->title = "Choose a rank";
    add_choice(ret, &all, "all ranks");
    vec_each (rank, &ranks)
        if (rank == ranks.at || rank->id != rank[-1].id)
            choose_number(&add_choice(ret, &all, "rank %u", rank->id)->filter.ranks, rank->id);
    return NULL;
}

struct error *menu_of_runs(struct answerer *answerer, const struct question *present,
                           struct menu *ret) {
    if (answerer->run_count == 1)
        return error_new("there is one run; name several inputs to choose among them");
    ret->title = "Choose a run";
    if (!question_is(present, VIEW_FLAME) && !question_is(present, VIEW_SOURCE))
        add_choice(ret, present, "all, side by side")->run = ALL_RUNS;
    for (size_t run = 0; run < answerer->run_count; run++)
        add_choice(ret, present, "%s", answerer->runs[run]->label)->run = run;
    return NULL;
}

struct error *menu_of_views(struct answerer *answerer __attribute__((unused)),
                            const struct question *present, struct menu *ret) {
    struct question whole = *present;
    whole.function = whole.image = NULL;
    ret->title = "Choose a view";
    for (const struct view *const *view = view_list; *view; view++)
        add_choice(ret, &whole, "%-12s%s", (*view)->name, (*view)->summary)->view = (*view)->name;
    return NULL;
}

void menu_deinit(struct menu *menu) {
    vec_each (choice, &menu->choices) {
        free(choice->label);
        question_deinit(&choice->question);
    }
    vec_free(&menu->choices);
}

struct pane *menu_pane(const struct menu *menu) {
    AUTO(buffer_deinit) struct buffer text = {0};
    vec_each (choice, &menu->choices) {
        text_append_printable(&text, choice->label);
        buffer_char(&text, '\n');
    }
    return text_pane_of_text(buffer_string(&text), NULL);
}
