/* Turns requests into events that sample: what each record holds, how large the rings are, and how
 * much stack a sample may copy. A record takes the room of its whole stack copy however little is
 * valid, so the copy is as large as lets a ring hold a short while of the event's fastest rate. */
#pragma once
#include "capture/events/kernel.h"
#include "capture/events/request.h"

enum {
    /* Where the kernel may not be sampled, the side event marks every so many page faults, so that
     * their time is not taken for that of system calls. */
    SAMPLING_FAULT_PERIOD = 32,
    SAMPLING_STACK_LIMIT = 65528, /* the kernel's */
};

enum sampling_stacks {
    SAMPLING_FULL_STACKS,
    SAMPLING_FRAME_POINTERS,
    SAMPLING_NO_STACKS,
};

struct sampling {
    struct kernel_support support;
    enum sampling_stacks stacks;
    uint64_t frequency_hz;  /* for requests that name no rate of their own */
    uint32_t stack_bytes;   /* 0 to fit the ring */
    uint64_t register_mask; /* the user registers that unwinding needs */
    bool follows_tasks;     /* the events will be inherited */
    bool switches;
};

/* The request for mappings, names, forks, exits and switches. */
struct event_request sampling_side_request(const struct sampling *sampling);
/* Sets the rate, and the fields and clock that all records share. */
void sampling_prepare(const struct sampling *sampling, struct event_request *request);

/* The size of ring that would suit these prepared requests. */
size_t sampling_ring_size(const struct sampling *sampling, const request_list *requests);
/* What it would take, without bounds, to last as long as is wanted with no reader. */
size_t sampling_roomy_size(const struct sampling *sampling, const request_list *requests);
/* Adds stacks to the requests, for rings of `ring_size` bytes. */
void sampling_add_stacks(const struct sampling *sampling, request_list *requests, size_t ring_size);
