/* What the BPF program that reads Python's frames shares with its loader. */
#pragma once
#include <stdint.h>

/* Tells a running program from others. It changes at exec, and the child of a fork has its
 * parent's, so that is read from its first sample on. */
struct python_program_key {
    uint64_t start_code, end_code, start_stack;
};

/* Precedes a struct python_stack or python_code in the ring. */
struct python_header {
    uint64_t time_ns; /* before that of the sample */
    int32_t pid, tid;
    uint64_t is_code;
};
