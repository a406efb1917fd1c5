/* A live measurement from end to end: it opens events on a target, and turns what they produce
 * into a dictionary and records for a sink. `record` writes them to a file; `top` shows them. */
#pragma once
#include "base/optional.h"
#include "capture/target/target.h"
#include "recorder/agents.h"
#include "recorder/tracing.h"
#include "resolve/tasks/launcher.h"

struct session_options {
    text_list events;
    struct optional_uint frequency_hz, stack_bytes;
    unsigned stacks; /* enum sampling_stacks */
    struct tracing_options tracing;
    bool samples_only; /* no switches and no tracing */
    bool no_wait_stacks;
    bool quiet; /* no notes */
    const struct console *console;
    struct agents *agents; /* may be NULL */
};

struct session;

/* Opens everything, disabled, and adds origin 0 and the events to `dict`. `launcher` is NULL unless
 * this is one rank of a job. All is borrowed. */
MUST_CHECK struct error *session_create(const struct session_options *options,
                                        const struct target *target,
                                        const struct launcher *launcher, struct dict *dict,
                                        struct session **ret);
/* Accepts NULL. */
void session_destroy(struct session *session);

/* Call it just before target_start. */
MUST_CHECK struct error *session_start(struct session *session, struct sink *sink);
/* Readable when session_pump has work. */
int session_fd(const struct session *session);
/* Resolves what has arrived. Records reach the sink a batch at a time. */
MUST_CHECK struct error *session_pump(struct session *session);
/* Hands over the last part of a batch too, and brings names and the end time up to date. */
MUST_CHECK struct error *session_flush(struct session *session);
/* For a session of samples only: goes on with an empty dictionary and another sink, and keeps only
 * the processes that still run and their code. Call it right after session_flush. */
void session_forget(struct session *session, struct dict *dict, struct sink *sink);
/* Ends the measurement, hands over the rest, totals the counters and removes the probes. */
MUST_CHECK struct error *session_stop(struct session *session);

struct images *session_images(const struct session *session);

struct session_totals {
    u64_list samples, weights; /* by event */
    u64_list stack_samples;    /* see dict_count_stacks */
    uint64_t hits;
};

/* Of what the sink has been given. */
const struct session_totals *session_totals(const struct session *session);
