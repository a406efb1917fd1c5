/* A view is a question that `sonde report --view` can ask. The file view_NAME.c defines
 * `const struct view view_NAME`, and the build lists them. */
#pragma once
#include "analysis/query/options.h"
#include "model/detail.h"

/* A view sets one of the two builders. Both add tables, one of them "rows", to a report that
 * already describes the runs. */
struct view {
    const char *name;
    const char *summary;    /* one line of help */
    bool ignores_samples;   /* so it is no fault if the filters leave none */
    bool has_categories;    /* so the first pass over the samples finds those too */
    bool needs_all_records; /* so it cannot be made of a summary */
    enum detail detail;     /* that it needs of an input */
    struct error *(*build)(struct run *run, const struct view_options *options,
                           struct report *report);
    struct error *(*build_across)(struct run *const *runs, size_t run_count,
                                  const struct view_options *options, struct report *report);
};

/* By name, ending in NULL. */
extern const struct view *const view_list[];

MUST_CHECK struct error *view_find(const char *name, const struct view **ret);
bool view_suits(const struct view *view, const struct run *run);
/* The caller destroys the report. */
MUST_CHECK struct error *view_build(const struct view *view, struct run *const *runs,
                                    size_t run_count, const struct view_options *options,
                                    struct report **ret);
/* Before any other use of the run: the pass that makes its profile then finds its categories too.
 */
MUST_CHECK struct error *view_expect_categories(struct run *run,
                                                const struct view_options *options);
