#include "cli/print.h"

#include <sys/ioctl.h>

#include "base/text.h"
#include "cli/message.h"
#include "output/data/csv_report.h"
#include "output/data/json_report.h"
#include "output/text/text_report.h"

enum {
    PIPE_WIDTH = 160,
    LEAST_WIDTH = 40,
    MOST_WIDTH = 10000,
};

const struct option_spec print_option_specs[] = {
    {"format", 'f', OPTION_CHOICE, offsetof(struct print_options, format), "text|csv|json",
     "text is for reading (default); CSV and JSON give every row and whole names"},
    {"width", 0, OPTION_UINT, offsetof(struct print_options, width), "COLUMNS",
     "fit text to this width instead of the terminal's; 0 shortens nothing"},
    {0},
};

static size_t page_width(const struct print_options *options, int fd) {
    const char *columns = getenv("COLUMNS");
    struct winsize window;
    uint64_t width;
    if (options->width.given)
        width = options->width.value;
    else if (!ioctl(fd, TIOCGWINSZ, &window) && window.ws_col)
        width = window.ws_col;
    else if (!columns || !text_to_u64(columns, &width))
        width = PIPE_WIDTH;
    return !width || width > MOST_WIDTH ? SIZE_MAX : MAX(width, LEAST_WIDTH);
}

struct text_style print_style(const struct print_options *options, FILE *stream) {
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool unwanted = (no_colour && *no_colour) || (terminal && !strcmp(terminal, "dumb"));
    return (struct text_style){page_width(options, fileno(stream)),
                               isatty(fileno(stream)) && !unwanted};
}

void print_warnings(const struct report *report) {
    vec_each (warning, &report->warnings)
        message_warning("%s", *warning);
}

void print_report(const struct report *report, const struct print_options *options, FILE *stream) {
    AUTO(buffer_deinit) struct buffer out = {.stream = stream};
    struct text_style style = print_style(options, stream);
    message_progress_end();
    switch (options->format) {
    case FORMAT_TEXT:
        text_report(report, &style, &out);
        break;
    case FORMAT_CSV:
        print_warnings(report);
        csv_table(report_find_table(report, "rows"), &out);
        break;
    case FORMAT_JSON:
        json_report(&(struct json){.out = &out}, NULL, report);
        buffer_char(&out, '\n');
        break;
    }
    buffer_flush(&out);
}
