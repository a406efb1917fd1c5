#include "oprofile/opannotate.h"

#include <inttypes.h>

#include "base/text.h"
#include "oprofile/opreport.h"
#include "oprofile/oprofile_format.h"
#include "output/text/fit.h"

enum {
    COLUMN_WIDTH = 15,
};

/* Tabs stay, as the result is meant to be edited and compiled like the file itself. */
static void append_text(struct buffer *out, const char *text) {
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy; rest;) {
        text_append_printable(out, strsep(&rest, "\t"));
        buffer_text(out, rest ? "\t" : "");
    }
}

static void write_counts(const struct code_profile *code, const struct tally *tallies,
                         struct buffer *out) {
    for (size_t i = 0; i < code->width; i++)
        buffer_printf(out, "%s%6" PRIu64 " %s", i ? " " : "", tallies[i].samples,
                      oprofile_percent(code_profile_percent(code, tallies, i), false).text);
}

/* `tallies` may be NULL. */
static void begin_line(const struct code_profile *code, const struct tally *tallies,
                       struct buffer *out) {
    buffer_drain(out);
    if (tallies && code_profile_share(code, tallies, code->totals) > 0) {
        write_counts(code, tallies, out);
        buffer_char(out, ' ');
    } else {
        fit_spaces(out, COLUMN_WIDTH * code->width);
    }
    buffer_char(out, ':');
}

static void write_name(const struct opannotate *page, symbol_id id, struct buffer *out) {
    const struct dict *dict = page->annotation->code.run->dict;
    const struct symbol *symbol = &dict->symbols.at[id];
    text_append_printable(out,
                          dict_text(dict, page->raw_names ? symbol->key.raw_name : symbol->name));
}

static void write_total(const struct opannotate *page, const struct hot_function *function,
                        struct buffer *out) {
    buffer_text(out, " /* ");
    write_name(page, function->symbol, out);
    buffer_text(out, " total: ");
    write_counts(&page->annotation->code, function->self, out);
    buffer_text(out, " */");
}

void opannotate_header(const struct opannotate *page, struct buffer *out) {
    const struct annotation_options *options = &page->annotation->options;
    buffer_text(out, "/* \n * Command line: ");
    text_append_printable(out, page->command_line);
    buffer_printf(out, "\n * \n * Interpretation of command line:\n * Output annotated %s\n",
                  !options->with_assembly ? "source file with samples"
                  : options->with_source  ? "assembly listing with samples, mixed with source"
                                          : "assembly listing with samples");
    if (page->threshold > 0)
        buffer_printf(out, " * Output %s with %g%% of the samples or more\n",
                      options->with_assembly ? "symbols" : "files", page->threshold);
    buffer_text(out, " * \n");
    AUTO(buffer_deinit) struct buffer lines = {0};
    opreport_header(page->profile, &lines);
    for (char *rest = buffer_string(&lines); rest && *rest;)
        buffer_printf(out, " * %s\n", strsep(&rest, "\n"));
    buffer_text(out, " */\n");
}

struct function_start {
    uint32_t line;
    const struct hot_function *function;
};

typedef VEC(struct function_start) start_list;

static int by_line(const void *left, const void *right) {
    const struct function_start *a = left, *b = right;
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->function, b->function);
}

static void find_starts(const struct code_profile *code, file_id file, start_list *ret) {
    vec_each (function, &code->functions) {
        const struct location_key *entry = location_of_entry(code, function);
        if (entry->file == file && entry->line)
            vec_push(ret, (struct function_start){entry->line, function});
    }
    vec_sort(ret, by_line);
}

void opannotate_file(const struct opannotate *page, const struct annotated_file *file,
                     struct buffer *out) {
    const struct code_profile *code = &page->annotation->code;
    const struct source_text *source = source_files_get(&page->annotation->files, file->file);
    buffer_text(out, "/* \n * Total samples for file : \"");
    text_append_printable(out, source->path ? source->path : source->recorded_path);
    buffer_text(out, "\"\n * \n * ");
    write_counts(code, file->self, out);
    buffer_text(out, "\n */\n\n\n");

    AUTO(vec_free) start_list starts = {0};
    find_starts(code, file->file, &starts);
    size_t start = 0, next = 0;
    for (uint64_t number = 1; number <= source->lines.count || next < file->lines.count; number++) {
        if (number > source->lines.count)
            number = file->lines.at[next].number;
        bool is_listed = next < file->lines.count && file->lines.at[next].number == number;
        const struct tally *tallies = is_listed ? file->lines.at[next++].self : NULL;
        const char *text = source_text_line(source, (uint32_t)number);
        bool starts_function = start < starts.count && starts.at[start].line <= number;
        if (!text && !starts_function &&
            !(tallies && code_profile_share(code, tallies, code->totals) > 0))
            continue;
        begin_line(code, tallies, out);
        if (text)
            append_text(out, text);
        else
            buffer_printf(out, "/* line %" PRIu64 " */", number);
        for (; start < starts.count && starts.at[start].line <= number; start++)
            write_total(page, starts.at[start].function, out);
        buffer_char(out, '\n');
    }
}

static void write_source_line(const struct opannotate *page, const struct location_key *place,
                              struct buffer *out) {
    const char *text = annotation_line_text(page->annotation, place->file, place->line);
    if (!text)
        return;
    begin_line(&page->annotation->code, NULL, out);
    append_text(out, text);
    buffer_char(out, '\n');
}

void opannotate_function(const struct opannotate *page, const struct annotated_function *annotated,
                         struct buffer *out) {
    const struct code_profile *code = &page->annotation->code;
    const struct hot_function *function = annotated->function;
    if (!function->instructions.count)
        return;
    begin_line(code, NULL, out);
    buffer_printf(out, "\n%016" PRIx64 " <", function->instructions.at[0].addr);
    write_name(page, function->symbol, out);
    buffer_text(out, ">:");
    write_total(page, function, out);
    buffer_char(out, '\n');

    AUTO(buffer_deinit) struct buffer text = {0};
    struct location_key before = {0};
    for (size_t i = 0; i < function->instructions.count; i++) {
        const struct location_key *place =
            annotation_place(page->annotation, function->steps[i].location);
        if (place->line != before.line || place->file != before.file)
            write_source_line(page, place, out);
        before = *place;
        begin_line(code, function->steps[i].tallies, out);
        buffer_printf(out, "%8" PRIx64 ":\t", function->instructions.at[i].addr);
        text.count = 0;
        annotation_instruction_text(code, function, i, &text);
        text_append_printable(out, buffer_string(&text));
        buffer_char(out, '\n');
    }
}
