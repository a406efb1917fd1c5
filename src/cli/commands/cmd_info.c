#include "analysis/views/contents.h"
#include "cli/command.h"
#include "cli/print.h"
#include "cli/runs.h"

struct arguments {
    struct print_options print;
    struct input_options input;
};

static struct error *run(struct invocation *invocation) {
    static const struct filter everything;
    const struct arguments *arguments = invocation->arguments;
    if (invocation->operands.count > 1)
        return error_usage("info describes one input at a time");
    AUTO(run_list_free) run_list runs = {0};
    TRY(runs_open(&invocation->operands, &arguments->input, &everything, &runs));
    struct report *report = report_create("info");
    struct error *error = contents_describe(runs.at[0], report);
    if (!error)
        print_report(report, &arguments->print, stdout);
    report_destroy(report);
    return error;
}

const struct command cmd_info = {
    .name = "info",
    .family = FAMILY_READ,
    .summary = "describe a recording: what ran, what it holds, what was lost",
    .operands = "[INPUT]",
    .examples = "sonde info\n"
                "sonde info job --format json",
    .options =
        (const struct option_group[]){
            {"Output", print_option_specs, offsetof(struct arguments, print)},
            {"Input", input_option_specs, offsetof(struct arguments, input)},
            {NULL}},
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
