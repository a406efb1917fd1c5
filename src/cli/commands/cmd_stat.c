#include "base/clock.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/recording_options.h"
#include "cli/output_stream.h"
#include "cli/print.h"
#include "cli/stat_table.h"
#include "output/data/csv_report.h"

enum {
    SHORTEST_INTERVAL_MS = 10,
    LONGEST_INTERVAL_MS = 86400000,
};

struct arguments {
    struct counting_options counting;
    bool per_thread, per_cpu;
    struct optional_uint interval_ms, repeats;
    const char *output;
    struct print_options print;
};

struct printer {
    struct reading_consumer consumer;
    const struct arguments *arguments;
    struct stat_layout layout;
    FILE *stream;
    struct output_stream output;
    struct report *report;
    struct stat_means means; /* of the repeats so far */
    size_t readings;
};

static struct table *rows_of(const struct printer *printer, struct report *report) {
    struct table *table = report_add_table(report, "rows", NULL);
    stat_table_columns(printer->layout, table);
    return table;
}

/* Text and CSV appear interval by interval; CSV has its headings once. */
static void print_interval(struct printer *printer, const struct reading *reading) {
    AUTO(stat_means_deinit) struct stat_means means = {0};
    stat_means_add(&means, reading);
    enum print_format format = printer->arguments->print.format;
    struct report *part = report_create("stat");
    struct table *table =
        format == FORMAT_JSON ? report_find_table(printer->report, "rows") : rows_of(printer, part);
    stat_table_rows(&means, printer->layout, clock_seconds(reading->end_ns), table);
    if (format == FORMAT_TEXT) {
        print_report(part, &printer->arguments->print, printer->stream);
        fputc('\n', printer->stream);
    } else if (format == FORMAT_CSV) {
        AUTO(buffer_deinit) struct buffer csv = {0};
        csv_table(table, &csv);
        const char *text = buffer_string(&csv);
        fputs(text + (printer->readings ? strcspn(text, "\n") + 1 : 0), printer->stream);
    }
    fflush(printer->stream);
    output_stream_publish(&printer->output);
    report_destroy(part);
}

static void take(struct reading_consumer *consumer, const struct reading *reading) {
    struct printer *printer = (struct printer *)consumer;
    if (!printer->readings || !printer->layout.has_repeats)
        vec_each (note, &reading->notes)
            report_note(printer->report, "%s", *note);
    if (printer->layout.has_intervals) {
        print_interval(printer, reading);
        printer->means.seconds = (struct spread){1, clock_seconds(reading->end_ns)};
    } else {
        stat_means_add(&printer->means, reading);
    }
    printer->readings++;
}

