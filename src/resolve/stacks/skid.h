/* A precise event's address is recorded by the processor, and its stack by an interrupt that comes
 * some instructions later. The stack is unwound from the interrupt's address. This module then
 * takes it back to the precise one, over the calls and returns in between. Not thread-safe. */
#pragma once
#include "resolve/stacks/sites.h"
#include "unwind/walk.h"

enum {
    SKID_MAX_CALLS = 4 /* how far up the stack the precise address is looked for */
};

struct skid_call {
    uint64_t return_addr, target; /* the image's own */
    uint64_t target_size;
    const char *stub; /* the target's name, if it is in the PLT */
};

struct skid_function {
    struct {
        struct mapped_image *image;
        uint64_t start;
    } key;
    size_t first, end; /* its part of `calls` */
};

/* All zeroes but for `arch` is empty. */
struct skid {
    enum arch arch;
    MAP(struct skid_function) functions;
    VEC(struct skid_call) calls;
};

void skid_deinit(struct skid *skid);

/* Makes `walked` start at `ip`. If that function has since returned, its callers are guessed from
 * the direct calls in the code. False, with nothing changed, unless just one way leads to it. */
bool skid_rewind(struct skid *skid, const struct space *space, uint64_t ip,
                 struct unwind_result *walked);
