/* How the user wants a run analysed and cut, whatever the view. */
#pragma once
#include "analysis/query/report.h"

struct disassembler;

enum attribution {
    ATTRIBUTE_OWNER,
    ATTRIBUTE_LEAF,
};

/* The usual text_limit of a long table. */
enum {
    VIEW_TEXT_ROWS = 40,
};

struct view_options {
    bool has_limit;
    size_t limit; /* view_build cuts the table "rows" to this; SIZE_MAX keeps all */
    bool has_threshold;
    double threshold;    /* leave out rows below this percentage in every event */
    bool for_text;       /* a person will read it: a tree may hide its least rows, and say so */
    bool bottom_up;      /* trees start from the sampled function */
    bool no_inlines;     /* stacks show only real frames */
    bool inclusive;      /* functions and images count their callees */
    text_list libraries; /* globs: libraries that get a category of their own */
    enum attribution attribution;
    text_list rule_files; /* the user's category rules */
    text_list pair_by;    /* [SPAN=]FIELD: spans that cross threads pair by this argument */
    const char *group_by; /* spans get a row for each value of this argument; may be NULL */
    const struct disassembler *disassembler; /* NULL where no machine code is to be read */
    bool reads_less_code; /* loops are found in fewer of the cool functions, and a note says so */
    /* By image id, while a run is shown beside others; else NULL. */
    const struct matched_image *matched;
};

/* Cuts the table "rows" to --limit, unless that was done run by run. Of the other long tables, only
 * text shows so many rows. view_build calls it itself. */
void view_apply_limit(const struct view_options *options, struct report *report);
