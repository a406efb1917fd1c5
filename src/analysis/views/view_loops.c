/* The loops of the sampled functions, by their own samples, and how much of the run they cover. */
#include <math.h>

#include "analysis/code/loops.h"
#include "analysis/query/run_matching.h"
#include "analysis/views/view.h"

enum {
    /* Bytes of code to disassemble, beyond that of functions with ALWAYS_PERCENT of the samples. */
    CODE_BUDGET = 1 << 20,
    ALWAYS_PERCENT = 1,
    MISSING_PERCENT_NOTED = 5,
};

enum part {
    PART_VECTOR,
    PART_SCALAR,
    PART_SPINNING,
    PART_OUTER,
    PART_NO_LOOP,
    PART_UNREAD,
    PART_COUNT,
};

struct loop_row {
    const struct hot_function *function;
    const struct loops *loops;
    const struct loop *loop;
};

struct survey {
    struct code_profile code;
    VEC(struct loops) loops; /* by function */
    VEC(struct loop_row) rows;
    struct tally *parts[PART_COUNT];
    struct tally *missing; /* in functions whose binary is gone */
};

static void survey_deinit(struct survey *survey) {
    vec_each (loops, &survey->loops)
        loops_deinit(loops);
    vec_free(&survey->loops);
    vec_free(&survey->rows);
    code_profile_deinit(&survey->code);
}

static void choose_functions(struct survey *survey) {
    struct code_profile *code = &survey->code;
    uint64_t budget = CODE_BUDGET;
    vec_each (function, &code->functions) {
        bool is_hot = code_profile_share(code, function->self, code->totals) >= ALWAYS_PERCENT;
        uint64_t cost = is_hot ? 0 : code->run->dict->symbols.at[function->symbol].size;
        function->is_chosen = code_profile_can_have_code(code, function) && cost <= budget;
        if (function->is_chosen)
            budget -= cost;
        else
            code_profile_sum(code, survey->parts[PART_UNREAD], function->self);
    }
    code_profile_prune(code);
}

static enum part part_of(const struct loops *loops, uint32_t index) {
    if (index == NO_LOOP)
        return PART_NO_LOOP;
    const struct loop *loop = &loops->all.at[index];
    if (!loop->is_innermost)
        return PART_OUTER;
    return loop->vectors.isa                  ? PART_VECTOR
           : vector_use_spins(&loop->vectors) ? PART_SPINNING
                                              : PART_SCALAR;
}

static void add_function(struct survey *survey, const struct hot_function *function,
                         struct loops *loops, double threshold) {
    struct code_profile *code = &survey->code;
    loops_init(loops, code, function);
    if (!function->instructions.count) {
        code_profile_sum(code, survey->parts[PART_UNREAD], function->self);
        code_profile_sum(code, survey->missing, function->self);
    }
    for (size_t i = 0; i < function->instructions.count; i++)
        code_profile_sum(code, survey->parts[part_of(loops, loops->loop_of.at[i])],
                         function->steps[i].tallies);
    vec_each (loop, &loops->all) {
        double percent = code_profile_share(code, loop->total, code->totals);
        if (percent > 0 && percent >= threshold)
            vec_push(&survey->rows, (struct loop_row){function, loops, loop});
    }
}

static int by_heat(const void *left, const void *right, void *code) {
    const struct loop_row *a = left, *b = right;
    int order = code_profile_compare(code, a->loop->self, b->loop->self);
    order = order ? order : code_profile_compare(code, a->loop->total, b->loop->total);
    order = order ? order : COMPARE(a->function, b->function);
    return order ? order : COMPARE(b->loop, a->loop);
}

static void add_coverage(const struct survey *survey, struct report *report) {
    static const char *const names[PART_COUNT][2] = {
        [PART_VECTOR] = {"innermost_vector", "innermost loops that use vectors"},
        [PART_SCALAR] = {"innermost_scalar", "scalar innermost loops"},
        [PART_SPINNING] = {"innermost_spinning", "innermost loops that only wait"},
        [PART_OUTER] = {"outer", "the loops around them"},
        [PART_NO_LOOP] = {"no_loop", "outside their function's loops"},
        [PART_UNREAD] = {"unread", "code that was not read, such as the kernel's"},
    };
    struct table *table = report_add_table(report, "coverage", "Coverage");
    report_add_event_columns(report, table);
    table_column(table, "part", .flags = COLUMN_DATA_ONLY);
    table_column(table, "label", .title = "where", .type = COLUMN_SYMBOL,
                 .flags = COLUMN_TEXT_ONLY);
    for (enum part part = 0; part < PART_COUNT; part++) {
        table_row(table, 0);
        code_profile_add_cells(&survey->code, survey->parts[part], table);
        table_text(table, names[part][0]);
        table_text(table, names[part][1]);
    }
}

