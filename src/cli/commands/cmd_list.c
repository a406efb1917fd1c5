#include "cli/command.h"
#include "cli/list_events.h"
#include "cli/list_probes.h"
#include "cli/print.h"

static struct error *run(struct invocation *invocation) {
    const text_list *operands = &invocation->operands;
    if (operands->count > 2)
        return error_usage("list takes a subject and one pattern: put the pattern in quotes");
    const char *subject = operands->count ? operands->at[0] : "events";
    const char *pattern = operands->count > 1 ? operands->at[1] : NULL;

    struct report *report = report_create("list");
    struct error *error = NULL;
    if (!strcmp(subject, "events"))
        list_events(report, pattern);
    else if (!strcmp(subject, "tracepoints"))
        error = list_tracepoints(report, pattern);
    else
        error = list_probes_of_file(report, subject, pattern);
    if (!error)
        print_report(report, invocation->arguments, stdout);
    report_destroy(report);
    return error;
}

const struct command cmd_list = {
    .name = "list",
    .family = FAMILY_MACHINE,
    .summary = "show the events, tracepoints and probes that can be recorded",
    .operands = "[events|tracepoints|FILE] [GLOB]",
    .description = "Lists the events that can be sampled, the kernel's tracepoints, or the SDT "
                   "probes and functions of FILE, which is a path or the name of a program or "
                   "library.",
    .examples = "sonde list\n"
                "sonde list tracepoints 'sched:*'\n"
                "sonde list libssl 'SSL_read*'",
    .options = (const struct option_group[]){{"Output", print_option_specs, 0}, {0}},
    .arguments_size = sizeof(struct print_options),
    .run = run,
};
