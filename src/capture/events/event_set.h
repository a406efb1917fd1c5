/* Requests, opened on a target: one descriptor for each request, CPU and running thread. Threads
 * and processes that start later inherit theirs. */
#pragma once
#include "capture/events/request.h"
#include "capture/target/target.h"
#include "perfabi/record.h"

#define ANY_CPU UINT32_MAX

struct open_event {
    int fd;
    uint32_t request; /* its index */
    uint32_t cpu;     /* or ANY_CPU */
    int32_t tid;      /* -1 for a whole CPU or a cgroup */
    uint64_t id;
};

/* All zeroes is empty. */
struct event_set {
    const request_list *requests; /* borrowed */
    VEC(struct open_event) events;
    VEC(int) keepers;
    int clock_fd; /* if `has_clock` */
    bool has_clock;
    bool starts_at_exec;
    bool may_miss_threads; /* they kept starting while the events were being opened */
};

/* Opens every request, disabled, on those of `cpus` that it exists on. {ANY_CPU} suits counting on
 * tasks. Call event_set_close afterwards, also on failure. */
MUST_CHECK struct error *event_set_open(struct event_set *set, const request_list *requests,
                                        const struct target *target, const u32_list *cpus);
void event_set_close(struct event_set *set);

/* For a command that may run outside `cpus`: measures its time on all CPUs, which takes no ring. */
MUST_CHECK struct error *event_set_add_clock(struct event_set *set, const struct target *target);
/* That time so far; 0 without such a clock. */
uint64_t event_set_clock_ns(const struct event_set *set);

/* A command's events start at its exec, whatever is done here. */
void event_set_enable(const struct event_set *set);
void event_set_disable(const struct event_set *set);

/* One descriptor's totals, with those of the tasks that inherited it. Zeroes if it cannot be read.
 */
struct perf_value event_set_read(const struct event_set *set, const struct open_event *event);