static void add_columns(const struct report *report, struct table *table) {
    const unsigned data = COLUMN_DATA_ONLY, text = COLUMN_TEXT_ONLY | COLUMN_QUIET;
    code_profile_add_nested_columns(report, table);
    table_column(table, "depth", .type = COLUMN_INT);
    table_column(table, "innermost", .type = COLUMN_BOOL, .flags = data);
    table_column(table, "vector_isa", .flags = data);
    table_column(table, "vector_bits", .type = COLUMN_INT, .flags = data);
    table_column(table, "vector_percent", .type = COLUMN_REAL, .flags = data);
    table_column(table, "vectors", .title = "width", .flags = text);
    table_column(table, "share", .title = "vector", .flags = text | COLUMN_RIGHT);
    table_column(table, "instructions", .type = COLUMN_INT, .flags = data);
    table_column(table, "address", .type = COLUMN_ADDRESS, .flags = data);
    table_column(table, "parent", .type = COLUMN_ADDRESS, .flags = data);
    table_column(table, "guessed", .type = COLUMN_BOOL, .flags = data);
    table_column(table, "file", .flags = data);
    table_column(table, "first_line", .type = COLUMN_INT, .flags = data);
    table_column(table, "last_line", .type = COLUMN_INT, .flags = data);
    table_column(table, "inlined_symbol", .flags = data);
    table_column(table, "place", .title = "loop", .flags = text);
    table_column(table, "image", .flags = COLUMN_OPTIONAL);
    table_column(table, "symbol", .type = COLUMN_SYMBOL);
}

static void add_vector_cells(const struct loop *loop, struct table *table) {
    const struct vector_use *use = &loop->vectors;
    bool applies = loop->is_innermost;
    double percent = applies ? loop_vector_percent(loop) : NAN;
    AUTO_FREE char *width = applies ? vector_use_text(use) : xstrdup("(outer)");
    AUTO_FREE char *share = isnan(percent) ? NULL : xasprintf("%.0f %%", percent);
    table_text(table, applies ? use->isa : NULL);
    table_int_if(table, applies && (use->bits || !use->isa), use->bits);
    table_real(table, percent);
    table_text(table, width);
    table_text(table, share);
}

static void add_row(const struct code_profile *code, const struct loop_row *row,
                    const struct matched_image *matched, struct table *table) {
    const struct dict *dict = code->run->dict;
    const struct loop *loop = row->loop;
    symbol_id symbol = row->function->symbol;
    bool is_nested = loop->parent != NO_LOOP;
    bool is_inlined = loop->source_symbol && loop->source_symbol != symbol;
    AUTO_FREE char *place = loop_place(dict, loop);
    table_row(table, 0);
    code_profile_add_nested_cells(code, loop->self, loop->total, table);
    table_int(table, loop->depth);
    table_int(table, loop->is_innermost);
    add_vector_cells(loop, table);
    table_int(table, (int64_t)loop->body.count);
    table_int(table, (int64_t)loop->addr);
    table_int_if(table, is_nested, is_nested ? (int64_t)row->loops->all.at[loop->parent].addr : 0);
    table_int(table, loop->is_guessed);
    table_text(table, loop->file ? dict_file_path(dict, loop->file) : NULL);
    table_int_if(table, loop->first_line, loop->first_line);
    table_int_if(table, loop->last_line, loop->last_line);
    table_text(table, is_inlined ? dict_symbol_name(dict, loop->source_symbol) : NULL);
    table_printf(table, "%s%s", place, loop->is_guessed ? " [guessed]" : "");
    image_id image = dict_symbol_image(dict, symbol);
    table_text(table, matched ? matched[image].name : dict_image_name(dict, image));
    table_text(table, dict_symbol_name(dict, symbol));
}

static void add_notes(const struct survey *survey, struct report *report) {
    const struct code_profile *code = &survey->code;
    double missing = code_profile_share(code, survey->missing, code->totals);
    if (missing >= MISSING_PERCENT_NOTED)
        report_warn(report,
                    "%.0f %% of the samples are in functions whose code is not in the recording, "
                    "and whose binary is gone or was rebuilt. `sonde symbolize --binaries PATH` "
                    "adds it from a copy.",
                    missing);
    if (survey->rows.count)
        report_note(report, "A loop's samples are those of its own instructions; total adds the "
                            "loops within it. Neither counts the functions that it calls.");
    else if (code->functions.count)
        report_note(report, "No sample fell in a loop of the code that was read.");
    else
        report_note(report, "There is no code to read: none is kept for the kernel, JIT code or "
                            "`perf script` text.");
}

static struct error *build(struct run *run, const struct view_options *options,
                           struct report *report) {
    AUTO(survey_deinit) struct survey survey = {0};
    struct code_profile *code = &survey.code;
    TRY(code_profile_init(code, run));
    for (enum part part = 0; part < PART_COUNT; part++)
        survey.parts[part] = code_profile_tallies(code);
    survey.missing = code_profile_tallies(code);
    choose_functions(&survey);
    if (options->disassembler) {
        code_profile_fetch(code, options->disassembler);
        TRY(code_profile_decode(code, options->disassembler));
        code_profile_name_callees(code, options->disassembler);
    }
    vec_extend(&survey.loops, code->functions.count);
    for (size_t i = 0; i < code->functions.count; i++)
        add_function(&survey, &code->functions.at[i], &survey.loops.at[i], options->threshold);
    if (survey.rows.count)
        qsort_r(survey.rows.at, survey.rows.count, sizeof *survey.rows.at, by_heat, code);

    struct table *table = report_add_table(report, "rows", NULL);
    table->text_limit = VIEW_TEXT_ROWS;
    add_columns(report, table);
    vec_each (row, &survey.rows)
        add_row(code, row, options->matched, table);
    add_coverage(&survey, report);
    add_notes(&survey, report);
    return NULL;
}

const struct view view_loops = {
    .name = "loops",
    .summary = "the loops of the hot functions, and their use of vectors",
    .detail = DETAIL_CODE,
    .build = build,
};
