#include "html/html_summary.h"

#include <math.h>

#include "analysis/table/ranking.h"
#include "analysis/table/units.h"
#include "base/text.h"
#include "html/html_data.h"
#include "html/html_escape.h"
#include "model/summary.h"
#include "output/text/fit.h"
#include "output/text/text_cell.h"

enum {
    SUMMARY_ROWS = 10,
    CATEGORY_ROWS = 600,
    SYMBOL_WIDTH = 70,
};

static void write_element(struct buffer *out, const char *open, const char *text,
                          const char *close) {
    buffer_text(out, open);
    html_escape(out, text);
    buffer_text(out, close);
}

static bool is_shown(const struct column *column) {
    return !(column->flags & COLUMN_DATA_ONLY);
}

static bool is_text(const struct column *column) {
    return column->type == COLUMN_TEXT || column->type == COLUMN_SYMBOL;
}

static const char *title_of(const struct column *column) {
    return column->title ? column->title : column->key;
}

/* Of a column of percentages, and at least 1. */
static double largest_of(const struct table *table, size_t column) {
    double largest = 1;
    for (size_t row = 0; row < table_row_count(table); row++)
        largest = MAX(largest, table_cell(table, row, column)->real);
    return largest;
}

static void write_cell(const struct table *table, size_t row, size_t index, struct buffer *out) {
    const struct column *column = &table->columns.at[index];
    const struct cell *cell = table_cell(table, row, index);
    AUTO(buffer_deinit) struct buffer scratch = {0}, brief = {0};
    const char *text = text_cell(table, row, index, &scratch);
    if (column->type == COLUMN_SYMBOL) {
        write_element(out, "<td class=symbol title=\"", text, "\">");
        fit_symbol(&brief, text, SYMBOL_WIDTH);
        text = buffer_string(&brief);
    } else if (column->type == COLUMN_PERCENT && !cell->is_null) {
        buffer_printf(out, "<td class=percent style=--share:%.1f>",
                      100 * cell->real / largest_of(table, index));
    } else if (!is_text(column)) {
        buffer_text(out, "<td class=number>");
    } else {
        buffer_text(out, strcmp(column->key, "image") ? "<td>" : "<td class=image>");
    }
    html_escape(out, text);
}

/* The columns of a table as a page orders them: names before figures. */
static void order_columns(const struct table *table, u32_list *ret) {
    static const enum column_type firsts[] = {COLUMN_SYMBOL, COLUMN_TEXT};
    bool has_events = table_find_column(table, "samples", NULL) >= 0;
    for (size_t i = 0; has_events && i < COUNT_OF(firsts); i++)
        vec_each (column, &table->columns)
            if (is_shown(column) && column->type == firsts[i])
                vec_push(ret, (uint32_t)(column - table->columns.at));
    vec_each (column, &table->columns)
        if (is_shown(column) &&
            !(has_events && (is_text(column) || !strcmp(column->key, "samples"))))
            vec_push(ret, (uint32_t)(column - table->columns.at));
}

static void write_grid(const struct table *table, struct buffer *out) {
    AUTO(vec_free) u32_list order = {0};
    order_columns(table, &order);
    buffer_text(out, "<div class=scroll><table><thead><tr>");
    vec_each (index, &order) {
        const struct column *column = &table->columns.at[*index];
        if (column->member && column->type == COLUMN_PERCENT)
            write_element(out, "<th class=\"number event\">", column->member, " ");
        else
            buffer_text(out, is_text(column) ? "<th>" : "<th class=number>");
        html_escape(out, column->type == COLUMN_SYMBOL ? "function" : title_of(column));
    }
    buffer_text(out, "<tbody>");
    size_t count =
        MIN(table_row_count(table), table->text_limit ? table->text_limit : SUMMARY_ROWS);
    for (size_t row = 0; row < count; row++) {
        buffer_text(out, "<tr>");
        vec_each (index, &order)
            write_cell(table, row, *index, out);
    }
    buffer_text(out, "</table></div>");
    size_t more = table_row_count(table) + table->cut_rows - count;
    if (more)
        buffer_printf(out, "<p class=note>and %zu more</p>", more);
}

