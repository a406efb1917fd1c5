/* The loops of the sampled functions, by their own samples, why they are slow, and how much of
 * the run they cover. */
#include <math.h>

#include "analysis/code/advice.h"
#include "analysis/code/loop_cost.h"
#include "analysis/query/run_matching.h"
#include "analysis/views/view.h"

enum {
    /* Bytes of code to disassemble, beyond that of functions with ALWAYS_PERCENT of the samples. */
    CODE_BUDGET = 1 << 20,
    SMALL_CODE_BUDGET = 32 << 10,
    ALWAYS_PERCENT = 1,
    MISSING_PERCENT_NOTED = 5,
    ADVISED_PERCENT = 1,
    MOST_MODELLED = 12, /* loops; each takes a run of llvm-mca */
    ADVICE_TEXT_ROWS = 8,
    FAR_FROM_MODEL = 2, /* times its cycles */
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
    const struct diagnosis *diagnosis; /* may be NULL */
    struct modelled_cost cost;
};

struct survey {
    struct code_profile code;
    VEC(struct loops) loops;         /* by function */
    VEC(struct diagnoses) diagnoses; /* likewise */
    VEC(struct loop_row) rows;
    VEC(struct advice) advice;
    struct tally *parts[PART_COUNT];
    struct tally *missing; /* in functions whose binary is gone */
};

static void survey_deinit(struct survey *survey) {
    vec_each (diagnoses, &survey->diagnoses)
        diagnoses_deinit(diagnoses);
    vec_free(&survey->diagnoses);
    vec_free(&survey->advice);
    vec_each (loops, &survey->loops)
        loops_deinit(loops);
    vec_free(&survey->loops);
    vec_free(&survey->rows);
    code_profile_deinit(&survey->code);
}

/* False if the budget left some out. */
static bool choose_functions(struct survey *survey, uint64_t budget) {
    struct code_profile *code = &survey->code;
    bool has_all = true;
    vec_each (function, &code->functions) {
        bool is_hot = code_profile_share(code, function->self, code->totals) >= ALWAYS_PERCENT;
        uint64_t cost = is_hot ? 0 : code->run->dict->symbols.at[function->symbol].size;
        function->is_chosen = code_profile_can_have_code(code, function) && cost <= budget;
        has_all &= function->is_chosen || !code_profile_can_have_code(code, function);
        if (function->is_chosen)
            budget -= cost;
        else
            code_profile_sum(code, survey->parts[PART_UNREAD], function->self);
    }
    code_profile_prune(code);
    return has_all;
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
                         struct loops *loops, struct diagnoses *diagnoses, double threshold) {
    struct code_profile *code = &survey->code;
    loops_init(loops, code, function);
    diagnoses_init(diagnoses, code, function, loops);
    vec_each (diagnosis, &diagnoses->all)
        if (diagnosis->issues.count && diagnosis->percent >= MAX(threshold, ADVISED_PERCENT))
            vec_push(&survey->advice, (struct advice){code, function, diagnoses, diagnosis});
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
            vec_push(
                &survey->rows,
                (struct loop_row){function, loops, loop, diagnoses_find(diagnoses, loop), {NAN}});
    }
}

static int by_heat(const void *left, const void *right, void *code) {
    const struct loop_row *a = left, *b = right;
    int order = code_profile_compare(code, a->loop->self, b->loop->self);
    order = order ? order : code_profile_compare(code, a->loop->total, b->loop->total);
    order = order ? order : COMPARE(a->function, b->function);
    return order ? order : COMPARE(b->loop, a->loop);
}

static void model_rows(struct survey *survey, const struct disassembler *disassembler,
                       struct report *report) {
    const char *processor = NULL;
    size_t tried = 0;
    vec_each (row, &survey->rows) {
        const struct diagnosis *diagnosis = row->diagnosis;
        if (!diagnosis || diagnosis->percent < ADVISED_PERCENT || tried++ >= MOST_MODELLED)
            continue;
        struct error *error = loop_cost_model(&survey->code, row->function, &diagnosis->turn,
                                              &diagnosis->chains.longest, disassembler, &row->cost);
        if (error) {
            report_note(report, "There are no cycles for a turn: %s.", error->message);
            error_destroy(error);
            return;
        }
        processor = isnan(row->cost.cycles) ? processor : row->cost.processor;
    }
    if (processor)
        report_note(report,
                    "Cycles are those of one turn in llvm-mca's model of %s. It takes all "
                    "data to be in the first cache, and every branch to be predicted.",
                    processor);
}

