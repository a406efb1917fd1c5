#include "resolve/runtimes/call_log.h"

#include "base/clock.h"

enum {
    RING_BYTES = 64 << 10,
    LARGEST_RECORD = 64 + 8 * (PERF_MAX_STACK_DEPTH + 1),
    MOST_ALLOWED = 256,
    OVERRUNS_BELIEVED = 3,
    CALL_SPACING_NS = 500000, /* in the long run */
};

static const uint64_t shortest_rest_ns = 50 * NS_PER_MS, longest_rest_ns = 2 * NS_PER_S;

void call_log_deinit(struct call_log *log) {
    trap_close(&log->trap);
    vec_free(&log->calls);
    vec_free(&log->addrs);
}

static void add_call(struct call_log *log, struct cursor sample) {
    struct logged_call call = {cursor_u64(&sample), (uint32_t)log->addrs.count};
    struct cursor chain = cursor_split(&sample, cursor_u64(&sample), sizeof(uint64_t));
    cursor_bytes(&chain, 2 * sizeof(uint64_t)); /* the user's mark, and the function itself */
    bool has_top = cursor_u64(&sample);
    uint64_t return_addr = cursor_u64(&sample);
    has_top &= cursor_u64(&sample) > 0;
    /* The hit that met the earlier limit may have stopped the breakpoint, whatever its time: the
     * kernel counts a hit before it takes the time, and stops the event later still. */
    bool may_be_last = ++log->hits >= log->allowed || log->hits == log->allowed_before;
    if (has_top && !may_be_last) {
        vec_push(&log->addrs, return_addr);
        while (chain.left)
            vec_push(&log->addrs, cursor_u64(&chain));
    }
    call.count = (uint32_t)log->addrs.count - call.first;
    vec_push(&log->calls, call);
}

static void rest(struct call_log *log) {
    trap_close(&log->trap);
    log->hits = log->allowed = log->allowed_before = 0;
    log->rest_ns = MIN(MAX(2 * log->rest_ns, shortest_rest_ns), longest_rest_ns);
    log->rests_until_ns = log->read_ns + log->rest_ns;
}

static void read_calls(struct call_log *log) {
    AUTO(buffer_deinit) struct buffer records = {0};
    trap_take(&log->trap, &records);
    bool may_have_lost = records.count + LARGEST_RECORD > log->trap.ring_bytes;
    for (struct cursor in = cursor_over(records.at, records.count); in.left;) {
        uint32_t type = cursor_u32(&in), size = cursor_u32(&in) >> 16;
        struct cursor body = cursor_split(&in, size - sizeof(struct perf_event_header), 1);
        if (type == PERF_RECORD_SAMPLE)
            add_call(log, body);
        else
            may_have_lost = true;
    }
    if (may_have_lost) {
        log->calls.count = 0;
        vec_push(&log->calls, (struct logged_call){0});
    }
    if (may_have_lost || log->hits >= log->allowed) {
        log->overruns++;
        rest(log);
    } else {
        log->rest_ns /= 2;
    }
}

static void allow_more(struct call_log *log, uint64_t wanted) {
    uint64_t more = MIN(wanted, MOST_ALLOWED - (log->allowed - log->hits));
    if (!more || !trap_allow(&log->trap, (unsigned)more))
        return;
    log->allowed_before = log->allowed;
    log->allowed += more;
    log->allowed_ns = clock_ns(CLOCK_MONOTONIC);
}

static void start(struct call_log *log, int32_t tid, uint64_t function_addr) {
    struct perf_event_attr attr = {.bp_type = HW_BREAKPOINT_X,
                                   .bp_addr = function_addr,
                                   .bp_len = sizeof(long),
                                   .sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER,
                                   .sample_stack_user = sizeof(uint64_t),
                                   .exclude_callchain_kernel = 1};
    if (trap_open(&log->trap, tid, attr, RING_BYTES) && log->trap.ring)
        allow_more(log, MOST_ALLOWED);
    else
        rest(log);
}

static void catch_up(struct call_log *log, int32_t tid, uint64_t function_addr) {
    log->read_ns = clock_ns(CLOCK_MONOTONIC);
    log->calls.count = log->next_call = log->addrs.count = 0;
    if (log->trap.is_open)
        read_calls(log);
    if (log->trap.is_open)
        allow_more(log, (log->read_ns - log->allowed_ns) / CALL_SPACING_NS);
    else if (log->read_ns >= log->rests_until_ns)
        start(log, tid, function_addr);
}

bool call_log_next(struct call_log *log, int32_t tid, uint64_t function_addr, uint64_t time_ns,
                   struct cursor *ret) {
    if (time_ns > log->read_ns && log->next_call == log->calls.count)
        catch_up(log, tid, function_addr);
    if (log->next_call == log->calls.count || log->calls.at[log->next_call].time_ns >= time_ns)
        return false;
    const struct logged_call *call = &log->calls.at[log->next_call++];
    *ret = cursor_over(call->count ? log->addrs.at + call->first : NULL,
                       call->count * sizeof *log->addrs.at);
    return true;
}

bool call_log_is_outrun(const struct call_log *log) {
    return log->overruns >= OVERRUNS_BELIEVED;
}
