#include "html/html_data.h"

#include "analysis/query/filter_words.h"
#include "analysis/query/thread_order.h"
#include "analysis/stacks/rates.h"
#include "html/html_code.h"
#include "html/html_functions.h"
#include "html/write_each.h"
#include "output/data/json_report.h"

const char *html_category_color(const struct categories *categories, size_t column) {
    static const char *const fixed[CATEGORY_FIXED_COUNT] = {
        "binary", "mpi", "omp", "tbb", "math", "system", "pthread", "io", "string", "memory"};
    static const char *const spare[] = {"spare1", "spare2", "spare3", "spare4", "spare5", "spare6"};
    if (column == categories_others(categories))
        return "others";
    return column < CATEGORY_FIXED_COUNT ? fixed[column]
                                         : spare[(column - CATEGORY_FIXED_COUNT) % COUNT_OF(spare)];
}

static void write_column(struct json *json, const struct column *column) {
    static const char *const types[] = {
        [COLUMN_TEXT] = "text",       [COLUMN_SYMBOL] = "symbol",      [COLUMN_INT] = "int",
        [COLUMN_ADDRESS] = "address", [COLUMN_NANOSECONDS] = "ns",     [COLUMN_BOOL] = "bool",
        [COLUMN_REAL] = "real",       [COLUMN_PERCENT] = "percent",    [COLUMN_SECONDS] = "seconds",
        [COLUMN_BYTES] = "bytes",     [COLUMN_HISTOGRAM] = "histogram"};
    json_begin_object(json, NULL);
    json_string(json, "key", column->key);
    json_string(json, "member", column->member);
    json_string(json, "title", column->title ? column->title : column->key);
    json_string(json, "above", column->above);
    json_string(json, "type",
                column->flags & COLUMN_RIGHT && column->type == COLUMN_TEXT ? "figure"
                                                                            : types[column->type]);
    json_bool(json, "shown", !(column->flags & COLUMN_DATA_ONLY));
    json_bool(json, "saved", !(column->flags & COLUMN_TEXT_ONLY));
    json_bool(json, "quiet", column->flags & COLUMN_QUIET);
    json_end_object(json);
}

