/* The recorder's share of Python's frames. It chooses who reads a running thread's, the BPF program
 * or else the agent; tells the readers of each interpreter that it sees mapped; and hands what they
 * send to the resolver, for the sample that follows. */
#pragma once
#include "capture/events/event_set.h"
#include "capture/waits/wait_sampler.h"
#include "recorder/agents.h"

struct python;

/* All of it is borrowed. */
struct python_config {
    const struct event_set *set; /* not yet enabled */
    const char *program;         /* the command's first word, or NULL */
    struct agents *agents;       /* connected; may be NULL */
    struct wait_sampler *waits;  /* not yet started; may be NULL */
    struct perf_layout *layout;
    drain_feeds *feeds;
    struct dict *dict; /* only for the call */
};

/* Whether the agent would have to take the samples, which it can do only on a clock. */
bool python_needs_clock(const struct agents *agents);

struct python *python_create(const struct python_config *config);
/* All that follow accept NULL. Destroy the drain first. */
void python_destroy(struct python *python);

/* What to give the resolver in place of `record`: itself, NULL, or one that is borrowed until the
 * next call. */
const struct perf_record *python_filter(struct python *python, struct resolver *resolver,
                                        const struct perf_record *record);
/* Call it after the resolver has had each record. */
void python_follow(struct python *python, struct resolver *resolver,
                   const struct perf_record *record);
/* For a process that ran before the recording began. */
void python_attach(struct python *python, struct resolver *resolver, int32_t pid);
/* Call it when the resolver is replaced. */
void python_forget(struct python *python);
