#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"
#include "cli/selection.h"

struct arguments {
    const char *view;
    struct print_options print;
    struct selection_options selection;
};

static struct error *run(struct invocation *invocation) {
    const struct arguments *arguments = invocation->arguments;
    const struct view *view;
    TRY(view_find(arguments->view ? arguments->view : "summary", &view));
    const struct view_options *options = &arguments->selection.view;
    if (options->inclusive && !text_is_among(view->name, " summary symbols images tree callers "))
        return error_usage("--inclusive is for the views summary, symbols and images");
    if (options->group_by && strcmp(view->name, "spans") != 0)
        return error_usage("--group-by is for --view spans");
    enum detail detail = options->inclusive ? MAX(view->detail, DETAIL_LINES) : view->detail;
    AUTO(selection_close) struct selection selection = {0};
    TRY(selection_open(&selection, &arguments->selection, &invocation->operands, detail));
    selection.view.for_text = arguments->print.format == FORMAT_TEXT;
    struct report *report;
    TRY(view_build(view, selection.runs.at, selection.runs.count, &selection.view, &report));
    print_report(report, &arguments->print, stdout);
    report_destroy(report);
    return NULL;
}

static const struct option_spec specs[] = {
    {"view", 'v', OPTION_TEXT, offsetof(struct arguments, view), "VIEW",
     "summary (default): what ran, where the time went, how far to trust it\n"
     "symbols, images: samples by function or file, events side by side\n"
     "tree, callers: call stacks\n"
     "lines, loops: within the hot functions\n"
     "categories, functions, libraries, threads, scaling: the kinds of work of ranks and threads\n"
     "phases, regions, mpi: the balance of a job's phases, and its messages\n"
     "spans, waits: probes' durations and time off the CPU\n"
     "heap: who allocates, and who keeps memory"},
    {"inclusive", 0, OPTION_FLAG, offsetof(struct arguments, selection.view.inclusive), NULL,
     "count the callees of a function or image in its cost"},
    {"group-by", 0, OPTION_TEXT, offsetof(struct arguments, selection.view.group_by),
     "[SPAN=]FIELD", "give spans a row for each value of this argument"},
    {0},
};

const struct command cmd_report = {
    .name = "report",
    .family = FAMILY_READ,
    .summary = "show where the time and the events went",
    .operands = "[INPUT...]",
    .description = "Shows a view of a recording, a folder of rank files, a perf.data file, perf "
                   "script text, or - for stdin. By default it reads the latest recording. Several "
                   "inputs are shown side by side.",
    .examples = "sonde report\n"
                "sonde report --view symbols --image 'libc*'\n"
                "sonde report --view callers --symbol malloc\n"
                "sonde report --inclusive --focus solve --exclude 'libmpi*'\n"
                "sonde report before.sonde after.sonde --view tree --time 2,5\n"
                "sonde report perf.data --view symbols --format csv",
    .options =
        (const struct option_group[]){
            {"View", specs, 0},
            {"Output", print_option_specs, offsetof(struct arguments, print)},
            SELECTION_GROUPS(offsetof(struct arguments, selection)),
            {0}},
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
