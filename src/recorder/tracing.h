/* Probes, tracepoints and the scheduler, as the recorder sees them: options go in, and requests
 * for perf events come out, each with the binding that decodes its samples. */
#pragma once
#include <stdbool.h>

#include "base/console.h"
#include "capture/events/request.h"
#include "capture/probes/trace_scope.h"
#include "resolve/resolver.h"

struct tracing_options {
    text_list probes, sdts, files;
    text_list tracepoints; /* GROUP:NAME or a glob, from -e; not in the option table */
    bool sched;
    const struct console *console; /* needed with `sched` */
};

struct tracing;

/* Finds what the options name, defines the probes and appends the requests. If they ask for
 * nothing, it does nothing and needs no privilege. */
MUST_CHECK struct error *tracing_create(const struct tracing_options *options,
                                        const struct trace_scope *scope, request_list *requests,
                                        struct tracing **ret);
/* Accepts NULL. Deletes the definitions: close the events first. */
void tracing_destroy(struct tracing *tracing);

/* Whether the recording needs PERF_RECORD_SWITCH, whatever its scope. Switches come from those
 * records alone; sched_switch adds the state and the stack. */
bool tracing_wants_switches(const struct tracing *tracing);
/* False if the request is not one of ours. Call it once for each. A request without `marks_only`
 * is also a sampled event, which this adds to `dict`. */
bool tracing_binding(struct tracing *tracing, size_t request_index, struct dict *dict,
                     struct resolver_binding *ret);
/* After the last record: adds warnings about probes that were left out, never fired or were hot. */
void tracing_finish(const struct tracing *tracing, struct dict *dict);
