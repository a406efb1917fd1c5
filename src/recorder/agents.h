/* The agents that the options ask for, as the recorder sees them: they are preloaded into the
 * command, their messages go through the drain, and each has a decoder. */
#pragma once
#include "agent/messages.h"
#include "capture/rings/feed.h"
#include "resolve/resolver.h"

struct agent_options {
    bool heap, mpi, python;
    const char *heap_interval;
};

struct agents;

/* Call it before the command is forked; `program` is its first word, or NULL if the target is
 * something else. `*ret` is NULL if no agent is asked for; the functions
 * below accept that. An agent that cannot be had leaves a warning in `dict`, which is borrowed. */
MUST_CHECK struct error *agents_create(const struct agent_options *options, const char *program,
                                       struct dict *dict, struct agents **ret);
void agents_destroy(struct agents *agents);

/* "LD_PRELOAD=...", for the command's environment; or NULL. */
const char *agents_preload(const struct agents *agents);

/* Gives each agent an attribute in `layout` and a binding, and appends its feed. */
MUST_CHECK struct error *agents_connect(struct agents *agents, uint32_t stack_bytes,
                                        struct perf_layout *layout, struct resolver *resolver,
                                        drain_feeds *feeds);
/* NULL unless there is the agent for Python. Once connected, its messages have the attribute
 * `*attr`, and recorder/python.h decodes them. */
struct agent_channel *agents_python_channel(const struct agents *agents, uint32_t *attr);
/* Call it after the resolver has had each of the kernel's records. */
void agents_follow(struct agents *agents, struct resolver *resolver,
                   const struct perf_record *record);
/* Before the drain's last reading: the agents fall silent. */
void agents_stop(struct agents *agents);
/* After the last record: reads the counters, counts what was dropped, and names the programs that
 * had no agent. */
void agents_finish(struct agents *agents, struct resolver *resolver, uint64_t end_ns);
