/* What the BPF program that copies stacks shares with its loader. */
#pragma once

enum {
    STACK_COPY_EXACT_LIMIT = 30 << 10, /* the kernel allows a per-CPU value 32 KiB */
};

/* Each CPU has an event of each kind for the program to write to. */
enum stack_copy_kind {
    /* Its payload is a 32-bit size, as many bytes of stack, and the user's part of a call chain. */
    STACK_COPY_EXACT,
    /* The kernel adds its own copy and chain, as to any sample. */
    STACK_COPY_FULL,
    STACK_COPY_KINDS,
};
