/* Reading what perf wrote. An importer fills a dictionary, with one origin, and pushes the records
 * into a sink. What it had to skip is in the dictionary's counters and warnings; it fails only when
 * nothing can be read, a limit is passed or the sink fails. Errors do not name the input. */
#pragma once
#include "import/stream.h"
#include "model/detail.h"
#include "model/source.h"

enum {
    IMPORT_EVENT_LIMIT = 4096,
    IMPORT_LINE_LIMIT = 1 << 20,
    IMPORT_DEPTH_LIMIT = 4096, /* frame lines of one sample; outer ones are dropped */
};

struct import {
    struct stream *stream;
    struct dict *dict; /* new */
    struct sink *sink;
    const char *symfs;  /* see images_config */
    enum detail detail; /* text gives all that it has, whatever is asked for */
};

/* Looks at the first bytes without consuming them. */
bool import_is_perf_data(struct stream *stream);
/* Unless perf wrote it to a pipe, perf.data must come from a file: the names and build ids that its
 * records need lie behind them. */
bool import_needs_file(struct stream *stream);
MUST_CHECK struct error *import_perf_data(const struct import *import);
/* The output of `perf script`. */
MUST_CHECK struct error *import_script(const struct import *import);

/* What both importers start from. */
struct origin import_origin(struct dict *dict, const char *producer);
/* Adds the event, with the flags that perf's spelling of it implies. */
event_id import_add_event(struct dict *dict, const char *name);
/* Finds the program in the words of a `perf record` command line, and what was watched. */
void import_describe_command(struct dict *dict, const text_list *words, struct origin *origin);
