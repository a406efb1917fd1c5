#include <ctype.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/output_stream.h"
#include "recorder/counting.h"

enum {
    INTERVAL_STEP_MS = 100,
    INTERVAL_NUMBER_LIMIT = 100000000,
};

struct arguments {
    struct counting_options counting;
    text_list tids;
    bool by_thread, by_cpu, brief;
    const char *interval, *output;
};

struct printer {
    struct reading_consumer consumer;
    const struct arguments *arguments;
    const char *subject;
    uint64_t readings_left;
    struct buffer out;
    struct output_stream output;
};

static void print_row(struct printer *printer, const struct reading_row *row) {
    struct buffer *out = &printer->out;
    double count = isnan(row->count) ? 0 : row->count, percent = 100 * row->counted_share;
    AUTO_FREE char *digits = text_grouped_digits((uint64_t)count);
    if (!printer->arguments->brief) {
        buffer_printf(out, "\t%-24s ", row->event->name);
        if (row->who >= 0)
            buffer_printf(out, "%-12d", row->who);
        buffer_printf(out, "%-24s %.2f\n", digits, percent);
        return;
    }
    if (row->who >= 0)
        buffer_printf(out, "%d,", row->who);
    buffer_printf(out, "%s,%.0f,%.2f\n", row->event->name, count, percent);
}

static void print_titles(struct printer *printer, const struct reading *reading) {
    const struct arguments *arguments = printer->arguments;
    bool is_scaled = false;
    vec_each (row, &reading->rows)
        is_scaled |= row->counted_share < 1;
    buffer_printf(&printer->out, "\nEvents were actively counted for %.1f seconds.\n",
                  clock_seconds(reading->end_ns - reading->start_ns));
    buffer_printf(&printer->out, "Event counts (%s) for ", is_scaled ? "scaled" : "actual");
    text_append_printable(&printer->out, printer->subject);
    buffer_printf(&printer->out, ":\n\t%-25s%s%-25s%% time counted\n", "Event",
                  arguments->by_cpu      ? "CPU         "
                  : arguments->by_thread ? "Task ID     "
                                         : "",
                  "Count");
}

static void take(struct reading_consumer *consumer, const struct reading *reading) {
    struct printer *printer = (struct printer *)consumer;
    if (!printer->readings_left)
        return;
    printer->readings_left--;
    vec_each (note, &reading->notes)
        message_note("%s", *note);
    if (!printer->arguments->brief)
        print_titles(printer, reading);
    vec_each (row, &reading->rows)
        print_row(printer, row);
    buffer_flush(&printer->out);
    fflush(printer->out.stream);
    if (printer->arguments->interval)
        output_stream_publish(&printer->output);
}

/* ocount's NAME:MASK:KERNEL:USER is operf's without the count. */
static void add_counts(const text_list *lists, owned_text_list *ret) {
    vec_each (list, lists) {
        AUTO(text_list_free) owned_text_list events = {0};
        text_split(*list, strpbrk(*list, "/{") ? "" : ",", &events);
        vec_each (event, &events) {
            int length = (int)strcspn(*event, ":");
            const char *last = strrchr(*event, ':');
            bool has_fields = last && isdigit((unsigned char)last[1]);
            vec_push(ret, xasprintf("%.*s%s%s", length, *event, has_fields ? ":0" : "",
                                    *event + length));
        }
    }
}

/* MILLISECONDS[:TIMES] */
static struct error *read_interval(const char *text, struct counting_options *options,
                                   uint64_t *times) {
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = copy;
    uint64_t ms;
    if (!text_to_u64(strsep(&rest, ":"), &ms) || !ms || ms > INTERVAL_NUMBER_LIMIT ||
        (rest && (!text_to_u64(rest, times) || !*times || *times > INTERVAL_NUMBER_LIMIT)))
        return error_usage("--time-interval takes MILLISECONDS[:TIMES], not '%s'", text);
    options->interval_ns = roundup(ms, INTERVAL_STEP_MS) * NS_PER_MS;
    if (rest)
        options->target.duration_s =
            (struct optional_real){true, clock_seconds(options->interval_ns) * (double)*times};
    return NULL;
}

