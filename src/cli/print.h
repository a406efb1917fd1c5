/* Prints a report in the format that the user asked for, with the options that choose it. */
#pragma once
#include "analysis/query/report.h"
#include "cli/options/options.h"
#include "output/text/text_style.h"

enum print_format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
};

struct print_options {
    enum print_format format;
    struct optional_uint width;
};

extern const struct option_spec print_option_specs[];

/* The width and colour that suit `stream`, by the terminal, COLUMNS, NO_COLOR and --width. */
struct text_style print_style(const struct print_options *options, FILE *stream);
/* CSV holds the table "rows" alone, so its warnings go to stderr. */
void print_report(const struct report *report, const struct print_options *options, FILE *stream);
void print_warnings(const struct report *report);