static void print_totals(struct printer *printer) {
    const struct print_options *print = &printer->arguments->print;
    if (print->format == FORMAT_CSV)
        vec_each (note, &printer->report->notes)
            message_note("%s", *note);
    if (print->format == FORMAT_CSV && printer->layout.has_intervals)
        return;
    stat_table_rows(&printer->means, printer->layout, 0,
                    report_find_table(printer->report, "rows"));
    struct table *run = report_add_table(printer->report, "run", NULL);
    const struct spread *seconds = &printer->means.seconds;
    run->is_record = true;
    table_column(run, "elapsed_s", .type = COLUMN_SECONDS, .flags = COLUMN_DATA_ONLY);
    table_column(run, "spread_percent", .type = COLUMN_PERCENT, .flags = COLUMN_DATA_ONLY);
    table_column(run, "repeats", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(run, "shown", .title = "elapsed", .flags = COLUMN_TEXT_ONLY);
    table_row(run, 0);
    table_real(run, seconds->mean);
    table_real(run, spread_percent(seconds));
    table_int(run, (int64_t)seconds->count);
    if (seconds->count > 1)
        table_printf(run, "%.4f s +- %.2f %% (mean and standard deviation of %.0f runs)",
                     seconds->mean, spread_percent(seconds), seconds->count);
    else
        table_printf(run, "%.4f s", seconds->mean);
    print_report(printer->report, print, printer->stream);
}

static struct error *check(const struct arguments *arguments, const text_list *command) {
    uint64_t interval_ms = arguments->interval_ms.value;
    if (arguments->per_thread && arguments->per_cpu)
        return error_usage("choose one of --per-thread and --per-cpu");
    if (arguments->interval_ms.given &&
        (interval_ms < SHORTEST_INTERVAL_MS || interval_ms > LONGEST_INTERVAL_MS))
        return error_usage("--interval takes %d milliseconds to a day", SHORTEST_INTERVAL_MS);
    if (!arguments->repeats.given)
        return NULL;
    if (!arguments->repeats.value || !command->count)
        return error_usage("--repeat takes a number above 0, and needs a command");
    if (arguments->interval_ms.given || arguments->per_thread)
        return error_usage("--repeat goes with neither --interval nor --per-thread");
    return NULL;
}

/* A failing run ends the repeats, as its counts would say little about the others. */
static struct error *count_and_print(struct printer *printer, struct invocation *invocation) {
    const struct arguments *arguments = printer->arguments;
    struct counting_options options = arguments->counting;
    options.split = printer->layout.split;
    options.interval_ns = arguments->interval_ms.value * NS_PER_MS;
    rows_of(printer, printer->report);
    bool interrupted = false;
    options.target.uses_stdout = printer->stream == stdout;
    for (uint64_t left = MAX(arguments->repeats.value, 1);
         left && !interrupted && !invocation->exit_status; left--) {
        options.target.runs_again = left > 1;
        TRY(counting_run(&options, &invocation->operands, &printer->consumer,
                         &invocation->exit_status, &interrupted));
    }
    print_totals(printer);
    return NULL;
}

static struct error *run(struct invocation *invocation) {
    const struct arguments *arguments = invocation->arguments;
    TRY(check(arguments, &invocation->operands));
    bool beside_command = invocation->operands.count && arguments->print.format == FORMAT_TEXT;
    struct printer printer = {
        .consumer = {take},
        .arguments = arguments,
        .layout = {arguments->per_thread ? SPLIT_THREADS
                   : arguments->per_cpu  ? SPLIT_CPUS
                                         : SPLIT_NONE,
                   arguments->interval_ms.given, arguments->repeats.given},
        .stream = beside_command && !arguments->output ? stderr : stdout,
    };
    TRY(output_stream_open_beside(&printer.output, arguments->output, &invocation->operands,
                                  &printer.stream));
    printer.report = report_create("stat");
    struct error *error = count_and_print(&printer, invocation);
    report_destroy(printer.report);
    stat_means_deinit(&printer.means);
    return output_stream_close(&printer.output, error);
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec specs[] = {
    {"event", 'e', OPTION_LIST, AT(counting.events), "EVENT,...",
     "events to count; by default CPU time, switches, faults and the usual hardware events"},
    {"per-thread", 't', OPTION_FLAG, AT(per_thread), NULL, "a count for each thread"},
    {"per-cpu", 0, OPTION_FLAG, AT(per_cpu), NULL, "a count for each CPU"},
    {"cpu", 'C', OPTION_TEXT, AT(counting.cpus), "LIST", "count only on these CPUs, as in 0,2-5"},
    {"interval", 'I', OPTION_UINT, AT(interval_ms), "MS", "print the counts of each interval"},
    {"repeat", 'r', OPTION_UINT, AT(repeats), "N",
     "run the command N times, and give the mean and spread"},
    {"output", 'o', OPTION_TEXT, AT(output), "PATH",
     "write here, or to - for stdout. By default, text about a command goes to stderr"},
    {0},
};

const struct command cmd_stat = {
    .name = "stat",
    .family = FAMILY_MEASURE,
    .summary = "count events for a command, running processes, a cgroup or the machine",
    .operands = "[-- COMMAND...]",
    .description = "Counts events for a command, running processes, a cgroup or the machine, and "
                   "prints each count with a ratio that helps to judge it.",
    .examples = "sonde stat -- ./app\n"
                "sonde stat -r 10 -e cycles,instructions -- ./app\n"
                "sonde stat -p 1234 --per-thread -I 1000 --format csv",
    .options =
        (const struct option_group[]){{"What to measure", target_option_specs, AT(counting.target)},
                                      {"Counting", specs, 0},
                                      {"Output", print_option_specs, AT(print)},
                                      {0}},
    .arguments_size = sizeof(struct arguments),
    .runs_command = true,
    .run = run,
};
