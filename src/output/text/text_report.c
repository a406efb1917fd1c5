#include "output/text/text_report.h"

#include "base/text.h"
#include "output/text/fit.h"
#include "output/text/text_table.h"

enum {
    LONGEST_HEADING = 160, /* a command line can fill a screen */
};

struct page {
    const struct text_style *style;
    struct buffer *out;
    bool has_text;
};

static void begin_block(struct page *page) {
    if (page->has_text)
        buffer_char(page->out, '\n');
    page->has_text = true;
}

static void write_paragraph(struct page *page, const char *label, const char *ink,
                            const char *text) {
    AUTO(buffer_deinit) struct buffer clean = {0};
    text_append_printable(&clean, text);
    ink_begin(page->style, ink, page->out);
    buffer_text(page->out, label);
    fit_paragraph(page->out, buffer_string(&clean), fit_width(label), fit_width(label),
                  MIN(page->style->width, PROSE_WIDTH));
    ink_end(page->style, ink, page->out);
    buffer_char(page->out, '\n');
}

static void write_heading_line(struct page *page, const char *text) {
    AUTO(buffer_deinit) struct buffer clean = {0};
    text_append_printable(&clean, text);
    AUTO(buffer_deinit) struct buffer brief = {0};
    fit_text(&brief, buffer_string(&clean),
             page->style->width == SIZE_MAX ? SIZE_MAX : LONGEST_HEADING);
    fit_paragraph(page->out, buffer_string(&brief), 0, HEADING_INDENT, page->style->width);
    buffer_char(page->out, '\n');
}

static bool is_shown(const struct table *table) {
    vec_each (column, &table->columns)
        if (!(column->flags & COLUMN_DATA_ONLY))
            return table_row_count(table) > 0;
    return false;
}

void text_report(const struct report *report, const struct text_style *style, struct buffer *out) {
    struct page page = {style, out, .has_text = report->heading.count || report->warnings.count};
    vec_each (line, &report->heading)
        write_heading_line(&page, *line);
    vec_each (warning, &report->warnings)
        write_paragraph(&page, "Warning: ", INK_YELLOW, *warning);
    vec_each (table, &report->tables) {
        if (!is_shown(*table))
            continue;
        begin_block(&page);
        if ((*table)->title)
            write_paragraph(&page, "", INK_BOLD, (*table)->title);
        text_table(*table, style, out);
    }
    if (report->notes.count)
        begin_block(&page);
    vec_each (note, &report->notes)
        write_paragraph(&page, "", NULL, *note);
}
