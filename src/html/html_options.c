#include "html/html_options.h"

#include "analysis/query/filter_words.h"
#include "html/html_escape.h"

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
    filter_words_of_records(filter, &options);
    explain(&options, "every figure is of that part of the recording", &text);
    filter_words_of_code(filter, &options);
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
