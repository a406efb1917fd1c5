#include "cli/command.h"
#include "cli/message.h"
#include "cli/selection.h"
#include "tui/browser.h"
#include "tui/terminal.h"

struct arguments {
    const char *view;
    text_list source_dirs;
    struct selection_options selection;
};

static struct error *run(struct invocation *invocation) {
    const struct arguments *arguments = invocation->arguments;
    const struct view *view;
    TRY(view_find(arguments->view ? arguments->view : "summary", &view));
    if (!isatty(STDOUT_FILENO))
        return error_new("browse needs a terminal; `sonde report` writes the same as text");
    TRY(terminal_check());
    AUTO(selection_close) struct selection selection = {0};
    TRY(selection_open(&selection, &arguments->selection, &invocation->operands, DETAIL_LINES));
    message_progress_end();
    struct browser_request request = {
        .runs = selection.runs.at,
        .run_count = selection.runs.count,
        .view = view->name,
        .options = selection.view,
        .inputs = invocation->operands,
        .symfs = arguments->selection.input.symfs,
        .source_dirs = arguments->source_dirs,
    };
    AUTO(buffer_deinit) struct buffer commands = {.stream = stdout};
    TRY(browser_run(&request, &commands));
    buffer_flush(&commands);
    return NULL;
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec specs[] = {
    {"view", 'v', OPTION_TEXT, AT(view), "VIEW",
     "the view of `sonde report` to start on (default: summary)"},
    {"source-dir", 0, OPTION_LIST, AT(source_dirs), "DIR",
     "look under DIR for source files that have moved or changed"},
    {"no-inlines", 0, OPTION_FLAG, AT(selection.view.no_inlines), NULL,
     "leave inlined functions out of stacks"},
    {0},
};

const struct command cmd_browse = {
    .name = "browse",
    .family = FAMILY_READ,
    .summary = "explore a recording in the terminal",
    .operands = "[INPUT...]",
    .description =
        "Goes from the summary to functions, their callers and callees, the call tree, a "
        "flame graph, and source and assembly, with one key for each step. It reads "
        "whatever `sonde report` does. Press ? for the keys.",
    .examples = "sonde browse\n"
                "sonde browse perf.data --view tree --focus solve",
    .options = (const struct option_group[]){{"Browser", specs, 0},
                                             SELECTION_FILTERS(AT(selection)),
                                             SELECTION_INPUT(AT(selection)),
                                             {0}},
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
