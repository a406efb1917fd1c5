#include "capture/events/precision.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "capture/events/kernel.h"

enum {
    HIGHEST_SHARED = 2, /* the third level is tied to one counter, which events could not share */
    TRIAL_BYTES = 4 << 20,
    CACHE_LINE = 64,
};

enum trial {
    TRIAL_NOT_RUN,
    TRIAL_SILENT,
    TRIAL_FIRED,
};

/* Branches, loads, stores, and misses of the caches and the TLB, until the ring has a record. */
static void provoke_events(const volatile struct perf_event_mmap_page *ring) {
    volatile char *memory =
        mmap(NULL, TRIAL_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return;
    size_t lines = TRIAL_BYTES / CACHE_LINE;
    for (size_t step = 0, line = 0; step < lines && !ring->data_head; step++) {
        line = (line * 1664525 + 1013904223) % lines;
        memory[line * CACHE_LINE]++;
    }
    munmap((void *)memory, TRIAL_BYTES);
}

/* Given any frequency, the kernel starts with a period of 1, so the first occurrence is sampled. */
static enum trial run_trial(struct perf_event_attr attr, unsigned precise_ip) {
    attr.precise_ip = precise_ip;
    attr.freq = attr.sample_freq = attr.disabled = 1;
    attr.sample_type = PERF_SAMPLE_IP;
    AUTO_CLOSE int fd = kernel_open_event(&attr, 0, -1, -1, 0);
    size_t size = 2 * (size_t)getpagesize();
    struct perf_event_mmap_page *ring = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return TRIAL_NOT_RUN;
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    provoke_events(ring);
    enum trial trial = ring->data_head ? TRIAL_FIRED : TRIAL_SILENT;
    munmap(ring, size);
    return trial;
}

/* An event that the trial cannot provoke is silent at any precision, and keeps the highest. */
static bool never_fires(struct perf_event_attr attr) {
    return run_trial(attr, attr.precise_ip) == TRIAL_SILENT && run_trial(attr, 0) == TRIAL_FIRED;
}

unsigned precision_choose(const struct event_request *request) {
    struct perf_event_attr attr = request->attr;
    attr.precise_ip = MIN(request->max_precise, HIGHEST_SHARED);
    while (attr.precise_ip && (!kernel_accepts(attr) || never_fires(attr)))
        attr.precise_ip--;
    return attr.precise_ip;
}
