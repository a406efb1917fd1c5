#include "tui/question.h"

#include <inttypes.h>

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

/* The question mark that stands for an unprintable byte matches it, too. */
void question_add_word(struct buffer *out, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/=@%";
    AUTO(buffer_deinit) struct buffer clean = {0};
    text_append_printable(&clean, word);
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    buffer_printf(out, " %s", quote);
    for (const char *at = buffer_string(&clean); *at; at++)
        buffer_bytes(out, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    buffer_text(out, quote);
}

static void add_names(struct buffer *out, const char *option, const owned_text_list *names) {
    vec_each (name, names) {
        buffer_printf(out, " --%s", option);
        question_add_word(out, *name);
    }
}

static void add_ranges(struct buffer *out, const char *option, const range_list *ranges) {
    if (ranges->count)
        buffer_printf(out, " --%s", option);
    vec_each (range, ranges) {
        buffer_printf(out, "%c%" PRId64, range == ranges->at ? ' ' : ',', range->first);
        if (range->last != range->first)
            buffer_printf(out, "-%" PRId64, range->last);
    }
}

void question_add_filter(struct buffer *out, const struct filter *filter) {
    add_names(out, "event", &filter->events);
    add_ranges(out, "rank", &filter->ranks);
    add_ranges(out, "pid", &filter->pids);
    add_ranges(out, "tid", &filter->tids);
    add_names(out, "comm", &filter->comms);
    add_ranges(out, "cpu", &filter->cpus);
    if (filter->has_time)
        buffer_printf(out, " --time %.15g,", (double)filter->from_ns / 1e9);
    if (filter->has_time && filter->to_ns != UINT64_MAX)
        buffer_printf(out, "%.15g", (double)filter->to_ns / 1e9);
    if (filter->with_idle)
        buffer_text(out, " --idle");
    add_names(out, "focus", &filter->focus);
    add_names(out, "exclude", &filter->excluded);
    add_names(out, "image", &filter->images);
    add_names(out, "symbol", &filter->symbols);
}

void question_add_command(struct buffer *out, const struct question *question,
                          const struct view_options *usual, const text_list *inputs,
                          const text_list *source_dirs) {
    bool is_flame = question_is(question, VIEW_FLAME),
         is_source = question_is(question, VIEW_SOURCE);
    buffer_text(out, is_flame ? "sonde export" : is_source ? "sonde annotate" : "sonde report");
    for (size_t run = 0; run < inputs->count; run++)
        if (question->run == ALL_RUNS || question->run == run)
            question_add_word(out, inputs->at[run]);
    if (is_flame)
        buffer_text(out, " --to svg -o flame.svg");
    else if (!is_source)
        buffer_printf(out, " --view %s", question->view);
    for (size_t i = 0; is_source && i < source_dirs->count; i++) {
        buffer_text(out, " --source-dir");
        question_add_word(out, source_dirs->at[i]);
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
    question_add_filter(out, &filter);
}
