/* What this kernel offers and lets this user do, found by opening events on sonde itself, and the
 * explanation of a refusal. docs/kernels.md lists what needs which kernel. */
#pragma once
#include <linux/perf_event.h>
#include <stdint.h>

#include "base/error.h"

#define PARANOID_SETTING "/proc/sys/kernel/perf_event_paranoid"
#define MAX_RATE_SETTING "/proc/sys/kernel/perf_event_max_sample_rate"
#define MLOCK_SETTING "/proc/sys/kernel/perf_event_mlock_kb"

struct kernel_support {
    bool may_sample_kernel;
    bool has_pmu;         /* hardware counters that can sample */
    bool has_ksymbols;    /* Linux 5.1 */
    bool has_build_ids;   /* in mapping records: Linux 5.12 */
    bool counts_lost;     /* per event: Linux 6.0 */
    bool reads_inherited; /* PERF_SAMPLE_READ with inherit: Linux 6.12 */
};

/* Fails when this user may not use perf events at all. */
MUST_CHECK struct error *kernel_probe(struct kernel_support *ret);

/* The kernel lowers its limit by itself when samples take long. It throttles an event that reaches
 * the limit within one tick, so this is half of it. */
uint64_t kernel_steady_hz(void);

/* The system call, with close-on-exec. Gives -1 and errno on failure. */
int kernel_open_event(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
                      unsigned long flags);
/* Whether `attr` opens on sonde itself. */
bool kernel_accepts(struct perf_event_attr attr);
/* A disabled event that counts nothing, on the clock of recordings. */
struct perf_event_attr kernel_dummy_attr(void);

/* Why opening the event `name` gave `code`, and what mends it.
 * `pid` is the task it was opened on, or -1 for a whole CPU or a cgroup. */
struct error *kernel_explain(int code, const char *name, const struct perf_event_attr *attr,
                             int pid);
