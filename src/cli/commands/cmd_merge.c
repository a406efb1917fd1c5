#include "cli/command.h"
#include "cli/message.h"
#include "cli/runs.h"
#include "resolve/names/symbolize.h"
#include "store/merge.h"
#include "store/output_check.h"
#include "store/output_file.h"

struct arguments {
    const char *output, *label;
    struct input_options input;
};

static const struct option_spec specs[] = {
    {"output", 'o', OPTION_TEXT, offsetof(struct arguments, output), "FILE",
     "where the recording goes; - is the standard output"},
    {"name", 0, OPTION_TEXT, offsetof(struct arguments, label), "LABEL",
     "what reports call the merged run"},
    {NULL},
};

static const struct option_group groups[] = {
    {"Options", specs, 0},
    {"Input", input_option_specs, offsetof(struct arguments, input)},
    {NULL},
};

static struct error *add_input(struct merge *merge, const char *path,
                               const struct input_options *options) {
    struct source *source = NULL;
    TRY(input_open(path, options, &source));
    struct error *error = merge_add(merge, source);
    source->destroy(source);
    return error;
}

static struct error *write_output(struct merge *merge, const char *path) {
    if (!strcmp(path, "-"))
        return merge_write(merge, STDOUT_FILENO);
    struct output_file file;
    TRY(output_file_create(path, OUTPUT_KEEP_OLD, &file));
    struct error *error =
        output_file_finish(&file, error_wrap(merge_write(merge, file.fd), "%s", path));
    if (file.kept_old)
        message_note("the earlier %s is now %s.old", path, path);
    return error;
}

/* Ranks leave their lines and hot code to this, so that each binary is read once. */
static void add_lines_of_ranks(struct merge *merge, const char *symfs) {
    struct dict *dict = merge_dict(merge);
    bool has_ranks = false;
    vec_each (origin, &dict->origins)
        has_ranks |= origin->rank != NO_RANK;
    if (!has_ranks)
        return;
    struct symbolizer *symbolizer = symbolizer_create(symfs);
    struct enrich_options options = {merge_stack_samples(merge), .progress = message_progress};
    symbolize(symbolizer, dict, &options, &(struct symbolize_totals){0});
    const owned_text_list *problems = symbolizer_problems(symbolizer);
    if (problems->count)
        message_note("%s; `sonde symbolize --binaries PATH` adds lines from a copy",
                     problems->at[0]);
    symbolizer_destroy(symbolizer);
}

/* The output is created last, so it may be one of the inputs. */
static struct error *merge_all(struct merge *merge, const text_list *inputs,
                               const struct arguments *arguments) {
    struct input_options options = arguments->input;
    options.detail = DETAIL_CODE;
    options.progress = message_progress;
    for (size_t i = 0; i < MAX(inputs->count, 1); i++) {
        message_progress("reading", i, inputs->count);
        TRY(add_input(merge, inputs->count ? inputs->at[i] : NULL, &options));
    }
    add_lines_of_ranks(merge, options.symfs);
    struct dict *dict = merge_dict(merge);
    vec_each (warning, &dict->warnings)
        message_warning("%s", dict_text(dict, *warning));
    if (arguments->label)
        vec_each (origin, &dict->origins)
            origin->label = dict_add_string(dict, arguments->label);
    return write_output(merge, arguments->output);
}

static struct error *run(struct invocation *invocation) {
    const struct arguments *arguments = invocation->arguments;
    if (!arguments->output)
        return error_usage("say where the merged recording goes: -o FILE");
    if (!strcmp(arguments->output, "-") && isatty(STDOUT_FILENO))
        return error_usage("a recording is not for a terminal: give -o a file");
    TRY(output_check_rank_file(arguments->output));
    struct merge *merge = NULL;
    TRY(merge_create(message_progress, &merge));
    struct error *error = merge_all(merge, &invocation->operands, arguments);
    merge_destroy(merge);
    return error;
}

const struct command cmd_merge = {
    .name = "merge",
    .family = FAMILY_READ,
    .summary = "make one recording of several inputs",
    .operands = "[INPUT...] -o FILE",
    .description =
        "Makes one recording of any inputs: recordings, folders of rank files, perf.data files or "
        "perf script text. Every record is kept, and events of the same name are added up. "
        "Merging in stages gives the same result as merging all at once. Ranks get their source "
        "lines and hot code here, from the binaries that this machine has.",
    .examples = "sonde merge job -o job.sonde\n"
                "sonde merge node1.sonde node2.sonde -o job.sonde\n"
                "sonde merge perf.data -o small.sonde",
    .options = groups,
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
