/* A thread's calls of one function, with their callers by frame pointers.
 *
 * A hardware breakpoint on the function takes each call's chain, which costs the thread about 10
 * µs. So it is allowed only some calls at a time, and rests where they come too fast. */
#pragma once
#include "base/cursor.h"
#include "resolve/tasks/trap.h"

struct logged_call {
    uint64_t time_ns;
    uint32_t first, count; /* in `addrs`; no addresses if a later call may have gone unseen */
};

/* All zeroes is empty. */
struct call_log {
    struct trap trap;
    uint64_t hits, allowed; /* since the trap was opened */
    uint64_t allowed_before,
        allowed_ns; /* the limit before it was last raised, and when that was */
    uint64_t read_ns;
    uint32_t overruns;
    uint64_t rest_ns, rests_until_ns;
    VEC(struct logged_call) calls;
    size_t next_call; /* to give */
    u64_list addrs;
};

void call_log_deinit(struct call_log *log);

/* Gives the next call before `time_ns`, as its return addresses, innermost first. It has none where
 * calls may have gone unseen. They are borrowed until the next use, whose time must be no earlier.
 * The first use starts the log. Only for processors whose call instruction pushes the return
 * address. */
bool call_log_next(struct call_log *log, int32_t tid, uint64_t function_addr, uint64_t time_ns,
                   struct cursor *ret);
/* Whether calls keep coming too fast. */
bool call_log_is_outrun(const struct call_log *log);
