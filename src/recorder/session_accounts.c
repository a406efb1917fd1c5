#include "recorder/session_accounts.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "capture/events/cpus.h"
#include "resolve/resolver.h"

enum {
    SHORTFALL_PERIODS = 50,
    SKIPPED_PERCENT = 2, /* fewer are counted without a warning */
};

static bool is_side(const struct event_request *request) {
    return request->attr.mmap;
}

/* A ring says only how many records it lost. Each event knows how many of those were its own,
 * but counts among them the samples that were never taken, as for a timer that came late. */
static void settle_losses(const struct session_accounts *accounts, const struct perf_value *sums) {
    const request_list *requests = accounts->set->requests;
    uint64_t *counters = accounts->dict->counters, samples = 0;
    for (size_t i = 0; i < requests->count; i++) {
        uint64_t lost = sums[i].lost + accounts->losses->dropped.at[i];
        uint64_t skipped = accounts->losses->overflowed ? 0 : sums[i].lost;
        counters[COUNTER_SKIPPED_SAMPLES] += skipped;
        *(is_side(&requests->at[i]) ? &counters[COUNTER_LOST_RECORDS] : &samples) += lost - skipped;
        if (accounts->events[i] != NO_EVENT && skipped > SHORTFALL_PERIODS &&
            100 * skipped > SKIPPED_PERCENT * accounts->sample_counts[accounts->events[i]])
            dict_warn(accounts->dict,
                      "the kernel skipped %" PRIu64 " samples of %s, as it may on a busy "
                      "virtual machine; record at a lower rate",
                      skipped, requests->at[i].name);
        if (accounts->events[i] != NO_EVENT)
            accounts->dict->events.at[accounts->events[i]].lost += lost;
    }
    if (accounts->kernel_counts_lost)
        counters[COUNTER_LOST_SAMPLES] = samples;
    counters[COUNTER_LATE_RECORDS] = accounts->losses->late;
    counters[COUNTER_BAD_RECORDS] += accounts->losses->malformed;
}

/* The kernel's "enabled" time of a task's event on one CPU covers the task's time on all of them.
 * The side event runs whenever the target does, so its running time on each CPU is the measure. */
static void settle_events(const struct session_accounts *accounts, const struct perf_value *sums,
                          const u64_list *target_ns) {
    const struct event_set *set = accounts->set;
    for (size_t i = 0; i < set->requests->count; i++) {
        const struct event_request *request = &set->requests->at[i];
        if (accounts->events[i] == NO_EVENT)
            continue;
        uint64_t possible_ns = 0;
        for (uint32_t cpu = 0; cpu < target_ns->count; cpu++)
            if (!request->cpus.count || cpus_contain(&request->cpus, cpu))
                possible_ns += target_ns->at[cpu];
        struct event *event = &accounts->dict->events.at[accounts->events[i]];
        event->counted += sums[i].value;
        event->running_ns += sums[i].running_ns;
        event->enabled_ns += request_enabled_ns(request, sums[i].running_ns, possible_ns);
    }
}

/* Of the command's processes that have ended, by the kernel's own division. */
static uint64_t system_time_ns(const struct event_set *set) {
    struct rusage children;
    if (!set->starts_at_exec || getrusage(RUSAGE_CHILDREN, &children))
        return 0;
    return timeval_ns(children.ru_stime);
}

static uint64_t count_new_threads(const struct dict *dict) {
    uint64_t count = 0;
    vec_each (thread, &dict->threads)
        count += thread->start_ns > dict->origins.at[0].start_ns;
    return count;
}

/* A clock goes on counting in the kernel even where it may not sample. But each new thread can
 * leave up to a period of user time unsampled too, so that much needs the system time as proof.
 * With no clock among the events, the system time serves alone. */
static uint64_t unseen_kernel_ns(const struct session_accounts *accounts) {
    bool denied = false;
    for (event_id id = 0; id < accounts->dict->events.count; id++) {
        const struct event *event = &accounts->dict->events.at[id];
        denied |= event->flags & EVENT_KERNEL_DENIED;
        if (!(event->flags & EVENT_KERNEL_DENIED) || !(event->flags & EVENT_NANOSECONDS))
            continue;
        uint64_t period_ns = event_period_ns(event);
        uint64_t seen_ns = accounts->sampled_weights[id] + event->lost * period_ns;
        uint64_t missed_ns = event->counted - MIN(event->counted, seen_ns);
        uint64_t doubtful_ns = MIN(missed_ns, count_new_threads(accounts->dict) * period_ns);
        return MAX(missed_ns - doubtful_ns, MIN(missed_ns, system_time_ns(accounts->set)));
    }
    return denied ? system_time_ns(accounts->set) : 0;
}

