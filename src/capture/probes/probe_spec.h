/* What the user asks to probe, parsed but not yet looked up.
 *
 *     GLOB[+OFFSET|%return][@FILE] [VALUE...]      functions
 *     PROVIDER:GLOB[@FILE] [VALUE...]              SDT probes
 *
 * A VALUE is [NAME=]argN[:TYPE] or [NAME=]retval[:TYPE]. Values are taken off the end, so that
 * names and paths may hold spaces. */
#pragma once
#include "base/error.h"
#include "base/vec.h"
#include "perfabi/probe_site.h"

enum {
    PROBE_SPEC_LIMIT = 4096, /* bytes */
    PROBE_VALUE_LIMIT = 16,  /* for one spec, and the highest N in argN */
    PROBE_FILE_LIMIT = 1 << 20,
};

enum spec_kind {
    SPEC_FUNCTION,
    SPEC_OFFSET,
    SPEC_RETURN,
    SPEC_SDT,
    SPEC_TRACEPOINT, /* only a probes file has these; all of it is in `pattern` */
};

struct value_spec {
    char *name;
    unsigned argument; /* from 1; 0 is the return value */
    bool has_type;
    enum value_type type;
    unsigned size;
};

struct probe_spec {
    enum spec_kind kind;
    char *label; /* for messages: the text in quotes, after its file and line if it has them */
    char *provider, *pattern;
    char *file; /* or NULL */
    uint64_t offset;
    VEC(struct value_spec) values;
};

typedef VEC(struct probe_spec) probe_spec_list;

void probe_spec_list_free(probe_spec_list *specs);

/* These append to `specs`. `kind` is SPEC_FUNCTION for all three forms of that, or SPEC_SDT. */
MUST_CHECK struct error *probe_spec_parse(enum spec_kind kind, const char *text,
                                          probe_spec_list *specs);
/* A probes file: a spec on each line, perhaps after `probe`, `sdt` or `event`; # comments. */
MUST_CHECK struct error *probe_spec_parse_file(const char *path, const char *text, size_t size,
                                               probe_spec_list *specs);
