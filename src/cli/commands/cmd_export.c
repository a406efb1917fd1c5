#include "analysis/query/heading.h"
#include "cli/command.h"
#include "cli/exports/exporter.h"
#include "cli/message.h"
#include "cli/output_stream.h"
#include "cli/print.h"
#include "cli/selection.h"
#include "store/output_check.h"

#define X(name) extern const struct exporter export_##name;
#include "export_list.inc"
#undef X

static const struct exporter *const exporters[] = {
#define X(name) &export_##name,
#include "export_list.inc"
#undef X
};

struct arguments {
    const char *format, *output;
    bool off_cpu, mark_guessed, embed_source;
    text_list source_dirs;
    struct selection_options selection;
};

static struct error *find_exporter(const char *name, const struct exporter **ret) {
    AUTO(buffer_deinit) struct buffer choices = {0};
    for (size_t i = 0; i < COUNT_OF(exporters); i++) {
        *ret = exporters[i];
        if (name && !strcasecmp(name, exporters[i]->name))
            return NULL;
        buffer_printf(&choices, "\n%-10s%s", exporters[i]->name, exporters[i]->summary);
    }
    return name ? error_usage("there is no format '%s'; choose from:%s", name,
                              buffer_string(&choices))
                : error_usage("name a format with --to:%s", buffer_string(&choices));
}

static struct error *check_usage(const struct exporter *exporter, const struct arguments *arguments,
                                 const text_list *inputs) {
    const char *output = arguments->output;
    if (!output)
        return error_usage("name the output with -o FILE, or -o - for stdout");
    if (inputs->count > 1 && !exporter->takes_several_runs)
        return error_usage("--to %s takes one input", exporter->name);
    if (arguments->off_cpu && exporter != &export_folded)
        return error_usage("--off-cpu is for --to folded");
    if (exporter->is_binary && !strcmp(output, "-") && isatty(STDOUT_FILENO))
        return error_usage("--to %s is binary; write it to a file or a pipe", exporter->name);
    for (size_t i = 0; i < MAX(inputs->count, 1); i++)
        TRY(output_check_input(output, inputs->count ? inputs->at[i] : NULL));
    return NULL;
}

/* Most formats have no place for loss, or for a filter that matched nothing. */
static struct error *warn_about_runs(const run_list *runs) {
    struct report *report = report_create("export");
    struct error *error = NULL;
    for (size_t i = 0; i < runs->count && !error; i++)
        error = heading_describe_run(report, runs->at[i], runs->count > 1);
    print_warnings(report);
    report_destroy(report);
    return error;
}

static struct error *write_output(const struct exporter *exporter,
                                  const struct export_request *request, const char *path) {
    AUTO(buffer_deinit) struct buffer out = {.stream = stdout};
    struct output_stream output;
    TRY(output_stream_open(&output, path, &out.stream));
    struct error *error = exporter->write(request, &out);
    if (!error)
        buffer_flush(&out);
    error = output_stream_close(&output, error);
    if (!error && output.file.is_regular)
        message_note("wrote %s%s%s", path, exporter->next_step ? "; " : "",
                     exporter->next_step ? exporter->next_step : "");
    return error;
}

static struct error *run(struct invocation *invocation) {
    const struct arguments *arguments = invocation->arguments;
    const struct exporter *exporter;
    TRY(find_exporter(arguments->format, &exporter));
    TRY(check_usage(exporter, arguments, &invocation->operands));
    AUTO(selection_close) struct selection selection = {0};
    TRY(selection_open(&selection, &arguments->selection, &invocation->operands, exporter->detail));
    for (size_t i = 0; exporter->has_categories && i < selection.runs.count; i++)
        TRY(view_expect_categories(selection.runs.at[i], &selection.view));
    TRY(warn_about_runs(&selection.runs));
    struct export_request request = {
        .runs = selection.runs.at,
        .run_count = selection.runs.count,
        .options = &selection.view,
        .off_cpu = arguments->off_cpu,
        .mark_guessed = arguments->mark_guessed,
        .embed_source = arguments->embed_source,
        .source_dirs = arguments->source_dirs,
    };
    return write_output(exporter, &request, arguments->output);
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec specs[] = {
    {"to", 't', OPTION_TEXT, AT(format), "FORMAT",
     "html: one page that needs nothing else\n"
     "chrome, perfetto: a timeline for ui.perfetto.dev\n"
     "pprof: a profile for go tool pprof\n"
     "svg: a flame graph that zooms and searches\n"
     "script: perf script text, for other tools\n"
     "folded: stacks for flame graph tools"},
    {"output", 'o', OPTION_TEXT, AT(output), "OUT", "the file to write, or - for stdout"},
    {"off-cpu", 0, OPTION_FLAG, AT(off_cpu), NULL,
     "weigh folded stacks by nanoseconds spent waiting"},
    {"mark-guessed", 0, OPTION_FLAG, AT(mark_guessed), NULL,
     "add [guessed] to such frames in folded stacks and script text; the other formats always mark "
     "them"},
    {"embed-source", 0, OPTION_FLAG, AT(embed_source), NULL,
     "put the source text of hot functions into the HTML page"},
    {"source-dir", 0, OPTION_LIST, AT(source_dirs), "DIR", "look for source files here too"},
    {0},
};

const struct command cmd_export = {
    .name = "export",
    .family = FAMILY_READ,
    .summary = "write a recording as a web page, a timeline or another tool's profile",
    .operands = "[INPUT...] --to FORMAT -o OUT",
    .description = "Converts a recording, a folder of rank files, a perf.data file, perf script "
                   "text, or - for stdin. By default it reads the latest recording.",
    .examples = "sonde export --to html -o report.html\n"
                "sonde export run.sonde --to perfetto --time 2,3 -o run.pftrace\n"
                "sonde export --to svg --event page-faults --focus parse -o faults.svg",
    .options =
        (const struct option_group[]){{"Output", specs, 0}, SELECTION_GROUPS(AT(selection)), {0}},
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