static void write_record(const struct table *table, struct buffer *out) {
    AUTO(buffer_deinit) struct buffer scratch = {0};
    buffer_text(out, "<table>");
    for (size_t i = 0; i < table->columns.count; i++) {
        write_element(out, "<tr><td>", title_of(&table->columns.at[i]), "");
        write_element(out, "<td class=number>", text_cell(table, 0, i, &scratch),
                      table->columns.at[i].type == COLUMN_REAL ? " ×" : "");
    }
    buffer_text(out, "</table>");
}

/* For a table of sentences: each row's first shown cell is a term, and the others explain it. */
static void write_terms(const struct table *table, struct buffer *out) {
    AUTO(buffer_deinit) struct buffer scratch = {0};
    buffer_text(out, table->is_list ? "<dl class=findings>" : "<dl class=facts>");
    for (size_t row = 0; row < table_row_count(table); row++) {
        const char *open = "<dt>";
        for (size_t i = 0; i < table->columns.count; i++) {
            if (!is_shown(&table->columns.at[i]))
                continue;
            write_element(out, open, text_cell(table, row, i, &scratch), "");
            open = "<dd>";
        }
    }
    buffer_text(out, "</dl>");
}

static void write_card(const struct report *report, const char *key,
                       void (*write)(const struct table *table, struct buffer *out),
                       struct buffer *out) {
    const struct table *table = report_find_table(report, key);
    if (!table || !table_row_count(table))
        return;
    buffer_printf(out, "<section class=card data-table=%s>", key);
    write_element(out, "<h2>", table->title, "</h2>");
    write(table, out);
    buffer_text(out, "</section>\n");
}

static void write_tile(const char *title, const char *figure, struct buffer *out) {
    write_element(out, "<div><dt>", title, "");
    write_element(out, "<dd>", figure, "</div>");
}

static void write_count_tile(const char *title, uint64_t count, struct buffer *out) {
    AUTO_FREE char *digits = text_grouped_digits(count);
    write_tile(title, digits, out);
}

static void write_tiles(const struct page_run *own, struct buffer *out) {
    const struct run *run = own->run;
    const struct dict *dict = run->dict;
    double cpu_seconds = 0;
    uint64_t counts[LEVEL_THREAD + 1] = {0};
    vec_each (row, &own->breakdown.rows) {
        uint32_t count = row->level == LEVEL_THREAD ? summary_thread_count(dict, row->thread)
                         : row->level == LEVEL_PROCESS
                             ? summary_process_count(dict, dict->threads.at[row->thread].process)
                             : !summary_is(dict); /* which has rows for only some nodes */
        counts[row->level] += row->tally.weight ? count : 0;
        cpu_seconds += row->level == LEVEL_THREAD ? count * row->seconds : 0;
    }
    buffer_text(out, "<dl class=tiles>");
    if (run->end_ns > run->start_ns)
        write_tile("Wall time", units_ns((double)(run->end_ns - run->start_ns)).text, out);
    if (cpu_seconds > 0)
        write_tile(run->dict->events.at[own->breakdown.time.event].flags & EVENT_WALL
                       ? "Time of all threads"
                       : "CPU time",
                   units_ns(cpu_seconds * 1e9).text, out);
    if (counts[LEVEL_NODE] > 1)
        write_count_tile("Nodes", counts[LEVEL_NODE], out);
    if (counts[LEVEL_PROCESS] > 1)
        write_count_tile("Processes sampled", counts[LEVEL_PROCESS], out);
    if (counts[LEVEL_THREAD])
        write_count_tile("Threads sampled", counts[LEVEL_THREAD], out);
    const struct cpu_time *time = &own->breakdown.time;
    if (time->event != NO_EVENT) {
        AUTO_FREE char *title = xasprintf("Samples of %s", dict_event_name(run->dict, time->event));
        write_count_tile(title, time->total.samples, out);
    }
    buffer_text(out, "</dl>\n");
}

