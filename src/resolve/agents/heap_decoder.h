/* The heap agent's messages to records. It gives each sampled block the weight that makes sums of
 * weights unbiased: its size, divided by the chance that it had of being sampled. */
#pragma once
#include "resolve/agents/agent_decoder.h"

/* `interval` is the mean number of bytes between samples; 1 for every allocation. */
struct agent_decoder *heap_decoder_create(uint64_t interval);
