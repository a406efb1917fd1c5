#include <sys/stat.h>

#include "analysis/code/annotation.h"
#include "analysis/query/heading.h"
#include "analysis/table/units.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/print.h"
#include "cli/selection.h"
#include "output/text/annotation_text.h"

enum {
    TEXT_FUNCTIONS = 10,
};

struct arguments {
    bool source, assembly, full;
    text_list source_folders;
    struct print_options print;
    struct selection_options selection;
};

static struct error *check_folders(const text_list *folders) {
    struct stat status;
    vec_each (folder, folders)
        if (stat(*folder, &status) || !S_ISDIR(status.st_mode))
            return error_new("--source-dir %s is not a folder", *folder);
    return NULL;
}

static struct error *choose_functions(const struct selection *selection, struct code_profile *code,
                                      struct report *report) {
    const owned_text_list *names = &selection->filter.symbols;
    if (!code->functions.count && names->count)
        return error_new("no function that matches '%s' has samples of its own; "
                         "`sonde report --view symbols` lists those that have",
                         names->at[0]);
    if (!code->functions.count)
        return error_new("there are no samples to annotate");
    bool has_code = false;
    vec_each (function, &code->functions) {
        function->is_chosen = code_profile_can_have_code(code, function);
        has_code |= function->is_chosen;
    }
    if (!names->count && has_code)
        code_profile_prune(code);

    size_t count = code->functions.count;
    size_t limit = selection->view.has_limit  ? selection->view.limit
                   : !names->count            ? 1
                   : selection->view.for_text ? TEXT_FUNCTIONS
                                              : SIZE_MAX;
    code_profile_keep(code, limit);
    if (count > limit)
        report_note(report,
                    "%zu more function%s: choose with --symbol NAME, or add with --limit N.",
                    count - limit, plural(count - limit));
    return NULL;
}

static void print_text(const struct arguments *arguments, const struct view_options *view,
                       struct annotation *annotation, const struct report *report) {
    AUTO(buffer_deinit) struct buffer out = {.stream = stdout};
    struct text_style style = print_style(&arguments->print, stdout);
    struct annotation_layout layout = {arguments->full, view->has_threshold, view->threshold};
    message_progress_end();
    annotation_text(annotation, report, &layout, &style, &out);
    buffer_flush(&out);
}

static struct error *annotate(const struct arguments *arguments, const struct selection *selection,
                              struct report *report) {
    struct annotation_options options = {
        .disassembler = selection->view.disassembler,
        .with_source = arguments->source || !arguments->assembly,
        .with_assembly = arguments->assembly || !arguments->source,
        .needs_assembly = arguments->assembly,
        .no_inlines = selection->view.no_inlines,
        .source_folders = arguments->source_folders,
    };
    AUTO(annotation_deinit) struct annotation annotation = {0};
    TRY(heading_describe_run(report, selection->runs.at[0], false));
    TRY(code_profile_init(&annotation.code, selection->runs.at[0]));
    TRY(choose_functions(selection, &annotation.code, report));
    TRY(annotation_build(&annotation, &options, report));
    if (selection->view.for_text) {
        print_text(arguments, &selection->view, &annotation, report);
    } else {
        annotation_add_tables(&annotation, report);
        print_report(report, &arguments->print, stdout);
    }
    return NULL;
}

static struct error *run(struct invocation *invocation) {
    const struct arguments *arguments = invocation->arguments;
    if (invocation->operands.count > 1)
        return error_usage("annotate takes one input; name the function with --symbol");
    TRY(check_folders(&arguments->source_folders));
    AUTO(selection_close) struct selection selection = {0};
    TRY(selection_open(&selection, &arguments->selection, &invocation->operands, DETAIL_CODE));
    selection.view.for_text = arguments->print.format == FORMAT_TEXT;
    struct report *report = report_create("annotate");
    struct error *error = annotate(arguments, &selection, report);
    report_destroy(report);
    return error;
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec specs[] = {
    {"source", 's', OPTION_FLAG, AT(source), NULL,
     "show source lines (default: these and assembly)"},
    {"assembly", 'a', OPTION_FLAG, AT(assembly), NULL, "show instructions"},
    {"source-dir", 0, OPTION_LIST, AT(source_folders), "DIR",
     "look under DIR for source files that have moved or changed"},
    {"no-inlines", 0, OPTION_FLAG, AT(selection.view.no_inlines), NULL,
     "count inlined code at the line of its call"},
    {"full", 0, OPTION_FLAG, AT(full), NULL, "do not fold the cold stretches of long functions"},
    {0},
};

const struct command cmd_annotate = {
    .name = "annotate",
    .family = FAMILY_READ,
    .summary = "show a function's source and instructions with their samples",
    .operands = "[INPUT]",
    .description = "Shows the functions that --symbol names, or else the hottest one, line by line "
                   "and instruction by instruction. Percentages are of the whole run. Assembly "
                   "needs objdump or llvm-objdump.",
    .examples = "sonde annotate\n"
                "sonde annotate --symbol solve --source --source-dir ~/src/solver\n"
                "sonde annotate run.sonde --symbol 'dgemm*' --assembly --format csv",
    .options = (const struct option_group[]){{"Annotation", specs, 0},
                                             {"Output", print_option_specs, AT(print)},
                                             SELECTION_FILTERS(AT(selection)),
                                             SELECTION_INPUT(AT(selection)),
                                             {0}},
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