static void write_table(struct json *json, const struct table *table) {
    json_begin_object(json, table->key);
    json_uint(json, "cutRows", table->cut_rows);
    json_begin_array(json, "columns");
    vec_each (column, &table->columns)
        write_column(json, column);
    json_end_array(json);
    json_begin_array(json, "rows");
    for (size_t row = 0; row < table_row_count(table); row++) {
        json_begin_array(json, NULL);
        for (size_t column = 0; column < table->columns.count; column++)
            json_cell(json, NULL, table, row, column);
        json_end_array(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_report(struct json *json, const char *key, const struct report *report) {
    json_begin_object(json, key);
    WRITE_EACH(json, "notes", note, &report->notes, json_string, *note);
    WRITE_EACH(json, "warnings", warning, &report->warnings, json_string, *warning);
    json_begin_object(json, "tables");
    vec_each (table, &report->tables)
        write_table(json, *table);
    json_end_object(json);
    json_end_object(json);
}

static void write_reports(struct json *json, const page_reports *reports) {
    json_begin_object(json, "reports");
    vec_each (entry, reports)
        write_report(json, entry->name, entry->report);
    json_end_object(json);
}

static void write_diffs(struct json *json, const struct page *page) {
    json_begin_array(json, "diffs");
    vec_each (diff, &page->diffs) {
        json_begin_object(json, NULL);
        json_string(json, "grain", diff->grain);
        write_report(json, "report", diff->report);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_paths(struct json *json, const struct call_paths *paths,
                        struct html_functions *functions) {
    json_begin_object(json, "paths");
    WRITE_EACH(json, "back", path, &paths->all, json_uint,
               map_index(&paths->all, path) - path->key.parent);
    WRITE_EACH(json, "function", path, &paths->all, json_uint,
               map_intern(&functions->ids, path->key.function));
    WRITE_EACH(json, "inlined", path, &paths->all, json_uint, path->key.is_inlined);
    WRITE_EACH(json, "guessed", path, &paths->all, json_uint, path->is_guessed);
    WRITE_EACH(json, "category", path, &paths->all, json_uint, path->category);
    json_end_object(json);
}

static void write_one_series(struct json *json, const char *name, uint32_t flags, double scale) {
    json_begin_object(json, NULL);
    json_string(json, "name", name);
    json_bool(json, "isTime", flags & EVENT_NANOSECONDS);
    json_bool(json, "isBytes", flags & EVENT_BYTES);
    json_real(json, "scale", scale);
    json_end_object(json);
}

static void write_series(struct json *json, const struct page *page, size_t index) {
    const struct run *run = page->runs.at[index].run;
    json_uint(json, "eventCount", run->events.count);
    json_begin_array(json, "series");
    vec_each (id, &run->events) {
        const struct event *event = &run->dict->events.at[*id];
        write_one_series(json, dict_event_name(run->dict, *id), event->flags, event_scale(event));
    }
    if (page->paths.runs.at[index].has_wait_stacks)
        write_one_series(json, "off-CPU time", EVENT_NANOSECONDS, 1);
    json_end_array(json);

    const struct series_set *set = &page->paths.series;
    AUTO(vec_free) rate_list rates = {0};
    rates_find(set, &rates);
    json_begin_array(json, "rates");
    vec_each (rate, &rates) {
        if (set->all.at[rate->above].run != index)
            continue;
        size_t first = set->of_event[index].at[run->events.at[0]];
        json_begin_object(json, NULL);
        json_string(json, "key", rate->key);
        json_string(json, "title", rate->title);
        json_real(json, "factor", rate->factor);
        json_uint(json, "above", rate->above - first);
        json_uint(json, "below", rate->below - first);
        json_uint(json, "leastSamples", RATE_LEAST_SAMPLES);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_row(struct json *json, const struct page_run *own,
                      const struct breakdown_row *row, struct html_functions *functions) {
    const struct breakdown *breakdown = &own->breakdown;
    size_t index = (size_t)(row - breakdown->rows.at);
    AUTO_FREE char *label = breakdown_label(breakdown, row);
    json_begin_object(json, NULL);
    json_uint(json, "id", index);
    json_uint(json, "level", row->level);
    json_string(json, "label", label);
    const struct dict *dict = breakdown->run->dict;
    const struct process *process = dict_thread_process(dict, row->thread);
    json_int(json, "rank", row->level >= LEVEL_PROCESS ? process->rank : NO_RANK);
    if (row->level == LEVEL_NODE)
        json_string(json, "host", dict_text(dict, thread_host(dict, row->thread)));
    if (row->level == LEVEL_PROCESS)
        json_int(json, "pid", process->pid);
    if (row->level == LEVEL_THREAD)
        json_int(json, "tid", dict->threads.at[row->thread].tid);
    json_real(json, "seconds", row->seconds);
    json_uint(json, "weight", row->tally.weight);
    json_uint(json, "unseen", row->unseen_ns);
    json_begin_array(json, "weights");
    for (size_t column = 0; column < breakdown->column_count; column++)
        json_uint(json, NULL, breakdown_weights(breakdown, row)[column]);
    json_end_array(json);
    const struct top_functions *top = &own->top.rows.at[index].heaviest;
    json_begin_array(json, "top");
    for (uint32_t i = 0; i < top->count; i++) {
        json_uint(json, NULL, map_intern(&functions->ids, top->top[i].key));
        json_uint(json, NULL, top->top[i].weight);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_strip(struct json *json, const struct strips *strips, const struct strip *strip) {
    const struct breakdown *breakdown = strips->breakdown;
    const struct dict *dict = breakdown->run->dict;
    thread_id thread = breakdown->rows.at[strip->row].thread;
    json_begin_object(json, NULL);
    json_uint(json, "row", strip->row);
    json_uint(json, "threads", strip->threads);
    json_int(json, "rank", dict_thread_process(dict, thread)->rank);
    json_int(json, "tid", dict->threads.at[thread].tid);
    json_string(json, "name", dict_text(dict, dict->threads.at[thread].name));
    json_begin_array(json, "layers");
    for (size_t layer = 0; layer < strips_layer_count(strips); layer++) {
        const uint64_t *amounts = strip->layers[layer];
        uint32_t count = amounts ? strips->bins.count : 0;
        while (count && !amounts[count - 1])
            count--;
        json_begin_array(json, NULL);
        for (uint32_t bin = 0; bin < count; bin++)
            json_uint(json, NULL, amounts[bin]);
        json_end_array(json);
    }
    json_end_array(json);
    json_end_object(json);
}

/* The cells are sorted, so many in a row differ only in their paths. */
static void write_groups(struct json *json, const struct histogram *histogram) {
    const struct histogram_cell *cells = histogram->cells.at;
    json_begin_array(json, "groups");
    for (size_t end = 1; end <= histogram->cells.count; end++) {
        const struct histogram_cell *last = &cells[end - 1];
        if (end < histogram->cells.count &&
            !memcmp(last, last + 1, offsetof(struct histogram_cell, key.path)))
            continue;
        json_begin_array(json, NULL);
        json_uint(json, NULL, last->key.row);
        json_uint(json, NULL, last->key.series);
        json_uint(json, NULL, last->key.bin);
        json_uint(json, NULL, end);
        json_end_array(json);
    }
    json_end_array(json);
}

static const struct histogram_cell *cell_before(const struct histogram *histogram,
                                                const struct histogram_cell *cell) {
    static const struct histogram_cell none;
    return cell == histogram->cells.at ? &none : cell - 1;
}

/* With a fixed period this is 0, which is quick to write and to pack. */
static int64_t excess_weight(struct tally own, struct tally before) {
    return (int64_t)(own.weight -
                     (before.samples ? before.weight / before.samples : 0) * own.samples);
}

static void write_histogram(struct json *json, const struct histogram *histogram) {
    json_begin_object(json, "histogram");
    json_uint(json, "level", histogram->level);
    json_uint(json, "bins", histogram->bins.count);
    write_groups(json, histogram);
    WRITE_EACH(json, "path", cell, &histogram->cells, json_int,
               (int64_t)cell->key.path - cell_before(histogram, cell)->key.path);
    WRITE_EACH(json, "samples", cell, &histogram->cells, json_uint, cell->tally.samples);
    WRITE_EACH(json, "weight", cell, &histogram->cells, json_int,
               excess_weight(cell->tally, cell_before(histogram, cell)->tally));
    json_end_object(json);
}

static void write_run(struct json *json, const struct page *page, size_t index,
                      struct html_functions *functions) {
    struct page_run *own = &page->runs.at[index];
    const struct run *run = own->run;
    const struct time_bins *bins = &own->strips.bins;
    json_begin_object(json, NULL);
    json_string(json, "label", run->label);
    json_uint(json, "startNs", run->start_ns - dict_start_ns(run->dict));
    json_uint(json, "binNs", bins->width_ns);
    json_uint(json, "bins", bins->count);
    write_series(json, page, index);
    vec_each (event, &run->events)
        if (*event == own->breakdown.time.event)
            json_uint(json, "timeSeries", (uint64_t)(event - run->events.at));
    json_uint(json, "level", own->level);
    json_begin_array(json, "rows");
    vec_each (row, &own->breakdown.rows)
        if (row->level <= own->level)
            write_row(json, own, row, functions);
    json_end_array(json);
    json_begin_array(json, "strips");
    vec_each (strip, &own->strips.all)
        write_strip(json, &own->strips, strip);
    json_end_array(json);
    write_histogram(json, &own->histogram);
    html_code(json, "code", &own->annotation);
    write_report(json, "summary", own->summary);
    write_reports(json, &own->reports);
    json_end_object(json);
}

void html_data(const struct page *page, struct buffer *out) {
    const struct view_options *options = page->options;
    struct json json = {.out = out};
    struct html_functions functions = {.symbol_index = &page->paths.symbol_index};
    json_begin_object(&json, NULL);
    json_real(&json, "threshold", options->threshold);
    json_uint(&json, "limit", page_limit(page));
    AUTO(buffer_deinit) struct buffer code_options = {0};
    const struct filter *filter = page->runs.at[0].run->filter;
    filter_words_of_code(filter, &code_options);
    json_bool(&json, "hidesStacks", filter_chooses_code(filter) || filter_chooses_stacks(filter));
    json_string(&json, "codeOptions", buffer_string(&code_options));
    json_bool(&json, "hasSource", page->has_source);
    json_bool(&json, "bottomUp", options->bottom_up);
    json_begin_array(&json, "categories");
    for (size_t column = 0; column < page->categories.names.count; column++) {
        json_begin_object(&json, NULL);
        json_string(&json, "name", page->categories.names.at[column]);
        json_string(&json, "color", html_category_color(&page->categories, column));
        json_end_object(&json);
    }
    json_end_array(&json);
    write_paths(&json, &page->paths, &functions);
    json_begin_array(&json, "runs");
    for (size_t i = 0; i < page->runs.count; i++)
        write_run(&json, page, i, &functions);
    json_end_array(&json);
    html_functions(&json, "functions", &functions);
    write_diffs(&json, page);
    write_reports(&json, &page->reports);
    json_end_object(&json);
    map_free(&functions.ids);
}
