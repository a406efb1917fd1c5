#include "capture/events/sampling.h"

#include <time.h>

#include "capture/events/event_names.h"
#include "capture/events/precision.h"

enum {
    RECORD_OVERHEAD = 512, /* a sample's registers and call chain */
    SMALLEST_COPY = 1024,
    AMPLE_COPY = 36 << 10,
    LEAF_COPY = 256, /* holds the return address that a frame-pointer chain skips */
    SMALLEST_RING = 512 << 10,
    LARGEST_RING = 16 << 20,
    USUAL_OCCURRENCES_HZ = 31000, /* of faults or switches in a program that has many */
};

/* How long a ring should last without its reader; how long it must, if that leaves an ample copy;
 * and how long in any case. */
static const double wanted_hold_s = 0.12, safe_hold_s = 0.045, least_hold_s = 0.015;
/* Events a second on one CPU, at worst: hardware events, and faults or hits that are sampled. */
static const double hardware_rate = 4e9, software_rate = 4e5;
/* Switches and other marks with stacks come in bursts, but seldom faster than this for long. */
static const double mark_rate = 4e4;

static bool has_stack(const struct event_request *request) {
    return request->attr.sample_period && (!request->marks_only || request->wants_stack);
}

static bool is_rare(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE && !event_is_clock(attr) &&
           attr->config != PERF_COUNT_SW_PAGE_FAULTS &&
           attr->config != PERF_COUNT_SW_PAGE_FAULTS_MIN &&
           attr->config != PERF_COUNT_SW_CONTEXT_SWITCHES;
}

static void prepare_records(const struct sampling *sampling, struct perf_event_attr *attr) {
    attr->sample_type |=
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    attr->read_format |= PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING |
                         (sampling->support.counts_lost ? PERF_FORMAT_LOST : 0);
    attr->sample_id_all = 1;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

struct event_request sampling_side_request(const struct sampling *sampling) {
    struct event_request request = {
        .name = xstrdup("process tracking"), .attr = kernel_dummy_attr(), .marks_only = true};
    struct perf_event_attr *attr = &request.attr;
    prepare_records(sampling, attr);
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    attr->context_switch = sampling->switches;
    if (sampling->switches && !sampling->support.may_sample_kernel) {
        attr->config = PERF_COUNT_SW_PAGE_FAULTS;
        attr->sample_period = SAMPLING_FAULT_PERIOD;
    }
    attr->build_id = sampling->support.has_build_ids;
    attr->ksymbol = sampling->support.has_ksymbols;
    return request;
}

/* Asked for a frequency, the kernel sets a software event's period by the time between its last two
 * occurrences. After a burst the period can be so long that thousands go unsampled, and the next
 * sample is blamed for them. A fixed period has no such bias. */
static void choose_rate(const struct sampling *sampling, struct perf_event_attr *attr) {
    attr->freq = attr->type != PERF_TYPE_SOFTWARE || event_is_clock(attr);
    if (attr->freq)
        attr->sample_freq = sampling->frequency_hz;
    else
        attr->sample_period =
            is_rare(attr) ? 1 : (USUAL_OCCURRENCES_HZ / sampling->frequency_hz) | 1;
}

void sampling_prepare(const struct sampling *sampling, struct event_request *request) {
    struct perf_event_attr *attr = &request->attr;
    prepare_records(sampling, attr);
    attr->sample_type |= PERF_SAMPLE_IP;
    if (request->read_by_leader) {
        attr->freq = attr->sample_period = 0;
    } else if (!attr->sample_period) {
        choose_rate(sampling, attr);
    }
    /* Asked for its period, a software event with a fixed one samples every occurrence. */
    if (attr->freq || attr->sample_period == 1)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (!sampling->support.may_sample_kernel && !request->levels_chosen)
        attr->exclude_kernel = attr->exclude_hv = 1;
    attr->exclude_callchain_kernel |= attr->exclude_kernel;
    if (request->needs_every_hit && sampling->follows_tasks && sampling->support.reads_inherited)
        attr->sample_type |= PERF_SAMPLE_READ;
    if (attr->sample_period && !attr->precise_ip)
        attr->precise_ip = precision_choose(request);
}

/* Samples a second on one CPU, at worst. */
static double peak_rate(const struct event_request *request) {
    const struct perf_event_attr *attr = &request->attr;
    if (attr->freq)
        return (double)attr->sample_freq;
    bool is_software = attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT;
    double rate = request->marks_only || is_rare(attr) ? mark_rate
                  : event_is_clock(attr)               ? 1e9
                  : is_software                        ? software_rate
                                                       : hardware_rate;
    return rate / (double)attr->sample_period;
}

static uint32_t wanted_copy(const struct sampling *sampling) {
    if (sampling->stacks != SAMPLING_FULL_STACKS)
        return sampling->stacks == SAMPLING_FRAME_POINTERS ? LEAF_COPY : 0;
    return sampling->stack_bytes ? sampling->stack_bytes : SAMPLING_STACK_LIMIT;
}

size_t sampling_roomy_size(const struct sampling *sampling, const request_list *requests) {
    double bytes_per_s = 0;
    vec_each (request, requests)
        if (has_stack(request))
            bytes_per_s += peak_rate(request) * (wanted_copy(sampling) + RECORD_OVERHEAD);
        else if (request->attr.sample_period && !request->attr.mmap)
            bytes_per_s += software_rate * RECORD_OVERHEAD;
    return (size_t)MIN(bytes_per_s * wanted_hold_s, UINT32_MAX);
}

size_t sampling_ring_size(const struct sampling *sampling, const request_list *requests) {
    size_t size = SMALLEST_RING, roomy_size = sampling_roomy_size(sampling, requests);
    while (size < LARGEST_RING && size < roomy_size)
        size *= 2;
    return size;
}

/* The bytes a second that each event may write when those that want less give up the rest. */
static double fair_share(const struct sampling *sampling, const request_list *requests,
                         double bytes_per_s) {
    double share = 0;
    for (size_t round = 0; round < requests->count; round++) {
        double left = bytes_per_s, claimants = 0;
        vec_each (request, requests) {
            if (!has_stack(request))
                continue;
            double wanted = peak_rate(request) * (wanted_copy(sampling) + RECORD_OVERHEAD);
            left -= wanted <= share ? wanted : 0;
            claimants += wanted > share;
        }
        if (claimants == 0)
            break;
        share = left / claimants;
    }
    return share;
}

void sampling_add_stacks(const struct sampling *sampling, request_list *requests,
                         size_t ring_size) {
    double share = fair_share(sampling, requests, (double)ring_size / least_hold_s);
    double safe_share = fair_share(sampling, requests, (double)ring_size / safe_hold_s);
    vec_each (request, requests) {
        struct perf_event_attr *attr = &request->attr;
        if (!has_stack(request) || sampling->stacks == SAMPLING_NO_STACKS)
            continue;
        double fitting = MIN(share / peak_rate(request), (double)ring_size / 4) - RECORD_OVERHEAD;
        fitting = MIN(fitting, MAX(safe_share / peak_rate(request) - RECORD_OVERHEAD, AMPLE_COPY));
        uint32_t copy = wanted_copy(sampling);
        if (!sampling->stack_bytes)
            copy = (uint32_t)MIN(copy, MAX(fitting, SMALLEST_COPY));
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user |= sampling->register_mask;
        attr->sample_stack_user = MAX(attr->sample_stack_user, copy & ~7u);
    }
}
