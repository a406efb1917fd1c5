/* A view is a question that `sonde report --view` can ask. The file view_NAME.c defines
 * `const struct view view_NAME`, and the build lists them. */
#pragma once
#include "analysis/report.h"
#include "model/detail.h"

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
    text_list libraries; /* globs: libraries that get a category of their own */
    enum attribution attribution;
    text_list rule_files; /* the user's category rules */
    text_list pair_by;    /* [SPAN=]FIELD: spans that cross threads pair by this argument */
    const struct disassembler *disassembler; /* NULL where no machine code is to be read */
};

/* A view sets one of the two builders. Both add tables, one of them "rows", to a report that
 * already describes the runs. */
struct view {
    const char *name;
    const char *summary;  /* one line of help */
    bool ignores_samples; /* so it is no fault if the filters leave none */
    enum detail detail;   /* that it needs of an input */
    struct error *(*build)(struct run *run, const struct view_options *options,
                           struct report *report);
    struct error *(*build_across)(struct run *const *runs, size_t run_count,
                                  const struct view_options *options, struct report *report);
};

/* By name, ending in NULL. */
extern const struct view *const view_list[];

MUST_CHECK struct error *view_find(const char *name, const struct view **ret);
/* Applies --limit to the table "rows", unless it was applied run by run. view_build does so itself.
 */
void view_apply_limit(const struct view_options *options, struct report *report);
/* The caller destroys the report. */
MUST_CHECK struct error *view_build(const struct view *view, struct run *const *runs,
                                    size_t run_count, const struct view_options *options,
                                    struct report **ret);