static void write_cost(const struct loop_row *row, struct buffer *out) {
    double measured = row->diagnosis->measured_cycles, modelled = row->cost.cycles;
    if (!isnan(measured))
        buffer_printf(out, " Counters give %.1f cycles a turn", measured);
    if (!isnan(measured) && !isnan(modelled))
        buffer_printf(out, ", and the model %.1f%s", modelled,
                      measured > FAR_FROM_MODEL * modelled
                          ? ", so it mostly waits for what the model leaves out, such as memory"
                          : "");
    if (!isnan(measured))
        buffer_char(out, '.');
}

static void add_advice(struct survey *survey, struct report *report) {
    const struct dict *dict = survey->code.run->dict;
    struct table *table = report_add_table(report, "advice", "Advice");
    table->is_list = true;
    table->text_limit = ADVICE_TEXT_ROWS;
    table_column(table, "kind", .flags = COLUMN_DATA_ONLY);
    table_column(table, "address", .type = COLUMN_ADDRESS, .flags = COLUMN_DATA_ONLY);
    table_column(table, "image", .flags = COLUMN_DATA_ONLY);
    table_column(table, "symbol", .flags = COLUMN_DATA_ONLY);
    table_column(table, "gain_percent", .type = COLUMN_REAL, .flags = COLUMN_DATA_ONLY);
    table_column(table, "message");
    table_column(table, "evidence");
    vec_sort(&survey->advice, advice_compare);
    vec_each (advice, &survey->advice) {
        const struct diagnosis *diagnosis = advice->diagnosis;
        AUTO(buffer_deinit) struct buffer message = {0}, evidence = {0};
        advice_write_message(advice, &message);
        advice_write_evidence(advice, &evidence);
        vec_each (row, &survey->rows)
            if (row->diagnosis == diagnosis)
                write_cost(row, &evidence);
        table_row(table, 0);
        table_text(table, issue_name(diagnosis->issues.at[0]));
        table_int(table, (int64_t)diagnosis->loop->addr);
        table_text(table, dict_image_name(dict, dict_symbol_image(dict, advice->function->symbol)));
        table_text(table, dict_symbol_name(dict, advice->function->symbol));
        table_real(table, diagnosis->gain_percent);
        table_text(table, buffer_string(&message));
        table_text(table, buffer_string(&evidence));
    }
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

static const char *const turn_counts[] = {
    "instructions", "loads", "stores", "arithmetic",  "bytes_loaded", "bytes_stored",
    "divisions",    "roots", "calls",  "conversions", "spills",
};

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
    const unsigned shown = text | COLUMN_DERIVED;
    table_column(table, "shown_cycles", .title = "cycles",
                 .flags = shown | COLUMN_RIGHT | COLUMN_OPTIONAL);
    table_column(table, "first_issue", .title = "issue", .flags = shown);
    table_column(table, "image", .flags = COLUMN_OPTIONAL);
    table_column(table, "symbol", .type = COLUMN_SYMBOL);

    const unsigned derived = data | COLUMN_DERIVED;
    table_column(table, "issues", .flags = derived | COLUMN_WORDS);
    table_column(table, "advice", .flags = derived);
    table_column(table, "gain_percent", .type = COLUMN_REAL, .flags = derived);
    table_column(table, "cycles", .type = COLUMN_REAL, .flags = derived);
    table_column(table, "limit", .flags = derived);
    table_column(table, "measured_cycles", .type = COLUMN_REAL, .flags = derived);
    table_column(table, "chain_cycles", .type = COLUMN_REAL, .flags = derived);
    table_column(table, "stride_bytes", .type = COLUMN_INT, .flags = derived);
    for (enum pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        table_column(table, "accesses", pattern_name(pattern), .type = COLUMN_INT,
                     .flags = derived | COLUMN_IN_OBJECT);
    for (size_t i = 0; i < COUNT_OF(turn_counts); i++)
        table_column(table, "turn", turn_counts[i], .type = COLUMN_INT,
                     .flags = derived | COLUMN_IN_OBJECT);
}

static void add_turn_cells(const struct diagnosis *diagnosis, struct table *table) {
    const struct turn *turn = diagnosis ? &diagnosis->turn : &(struct turn){0};
    uint32_t patterns[PATTERN_COUNT] = {0};
    uint64_t stride = 0;
    vec_each (access, &turn->accesses) {
        patterns[access->pattern]++;
        stride = MAX(stride, access->pattern == PATTERN_STRIDED ? access->stride : 0);
    }
    table_int_if(table, stride, (int64_t)stride);
    for (enum pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        table_int_if(table, diagnosis, patterns[pattern]);
    const int64_t counts[COUNT_OF(turn_counts)] = {
        (int64_t)turn->path.count,
        turn->loads,
        turn->stores,
        vector_use_arithmetic(&turn->vectors),
        turn->is_scalable ? -1 : (int64_t)turn->bytes_loaded,
        turn->is_scalable ? -1 : (int64_t)turn->bytes_stored,
        turn->divisions,
        turn->roots,
        turn->calls,
        turn->conversions,
        turn->spills};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        table_int_if(table, diagnosis && counts[i] >= 0, counts[i]);
}

static void add_diagnosis_cells(const struct survey *survey, const struct loop_row *row,
                                struct table *table) {
    const struct diagnosis *diagnosis = row->diagnosis;
    const struct diagnoses *diagnoses = &survey->diagnoses.at[row->loops - survey->loops.at];
    AUTO_FREE char *issues = diagnosis_issue_names(diagnosis);
    AUTO(buffer_deinit) struct buffer message = {0};
    if (*issues)
        advice_write_message(&(struct advice){&survey->code, row->function, diagnoses, diagnosis},
                             &message);
    table_text(table, issues);
    table_text(table, *issues ? buffer_string(&message) : NULL);
    table_real(table, diagnosis ? diagnosis->gain_percent : NAN);
    table_real(table, row->cost.cycles);
    table_text(table, row->cost.limit);
    table_real(table, diagnosis ? diagnosis->measured_cycles : NAN);
    table_real(table, diagnosis ? diagnosis->chains.longest.cycles : NAN);
    add_turn_cells(diagnosis, table);
}

static void add_shown_cells(const struct loop_row *row, struct table *table) {
    const struct diagnosis *diagnosis = row->diagnosis;
    if (row->cost.limit)
        table_printf(table, "%.1f %-7s", row->cost.cycles,
                     strcmp(row->cost.limit, "front_end") ? row->cost.limit : "front");
    else
        table_null(table);
    table_text(table,
               diagnosis && diagnosis->issues.count ? issue_name(diagnosis->issues.at[0]) : NULL);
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

static void add_row(const struct survey *survey, const struct loop_row *row,
                    const struct matched_image *matched, struct table *table) {
    const struct code_profile *code = &survey->code;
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
    add_shown_cells(row, table);
    image_id image = dict_symbol_image(dict, symbol);
    table_text(table, matched ? matched[image].name : dict_image_name(dict, image));
    table_text(table, dict_symbol_name(dict, symbol));
    add_diagnosis_cells(survey, row, table);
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
    if (!choose_functions(&survey, options->reads_less_code ? SMALL_CODE_BUDGET : CODE_BUDGET) &&
        options->reads_less_code)
        report_note(
            report,
            "Only the hottest functions were read; `sonde report --view loops` reads more.");
    if (options->disassembler) {
        code_profile_fetch(code, options->disassembler);
        TRY(code_profile_decode(code, options->disassembler));
        code_profile_name_callees(code, options->disassembler);
    }
    vec_extend(&survey.loops, code->functions.count);
    vec_extend(&survey.diagnoses, code->functions.count);
    for (size_t i = 0; i < code->functions.count; i++)
        add_function(&survey, &code->functions.at[i], &survey.loops.at[i], &survey.diagnoses.at[i],
                     options->threshold);
    if (survey.rows.count)
        qsort_r(survey.rows.at, survey.rows.count, sizeof *survey.rows.at, by_heat, code);
    model_rows(&survey, options->disassembler, report);

    struct table *table = report_add_table(report, "rows", NULL);
    table->text_limit = VIEW_TEXT_ROWS;
    add_columns(report, table);
    vec_each (row, &survey.rows)
        add_row(&survey, row, options->matched, table);
    add_advice(&survey, report);
    add_coverage(&survey, report);
    add_notes(&survey, report);
    return NULL;
}

const struct view view_loops = {
    .name = "loops",
    .summary = "the loops of the hot functions, their use of vectors, and why they are slow",
    .detail = DETAIL_CODE,
    .build = build,
};
