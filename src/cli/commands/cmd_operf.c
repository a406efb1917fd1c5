#include "base/text.h"
#include "capture/events/kernel.h"
#include "capture/events/sampling.h"
#include "cli/command.h"
#include "cli/message.h"
#include "load/input.h"
#include "oprofile/oprofile_options.h"
#include "recorder/recorder.h"
#include "store/merge.h"
#include "store/output_file.h"

struct arguments {
    struct recorder_options recorder;
    bool with_stacks, by_thread, by_cpu, append;
    const char *session_dir;
};

static struct error *merge_into(struct merge *merge, const char *earlier, const char *latest) {
    const char *paths[] = {earlier, latest};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct source *source;
        TRY(input_open(paths[i], &(struct input_options){.progress = message_progress}, &source));
        struct error *error = merge_add(merge, source);
        source->destroy(source);
        TRY(error);
    }
    AUTO_FREE char *joined = xasprintf("%s.new", latest);
    struct output_file file;
    TRY(output_file_create(joined, OUTPUT_REPLACE, &file));
    TRY(output_file_finish(&file, merge_write(merge, file.fd)));
    return rename(joined, latest) || unlink(earlier) ? error_errno("cannot replace %s", latest)
                                                     : NULL;
}

/* The recorder has renamed the last session .old, if there was one and recording began. */
static struct error *settle_earlier(const struct arguments *arguments, const char *current) {
    AUTO_FREE char *earlier = xasprintf("%s.old", current);
    AUTO_FREE char *previous = oprofile_session_path(arguments->session_dir, "previous");
    if (access(earlier, F_OK))
        return NULL;
    if (!arguments->append)
        return rename(earlier, previous) ? error_errno("cannot rename %s", earlier) : NULL;
    struct merge *merge;
    TRY(merge_create(NULL, &merge));
    struct error *error = merge_into(merge, earlier, current);
    merge_destroy(merge);
    if (error && !rename(earlier, previous))
        return error_wrap(error,
                          "the earlier samples were not added, and are now session:previous");
    return error;
}

static struct error *run(struct invocation *invocation) {
    const struct arguments *arguments = invocation->arguments;
    struct recorder_options options = arguments->recorder;
    if (!!invocation->operands.count + !!options.target.pids.count + options.target.machine != 1)
        return error_usage("give exactly one of a command, --pid and --system-wide");
    struct kernel_support support;
    TRY(kernel_probe(&support));
    const char *usual_event = "CPU_CLK_UNHALTED:100000";
    if (!options.session.events.count && support.has_pmu)
        options.session.events = (text_list){&usual_event, 1};

    AUTO_FREE char *current = oprofile_session_path(arguments->session_dir, "current");
    AUTO_FREE char *folder = xstrndup(current, (size_t)(text_base_name(current) - current) - 1);
    AUTO_FREE char *next_step =
        xasprintf("opreport -l%s%s", arguments->session_dir ? " --session-dir " : "",
                  arguments->session_dir ? arguments->session_dir : "");
    options.output = current;
    options.next_step = next_step;
    options.is_session = true;
    options.origin_flags =
        (arguments->by_thread ? ORIGIN_BY_THREAD : 0) | (arguments->by_cpu ? ORIGIN_BY_CPU : 0);
    options.session.stacks = arguments->with_stacks ? SAMPLING_FULL_STACKS : SAMPLING_NO_STACKS;
    TRY(output_folder_create(folder));
    struct error *error =
        recorder_run(&options, &invocation->operands, &message_console, &invocation->exit_status);
    return error_first(error, settle_earlier(arguments, current));
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec specs[] = {
    {"events", 'e', OPTION_LIST, AT(recorder.session.events), "EVENT,...",
     "each is NAME:COUNT[:MASK[:KERNEL[:USER]]], by OProfile's name or perf's"},
    {"pid", 'p', OPTION_LIST, AT(recorder.target.pids), "PID", "a running process, until Ctrl-C"},
    {"system-wide", 's', OPTION_FLAG, AT(recorder.target.machine), NULL,
     "the whole machine, until Ctrl-C"},
    {"callgraph", 'g', OPTION_FLAG, AT(with_stacks), NULL, "record call stacks"},
    {"separate-thread", 't', OPTION_FLAG, AT(by_thread), NULL, "opreport shows each thread apart"},
    {"separate-cpu", 'c', OPTION_FLAG, AT(by_cpu), NULL, "opreport shows each CPU apart"},
    {"session-dir", 'd', OPTION_TEXT, AT(session_dir), "DIR", "instead of ./oprofile_data"},
    {"append", 'a', OPTION_FLAG, AT(append), NULL,
     "add to the current session, which otherwise becomes the previous one"},
    {0},
};

const struct command cmd_operf = {
    .name = "operf",
    .family = FAMILY_OPROFILE,
    .summary = "record into ./oprofile_data, with OProfile's options",
    .operands = "[COMMAND...]",
    .examples = "operf -g ./app\noperf -e CPU_CLK_UNHALTED:1000000,LLC_MISSES:2000 --pid 1234",
    .options = (const struct option_group[]){{"Options", specs, 0}, {0}},
    .arguments_size = sizeof(struct arguments),
    .runs_command = true,
    .run = run,
};
