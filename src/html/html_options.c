#include "html/html_options.h"

#include <inttypes.h>

#include "base/clock.h"
#include "html/html_escape.h"

static void add_names(const char *option, const owned_text_list *names, struct buffer *out) {
    vec_each (name, names)
        buffer_printf(out, strpbrk(*name, "*?[ <(") ? " --%s '%s'" : " --%s %s", option, *name);
}

static void add_ranges(const char *option, const range_list *ranges, struct buffer *out) {
    if (ranges->count)
        buffer_printf(out, " --%s", option);
    vec_each (range, ranges) {
        buffer_printf(out, "%c%" PRId64, range == ranges->at ? ' ' : ',', range->first);
        if (range->last != range->first)
            buffer_printf(out, "-%" PRId64, range->last);
    }
}

static void add_record_options(const struct filter *filter, struct buffer *out) {
    add_names("event", &filter->events, out);
    add_names("comm", &filter->comms, out);
    add_names("focus", &filter->focus, out);
    add_names("exclude", &filter->excluded, out);
    add_ranges("rank", &filter->ranks, out);
    add_ranges("pid", &filter->pids, out);
    add_ranges("tid", &filter->tids, out);
    add_ranges("cpu", &filter->cpus, out);
    if (filter->has_time)
        buffer_printf(out, " --time %.12g,", clock_seconds(filter->from_ns));
    if (filter->has_time && filter->to_ns != UINT64_MAX)
        buffer_printf(out, "%.12g", clock_seconds(filter->to_ns));
}

void html_options_of_code(const struct filter *filter, struct buffer *out) {
    add_names("image", &filter->images, out);
    add_names("symbol", &filter->symbols, out);
}

/* Empties `options`. */
static void explain(struct buffer *options, const char *effect, struct buffer *out) {
    if (!options->count)
        return;
    buffer_text(out, " <code>");
    html_escape(out, buffer_string(options) + 1);
    buffer_printf(out, "</code>: %s.", effect);
    options->count = 0;
}

void html_options(const struct page *page, struct buffer *out) {
    const struct filter *filter = page->runs.at[0].run->filter;
    AUTO(buffer_deinit) struct buffer options = {0}, text = {0};
    add_record_options(filter, &options);
    explain(&options, "every figure is of that part of the recording", &text);
    html_options_of_code(filter, &options);
    explain(&options, "other functions and stacks are hidden, and percentages still count them",
            &text);
    if (page->options->threshold > 0)
        buffer_printf(&options, " --threshold %g", page->options->threshold);
    if (page_limit(page))
        buffer_printf(&options, " --limit %zu", page_limit(page));
    explain(&options, "tables are shortened", &text);
    if (text.count)
        buffer_printf(out, "<p id=filters><b>This page is filtered.</b>%s</p>\n",
                      buffer_string(&text));
}
