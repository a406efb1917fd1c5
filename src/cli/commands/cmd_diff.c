#include <math.h>

#include "analysis/diff/diff.h"
#include "cli/command.h"
#include "cli/print.h"
#include "cli/selection.h"

struct arguments {
    struct comparison comparison;
    struct optional_real fail_above, min_change, min_share;
    struct print_options print;
    struct selection_options selection;
};

static double value_or(struct optional_real option, double otherwise) {
    return option.given ? option.value : otherwise;
}

static struct error *check_regression(const struct arguments *arguments, struct regression worst) {
    if (!arguments->fail_above.given ||
        (!worst.doubt && worst.percent <= arguments->fail_above.value))
        return NULL;
    fflush(stdout);
    if (worst.doubt)
        return error_new("--fail-above has nothing sound to compare: %s", worst.doubt);
    if (isinf(worst.percent))
        return error_new("%s is new, which is more than --fail-above allows", worst.name);
    return error_new("%s grew by %.1f %% of %s, and --fail-above allows %g %%", worst.name,
                     worst.percent,
                     arguments->comparison.grain == DIFF_BY_SPAN ? "its old time" : "the old total",
                     arguments->fail_above.value);
}

static enum detail detail_for(const struct arguments *arguments) {
    if (arguments->comparison.inclusive)
        return arguments->selection.view.no_inlines ? DETAIL_STACKS : DETAIL_LINES;
    return arguments->comparison.grain == DIFF_BY_CATEGORY ? DETAIL_STACKS : DETAIL_LEAVES;
}

static struct error *run(struct invocation *invocation) {
    const struct arguments *arguments = invocation->arguments;
    if (invocation->operands.count != 2)
        return error_usage("diff takes two inputs, the old run and the new");
    struct comparison comparison = arguments->comparison;
    if (comparison.inclusive && comparison.grain != DIFF_BY_FUNCTION &&
        comparison.grain != DIFF_BY_IMAGE)
        return error_usage("--inclusive is for functions and images; a category or span includes "
                           "its callees already");
    AUTO(selection_close) struct selection selection = {0};
    TRY(selection_open(&selection, &arguments->selection, &invocation->operands,
                       detail_for(arguments)));

    /* A limit below the least size could never be passed, so the limit lowers it. */
    double limit = value_or(arguments->fail_above, INFINITY);
    struct diff_options options = {
        .comparison = comparison,
        .limit_percent = value_or(arguments->fail_above, 0),
        .least_change_percent =
            value_or(arguments->min_change, fmin(DIFF_LEAST_CHANGE_PERCENT, limit)),
        .least_share_percent =
            value_or(arguments->min_share, fmin(DIFF_LEAST_SHARE_PERCENT, limit)),
    };
    struct report *report = report_create("diff");
    struct regression worst;
    struct error *error = diff_build(selection.runs.at, &options, &selection.view, report, &worst);
    if (!error) {
        print_report(report, &arguments->print, stdout);
        error = check_regression(arguments, worst);
    }
    report_destroy(report);
    return error;
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec specs[] = {
    {"by", 0, OPTION_CHOICE, AT(comparison.grain), "function|image|category|span",
     "what to compare (default: function)"},
    {"inclusive", 0, OPTION_FLAG, AT(comparison.inclusive), NULL,
     "count the callees of a function or image in its cost"},
    {"fail-above", 0, OPTION_REAL, AT(fail_above), "PERCENT",
     "exit with status 1 if a row or the total grew significantly, by more than this share of the "
     "old total (for a span, of its old time), or if there is nothing sound to compare"},
    {"min-change", 0, OPTION_REAL, AT(min_change), "PERCENT",
     "the least significant change, as a share of the row's old cost (default: 10)"},
    {"min-share", 0, OPTION_REAL, AT(min_share), "PERCENT",
     "the same, as a share of the old total (default: 1)"},
    {0},
};

const struct command cmd_diff = {
    .name = "diff",
    .family = FAMILY_READ,
    .summary = "show what changed between two runs",
    .operands = "OLD NEW",
    .description = "Compares the absolute cost of two runs of the same work, largest change first. "
                   "Functions are matched by name, so the program may have been rebuilt. A change "
                   "is significant only beyond sampling error and a least size.",
    .examples = "sonde diff before.sonde after.sonde\n"
                "sonde diff before.sonde after.sonde --by category\n"
                "sonde diff main.sonde branch.sonde --fail-above 5\n"
                "sonde diff main.sonde branch.sonde --inclusive --symbol handle --fail-above 25",
    .options = (const struct option_group[]){{"Comparison", specs, 0},
                                             {"Output", print_option_specs, AT(print)},
                                             SELECTION_GROUPS(AT(selection)),
                                             {0}},
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
