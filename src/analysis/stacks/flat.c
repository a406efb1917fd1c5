#include "analysis/stacks/flat.h"

#include "analysis/query/profile.h"
#include "analysis/stacks/inclusive_cost.h"
#include "analysis/stacks/rates.h"

static void add_run(struct flat *flat, size_t index) {
    const struct run *run = flat->series.runs[index];
    size_t width = flat->series.all.count;
    vec_each (entry, &run->profile->entries) {
        symbol_id symbol = dict_stack_symbol(run->dict, entry->key.stack);
        if (!run->symbol_chosen[symbol])
            continue;
        size_t first = symbol_index_id(&flat->symbol_index, index, symbol) * width;
        vec_extend(&flat->tallies, first + width);
        tally_add(&flat->tallies.at[first + flat->series.of_event[index].at[entry->key.event]],
                  entry->tally);
    }
}

static void add_inclusive(struct flat *flat, size_t column, bool no_inlines) {
    const struct series *series = &flat->series.all.at[column];
    const struct run *run = flat->series.runs[series->run];
    size_t width = flat->series.all.count;
    AUTO_FREE struct measure *own = xcalloc(run->dict->stacks.count, sizeof *own);
    vec_each (entry, &run->profile->entries)
        if (entry->key.event == series->event)
            own[entry->key.stack] = (struct measure){entry->tally.samples, entry->tally.weight};
    AUTO(vec_free) measure_list sums = {0};
    inclusive_cost_sum(&flat->symbol_index, series->run, no_inlines, own, &sums);
    vec_extend(&flat->tallies, sums.count * width);
    for (size_t id = 0; id < sums.count; id++)
        flat->tallies.at[id * width + column] =
            (struct tally){sums.at[id].samples, sums.at[id].weight};
}

static void rank_entries(struct flat *flat) {
    for (uint32_t id = 0; id < flat->symbol_index.entries.count; id++)
        vec_push(&flat->order,
                 (struct ranked){series_rank(&flat->series, flat_tallies(flat, id)), id});
    ranking_sort(&flat->order);
}

struct error *flat_init(struct flat *flat, struct run *const *runs, size_t run_count,
                        enum symbol_index_grain grain) {
    *flat = (struct flat){0};
    symbol_index_init(&flat->symbol_index, runs, run_count, grain);
    TRY(series_init(&flat->series, runs, run_count));
    for (size_t run = 0; run < run_count; run++)
        add_run(flat, run);
    rank_entries(flat);
    return NULL;
}

struct error *flat_init_inclusive(struct flat *flat, struct run *const *runs, size_t run_count,
                                  enum symbol_index_grain grain, bool no_inlines) {
    *flat = (struct flat){.is_inclusive = true};
    symbol_index_init(&flat->symbol_index, runs, run_count, grain);
    TRY(series_init(&flat->series, runs, run_count));
    for (size_t column = 0; column < flat->series.all.count; column++)
        add_inclusive(flat, column, no_inlines);
    rank_entries(flat);
    return NULL;
}

void flat_deinit(struct flat *flat) {
    series_deinit(&flat->series);
    symbol_index_deinit(&flat->symbol_index);
    vec_free(&flat->tallies);
    vec_free(&flat->order);
}

static void add_rate_columns(const struct series_set *set, const rate_list *rates,
                             struct table *table) {
    vec_each (rate, rates) {
        const char *run =
            set->run_count > 1 ? set->runs[set->all.at[rate->above].run]->label : NULL;
        table_column(table, rate->key, run, rate->title, run, COLUMN_REAL,
                     (rate == rates->at ? 0 : COLUMN_OPTIONAL) | (run ? COLUMN_IN_OBJECT : 0));
    }
}

struct table *flat_add_table(const struct flat *flat, const struct view_options *options,
                             const char *key, const char *title, struct report *report) {
    bool has_symbols = flat->symbol_index.grain != INDEX_BY_IMAGE;
    AUTO(vec_free) rate_list rates = {0};
    rates_find(&flat->series, &rates);
    AUTO_FREE char *with_callees =
        xasprintf("%s, with their callees", has_symbols ? "Functions" : "Images");
    struct table *table = report_add_table(report, key, flat->is_inclusive ? with_callees : title);
    report_add_event_columns(report, table);
    add_rate_columns(&flat->series, &rates, table);
    table_column(table, "image");
    if (has_symbols)
        table_column(table, "symbol", .type = COLUMN_SYMBOL);

    vec_each (item, &flat->order) {
        const struct tally *tallies = flat_tallies(flat, item->id);
        if (series_largest_percent(&flat->series, tallies) < options->threshold)
            continue;
        table_row(table, 0);
        series_add_cells(&flat->series, tallies, table);
        vec_each (rate, &rates)
            table_real(table, rate_value(rate, &flat->series, tallies));
        table_text(table, flat->symbol_index.entries.at[item->id].image);
        if (has_symbols)
            table_text(table, flat->symbol_index.entries.at[item->id].name);
    }
    return table;
}
