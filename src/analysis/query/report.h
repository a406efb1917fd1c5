/* An answer, ready to be written in any format: what was measured, tables, and remarks. */
#pragma once
#include "analysis/query/run.h"
#include "analysis/table/table.h"

/* A line of the heading starts with a title, padded to this width. */
enum {
    HEADING_INDENT = 7,
};

struct report_event {
    const char *name;
    const char *run; /* its run's label when there are several; else NULL */
    struct event event;
    struct tally total;
    struct tally idle; /* left out of `total` */
    const char *label; /* for a column: its name, after that of its run if there are several */
};

struct report {
    const char *view;
    text_list heading; /* lines above the tables, in text only */
    VEC(struct report_event) events;
    uint64_t lost;
    bool ignores_samples; /* heading_describe_run need not warn that there are none */
    /* In the order that text shows them. The one with the key "rows" is what CSV holds. */
    VEC(struct table *) tables;
    text_list notes;    /* what the reader should know about these figures */
    text_list warnings; /* what makes them less than whole */
    struct strtab strings;
};

struct report *report_create(const char *view);
/* Accepts NULL. */
void report_destroy(struct report *report);

/* The report owns the table. */
struct table *report_add_table(struct report *report, const char *key, const char *title);
/* Adds the columns samples[] and percent[] for each of the report's events, pair by pair. */
void report_add_event_columns(const struct report *report, struct table *table);
/* NULL if there is none. */
struct table *report_find_table(const struct report *report, const char *key);
/* Appends to the heading, the notes or the warnings. */
PRINTF_LIKE(3, 4) void report_say(struct report *report, text_list *list, const char *format, ...);

#define report_note(report, ...) report_say(report, &(report)->notes, __VA_ARGS__)
#define report_warn(report, ...) report_say(report, &(report)->warnings, __VA_ARGS__)
