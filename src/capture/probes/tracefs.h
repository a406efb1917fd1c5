/* The kernel's tracefs: the tracepoints that it lists, and the probes that we define in it.
 *
 * Definitions are global and outlive their maker. So each recorder keeps its own in one group,
 * sonde_PID_TOKEN, and holds a lock on byte TOKEN of the file uprobe_events. The kernel drops the
 * lock however the recorder ends, so a group without its lock is a leftover and is swept. Unlike a
 * pid, the lock means the same in every namespace. */
#pragma once
#include "perfabi/tracefmt.h"

struct tracefs;

/* Needs no mount and makes none. Sweeps up after dead recorders. */
MUST_CHECK struct error *tracefs_open(struct tracefs **ret);
/* Accepts NULL. Deletes our definitions, whose perf events must have been closed. */
void tracefs_destroy(struct tracefs *tracefs);

struct tracefs_support {
    bool has_semaphores; /* Linux 4.20 */
    bool shares_events;  /* an event takes many sites, and constants as arguments: Linux 5.4 */
};

struct tracefs_support tracefs_support(struct tracefs *tracefs);

/* Appends "GROUP:NAME" for each tracepoint, in alphabetical order. */
MUST_CHECK struct error *tracefs_list(struct tracefs *tracefs, owned_text_list *ret);
/* `name` is "GROUP:NAME", or only NAME for an event of our own group. */
MUST_CHECK struct error *tracefs_format(struct tracefs *tracefs, const char *name,
                                        struct trace_format *ret);
/* Adds a site to the event `name` of our group. `place` is "PATH:OFFSET ARGUMENT...". */
MUST_CHECK struct error *tracefs_add_uprobe(struct tracefs *tracefs, const char *name,
                                            bool is_return, const char *place);
