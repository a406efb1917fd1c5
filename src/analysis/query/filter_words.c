#include "analysis/query/filter_words.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

void filter_words_add(struct buffer *out, const char *word) {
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
        filter_words_add(out, *name);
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

void filter_words_of_records(const struct filter *filter, struct buffer *out) {
    add_names(out, "event", &filter->events);
    add_ranges(out, "rank", &filter->ranks);
    add_ranges(out, "pid", &filter->pids);
    add_ranges(out, "tid", &filter->tids);
    add_names(out, "comm", &filter->comms);
    add_ranges(out, "cpu", &filter->cpus);
    if (filter->has_time)
        buffer_printf(out, " --time %.15g,", clock_seconds(filter->from_ns));
    if (filter->has_time && filter->to_ns != UINT64_MAX)
        buffer_printf(out, "%.15g", clock_seconds(filter->to_ns));
    if (filter->with_idle)
        buffer_text(out, " --idle");
    add_names(out, "focus", &filter->focus);
    add_names(out, "exclude", &filter->excluded);
}

void filter_words_of_code(const struct filter *filter, struct buffer *out) {
    add_names(out, "image", &filter->images);
    add_names(out, "symbol", &filter->symbols);
}

void filter_words(const struct filter *filter, struct buffer *out) {
    filter_words_of_records(filter, out);
    filter_words_of_code(filter, out);
}
