#include <sys/stat.h>

#include "cli/command.h"
#include "cli/message.h"
#include "cli/runs.h"
#include "cli/summarise.h"
#include "model/summary.h"
#include "resolve/names/symbolize.h"
#include "resolve/tasks/launcher.h"
#include "store/merge.h"
#include "store/output_check.h"
#include "store/output_file.h"
#include "store/rank_folder.h"
#include "store/ranks.h"

enum {
    KEPT_RANKS = 16,
};

struct arguments {
    const char *output, *label;
    bool is_stage, is_node_local, is_summary;
    struct optional_uint kept_ranks;
    struct input_options input;
};

static const struct option_spec specs[] = {
    {"output", 'o', OPTION_TEXT, offsetof(struct arguments, output), "FILE",
     "where the recording goes; - is the standard output"},
    {"name", 0, OPTION_TEXT, offsetof(struct arguments, label), "LABEL",
     "what reports call the merged run"},
    {"summary", 0, OPTION_FLAG, offsetof(struct arguments, is_summary), NULL,
     "keep every total, but threads only for the slowest ranks, and no times"},
    {"keep", 0, OPTION_UINT, offsetof(struct arguments, kept_ranks), "N",
     "how many ranks a summary keeps apart (default 16)"},
    {"stage", 0, OPTION_FLAG, offsetof(struct arguments, is_stage), NULL,
     "under srun or mpirun: each task merges its share of a folder into the folder that -o names"},
    {"node-local", 0, OPTION_FLAG, offsetof(struct arguments, is_node_local), NULL,
     "with --stage and one task a node: the folder is on the node's own disk, so take all of it"},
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
    struct error *error =
        summary_is(source->dict)
            ? error_usage("%s is a summary, so the merge must be one too: add --summary",
                          path ? path : LATEST_RUN)
            : merge_add(merge, source);
    source->destroy(source);
    return error;
}

static struct error *add_summary(struct merge *merge, const text_list *inputs,
                                 const struct input_options *options, size_t kept_ranks) {
    struct source *source = NULL;
    TRY(summarise(inputs, options, kept_ranks, &source));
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

static void tell_warnings(const struct dict *dict) {
    vec_each (warning, &dict->warnings)
        message_warning("%s", dict_text(dict, *warning));
}

/* The output is created last, so it may be one of the inputs. */
static struct error *merge_all(struct merge *merge, const text_list *inputs,
                               const struct arguments *arguments) {
    struct input_options options = arguments->input;
    options.detail = DETAIL_CODE;
    options.progress = message_progress;
    if (arguments->is_summary)
        TRY(add_summary(merge, inputs, &options, arguments->kept_ranks.value));
    for (size_t i = 0; i < inputs->count && !arguments->is_summary; i++) {
        message_progress("reading", i, inputs->count);
        TRY(add_input(merge, inputs->at[i], &options));
    }
    if (!arguments->is_stage)
        add_lines_of_ranks(merge, options.symfs);
    struct dict *dict = merge_dict(merge);
    ranks_warn_of_repeats(dict);
    tell_warnings(dict);
    if (arguments->is_summary && !arguments->is_stage) {
        AUTO_FREE char *text = summary_describe(dict);
        message_note("%s", text);
    }
    if (arguments->label)
        vec_each (origin, &dict->origins)
            origin->label = dict_add_string(dict, arguments->label);
    return write_output(merge, arguments->output);
}

static struct error *merge_into_file(const text_list *inputs, const struct arguments *arguments) {
    if (!strcmp(arguments->output, "-") && isatty(STDOUT_FILENO))
        return error_usage("a recording is not for a terminal: give -o a file");
    TRY(output_check_rank_file(arguments->output));
    struct merge *merge = NULL;
    TRY(merge_create(message_progress, &merge));
    struct error *error = merge_all(merge, inputs, arguments);
    merge_destroy(merge);
    return error;
}

static struct error *check_stage_folders(const text_list *inputs, const char *output) {
    struct stat from, to;
    if (inputs->count != 1 || !inputs->at[0] || !strcmp(output, "-"))
        return error_usage("--stage goes from one folder to another: sonde merge --stage job -o "
                           "nodes");
    if (stat(inputs->at[0], &from))
        return error_errno("cannot open %s", inputs->at[0]);
    if (!S_ISDIR(from.st_mode))
        return error_usage("%s is a file, and --stage shares out a folder", inputs->at[0]);
    if (!stat(output, &to) && from.st_dev == to.st_dev && from.st_ino == to.st_ino)
        return error_usage("a stage cannot write into the folder that it reads: give -o another");
    return NULL;
}

/* A task whose share has no file of the run must not fail, or the launcher would end the others. */
static struct error *check_spare(const char *folder, struct folder_share share, bool *ret) {
    AUTO(text_list_free) owned_text_list files = {0};
    struct dict *troubles = dict_create();
    struct error *error = rank_folder_list(folder, share, NULL, troubles, &files);
    *ret = !files.count;
    if (*ret)
        tell_warnings(troubles);
    dict_destroy(troubles);
    return error;
}

/* The tasks do not talk: each finds its share from its own number. */
static struct error *merge_share(const text_list *inputs, struct arguments arguments) {
    TRY(check_stage_folders(inputs, arguments.output));
    struct launcher launcher;
    if (!launcher_detect(environ, getpid(), &launcher) ||
        (!launcher.rank_count && !arguments.is_node_local))
        return error_usage("--stage needs a launcher that tells each task how many there are: "
                           "mpirun -n 4 sonde merge --stage %s -o %s",
                           inputs->at[0], arguments.output);
    if (!arguments.is_node_local)
        arguments.input.share = (struct folder_share){(uint32_t)launcher.rank, launcher.rank_count};
    TRY(output_folder_create(arguments.output));
    bool is_spare = false;
    if (arguments.input.share.count)
        TRY(check_spare(inputs->at[0], arguments.input.share, &is_spare));
    if (is_spare)
        return NULL;
    AUTO_FREE char *path =
        xasprintf("%s/part-%d" RECORDING_SUFFIX, arguments.output, launcher.rank);
    arguments.output = path;
    return merge_into_file(inputs, &arguments);
}

static struct error *run(struct invocation *invocation) {
    struct arguments arguments = *(const struct arguments *)invocation->arguments;
    if (!arguments.output)
        return error_usage("say where the merged recording goes: -o FILE");
    if (arguments.kept_ranks.given && !arguments.is_summary)
        return error_usage("--keep is for a summary: add --summary");
    if (arguments.is_node_local && !arguments.is_stage)
        return error_usage("--node-local is for a stage: add --stage");
    if (!arguments.kept_ranks.given)
        arguments.kept_ranks.value = KEPT_RANKS;
    if (!arguments.kept_ranks.value)
        return error_usage("a summary keeps the slowest rank: give --keep 1 or more");
    const text_list latest = {(const char *[]){NULL}, 1};
    const text_list *inputs = invocation->operands.count ? &invocation->operands : &latest;
    return arguments.is_stage ? merge_share(inputs, arguments)
                              : merge_into_file(inputs, &arguments);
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
        "lines and hot code here, from the binaries that this machine has. For a very large job, "
        "run the first stages under its launcher with --stage, and bound their size with "
        "--summary.",
    .examples = "sonde merge job -o job.sonde\n"
                "sonde merge node1.sonde node2.sonde -o job.sonde\n"
                "sonde merge perf.data -o small.sonde\n"
                "srun --ntasks-per-node=1 sonde merge --stage --summary job -o nodes\n"
                "sonde merge --summary nodes -o job.sonde",
    .options = groups,
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
