/* Tracepoint samples to the model's records.
 *
 *   sched_switch                                  switches
 *   sched_waking, sched_wakeup, sched_wakeup_new  wake-ups; sched_wakeup only without sched_waking
 *   the events of `perf probe`                    hits of points named as the probes are
 *   any other                                     hits, with every field
 *
 * The tracepoints of one stream are decoded together, as they explain each other. */
#pragma once
#include "perfabi/tracefmt.h"
#include "resolve/resolver.h"

enum switch_source {
    SWITCHES_FROM_TRACEPOINT, /* each sched_switch is a switch out and a switch in */
    /* The stream has PERF_RECORD_SWITCH, to which sched_switch adds the state and the stack. */
    SWITCHES_FROM_RECORDS,
};

struct tracepoints;

struct tracepoints *tracepoints_create(enum arch arch, enum switch_source switches);
/* Accepts NULL. Invalidates the bindings. */
void tracepoints_destroy(struct tracepoints *set);

/* After the last sample of a file that perf wrote: see perf_sites.h. */
void tracepoints_finish(const struct tracepoints *set, struct dict *dict);

/* For a stream that holds only some threads' switches: leaves out the wake-ups of all others, which
 * would seem never to get a CPU. */
void tracepoints_keep_to_target(struct tracepoints *set);

/* Takes what `format` owns and leaves it empty. The binding's event is NO_EVENT: set it to get
 * samples as well. Bind all of a stream's tracepoints before its first sample. */
struct resolver_binding tracepoints_bind(struct tracepoints *set, struct trace_format *format);

/* The user's stack pointer in a probe's sample, or 0. After a return probe of the kernel's it is
 * put back to what it was when the function was entered. */
uint64_t tracepoint_stack_pointer(const struct perf_sample *sample, enum arch arch,
                                  bool after_return);
