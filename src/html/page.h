/* All that the HTML page shows of some runs: the reports of the views, and the samples in a form
 * that the page can narrow by thread and time. Every part has a bound, so that the page can be
 * mailed whatever was recorded. */
#pragma once
#include "analysis/code/annotation.h"
#include "html/call_paths.h"
#include "html/histogram.h"
#include "html/row_functions.h"
#include "html/strips.h"

struct page_report {
    const char *name; /* static */
    struct report *report;
};

typedef VEC(struct page_report) page_reports;

/* Of two runs. */
struct page_diff {
    const char *grain; /* static */
    struct report *report;
};

struct page_run {
    struct run *run;
    struct report *summary;
    page_reports reports;
    struct breakdown breakdown; /* with every thread that did anything, sampled or not */
    enum breakdown_level level; /* the finest whose rows the page has room for */
    struct row_functions top;   /* by symbol index id */
    struct strips strips;
    struct annotation annotation; /* of the hottest functions */
    struct histogram
        histogram; /* its series are the run's chosen events, then the time off the CPU */
};

struct page {
    const struct view_options *options; /* borrowed */
    bool has_source;                    /* the text of source lines was asked for */
    struct categories categories;
    struct call_paths paths;
    VEC(struct page_run) runs;
    page_reports reports;        /* of the runs together */
    VEC(struct page_diff) diffs; /* those of the main event first */
};

/* Starts from all zeroes, and needs page_deinit also on failure. Source files are read only if
 * `source_folders` is not NULL; it says where else to look for them. */
MUST_CHECK struct error *page_init(struct page *page, struct run *const *runs, size_t run_count,
                                   const struct view_options *options,
                                   const text_list *source_folders);
void page_deinit(struct page *page);

/* What --limit asks for, or 0. */
static inline size_t page_limit(const struct page *page) {
    return page->options->has_limit && page->options->limit != SIZE_MAX ? page->options->limit : 0;
}
