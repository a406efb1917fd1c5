/* Samples by source line. An inlined function's lines are its own, wherever it was inlined. */
#include "analysis/query/profile.h"
#include "analysis/query/series.h"
#include "analysis/table/ranking.h"
#include "analysis/views/view.h"

#include "analysis/query/symbol_index.h"
#include "base/text.h"

enum {
    LINELESS_PERCENT_NOTED = 5
};

/* Rows are matched across runs by text, so these are ids in the table's strings. */
struct line_row {
    struct line_key {
        uint32_t image, symbol, file, line;
    } key;
};

struct line_profile {
    struct series_set series;
    struct symbol_index symbol_index;
    struct table *table;
    MAP(struct line_row) rows;
    VEC(struct tally) tallies; /* one for each series, row after row */
};

static void line_profile_deinit(struct line_profile *lines) {
    series_deinit(&lines->series);
    symbol_index_deinit(&lines->symbol_index);
    map_free(&lines->rows);
    vec_free(&lines->tallies);
}

static struct tally *tallies_of(const struct line_profile *lines, uint32_t row) {
    return &lines->tallies.at[row * lines->series.all.count];
}

/* The frame's own line, or without inlines that of the outermost call. */
static struct location_key place_of(const struct dict *dict, const struct frame *frame,
                                    bool no_inlines) {
    struct location_key place = dict->locations.at[frame->location].key;
    while (no_inlines && place.outer)
        place = dict->locations.at[place.outer].key;
    if (!place.outer)
        place.symbol = frame->symbol;
    return place;
}

static uint32_t add_row(struct line_profile *lines, size_t run, struct location_key place) {
    const struct dict *dict = lines->series.runs[run]->dict;
    uint32_t id = symbol_index_id(&lines->symbol_index, run, place.symbol);
    const struct symbol_index_entry *function = &lines->symbol_index.entries.at[id];
    struct strtab *strings = &lines->table->strings;
    struct line_key key = {
        .image = strtab_add(strings, function->image),
        .symbol = strtab_add(strings, function->name),
        .file = strtab_add(strings, dict_text(dict, dict->files.at[place.file].key)),
        .line = place.line,
    };
    uint32_t row = map_intern(&lines->rows, key);
    vec_extend(&lines->tallies, lines->rows.count * lines->series.all.count);
    return row;
}

static void add_run(struct line_profile *lines, size_t index, bool no_inlines) {
    const struct run *run = lines->series.runs[index];
    const struct dict *dict = run->dict;
    AUTO_FREE uint32_t *row_after = xcalloc(dict->frames.count, sizeof *row_after); /* row + 1 */
    vec_each (entry, &run->profile->entries) {
        frame_id id = dict->stacks.at[entry->key.stack].key.frame;
        const struct frame *frame = &dict->frames.at[id];
        struct location_key place = place_of(dict, frame, no_inlines);
        if (!run->symbol_chosen[frame->symbol] && !run->symbol_chosen[place.symbol])
            continue;
        if (!row_after[id])
            row_after[id] = add_row(lines, index, place) + 1;
        uint32_t series = lines->series.of_event[index].at[entry->key.event];
        tally_add(&tallies_of(lines, row_after[id] - 1)[series], entry->tally);
    }
}

static void add_columns(const struct report *report, struct table *table) {
    report_add_event_columns(report, table);
    table_column(table, "file", .flags = COLUMN_DATA_ONLY);
    table_column(table, "line", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, "source", .title = "line", .flags = COLUMN_TEXT_ONLY | COLUMN_QUIET);
    table_column(table, "image", .flags = COLUMN_OPTIONAL);
    table_column(table, "symbol", .type = COLUMN_SYMBOL);
}

static void add_cells(const struct line_profile *lines, uint32_t row) {
    struct table *table = lines->table;
    struct line_key key = lines->rows.at[row].key;
    const char *file = key.file ? strtab_text(&table->strings, key.file) : NULL;
    table_row(table, 0);
    series_add_cells(&lines->series, tallies_of(lines, row), table);
    table_text(table, file);
    if (key.line) {
        table_int(table, key.line);
        table_printf(table, "%s:%u", file ? text_base_name(file) : "?", key.line);
    } else {
        table_null(table);
        table_text(table, file ? text_base_name(file) : NULL);
    }
    table_text(table, strtab_text(&table->strings, key.image));
    table_text(table, strtab_text(&table->strings, key.symbol));
}

/* The kernel and JIT code, whose images are named in brackets, never have lines. */
static void note_missing_lines(const struct line_profile *lines, struct report *report) {
    const struct strtab *strings = &lines->table->strings;
    AUTO_FREE double *percents = xcalloc(strtab_count(strings), sizeof *percents);
    double total = 0;
    uint32_t worst = 0;
    vec_each (row, &lines->rows) {
        if (row->key.file || *strtab_text(strings, row->key.image) == '[')
            continue;
        double percent =
            series_largest_percent(&lines->series, tallies_of(lines, map_index(&lines->rows, row)));
        total += percent;
        percents[row->key.image] += percent;
        worst = percents[row->key.image] > percents[worst] ? row->key.image : worst;
    }
    if (total >= LINELESS_PERCENT_NOTED)
        report_note(report,
                    "Some code has no source lines, most of all that of %s. Build with -g. If it "
                    "has debug information already, `sonde symbolize` adds its lines.",
                    strtab_text(strings, worst));
}

static struct error *build(struct run *const *runs, size_t run_count,
                           const struct view_options *options, struct report *report) {
    AUTO(line_profile_deinit) struct line_profile lines = {0};
    symbol_index_init(&lines.symbol_index, runs, run_count, INDEX_BY_NAME);
    TRY(series_init(&lines.series, runs, run_count));
    lines.table = report_add_table(report, "rows", NULL);
    lines.table->text_limit = VIEW_TEXT_ROWS;
    add_columns(report, lines.table);
    for (size_t run = 0; run < run_count; run++)
        add_run(&lines, run, options->no_inlines);

    AUTO(vec_free) ranking order = {0};
    for (uint32_t row = 0; row < lines.rows.count; row++)
        if (series_largest_percent(&lines.series, tallies_of(&lines, row)) >= options->threshold)
            vec_push(&order,
                     (struct ranked){series_rank(&lines.series, tallies_of(&lines, row)), row});
    ranking_sort(&order);
    vec_each (item, &order)
        add_cells(&lines, item->id);
    symbol_index_describe(&lines.symbol_index, report);
    note_missing_lines(&lines, report);
    return NULL;
}

const struct view view_lines = {
    .name = "lines",
    .summary = "samples by source line, inlined code under its own name",
    .detail = DETAIL_CODE,
    .build_across = build,
};
