#include "analysis/views/phase_table.h"

#include <math.h>

#include "analysis/parallel/phase_place.h"
#include "analysis/parallel/phases.h"

static struct table *add_table(bool only_regions, struct report *report) {
    struct table *table = report_add_table(report, "rows", NULL);
    table->text_limit = VIEW_TEXT_ROWS;
    table_column(table, .key = "seconds", .title = "Time(s)", .type = COLUMN_SECONDS);
    table_column(table, .key = "work_seconds", .title = "Work", .type = COLUMN_SECONDS);
    table_column(table, .key = "waiting_seconds", .title = "Waiting", .type = COLUMN_SECONDS);
    table_column(table, .key = "imbalance_seconds", .type = COLUMN_SECONDS,
                 .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "imbalance_percent", .title = "Imbalance", .type = COLUMN_PERCENT);
    table_column(table, .key = "gain", .title = "Gain", .type = COLUMN_REAL);
    table_column(table, .key = only_regions ? "threads" : "members",
                 .title = only_regions ? "Threads" : "Team", .type = COLUMN_INT,
                 .flags = only_regions ? 0 : COLUMN_OPTIONAL);
    table_column(table, .key = "slowest", .title = "Slowest", .flags = COLUMN_QUIET);
    table_column(table, .key = "kind", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "call", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "end", .title = only_regions ? "" : "Phase",
                 .flags = COLUMN_TEXT_ONLY | COLUMN_QUIET);
    table_column(table, .key = "file", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "line", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "address", .type = COLUMN_ADDRESS, .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "source", .title = "Line", .flags = COLUMN_TEXT_ONLY | COLUMN_QUIET);
    table_column(table, .key = "image", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "symbol", .title = "In", .type = COLUMN_SYMBOL);
    table_column(table, .key = "function", .title = "Working in", .type = COLUMN_SYMBOL,
                 .flags = only_regions ? COLUMN_OPTIONAL : 0);
    return table;
}

static void add_figures(struct table *table, const struct phases *phases,
                        const struct phase *phase) {
    /* The threads of a nested region belong to several teams. */
    double imbalance = phase->is_nested ? NAN : phase_imbalance_seconds(phase);
    table_real(table, phase_seconds(phase));
    table_real(table, phase->work_seconds);
    table_real(table, phase_seconds(phase) - phase->work_seconds);
    table_real(table, imbalance);
    table_real(table, 100 * imbalance / phase_seconds(phase));
    table_real(table, phases_gain(phases, phase));
    table_int_if(table, !phase->is_nested && !phase->are_members_assumed, phase->members);
}

static void add_row(struct table *table, const struct dict *dict, const struct phases *phases,
                    const struct phase *phase, bool only_regions) {
    table_row(table, 0);
    add_figures(table, phases, phase);
    AUTO_FREE char *slow = phase->is_nested ? NULL : phase_describe_slow(dict, phase);
    table_text(table, slow);
    const char *kind = phase->is_nested ? "nested" : phase->is_region ? "region" : "mpi";
    const char *call = *phase->call ? phase->call : NULL;
    table_text(table, kind);
    table_text(table, call);
    if (phase->is_region)
        table_text(table, only_regions && !phase->is_nested ? NULL : kind);
    else
        table_text(table, phase->site ? call : "[the rest]");
    AUTO(phase_place_deinit) struct phase_place place = phase_place_find(dict, phase);
    table_text(table, place.line ? dict_file_path(dict, place.file) : NULL);
    table_int_if(table, place.line, place.line);
    uint64_t addr = dict_stack_frame(dict, phase->site)->key.addr;
    table_int_if(table, addr, (int64_t)addr);
    if (place.line)
        table_printf(table, "%s:%u", basename(dict_file_path(dict, place.file)), place.line);
    else if (addr)
        table_printf(table, "0x%llx", (unsigned long long)addr);
    else
        table_null(table);
    table_text(table, place.image ? dict_image_name(dict, place.image) : NULL);
    table_text(table, place.function);
    table_text(table, phase->function ? dict_symbol_name(dict, phase->function) : NULL);
}

struct error *phase_table_add(struct run *run, const struct view_options *options,
                              bool only_regions, struct report *report) {
    AUTO(categories_deinit) struct categories categories;
    TRY(categories_init(&categories, &run, 1, options));
    AUTO(breakdown_deinit) struct breakdown breakdown;
    TRY(breakdown_init(&breakdown, run, &categories, 0));
    AUTO(balance_deinit) struct balance balance;
    TRY(balance_init(&balance, run, &breakdown));
    const struct phases *phases;
    TRY(phases_of(run, &categories.rules, options->attribution, &breakdown, &balance, &phases));
    struct table *table = add_table(only_regions, report);
    vec_each (phase, &phases->list)
        if ((phase->is_region || !only_regions) &&
            100 * phase_seconds(phase) >= options->threshold * breakdown.rows.at->seconds)
            add_row(table, run->dict, phases, phase, only_regions);
    if (table_row_count(table))
        report_note(report,
                    "Work and waiting are those of a mean member, with a CPU for each. Gain "
                    "is the run's speed-up if this work alone were even.");
    else if (!options->threshold)
        report_note(report, "No stack shows an OpenMP region%s.",
                    only_regions ? "" : ", or an MPI call that ends the work of a whole rank");
    phases_describe(phases, report);
    cpu_time_describe(&breakdown.time, run, NULL, report);
    return NULL;
}
