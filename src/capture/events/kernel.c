#include "capture/events/kernel.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"

int kernel_open_event(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
                      unsigned long flags) {
    struct perf_event_attr sized = *attr;
    sized.size = sizeof sized;
    return (int)syscall(SYS_perf_event_open, &sized, pid, cpu, group_fd,
                        flags | PERF_FLAG_FD_CLOEXEC);
}

bool kernel_accepts(struct perf_event_attr attr) {
    attr.disabled = 1;
    AUTO_CLOSE int fd = kernel_open_event(&attr, 0, -1, -1, 0);
    return fd >= 0;
}

struct perf_event_attr kernel_dummy_attr(void) {
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

/* Whether the kernel takes a dummy event with these members set. */
#define ACCEPTS(...)                                                                               \
    kernel_accepts((struct perf_event_attr){                                                       \
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, __VA_ARGS__})

static bool reads_inherited(void) {
    return ACCEPTS(.exclude_kernel = 1, .inherit = 1,
                   .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID);
}

struct error *kernel_probe(struct kernel_support *ret) {
    struct perf_event_attr dummy = kernel_dummy_attr();
    AUTO_CLOSE int fd = kernel_open_event(&dummy, 0, -1, -1, 0);
    if (fd < 0)
        return kernel_explain(errno, "any event", &dummy, 0);
    *ret = (struct kernel_support){
        .may_sample_kernel = ACCEPTS(.exclude_kernel = 0),
        .has_pmu = kernel_accepts((struct perf_event_attr){.type = PERF_TYPE_HARDWARE,
                                                           .config = PERF_COUNT_HW_CPU_CYCLES,
                                                           .sample_period = 1000000,
                                                           .exclude_kernel = 1}),
        .has_ksymbols = ACCEPTS(.exclude_kernel = 1, .ksymbol = 1),
        .has_build_ids = ACCEPTS(.exclude_kernel = 1, .build_id = 1),
        .counts_lost = ACCEPTS(.exclude_kernel = 1, .read_format = PERF_FORMAT_LOST),
        .reads_inherited = reads_inherited(),
    };
    return NULL;
}

uint64_t kernel_steady_hz(void) {
    long long max_rate = file_number(MAX_RATE_SETTING, INT64_MAX);
    return (uint64_t)MAX(max_rate / 2, 1);
}

static struct error *explain_denial(const char *name, const struct perf_event_attr *attr, int pid) {
    long long level = file_number(PARANOID_SETTING, 2);
    int needed = pid < 0 ? 0 : attr->exclude_kernel ? 2 : 1;
    const char *purpose = pid < 0                ? "a whole machine or cgroup"
                          : attr->exclude_kernel ? "your own programs"
                                                 : "the kernel";
    if (geteuid() && level > needed)
        return error_new("not allowed to open %s: kernel.perf_event_paranoid is %lld, and "
                         "measuring %s needs %d or less.\nRun sonde with sudo, or allow it with: "
                         "sudo sysctl kernel.perf_event_paranoid=%d",
                         name, level, purpose, needed, needed);
    if (geteuid() && pid > 0)
        return error_new("not allowed to measure process %d: it is another user's, or has changed "
                         "its credentials.\nRun sonde with sudo",
                         pid);
    return error_new("not allowed to open %s, though kernel.perf_event_paranoid (%lld) allows it: "
                     "a container or a security module forbids perf_event_open.\nIn Docker, add: "
                     "--cap-add PERFMON --cap-add SYS_PTRACE",
                     name, level);
}

static struct error *explain_unsupported(int code, const char *name,
                                         const struct perf_event_attr *attr) {
    long long max_rate = file_number(MAX_RATE_SETTING, INT64_MAX);
    if (code == EINVAL && attr->freq && attr->sample_freq > (uint64_t)max_rate)
        return error_new("cannot sample %s at %" PRIu64 " Hz: kernel.perf_event_max_sample_rate is "
                         "%lld.\nAsk for less, or allow it with: sudo sysctl "
                         "kernel.perf_event_max_sample_rate=%" PRIu64,
                         name, (uint64_t)attr->sample_freq, max_rate, (uint64_t)attr->sample_freq);
    bool is_hardware = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
    if (is_hardware &&
        !kernel_accepts((struct perf_event_attr){.type = PERF_TYPE_HARDWARE, .exclude_kernel = 1}))
        return error_new("cannot measure %s: this machine has no hardware counters (no PMU), as is "
                         "usual in a virtual machine.\nUse a software event such as cpu-clock; "
                         "'sonde list' shows what works here",
                         name);
    if (code == EINVAL && is_hardware && kernel_accepts(*attr))
        return error_new("cannot measure %s here, though it works alone.\nIf it is in a group, "
                         "split that: a group must fit one PMU's counters at once",
                         name);
    if (code == EOPNOTSUPP)
        return error_new("cannot measure %s: this processor cannot sample it, or not with these "
                         "modifiers.\n'sonde stat' may still count it",
                         name);
    return error_new("cannot measure %s: this %s does not offer it in this form (%s).\n'sonde "
                     "list' shows what works here",
                     name, is_hardware ? "processor" : "kernel", strerror(code));
}

static struct error *explain(int code, const char *name, const struct perf_event_attr *attr,
                             int pid) {
    if (code == EINVAL && pid > 0 && attr->read_format & PERF_FORMAT_GROUP && !reads_inherited())
        return error_new("cannot sample the group of %s on a command or -p: that needs Linux "
                         "6.12.\nLeave out :S, or use -a or --cgroup",
                         name);
    switch (code) {
    case EACCES:
    case EPERM:
        return explain_denial(name, attr, pid);
    case ENOENT:
    case ENODEV:
    case EINVAL:
    case EOPNOTSUPP:
        return explain_unsupported(code, name, attr);
    case ENOSYS:
        return error_new("this kernel or sandbox has no perf_event_open (CONFIG_PERF_EVENTS)");
    case EMFILE:
        return error_new("out of file descriptors at %s: each event takes one per CPU and "
                         "thread.\nRaise the limit with: ulimit -n 65536",
                         name);
    default:
        return error_new("cannot open %s: %s", name, strerror(code));
    }
}

struct error *kernel_explain(int code, const char *name, const struct perf_event_attr *attr,
                             int pid) {
    struct error *error = explain(code, name, attr, pid);
    error->system_code = code;
    return error;
}
