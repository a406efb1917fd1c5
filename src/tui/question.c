#include "tui/question.h"

#include "analysis/query/filter_words.h"
#include "base/text.h"

static owned_text_list copy_names(const owned_text_list *names) {
    owned_text_list copy = {0};
    vec_each (name, names)
        vec_push(&copy, xstrdup(*name));
    return copy;
}

static range_list copy_ranges(const range_list *ranges) {
    range_list copy = {0};
    vec_each (range, ranges)
        vec_push(&copy, *range);
    return copy;
}

static struct filter copy_filter(const struct filter *filter) {
    struct filter copy = *filter;
    copy.events = copy_names(&filter->events);
    copy.comms = copy_names(&filter->comms);
    copy.focus = copy_names(&filter->focus);
    copy.excluded = copy_names(&filter->excluded);
    copy.images = copy_names(&filter->images);
    copy.symbols = copy_names(&filter->symbols);
    copy.pids = copy_ranges(&filter->pids);
    copy.tids = copy_ranges(&filter->tids);
    copy.ranks = copy_ranges(&filter->ranks);
    copy.cpus = copy_ranges(&filter->cpus);
    return copy;
}

struct question question_copy(const struct question *question) {
    struct question copy = *question;
    copy.filter = copy_filter(&question->filter);
    copy.function = question->function ? xstrdup(question->function) : NULL;
    copy.image = question->image ? xstrdup(question->image) : NULL;
    return copy;
}

void question_deinit(struct question *question) {
    filter_deinit(&question->filter);
    free(question->function);
    free(question->image);
}

struct filter question_filter(const struct question *question) {
    struct filter filter = copy_filter(&question->filter);
    if (question->function || question->image)
        text_list_free(&filter.images);
    if (question->image)
        vec_push(&filter.images, xstrdup(question->image));
    if (question->function) {
        text_list_free(&filter.symbols);
        vec_push(&filter.symbols, xstrdup(question->function));
    }
    return filter;
}

struct view_options question_options(const struct question *question, struct view_options usual) {
    usual.for_text = true;
    usual.inclusive =
        question->inclusive && text_is_among(question->view, " summary symbols images ");
    usual.bottom_up = question->bottom_up && text_is_among(question->view, " tree " VIEW_FLAME " ");
    return usual;
}

char *question_pattern(const char *name) {
    /* A list is split at commas outside brackets, and operator> upsets the count of those. */
    bool hides_commas = strstr(name, "operator") && strchr(name, ',');
    if (!hides_commas && !strpbrk(name, "*?"))
        return xstrdup(name);
    struct buffer pattern = {0};
    for (; *name; name++) {
        if (strchr("*?[\\", *name))
            buffer_char(&pattern, '\\');
        buffer_bytes(&pattern, hides_commas && *name == ',' ? "?" : name, 1);
    }
    return buffer_string(&pattern);
}

void question_add_command(struct buffer *out, const struct question *question,
                          const struct view_options *usual, const text_list *inputs,
                          const text_list *source_dirs) {
    bool is_flame = question_is(question, VIEW_FLAME),
         is_source = question_is(question, VIEW_SOURCE);
    buffer_text(out, is_flame ? "sonde export" : is_source ? "sonde annotate" : "sonde report");
    for (size_t run = 0; run < inputs->count; run++)
        if (question->run == ALL_RUNS || question->run == run)
            filter_words_add(out, inputs->at[run]);
    if (is_flame)
        buffer_text(out, " --to svg -o flame.svg");
    else if (!is_source)
        buffer_printf(out, " --view %s", question->view);
    for (size_t i = 0; is_source && i < source_dirs->count; i++) {
        buffer_text(out, " --source-dir");
        filter_words_add(out, source_dirs->at[i]);
    }
    struct view_options options = question_options(question, *usual);
    buffer_printf(out, "%s%s%s", options.inclusive ? " --inclusive" : "",
                  options.bottom_up ? " --bottom-up" : "",
                  options.no_inlines ? " --no-inlines" : "");
    if (options.has_threshold)
        buffer_printf(out, " --threshold %g", options.threshold);
    if (options.has_limit)
        buffer_printf(out, " --limit %zu", options.limit == SIZE_MAX ? 0 : options.limit);
    AUTO(filter_deinit) struct filter filter = question_filter(question);
    filter_words(&filter, out);
}