static void write_shares(const struct page *page, const struct breakdown *breakdown,
                         struct buffer *out) {
    const struct breakdown_row *whole = breakdown->rows.at;
    AUTO(vec_free) ranking shares = {0};
    for (uint32_t column = 0; column < breakdown->column_count; column++) {
        uint64_t weight = breakdown_weights(breakdown, whole)[column];
        if (weight)
            vec_push(&shares, (struct ranked){percent_of(weight, whole->tally.weight), column});
    }
    if (!shares.count)
        return;
    ranking_sort(&shares);
    buffer_text(out, "<section class=card data-table=categories><h2>Time by category</h2>"
                     "<div class=\"stack tall\" aria-hidden=true>");
    vec_each (share, &shares)
        buffer_printf(out, "<i style=\"width:%.2f%%;background:var(--%s)\"></i>", share->figure,
                      html_category_color(&page->categories, share->id));
    buffer_text(out, "</div><ul class=legend>");
    vec_each (share, &shares) {
        buffer_printf(out, "<li><i style=background:var(--%s)></i>",
                      html_category_color(&page->categories, share->id));
        html_escape(out, page->categories.names.at[share->id]);
        buffer_printf(out, " <b>%.2f %%</b>", share->figure);
    }
    buffer_text(out, "</ul></section>\n");
}

static void write_heading(const struct report *report, struct buffer *out) {
    buffer_text(out, "<section class=card><h2>What was recorded</h2><dl class=facts>");
    vec_each (line, &report->heading) {
        AUTO_FREE char *title = xstrndup(*line, HEADING_INDENT);
        write_element(out, "<dt>", text_trim(title), "");
        write_element(out, "<dd>", *line + strnlen(*line, HEADING_INDENT), "");
    }
    buffer_text(out, "</dl></section>\n");
}

void html_summary(const struct page *page, const struct page_run *own, struct buffer *out) {
    const struct report *report = own->summary;
    write_tiles(own, out);
    vec_each (warning, &report->warnings)
        write_element(out, "<p class=warning><b>Warning:</b> ", *warning, "</p>\n");
    write_shares(page, &own->breakdown, out);
    write_card(report, "findings", write_terms, out);
    write_card(report, "waits", write_grid, out);
    write_card(report, "wall", write_grid, out);
    buffer_text(out, "<div class=columns><div>");
    write_card(report, "rows", write_grid, out);
    write_card(report, "images", write_grid, out);
    buffer_text(out, "</div><div>");
    write_heading(report, out);
    write_card(report, "trust", write_terms, out);
    write_card(report, "speedups", write_record, out);
    write_card(report, "programs", write_grid, out);
    buffer_text(out, "</div></div>");
    write_card(report, "outliers", write_grid, out);
    vec_each (note, &report->notes)
        write_element(out, "<p class=note>", *note, "</p>\n");
}

void html_categories(const struct page *page, const struct page_run *own, struct buffer *out) {
    const struct breakdown *breakdown = &own->breakdown;
    if (!breakdown->time.total.weight)
        return;
    enum breakdown_level level = LEVEL_THREAD;
    while (breakdown_count_rows(breakdown, level) > CATEGORY_ROWS)
        level--;
    buffer_text(out, "<section class=card><h2>Categories, in percent</h2><div class=scroll><table>"
                     "<thead><tr><th>Where<th class=number>Time (s)");
    vec_each (name, &page->categories.names)
        write_element(out, "<th class=number>", *name, "");
    buffer_text(out, "<tbody>");
    size_t shown = 0, sampled = 0;
    vec_each (row, &breakdown->rows) {
        if (!row->tally.weight)
            continue;
        sampled++;
        if (row->level > level ||
            percent_of(row->tally.weight, breakdown->time.total.weight) <
                page->options->threshold ||
            (page->options->has_limit && shown == page->options->limit))
            continue;
        shown++;
        AUTO_FREE char *label = breakdown_label(breakdown, row);
        buffer_printf(out, "\n<tr><td style=padding-left:%dem>", row->level + 1);
        write_element(out, "", label, "<td class=number>");
        buffer_printf(out, isnan(row->seconds) ? "-" : "%.3f", row->seconds);
        for (size_t column = 0; column < breakdown->column_count; column++)
            buffer_printf(out, "<td class=number>%.2f",
                          percent_of(breakdown_weights(breakdown, row)[column], row->tally.weight));
    }
    buffer_text(out, "</table></div>");
    if (shown < sampled)
        buffer_printf(out, "<p class=note>%zu rows are left out.</p>", sampled - shown);
    buffer_text(out, "</section>\n");
}
