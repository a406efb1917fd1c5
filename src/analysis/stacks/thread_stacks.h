/* A run's samples summed by thread and stack, for formats that label each stack with who ran it. */
#pragma once
#include "analysis/query/run.h"

struct thread_stack {
    struct {
        thread_id thread;
        string_id comm;
        stack_id stack;
        event_id event;
    } key;
    uint64_t weight;
};

typedef MAP(struct thread_stack) thread_stacks;

/* Adds the stacks that pass the run's filter, --image and --symbol included. */
MUST_CHECK struct error *thread_stacks_add(thread_stacks *stacks, struct run *run);
