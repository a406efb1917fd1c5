#include "tui/answer.h"

#include "analysis/query/filter_words.h"
#include "analysis/query/heading.h"
#include "analysis/query/summed_source.h"
#include "analysis/views/view.h"
#include "analysis/wall/wall_event.h"
#include "base/text.h"
#include "output/text/annotation_text.h"
#include "tui/flame_pane.h"
#include "tui/text_pane.h"

enum {
    MOST_ROWS = 5000, /* unless --limit is given: laying out more would delay the key */
    MOST_NAMESAKES = 10,
};

static void forget_filter(struct applied_filter *applied) {
    if (applied->filter)
        filter_deinit(applied->filter);
    free(applied->filter);
    free(applied->words);
    *applied = (struct applied_filter){0};
}

void answerer_deinit(struct answerer *answerer) {
    vec_each (applied, &answerer->applied)
        forget_filter(applied);
    vec_free(&answerer->applied);
    report_destroy(answerer->summary);
    free(answerer->summary_key);
}

/* Words have a question mark for whatever cannot be printed, and then prove nothing. */
static bool are_same_words(const char *known, const char *words) {
    return known && !strcmp(known, words) && !strchr(words, '?');
}

/* Once asked for, `wall` stays among a run's events. A report has it only by name. */
static void leave_out_wall(const struct dict *dict, struct filter *filter) {
    if (filter->events.count || !dict->events.count ||
        !(vec_last(&dict->events)->flags & EVENT_WALL))
        return;
    for (event_id event = 0; event + 1 < dict->events.count; event++)
        vec_push(&filter->events, xstrdup(dict_event_name(dict, event)));
}

static struct error *apply_to_run(struct run *run, const struct question *question,
                                  struct applied_filter *applied) {
    struct filter filter = question_filter(question);
    AUTO(buffer_deinit) struct buffer words = {0};
    filter_words(&filter, &words);
    if (are_same_words(applied->words, buffer_string(&words))) {
        filter_deinit(&filter);
        return NULL;
    }
    forget_filter(applied);
    leave_out_wall(run->dict, &filter);
    applied->filter = xmemdup(&filter, sizeof filter);
    TRY(wall_event_add(applied->filter, &run->source));
    run->source = summed_source_create(run->source);
    TRY(run_set_filter(run, applied->filter));
    applied->words = xstrdup(buffer_string(&words));
    return NULL;
}

struct error *answerer_apply(struct answerer *answerer, const struct question *question) {
    vec_extend(&answerer->applied, answerer->run_count);
    for (size_t run = 0; run < answerer->run_count; run++)
        if (question->run == ALL_RUNS || question->run == run)
            TRY(apply_to_run(answerer->runs[run], question, &answerer->applied.at[run]));
    return NULL;
}

/* On a small screen, only the summary has room to say what ran, and where. */
static void shorten_heading(struct report *report) {
    size_t kept = 0;
    vec_each (line, &report->heading)
        if (!text_starts_with(*line, "Run ") && !text_starts_with(*line, "CPU "))
            report->heading.at[kept++] = *line;
    report->heading.count = kept;
}

static struct error *annotate(const struct answerer *answerer, struct run *run, size_t width,
                              struct report *report, struct buffer *out) {
    struct annotation_options options = {
        .disassembler = answerer->options.disassembler,
        .with_source = true,
        .with_assembly = true,
        .no_inlines = answerer->options.no_inlines,
        .source_folders = answerer->source_dirs,
    };
    AUTO(annotation_deinit) struct annotation annotation = {0};
    TRY(heading_describe_run(report, run, false));
    shorten_heading(report);
    TRY(code_profile_init(&annotation.code, run));
    if (!annotation.code.functions.count)
        return error_new("it has no samples of its own to show line by line");
    code_profile_keep(&annotation.code, MOST_NAMESAKES);
    TRY(annotation_build(&annotation, &options, report));
    struct annotation_layout layout = {.has_threshold = answerer->options.has_threshold,
                                       .threshold = answerer->options.threshold};
    annotation_text(&annotation, report, &layout, &(struct text_style){width, .colour = true}, out);
    return NULL;
}

static struct error *answer_source(const struct answerer *answerer, struct run *run,
                                   const char *function, size_t width, struct pane **ret) {
    AUTO(buffer_deinit) struct buffer text = {0};
    struct report *report = report_create("annotate");
    struct error *error = annotate(answerer, run, width, report, &text);
    report_destroy(report);
    if (!error)
        *ret = text_pane_of_text(buffer_string(&text), function);
    return error;
}

static struct error *build_report(const struct answerer *answerer, const struct question *question,
                                  struct report **ret) {
    bool has_all = question->run == ALL_RUNS;
    struct view_options options = question_options(question, answerer->options);
    const struct view *view;
    TRY(view_find(question->view, &view));
    return view_build(view, answerer->runs + (has_all ? 0 : question->run),
                      has_all ? answerer->run_count : 1, &options, ret);
}

static struct pane *report_pane(const struct report *report, size_t width, const char *function) {
    struct pane *pane = text_pane_of_report(report, width, function);
    if (report->warnings.count && !function)
        pane->cursor = 0; /* lest they scroll out of sight unread */
    return pane;
}

static struct error *update_summary(struct answerer *answerer, const struct question *question) {
    AUTO(buffer_deinit) struct buffer key = {0};
    buffer_printf(&key, "%zu ", question->run);
    question_add_command(&key, question, &answerer->options, &(text_list){0}, &(text_list){0});
    if (are_same_words(answerer->summary_key, buffer_string(&key)))
        return NULL;
    struct report *report;
    TRY(build_report(answerer, question, &report));
    report_destroy(answerer->summary);
    free(answerer->summary_key);
    answerer->summary = report;
    answerer->summary_key = xstrdup(buffer_string(&key));
    return NULL;
}

struct error *answer(struct answerer *answerer, const struct question *question,
                     const char *function, size_t width, struct pane **ret) {
    TRY(answerer_apply(answerer, question));
    struct view_options options = question_options(question, answerer->options);
    if (question_is(question, VIEW_FLAME))
        return flame_pane_create(&answerer->runs[question->run], &options, function, ret);
    if (question_is(question, VIEW_SOURCE))
        return answer_source(answerer, answerer->runs[question->run], function, width, ret);
    if (question_is(question, "summary")) {
        TRY(update_summary(answerer, question));
        *ret = report_pane(answerer->summary, width, function);
        return NULL;
    }
    struct report *report;
    TRY(build_report(answerer, question, &report));
    shorten_heading(report);
    struct table *rows = report_find_table(report, "rows");
    if (rows && !options.has_limit)
        rows->text_limit = MOST_ROWS;
    *ret = report_pane(report, width, function);
    report_destroy(report);
    return NULL;
}
