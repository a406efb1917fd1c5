/* A thread's latest call of one function, with its callers by frame pointers.
 *
 * A hardware breakpoint on the function takes each call's chain, which costs the thread about 10
 * µs. So it is allowed only some calls at a time, and rests where they come too fast. A call is
 * known to be the latest only if the breakpoint was still allowed another. */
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
    uint64_t rest_ns, rests_until_ns;
    VEC(struct logged_call) calls;
    size_t next_call; /* the first that is later than the last sample */
    u64_list addrs;
};

void call_log_deinit(struct call_log *log);

/* The return addresses of the last call before `time_ns`, innermost first; none if it is not known.
 * They are borrowed until the next call, whose time must be no earlier. The first call starts the
 * log. Only for processors whose call instruction pushes the return address. */
struct cursor call_log_latest(struct call_log *log, int32_t tid, uint64_t function_addr,
                              uint64_t time_ns);
