#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/oprofile_specs.h"
#include "cli/output_stream.h"
#include "cli/print.h"
#include "load/binary_disassembler.h"
#include "oprofile/opannotate.h"
#include "oprofile/oprofile_options.h"

struct arguments {
    struct oprofile_options common;
    bool source, assembly;
    const char *output_dir;
    text_list search_dirs, base_dirs, included_files, excluded_files;
};

struct job {
    const struct arguments *arguments;
    struct oprofile_input input;
    struct op_profile profile;
    struct disassembler *disassembler;
    struct annotation annotation;
    struct annotated_source source; /* of all the functions together */
    struct opannotate page;
    struct report *report;
    owned_text_list folders, included_files, excluded_files;
    struct buffer command_line;
};

static void job_deinit(struct job *job) {
    annotated_source_deinit(&job->source);
    annotation_deinit(&job->annotation);
    binary_disassembler_destroy(job->disassembler);
    op_profile_deinit(&job->profile);
    oprofile_input_deinit(&job->input);
    report_destroy(job->report);
    text_list_free(&job->folders);
    text_list_free(&job->included_files);
    text_list_free(&job->excluded_files);
    buffer_deinit(&job->command_line);
}

static struct error *check(const struct arguments *arguments) {
    if (!arguments->source && !arguments->assembly)
        return error_usage("give --source (-s), --assembly (-a) or both");
    if (arguments->assembly && (arguments->output_dir || arguments->included_files.count ||
                                arguments->excluded_files.count))
        return error_usage(
            "--output-dir, --include-file and --exclude-file do not go with --assembly");
    if (arguments->base_dirs.count && !arguments->search_dirs.count)
        return error_usage("--base-dirs needs --search-dirs");
    return NULL;
}

static void split_all(const text_list *lists, owned_text_list *ret) {
    vec_each (list, lists)
        text_split(*list, ",", ret);
}

static struct error *read_profile(struct job *job, const text_list *words) {
    const struct oprofile_options *common = &job->arguments->common;
    vec_each (word, words)
        TRY(oprofile_input_specify(&job->input, *word));
    TRY(oprofile_narrow(common, &job->input.choice));
    job->input.choice.with_frames = true;
    TRY(oprofile_input_open(&job->input, common->session_dir, DETAIL_CODE, &message_console));
    TRY(op_profile_add(&job->profile, job->input.run, &job->input.choice));
    if (!job->profile.rows.count)
        return error_new("no samples match the profile specification");
    op_profile_to_code(&job->profile, job->input.run, &job->annotation.code);
    return NULL;
}

static struct error *write_assembly(struct job *job, struct buffer *out) {
    struct code_profile *code = &job->annotation.code;
    vec_each (function, &code->functions)
        function->is_chosen =
            code_profile_can_have_code(code, function) &&
            code_profile_share(code, function->self, code->totals) >= job->page.threshold;
    code_profile_prune(code);
    if (!code->functions.count)
        return error_new("no function of a program or library has enough samples to show");
    struct annotation_options options = job->annotation.options;
    TRY(annotation_build(&job->annotation, &options, job->report));
    opannotate_header(&job->page, out);
    vec_each (function, &job->annotation.functions)
        opannotate_function(&job->page, function, out);
    return NULL;
}

/* The file's place below the folder. No part of a recorded path leads out of it. */
static struct error *make_path(const char *folder, const char *file, struct buffer *ret) {
    AUTO(text_list_free) owned_text_list parts = {0};
    text_split(file, "/", &parts);
    buffer_text(ret, folder);
    vec_each (part, &parts) {
        if (mkdir(buffer_string(ret), 0777) && errno != EEXIST)
            return error_errno("cannot make the folder %s", buffer_string(ret));
        buffer_printf(ret, "/%s", strcmp(*part, "..") ? *part : "__");
    }
    return NULL;
}

