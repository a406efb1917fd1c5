/* Reads a blocked thread from outside, without stopping it: /proc gives its system call, stack
 * pointer and program counter, and its stack is copied from there. That takes a debugger's
 * permission. The thread may wake at any moment, so the caller must prove that it did not. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BLOCKED_FILES_KEPT = 8,
    BLOCKED_IN_FAULT = -1,
};

struct blocked_thread {
    int32_t pid, tid;
    long call; /* SYS_*, or BLOCKED_IN_FAULT */
    uint64_t arguments[6];
    uint64_t sp, pc;
};

/* Opening costs more than reading, so the last few files stay open. All zeroes is none. */
struct blocked_files {
    struct {
        int32_t tid;
        int fd;
    } at[BLOCKED_FILES_KEPT];
};

enum blocked_result {
    BLOCKED_SEEN,
    BLOCKED_AWAKE, /* or gone */
    BLOCKED_REFUSED,
};

void blocked_files_deinit(struct blocked_files *files);

enum blocked_result blocked_thread_read(struct blocked_files *files, int32_t pid, int32_t tid,
                                        struct blocked_thread *ret);
/* Copies its memory up to the first page that cannot be read, and returns how much that was. */
size_t blocked_thread_copy(const struct blocked_thread *thread, uint64_t runtime_addr, void *ret,
                           size_t size);

/* Such a program numbers its calls in another way. A 64-bit one has its stack far higher. */
static inline bool blocked_thread_is_32_bit(const struct blocked_thread *thread) {
    return (thread->sp | thread->pc) <= UINT32_MAX;
}