/* What a task counts after its last sample is in no sample. That is little, unless tasks are short
 * beside the period or the period varies wildly. */
static void warn_of_shortfalls(const struct session_accounts *accounts) {
    struct dict *dict = accounts->dict;
    for (event_id id = 0; id < dict->events.count; id++) {
        const struct event *event = &dict->events.at[id];
        bool is_clock = event->flags & EVENT_NANOSECONDS;
        if (event->lost || event->throttles || event->flags & EVENT_TRACEPOINT ||
            (is_clock &&
             (!event_clocks_all_time(event) || dict->origins.at[0].scope == SCOPE_MACHINE)))
            continue;
        uint64_t hidden = is_clock ? dict->counters[COUNTER_UNSEEN_KERNEL_NS] : 0;
        uint64_t counted = event->counted - MIN(event->counted, hidden);
        uint64_t seen = accounts->sampled_weights[id], missed = counted - MIN(counted, seen);
        uint64_t period =
            event->period ? event->period : seen / MAX(accounts->sample_counts[id], 1);
        if (seen && missed > counted / 3 && missed / SHORTFALL_PERIODS > period)
            dict_warn(dict,
                      "the samples of %s stand for only %.0f %% of its count, as a thread's last "
                      "part of a period gives none; with short-lived threads, use a shorter period",
                      dict_event_name(dict, id), 100.0 * (double)seen / (double)counted);
    }
}

/* The trial before the run cannot provoke every event, and does not overrule the user's :p. One
 * that never fires may not count either, so a count of 0 does not show that nothing happened. */
static void warn_of_silence(const struct session_accounts *accounts) {
    struct dict *dict = accounts->dict;
    for (event_id id = 0; id < dict->events.count; id++) {
        const struct event *event = &dict->events.at[id];
        if (event->flags & EVENT_PRECISE && !accounts->sample_counts[id] && !event->lost &&
            event->running_ns && (!event->counted || event->counted > event->period))
            dict_warn(dict,
                      "%s gave no samples. It was precise, and on some machines a precise event "
                      "never fires: try it as NAME/precise=0/, without :p",
                      dict_event_name(dict, id));
    }
}

/* A rank that is short of memory has events on only some of the CPUs that it can reach. */
static void settle_missed_cpus(struct dict *dict, uint64_t everywhere_ns) {
    uint64_t *target_ns = &dict->counters[COUNTER_TARGET_CPU_NS];
    uint64_t missed_ns = everywhere_ns - MIN(everywhere_ns, *target_ns);
    *target_ns += missed_ns;
    if (missed_ns > MAX(*target_ns / 100, NS_PER_S / 100))
        dict_warn(
            dict,
            "%.2f s (%.0f %% of a rank's CPU time) went unsampled on CPUs that had no buffer, "
            "for lack of memory; have the launcher bind each rank, and see 'sonde doctor'",
            clock_seconds(missed_ns), 100.0 * (double)missed_ns / (double)*target_ns);
}

void session_settle_accounts(const struct session_accounts *accounts) {
    const struct event_set *set = accounts->set;
    AUTO_FREE struct perf_value *sums = xcalloc(set->requests->count, sizeof *sums);
    AUTO(vec_free) u64_list target_ns = {0}; /* by CPU */
    vec_each (event, &set->events) {
        struct perf_value value = event_set_read(set, event);
        sums[event->request].value += value.value;
        sums[event->request].running_ns += value.running_ns;
        sums[event->request].lost += value.lost;
        if (!is_side(&set->requests->at[event->request]))
            continue;
        vec_extend(&target_ns, event->cpu + 1);
        target_ns.at[event->cpu] += value.running_ns;
        if (accounts->dict->origins.at[0].scope != SCOPE_MACHINE)
            accounts->dict->counters[COUNTER_TARGET_CPU_NS] += value.running_ns;
    }
    settle_missed_cpus(accounts->dict, event_set_clock_ns(set));
    settle_losses(accounts, sums);
    settle_events(accounts, sums, &target_ns);
    accounts->dict->counters[COUNTER_UNSEEN_KERNEL_NS] = unseen_kernel_ns(accounts);
    warn_of_shortfalls(accounts);
    warn_of_silence(accounts);
}