static bool is_same_file(const char *first, const char *second) {
    struct stat a, b;
    return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static struct error *write_own_file(struct job *job, const struct annotated_file *file) {
    const struct source_text *source = source_files_get(&job->annotation.files, file->file);
    if (!source->path)
        return NULL;
    AUTO(buffer_deinit) struct buffer name = {0}, out = {0};
    TRY(make_path(job->arguments->output_dir, source->recorded_path, &name));
    const char *path = buffer_string(&name);
    if (is_same_file(path, source->path) || is_same_file(path, source->recorded_path))
        return error_new("--output-dir would overwrite the source file %s; choose another", path);
    struct output_stream output;
    TRY(output_stream_open(&output, path, &out.stream));
    opannotate_file(&job->page, file, &out);
    opannotate_header(&job->page, &out);
    buffer_flush(&out);
    return output_stream_close(&output, NULL);
}

static bool is_wanted(const struct job *job, const struct annotated_file *file) {
    const struct code_profile *code = &job->annotation.code;
    const char *path = dict_file_path(code->run->dict, file->file);
    double percent = code_profile_share(code, file->self, code->totals);
    return percent >= job->page.threshold &&
           (!job->included_files.count || op_names_path(&job->included_files, path)) &&
           !op_names_path(&job->excluded_files, path);
}

static struct error *write_source(struct job *job, struct buffer *out) {
    struct code_profile *code = &job->annotation.code;
    code_profile_fetch(code, job->disassembler);
    annotated_source_init(&job->source, code, code->functions.at, code->functions.count, false);
    if (!job->source.files.count)
        return error_new("the sampled code has no source lines; build with -g, or use --assembly");
    job->annotation.files =
        (struct source_files){code->run->dict, job->annotation.options.source_folders};
    if (!job->arguments->output_dir)
        opannotate_header(&job->page, out);
    vec_each (file, &job->source.files) {
        if (!is_wanted(job, file))
            continue;
        if (job->arguments->output_dir)
            TRY(write_own_file(job, file));
        else
            opannotate_file(&job->page, file, out);
    }
    source_files_describe(&job->annotation.files, job->annotation.options.folder_option,
                          job->report);
    return NULL;
}

static struct error *run(struct invocation *invocation) {
    const struct arguments *arguments = invocation->arguments;
    TRY(check(arguments));
    AUTO(job_deinit) struct job job = {arguments, .report = report_create("opannotate")};
    split_all(&arguments->search_dirs, &job.folders);
    split_all(&arguments->included_files, &job.included_files);
    split_all(&arguments->excluded_files, &job.excluded_files);
    buffer_text(&job.command_line, "opannotate");
    for (char *const *word = invocation->words; *word; word++)
        buffer_printf(&job.command_line, " %s", *word);
    job.page = (struct opannotate){&job.annotation, &job.profile, buffer_string(&job.command_line)};
    TRY(oprofile_threshold(&arguments->common, &job.page.threshold));
    TRY(read_profile(&job, &invocation->operands));
    job.page.raw_names = job.input.choice.raw_names;
    job.disassembler = binary_disassembler_create(NULL);
    job.annotation.options = (struct annotation_options){
        .disassembler = job.disassembler,
        .with_source = arguments->source,
        .with_assembly = arguments->assembly,
        .needs_assembly = true,
        .source_folders = {(const char **)job.folders.at, job.folders.count},
        .folder_option = "--search-dirs",
    };

    AUTO(buffer_deinit) struct buffer out = {.stream = stdout};
    TRY(arguments->assembly ? write_assembly(&job, &out) : write_source(&job, &out));
    buffer_flush(&out);
    fflush(stdout);
    print_warnings(job.report);
    return NULL;
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec specs[] = {
    {"source", 's', OPTION_FLAG, AT(source), NULL, "show source files"},
    {"assembly", 'a', OPTION_FLAG, AT(assembly), NULL, "show instructions; with -s, mix the two"},
    {"output-dir", 'o', OPTION_TEXT, AT(output_dir), "DIR", "write each source file below DIR"},
    {"search-dirs", 'd', OPTION_LIST, AT(search_dirs), "DIR,...", "look here for source files"},
    {"base-dirs", 'b', OPTION_LIST, AT(base_dirs), "DIR,...",
     "not needed: the search drops any leading part of a path"},
    {"include-file", 0, OPTION_LIST, AT(included_files), "GLOB,...", "only these source files"},
    {"exclude-file", 0, OPTION_LIST, AT(excluded_files), "GLOB,...", "all but these source files"},
    {0},
};

const struct command cmd_opannotate = {
    .name = "opannotate",
    .family = FAMILY_OPROFILE,
    .summary = "annotate source or assembly, in OProfile's layout",
    .operands = "[SPECIFICATION...]",
    .examples = "opannotate -s -t 1\nopannotate -a -i solve\nopannotate -s -o annotated ./app",
    .options = (const struct option_group[]){{"Options", specs, 0},
                                             {"Profile", oprofile_option_specs, AT(common)},
                                             {0}},
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
