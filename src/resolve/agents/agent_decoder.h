/* What turns one agent's messages into the model's records. */
#pragma once
#include "agent/messages.h"
#include "resolve/resolver.h"

struct agent_message {
    enum agent_message_kind kind;
    int32_t pid; /* -1 for a ticket */
    struct cursor payload;
    /* Has the time, thread and comm, and the stack without the agent's own frames, if any. */
    struct record base;
};

struct agent_decoder {
    /* Messages come in time order, among the kernel's records. */
    void (*message)(struct agent_decoder *decoder, struct resolver *resolver,
                    const struct agent_message *message);
    /* The process has ended, or run another program. May be NULL. */
    void (*ended)(struct agent_decoder *decoder, struct resolver *resolver, int32_t pid,
                  uint64_t time_ns);
    /* Called every few seconds and at the end, for what the agent only counts. May be NULL. */
    void (*poll)(struct agent_decoder *decoder, struct resolver *resolver, uint64_t time_ns);
    void (*destroy)(struct agent_decoder *decoder);
    /* Tickets that will never be sent. Whoever owns the channel takes them back. */
    u32_list void_tickets;
    const uint64_t *counters; /* the channel's, which the job is changing */
};

/* Adds a record with its values. A text is given by its id in the dictionary. */
void agent_emit(struct resolver *resolver, struct record record, const uint64_t *numbers);
/* Whether a stack's innermost frame is in an agent. */
bool agent_owns_frame(const struct dict *dict, stack_id stack);
