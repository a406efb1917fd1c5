#include "analysis/code/annotation.h"

#include <inttypes.h>

#include "analysis/table/units.h"
#include "model/python.h"

void annotation_instruction_text(const struct code_profile *code,
                                 const struct hot_function *function, size_t index,
                                 struct buffer *out) {
    const struct dict *dict = code->run->dict;
    const struct instruction *instruction = &function->instructions.at[index];
    if (*instruction->prefixes)
        buffer_printf(out, "%s ", instruction->prefixes);
    if (*instruction->operands)
        buffer_printf(out, "%-6s %s", instruction->mnemonic, instruction->operands);
    else
        buffer_text(out, instruction->mnemonic);
    symbol_id callee = function->steps[index].callee;
    if (!callee)
        return;
    uint64_t offset = instruction->target - dict->symbols.at[callee].key.start;
    buffer_printf(out, " <%s", dict_symbol_name(dict, callee));
    if (offset)
        buffer_printf(out, "+0x%" PRIx64, offset);
    buffer_char(out, '>');
}

const struct diagnosis *annotation_diagnosis(const struct annotated_function *function,
                                             size_t index) {
    uint32_t loop = function->loops.loop_of.at[index];
    return loop == NO_LOOP ? NULL
                           : diagnoses_find(&function->diagnoses, &function->loops.all.at[loop]);
}

const struct location_key *annotation_place(const struct annotation *annotation,
                                            location_id location) {
    const struct dict *dict = annotation->code.run->dict;
    return annotation->options.no_inlines ? location_outermost(dict, location)
                                          : &dict->locations.at[location].key;
}

const char *annotation_line_text(struct annotation *annotation, file_id file, uint32_t line) {
    if (!file || annotation->options.without_text || !annotation->options.with_source)
        return NULL;
    return source_text_line(source_files_get(&annotation->files, file), line);
}

bool annotation_shows_line(struct annotation *annotation, file_id file,
                           const struct annotated_line *line) {
    return annotation_line_text(annotation, file, line->number) ||
           code_profile_share(&annotation->code, line->total, annotation->code.totals) > 0;
}

static void add_function(struct annotation *annotation, const struct hot_function *function) {
    const struct annotation_options *options = &annotation->options;
    const instruction_list *list = &function->instructions;
    struct annotated_function result = {function, .is_target = xcalloc(list->count + 1, 1)};
    if (options->with_source)
        annotated_source_init(&result.source, &annotation->code, function, 1, options->no_inlines);
    vec_each (file, &result.source.files)
        annotation_line_text(annotation, file->file, 1);
    loops_init(&result.loops, &annotation->code, function);
    diagnoses_init(&result.diagnoses, &annotation->code, function, &result.loops);
    vec_each (instruction, list)
        if (instruction_jumps(instruction))
            result.is_target[instruction_index(list, instruction->target)] = true;
    vec_push(&annotation->functions, result);
}

/* Functions that lack something: the first one's name, and how many. */
struct lack {
    const char *name;
    size_t count;
};

static void count_lack(struct lack *lack, const char *name) {
    if (!lack->count++)
        lack->name = name;
}

static void warn_of(const struct lack *lack, const char *what, const char *why,
                    struct report *report) {
    if (lack->count == 1)
        report_warn(report, "No %s for %s: %s", what, lack->name, why);
    else if (lack->count)
        report_warn(report, "No %s for %s and %zu other function%s: %s", what, lack->name,
                    lack->count - 1, plural(lack->count - 1), why);
}

static void describe_lacks(const struct annotation *annotation, struct report *report) {
    const struct dict *dict = annotation->code.run->dict;
    struct lack unreadable = {0}, gone = {0}, lineless = {0};
    vec_each (result, &annotation->functions) {
        const struct hot_function *function = result->function;
        const char *name = dict_symbol_name(dict, function->symbol);
        bool has_code = map_get(&dict->codes, function->symbol);
        bool lacks_lines = annotation->options.with_source && !result->source.files.count;
        bool wants_code = annotation->options.with_assembly &&
                          !python_is_image(dict, dict_symbol_image(dict, function->symbol));
        if (!has_code && (wants_code || lacks_lines))
            count_lack(code_profile_can_have_code(&annotation->code, function) ? &gone
                                                                               : &unreadable,
                       name);
        else if (lacks_lines)
            count_lack(&lineless, name);
    }
    warn_of(&unreadable, "code",
            "there is none for the kernel, JIT code, code outside any known function, or "
            "`perf script` text.",
            report);
    warn_of(&gone, "code",
            "it is not in the recording, and the binary is gone or was rebuilt. "
            "`sonde symbolize --binaries PATH` adds it from a copy.",
            report);
    warn_of(&lineless, "source lines",
            "build with -g, or add a debug file with `sonde symbolize --binaries PATH`.", report);
}

struct error *annotation_build(struct annotation *annotation,
                               const struct annotation_options *options, struct report *report) {
    struct code_profile *code = &annotation->code;
    annotation->options = *options;
    annotation->files = (struct source_files){code->run->dict, options->source_folders};
    code_profile_fetch(code, options->disassembler);
    if (options->with_assembly) {
        struct error *error = code_profile_decode(code, options->disassembler);
        if (error && options->needs_assembly)
            return error;
        if (error)
            report_warn(report, "No assembly: %s.", error->message);
        error_destroy(error);
        code_profile_name_callees(code, options->disassembler);
    }
    vec_each (function, &code->functions)
        add_function(annotation, function);
    describe_lacks(annotation, report);
    source_files_describe(&annotation->files,
                          options->folder_option ? options->folder_option : "--source-dir", report);
    return NULL;
}

void annotation_deinit(struct annotation *annotation) {
    vec_each (function, &annotation->functions) {
        annotated_source_deinit(&function->source);
        diagnoses_deinit(&function->diagnoses);
        loops_deinit(&function->loops);
        free(function->is_target);
    }
    vec_free(&annotation->functions);
    source_files_deinit(&annotation->files);
    code_profile_deinit(&annotation->code);
}
