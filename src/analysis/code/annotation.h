/* Functions as source lines and instructions, each with its samples.
 *
 *     AUTO(annotation_deinit) struct annotation annotation = {0};
 *     TRY(code_profile_init(&annotation.code, run));
 *     code_profile_keep(&annotation.code, 20);
 *     TRY(annotation_build(&annotation, &options, report));
 *     annotation_add_tables(&annotation, report);
 *
 * Read the structures, or take the tables, which `sonde annotate` gives as JSON. */
#pragma once
#include "analysis/code/annotated_source.h"
#include "analysis/code/diagnosis.h"

struct annotation_options {
    const struct disassembler *disassembler;
    bool with_source, with_assembly;
    bool needs_assembly; /* without a disassembler, fail instead of warning */
    bool without_text;   /* lines have only their numbers: no source file is read */
    bool no_inlines;
    text_list source_folders;
    const char *folder_option; /* how the user names one; NULL for --source-dir */
};

struct annotated_function {
    /* Its `instructions` and `steps` are the assembly. They are empty without `with_assembly`, and
     * if its code is not known: then `spots` has the sampled addresses. */
    const struct hot_function *function;
    struct annotated_source source; /* empty without `with_source` */
    struct loops loops;
    struct diagnoses diagnoses;
    bool *is_target; /* by instruction: a jump within the function leads to it */
};

struct annotation {
    struct code_profile code;
    struct annotation_options options;
    struct source_files files;
    VEC(struct annotated_function) functions; /* as those of `code` */
};

/* Annotates all the functions of `annotation->code`. What it could not find, it says in `report`.
 */
MUST_CHECK struct error *annotation_build(struct annotation *annotation,
                                          const struct annotation_options *options,
                                          struct report *report);
void annotation_deinit(struct annotation *annotation);

/* Adds the tables "functions", "files" and "rows" to a report that describes the run alone. For
 * each function in turn, "rows" has its lines and then its instructions; docs/source.md lists the
 * fields.
 */
void annotation_add_tables(struct annotation *annotation, struct report *report);

/* The line that stands for a location: its own, or with `no_inlines` the outermost call's. */
const struct location_key *annotation_place(const struct annotation *annotation,
                                            location_id location);
/* NULL if the file or the line is not there, and always with `without_text`. */
const char *annotation_line_text(struct annotation *annotation, file_id file, uint32_t line);
/* Whether a line is worth a row: it has text or samples. */
bool annotation_shows_line(struct annotation *annotation, file_id file,
                           const struct annotated_line *line);
/* Appends "addsd  %xmm1,%xmm0", or "call   0x1040 <memcpy@plt>" if the callee's name is known. */
void annotation_instruction_text(const struct code_profile *code,
                                 const struct hot_function *function, size_t index,
                                 struct buffer *out);
/* Of the innermost loop around an instruction; NULL if it has none. */
const struct diagnosis *annotation_diagnosis(const struct annotated_function *function,
                                             size_t index);
