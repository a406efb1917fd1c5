/* Questions about calls that take symbols and machine code to answer. Only stacks that unwind data
 * cannot explain raise them. Answers are kept. Not thread-safe. */
#pragma once
#include "resolve/sites.h"

struct call_link {
    struct {
        struct mapped_image *caller_image, *callee_image;
        uint64_t return_addr, callee_addr; /* the images' own */
    } key;
    enum unwind_link link;
};

struct call_start {
    struct {
        struct mapped_image *image;
        uint64_t return_addr;
    } key;
    bool starts_thread;
};

/* All zeroes but for the first two members is empty. */
struct calls {
    struct dict *dict;
    enum arch arch;
    MAP(struct call_link) links;
    MAP(struct call_start) starts;
};

void calls_deinit(struct calls *calls);

/* As `link` of struct unwind_code. */
enum unwind_link calls_link(struct calls *calls, const struct space *space, uint64_t return_addr,
                            uint64_t callee);

/* Whether `return_addr` is in main, or in a function with which libc starts a thread. A chain of
 * frame pointers ends at one of those, as libc keeps none. */
bool calls_starts_thread(struct calls *calls, const struct space *space, uint64_t return_addr);
