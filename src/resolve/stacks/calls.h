/* Questions about calls that take symbols and machine code to answer. Only stacks that unwind data
 * cannot explain raise them. Links are kept. Not thread-safe. */
#pragma once
#include "resolve/stacks/sites.h"

struct call_link {
    struct {
        struct mapped_image *caller_image, *callee_image;
        uint64_t return_addr, callee_addr; /* the images' own */
    } key;
    enum unwind_link link;
};

/* All zeroes but for the first two members is empty. */
struct calls {
    struct dict *dict;
    enum arch arch;
    MAP(struct call_link) links;
};

void calls_deinit(struct calls *calls);

/* As `link` of struct unwind_code. */
enum unwind_link calls_link(struct calls *calls, const struct space *space, uint64_t return_addr,
                            uint64_t callee);

/* Whether `addr` is in main, or in a function with which libc starts a thread. A chain of
 * frame pointers ends at one of those, as libc keeps none. */
bool calls_starts_thread(const struct calls *calls, const struct space *space, uint64_t addr);