static struct error *run(struct invocation *invocation) {
    const struct arguments *arguments = invocation->arguments;
    struct counting_options options = arguments->counting;
    struct target_options *target = &options.target;
    if (!!invocation->operands.count + !!target->pids.count + !!arguments->tids.count +
            target->machine + !!options.cpus !=
        1)
        return error_usage("give exactly one of a command, -p, -r, -s and -C");
    if (arguments->by_thread && arguments->by_cpu)
        return error_usage("choose one of --separate-thread and --separate-cpu");
    AUTO(text_list_free) owned_text_list events = {0};
    add_counts(&options.events, &events);
    options.events = (text_list){(const char **)events.at, events.count};
    options.split = arguments->by_cpu      ? SPLIT_CPUS
                    : arguments->by_thread ? SPLIT_THREADS
                                           : SPLIT_NONE;
    target->machine |= options.cpus != NULL;
    target->names_threads = arguments->tids.count;
    if (target->names_threads)
        target->pids = arguments->tids;

    AUTO_FREE char *subject = invocation->operands.count ? xstrdup(invocation->operands.at[0])
                              : options.cpus             ? xasprintf("CPU(s) %s", options.cpus)
                              : target->machine          ? xstrdup("the whole system")
                                                : xasprintf("task(s) %s", target->pids.at[0]);
    struct printer printer = {{take}, arguments, subject, UINT64_MAX, {.stream = stdout}};
    if (arguments->interval)
        TRY(read_interval(arguments->interval, &options, &printer.readings_left));
    TRY(output_stream_open_beside(&printer.output, arguments->output, &invocation->operands,
                                  &printer.out.stream));
    target->uses_stdout = printer.out.stream == stdout;
    struct error *error = counting_run(&options, &invocation->operands, &printer.consumer,
                                       &invocation->exit_status, &(bool){false});
    error = output_stream_close(&printer.output, error);
    buffer_deinit(&printer.out);
    return error;
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec specs[] = {
    {"events", 'e', OPTION_LIST, AT(counting.events), "EVENT,...",
     "each is NAME[:MASK[:KERNEL[:USER]]], by OProfile's name or perf's"},
    {"process-list", 'p', OPTION_LIST, AT(counting.target.pids), "PID,...", "running processes"},
    {"thread-list", 'r', OPTION_LIST, AT(tids), "TID,...", "running threads"},
    {"system-wide", 's', OPTION_FLAG, AT(counting.target.machine), NULL, "the whole machine"},
    {"cpu-list", 'C', OPTION_TEXT, AT(counting.cpus), "LIST", "these CPUs, as in 2,4-11"},
    {"separate-thread", 't', OPTION_FLAG, AT(by_thread), NULL, "a count for each thread"},
    {"separate-cpu", 'c', OPTION_FLAG, AT(by_cpu), NULL, "a count for each CPU"},
    {"time-interval", 'i', OPTION_TEXT, AT(interval), "MS[:TIMES]",
     "print the counts of each interval, and stop after TIMES of them"},
    {"brief-format", 'b', OPTION_FLAG, AT(brief), NULL,
     "lines of [CPU or TID,]EVENT,COUNT,PERCENT_COUNTED"},
    {"output-file", 'f', OPTION_TEXT, AT(output), "FILE", "write here"},
    {0},
};

const struct command cmd_ocount = {
    .name = "ocount",
    .family = FAMILY_OPROFILE,
    .summary = "count events, with OProfile's options",
    .operands = "[COMMAND...]",
    .examples = "ocount -e CPU_CLK_UNHALTED,INST_RETIRED ./app\nocount -b -i 1000:10 -p 1234",
    .options = (const struct option_group[]){{"Options", specs, 0}, {0}},
    .arguments_size = sizeof(struct arguments),
    .runs_command = true,
    .run = run,
};
