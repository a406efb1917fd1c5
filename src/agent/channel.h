/* An agent's end of the channel to the recorder. Nothing here allocates, holds a descriptor, takes
 * a lock or changes errno, so once connected it may be called from a signal handler. */
#pragma once
#include <stddef.h>

#include "agent/messages.h"

/* NULL if the recorder is gone or cannot be reached. The first call connects. */
const struct agent_channel *channel_get(void);
/* This library's path, as LD_PRELOAD has it. */
const char *channel_path(void);
/* Whether a program that started now could load the library from that path. */
bool channel_is_reachable(void);

enum channel_flag {
    CHANNEL_STACK = 1, /* with the registers and the stack of the caller */
    CHANNEL_WAIT = 2,  /* if no cell is free, wait while the recorder makes progress */
};

/* `size` is at most AGENT_BODY_SIZE. False if the message was dropped, which is counted. */
bool channel_send(enum agent_message_kind kind, const void *payload, size_t size, unsigned flags);
/* From a signal handler: only the stack that was interrupted. `context` is its ucontext_t. */
bool channel_send_interrupted(enum agent_message_kind kind, const void *context);
/* The agent for Python defines it. Every agent calls it as it sends a stack. */
void sonde_before_stack(void);
void channel_warn(const char *sentence);

/* 0 if there is none left, which counts as a dropped message. Send or return each ticket once. */
uint32_t channel_take_ticket(void);
void channel_send_ticket(uint32_t ticket);
void channel_return_ticket(uint32_t ticket);

/* Zeroes that the recorder can read from the number `*first` on. NULL if there are none left, which
 * counts as a dropped message. */
uint64_t *channel_take_counters(size_t count, uint32_t *first);

/* Unless `*memory` is set, points it to zeroes that the child of a fork finds zeroed again. Gives
 * it, or NULL if there is no room. */
void *channel_private_memory(void **memory, size_t size);
/* Sleeps for a moment, so that even a thread of lower priority gets on. */
void channel_pause(void);
uint64_t channel_now_ns(void);
