/* An annotation as tables, for CSV and JSON. */
#include "analysis/code/annotation.h"

/* A line or an instruction. */
struct row {
    const char *kind;
    const struct tally *self, *total;
    file_id file;
    uint32_t line;
    const char *text;
    const struct code_spot *spot;          /* if only its address is known */
    const struct instruction *instruction; /* these three go together */
    const struct loop *loop;
    bool is_target;
    const char *issue;
    const struct access *access;
};

static void add_name_columns(struct table *table) {
    table_column(table, "image");
    table_column(table, "symbol", .type = COLUMN_SYMBOL);
}

static void add_name_cells(const struct dict *dict, symbol_id symbol, struct table *table) {
    table_text(table, dict_image_name(dict, dict_symbol_image(dict, symbol)));
    table_text(table, dict_symbol_name(dict, symbol));
}

static void add_functions(const struct code_profile *code, struct report *report) {
    const struct dict *dict = code->run->dict;
    struct table *table = report_add_table(report, "functions", NULL);
    report_add_event_columns(report, table);
    add_name_columns(table);
    table_column(table, "address", .type = COLUMN_ADDRESS);
    table_column(table, "size", .type = COLUMN_INT);
    vec_each (function, &code->functions) {
        const struct symbol *symbol = &dict->symbols.at[function->symbol];
        table_row(table, 0);
        code_profile_add_cells(code, function->self, table);
        add_name_cells(dict, function->symbol, table);
        table_int_if(table, symbol->size, (int64_t)symbol->key.start);
        table_int_if(table, symbol->size, (int64_t)symbol->size);
    }
}

static void add_files(const struct source_files *files, struct report *report) {
    struct table *table = report_add_table(report, "files", NULL);
    table_column(table, "file");
    table_column(table, "state");
    table_column(table, "path");
    vec_each (text, &files->texts) {
        if (!*text)
            continue;
        table_row(table, 0);
        table_text(table, (*text)->recorded_path);
        table_text(table, source_state_name((*text)->state));
        table_text(table, (*text)->path);
    }
}

static void add_row_columns(const struct report *report, struct table *table) {
    table_column(table, "kind");
    table_column(table, "function", .type = COLUMN_INT);
    code_profile_add_nested_columns(report, table);
    add_name_columns(table);
    table_column(table, "file");
    table_column(table, "line", .type = COLUMN_INT);
    table_column(table, "address", .type = COLUMN_ADDRESS);
    table_column(table, "jumps_to", .type = COLUMN_ADDRESS);
    table_column(table, "jump_target", .type = COLUMN_BOOL);
    table_column(table, "loop", .type = COLUMN_ADDRESS);
    table_column(table, "loop_depth", .type = COLUMN_INT);
    table_column(table, "text");
    table_column(table, "issue");
    table_column(table, "access");
    table_column(table, "stride_bytes", .type = COLUMN_INT);
}

static void add_row(const struct annotation *annotation, const struct annotated_function *function,
                    struct row row, struct table *table) {
    const struct dict *dict = annotation->code.run->dict;
    const struct instruction *instruction = row.instruction;
    bool jumps = instruction && instruction_jumps(instruction);
    uint64_t addr = instruction ? instruction->addr : row.spot ? row.spot->addr : 0;
    table_row(table, 0);
    table_text(table, row.kind);
    table_int(table, function - annotation->functions.at);
    code_profile_add_nested_cells(&annotation->code, row.self, row.total ? row.total : row.self,
                                  table);
    add_name_cells(dict, function->function->symbol, table);
    table_text(table, row.file ? dict_file_path(dict, row.file) : NULL);
    table_int_if(table, row.line, row.line);
    table_int_if(table, instruction || row.spot, (int64_t)addr);
    table_int_if(table, jumps, jumps ? (int64_t)instruction->target : 0);
    table_int_if(table, instruction, row.is_target);
    table_int_if(table, row.loop, row.loop ? (int64_t)row.loop->addr : 0);
    table_int_if(table, instruction, row.loop ? row.loop->depth : 0);
    table_text(table, row.text);
    table_text(table, row.issue);
    table_text(table, row.access ? pattern_name(row.access->pattern) : NULL);
    uint64_t stride = row.access && row.access->pattern == PATTERN_STRIDED ? row.access->stride : 0;
    table_int_if(table, stride, (int64_t)stride);
}

static void add_lines(struct annotation *annotation, const struct annotated_function *function,
                      struct table *table) {
    const struct code_profile *code = &annotation->code;
    vec_each (file, &function->source.files)
        vec_each (line, &file->lines)
            if (annotation_shows_line(annotation, file->file, line))
                add_row(annotation, function,
                        (struct row){"line", line->self, line->total, file->file, line->number,
                                     annotation_line_text(annotation, file->file, line->number)},
                        table);
    if (code_profile_share(code, function->source.lineless, code->totals) > 0)
        add_row(annotation, function, (struct row){"line", function->source.lineless}, table);
}

static struct row instruction_row(const struct annotation *annotation, location_id location,
                                  const struct tally *tallies) {
    const struct location_key *place = annotation_place(annotation, location);
    return (struct row){"instruction", tallies, .file = place->file, .line = place->line};
}

static void add_instructions(const struct annotation *annotation,
                             const struct annotated_function *result, struct table *table) {
    const struct hot_function *function = result->function;
    AUTO(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < function->instructions.count; i++) {
        struct row row =
            instruction_row(annotation, function->steps[i].location, function->steps[i].tallies);
        uint32_t loop = result->loops.loop_of.at[i];
        text.count = 0;
        annotation_instruction_text(&annotation->code, function, i, &text);
        row.text = buffer_string(&text);
        row.instruction = &function->instructions.at[i];
        row.loop = loop == NO_LOOP ? NULL : &result->loops.all.at[loop];
        row.is_target = result->is_target[i];
        const struct diagnosis *diagnosis = annotation_diagnosis(result, i);
        row.issue = diagnosis_mark(diagnosis, (uint32_t)i);
        row.access = diagnosis_access(diagnosis, (uint32_t)i);
        add_row(annotation, result, row, table);
    }
    for (size_t i = 0; !function->instructions.count && i < function->spots.count; i++) {
        const struct code_spot *spot = &function->spots.at[i];
        struct row row = instruction_row(annotation, spot->location, spot->tallies);
        row.spot = spot;
        add_row(annotation, result, row, table);
    }
}

void annotation_add_tables(struct annotation *annotation, struct report *report) {
    add_functions(&annotation->code, report);
    add_files(&annotation->files, report);
    struct table *table = report_add_table(report, "rows", NULL);
    add_row_columns(report, table);
    vec_each (function, &annotation->functions) {
        if (annotation->options.with_source)
            add_lines(annotation, function, table);
        if (annotation->options.with_assembly)
            add_instructions(annotation, function, table);
    }
}
