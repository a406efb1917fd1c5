/* A format of `sonde export`. The file export_NAME.c defines `const struct exporter export_NAME`,
 * which connects an analysis to a writer, and the build lists them. */
#pragma once
#include "analysis/views/view.h"
#include "base/buffer.h"

struct export_request {
    struct run *const *runs;
    size_t run_count; /* 1 unless the exporter takes several */
    const struct view_options *options;
    bool off_cpu;      /* weigh stacks by the time spent waiting, not by samples */
    bool mark_guessed; /* in folded stacks, which have no place for it but the name */
    bool embed_source; /* source text may go into the output */
    text_list source_dirs;
};

struct exporter {
    const char *name;
    const char *summary;   /* one line of help */
    const char *next_step; /* how to open the result; may be NULL */
    bool is_binary;        /* refused on a terminal */
    bool takes_several_runs;
    bool has_categories; /* as a view may */
    enum detail detail;  /* that it needs of an input */
    /* `out` has a stream. The caller flushes it. */
    struct error *(*write)(const struct export_request *request, struct buffer *out);
};
