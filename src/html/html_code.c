#include "html/html_code.h"

#include <inttypes.h>

/* Leaves out the key if there are no samples. */
static void write_percents(struct json *json, const char *key, const struct code_profile *code,
                           const struct tally *tallies) {
    if (code_profile_share(code, tallies, code->totals) <= 0)
        return;
    json_begin_array(json, key);
    for (size_t column = 0; column < code->width; column++)
        json_real(json, NULL, code_profile_percent(code, tallies, column));
    json_end_array(json);
}

static void write_file(struct json *json, struct annotation *annotation,
                       const struct annotated_file *file) {
    json_begin_object(json, NULL);
    json_uint(json, "id", file->file);
    json_string(json, "path", dict_file_path(annotation->code.run->dict, file->file));
    json_bool(json, "changed",
              !annotation->options.without_text &&
                  source_files_get(&annotation->files, file->file)->state == SOURCE_CHANGED);
    json_begin_array(json, "lines");
    vec_each (line, &file->lines) {
        if (!annotation_shows_line(annotation, file->file, line))
            continue;
        json_begin_object(json, NULL);
        json_uint(json, "line", line->number);
        json_string(json, "text", annotation_line_text(annotation, file->file, line->number));
        write_percents(json, "self", &annotation->code, line->self);
        write_percents(json, "total", &annotation->code, line->total);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

/* A file and a line for an instruction's own place, then for each inlined call. */
static void write_lines(struct json *json, const struct annotation *annotation,
                        location_id location) {
    const struct location_key *at = annotation_place(annotation, location);
    if (!at->file)
        return;
    json_begin_array(json, "lines");
    for (; at->file; at = &annotation->code.run->dict->locations.at[at->outer].key) {
        json_uint(json, NULL, at->file);
        json_uint(json, NULL, at->line);
    }
    json_end_array(json);
}

static void write_instruction(struct json *json, const struct annotation *annotation,
                              const struct annotated_function *result, size_t index) {
    const struct hot_function *function = result->function;
    const struct instruction *instruction = &function->instructions.at[index];
    AUTO(buffer_deinit) struct buffer text = {0};
    json_begin_object(json, NULL);
    json_key(json, "address");
    buffer_printf(json->out, "\"0x%" PRIx64 "\"", instruction->addr);
    annotation_instruction_text(&annotation->code, function, index, &text);
    json_string(json, "text", buffer_string(&text));
    write_percents(json, "self", &annotation->code, function->steps[index].tallies);
    size_t target = instruction_index(&function->instructions, instruction->target);
    if (instruction_jumps(instruction) && target < function->instructions.count)
        json_uint(json, "jump", target);
    uint32_t loop = result->loops.loop_of.at[index];
    if (loop != NO_LOOP)
        json_uint(json, "depth", result->loops.all.at[loop].depth);
    const char *issue = diagnosis_mark(annotation_diagnosis(result, index), (uint32_t)index);
    if (issue)
        json_string(json, "issue", issue);
    write_lines(json, annotation, function->steps[index].location);
    json_end_object(json);
}

void html_code(struct json *json, const char *key, struct annotation *annotation) {
    json_begin_array(json, key);
    vec_each (result, &annotation->functions) {
        const struct hot_function *function = result->function;
        const struct dict *dict = annotation->code.run->dict;
        if (!function->instructions.count && !result->source.files.count)
            continue;
        json_begin_object(json, NULL);
        json_string(json, "name", dict_symbol_name(dict, function->symbol));
        json_string(json, "image",
                    dict_image_name(dict, dict_symbol_image(dict, function->symbol)));
        write_percents(json, "self", &annotation->code, function->self);
        json_begin_array(json, "files");
        vec_each (file, &result->source.files)
            write_file(json, annotation, file);
        json_end_array(json);
        json_begin_array(json, "instructions");
        for (size_t i = 0; i < function->instructions.count; i++)
            write_instruction(json, annotation, result, i);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}
