/* One perf event to be opened on a target. */
#pragma once
#include <linux/perf_event.h>
#include <stdbool.h>

#include "base/vec.h"

enum {
    REQUEST_LIMIT = 64, /* events that the user may name in one run */
};

struct event_request {
    char *name; /* as reports show it. Requests of one name are one event: a hybrid CPU's halves */
    char *description; /* may be NULL */
    /* What to count, and how often to sample it. Whoever opens the request adds the rest: scope,
     * clock, and the identifier, thread, time and CPU in each sample. */
    struct perf_event_attr attr;
    u32_list cpus;        /* where its PMU exists; empty for everywhere */
    bool in_group;        /* joins the nearest earlier request that is not itself a member */
    bool levels_chosen;   /* the user said :u or :k, so the kernel is not dropped silently */
    bool marks_only;      /* its records are hits or switches, not samples of a profile */
    bool wants_stack;     /* marks that get the stack that samples get */
    bool whole_machine;   /* opened on every CPU for every task, whatever the target */
    bool needs_every_hit; /* a uprobe: see event_set.c on what inheritance loses */
    bool stays_behind;    /* new tasks do not inherit it */
    bool read_by_leader;  /* it only counts; its group's leader reads it in each sample */
    uint32_t unit_mask;
    unsigned max_precise; /* of its PMU; 0 if the user wants no precision */
    bool of_some_cores;   /* its PMU is one of a hybrid processor's */
    double scale;         /* a count times this is in `unit`; 0 unless sysfs gives either */
    char unit[32];
};

typedef VEC(struct event_request) request_list;

static inline void request_list_free(request_list *requests) {
    vec_each (request, requests) {
        free(request->name);
        free(request->description);
        vec_free(&request->cpus);
    }
    vec_free(requests);
}

/* The time to scale a count to, given that its target ran for `target_ns`. Only hardware events
 * take turns, and a shortfall under 1 % comes from events being enabled one after another. */
static inline uint64_t request_enabled_ns(const struct event_request *request, uint64_t running_ns,
                                          uint64_t target_ns) {
    bool may_take_turns =
        request->attr.type != PERF_TYPE_SOFTWARE && request->attr.type != PERF_TYPE_TRACEPOINT;
    return may_take_turns && running_ns < target_ns - target_ns / 100 ? target_ns : running_ns;
}
