#include "capture/events/event_set.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "capture/events/cpus.h"
#include "capture/events/kernel.h"

enum {
    ATTACH_ATTEMPTS = 3,
    READ_WORDS = 3 + 3 * REQUEST_LIMIT,
};

/* Where one descriptor of each request is opened. */
struct place {
    int32_t tid; /* -1 for the whole CPU */
    int cgroup_fd;
    uint32_t cpu;
};

static bool belongs(const struct event_request *request, struct place place,
                    const struct target *target) {
    if (request->cpus.count && place.cpu != ANY_CPU && !cpus_contain(&request->cpus, place.cpu))
        return false;
    bool is_whole_cpu = place.tid < 0 && place.cgroup_fd < 0;
    return is_whole_cpu == (request->whole_machine || target->spec->kind == TARGET_MACHINE);
}

static int open_one(const struct event_set *set, const struct event_request *request,
                    struct place place, int leader_fd) {
    struct perf_event_attr attr = request->attr;
    attr.inherit = place.tid >= 0 && !request->stays_behind;
    attr.disabled = leader_fd < 0;
    attr.enable_on_exec = attr.disabled && place.tid >= 0 && set->starts_at_exec;
    bool in_cgroup = place.cgroup_fd >= 0;
    int pid = in_cgroup ? place.cgroup_fd : place.tid;
    unsigned long flags = in_cgroup ? PERF_FLAG_PID_CGROUP : 0;
    int fd = kernel_open_event(&attr, pid, (int)place.cpu, leader_fd, flags);
    bool is_generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
    if (fd >= 0 || !is_generic || !request->of_some_cores || place.cpu == ANY_CPU)
        return fd;
    /* Before Linux 6.6 on Arm, a generic event cannot name its PMU. On one CPU it need not, as only
     * that CPU's PMU takes it. */
    attr.config &= PERF_HW_EVENT_MASK;
    return kernel_open_event(&attr, pid, (int)place.cpu, leader_fd, flags);
}

static struct error *explain(const struct event_request *request, struct place place, int code) {
    if (place.cgroup_fd >= 0 && code == ENOENT && kernel_accepts(request->attr))
        return error_new(
            "perf events cannot follow this cgroup.\nName one of the cgroup2 hierarchy "
            "or of the perf_event controller; on a fresh cgroup2 mount, first enable "
            "any controller in its cgroup.subtree_control");
    return kernel_explain(code, request->name, &request->attr, place.tid);
}

static struct error *open_at(struct event_set *set, const struct target *target,
                             struct place place) {
    int leader_fd = -1;
    vec_each (request, set->requests) {
        if (!request->in_group)
            leader_fd = -1;
        if (!belongs(request, place, target))
            continue;
        struct open_event event = {open_one(set, request, place, leader_fd),
                                   (uint32_t)(request - set->requests->at), place.cpu, place.tid};
        if (event.fd < 0) /* a thread may have ended since it was listed */
            return errno == ESRCH ? NULL : explain(request, place, errno);
        ioctl(event.fd, PERF_EVENT_IOC_ID, &event.id);
        vec_push(&set->events, event);
        if (leader_fd < 0)
            leader_fd = event.fd;
    }
    return NULL;
}

static struct error *open_on_cpus(struct event_set *set, const struct target *target,
                                  struct place place, const u32_list *cpus) {
    vec_each (cpu, cpus) {
        place.cpu = *cpu;
        TRY(open_at(set, target, place));
    }
    return NULL;
}

static void close_events(struct event_set *set) {
    while (set->events.count)
        close(set->events.at[--set->events.count].fd);
}

struct known_thread {
    uint32_t key;
};

/* A thread that started meanwhile may or may not have inherited events, and opening more on it
 * could count it twice. So the only exact remedy is to start again. */
static struct error *attach_once(struct event_set *set, const struct target *target,
                                 const u32_list *cpus) {
    AUTO(vec_free) u32_list before = {0}, after = {0};
    AUTO(map_free) MAP(struct known_thread) opened = {0};
    target_list_threads(target, &before);
    vec_each (tid, &before) {
        if (map_get(&opened, *tid))
            continue;
        map_put(&opened, *tid);
        TRY(open_on_cpus(set, target, (struct place){(int32_t)*tid, -1}, cpus));
    }
    target_list_threads(target, &after);
    set->may_miss_threads = false;
    vec_each (tid, &after)
        set->may_miss_threads |= !map_get(&opened, *tid);
    return NULL;
}

static struct error *attach(struct event_set *set, const struct target *target,
                            const u32_list *cpus) {
    for (int attempt = 1;; attempt++) {
        TRY(attach_once(set, target, cpus));
        if (!set->may_miss_threads || attempt == ATTACH_ATTEMPTS)
            return NULL;
        close_events(set);
    }
}

/* An inherited uprobe silently loses hits once the scheduler has swapped the contexts of two
 * relatives and one exits. PERF_SAMPLE_READ prevents the swap from Linux 6.12 on. Before that, an
 * event on the same probe for all tasks, never enabled, keeps the breakpoints in place. */
static struct error *open_keepers(struct event_set *set, const u32_list *cpus) {
    vec_each (request, set->requests) {
        if (!request->needs_every_hit || request->attr.sample_type & PERF_SAMPLE_READ)
            continue;
        struct perf_event_attr attr = {
            .type = request->attr.type, .config = request->attr.config, .disabled = 1};
        int fd = kernel_open_event(&attr, -1, cpus->at[0] == ANY_CPU ? 0 : (int)cpus->at[0], -1, 0);
        if (fd < 0)
            return kernel_explain(errno, request->name, &attr, -1);
        vec_push(&set->keepers, fd);
    }
    return NULL;
}

struct error *event_set_open(struct event_set *set, const request_list *requests,
                             const struct target *target, const u32_list *cpus) {
    enum target_kind kind = target->spec->kind;
    *set = (struct event_set){.requests = requests, .starts_at_exec = kind == TARGET_COMMAND};
    if (kind == TARGET_COMMAND || kind == TARGET_PROCESSES)
        TRY(open_keepers(set, cpus));
    if (kind == TARGET_COMMAND)
        TRY(open_on_cpus(set, target, (struct place){target->launch.pid, -1}, cpus));
    else if (kind == TARGET_PROCESSES)
        TRY(attach(set, target, cpus));
    else if (kind == TARGET_CGROUP)
        TRY(open_on_cpus(set, target, (struct place){-1, target->cgroup_fd}, cpus));
    return open_on_cpus(set, target, (struct place){-1, -1}, cpus);
}

struct error *event_set_add_clock(struct event_set *set, const struct target *target) {
    struct perf_event_attr attr = kernel_dummy_attr();
    attr.inherit = attr.enable_on_exec = 1;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    set->clock_fd = kernel_open_event(&attr, target->launch.pid, -1, -1, 0);
    set->has_clock = set->clock_fd >= 0;
    return set->has_clock ? NULL : kernel_explain(errno, "a clock", &attr, target->launch.pid);
}

uint64_t event_set_clock_ns(const struct event_set *set) {
    struct {
        uint64_t count, running_ns;
    } value;
    return set->has_clock && read(set->clock_fd, &value, sizeof value) == sizeof value
               ? value.running_ns
               : 0;
}

void event_set_close(struct event_set *set) {
    if (set->has_clock)
        close(set->clock_fd);
    set->has_clock = false;
    close_events(set);
    vec_each (fd, &set->keepers)
        close(*fd);
    vec_free(&set->keepers);
    vec_free(&set->events);
}

void event_set_enable(const struct event_set *set) {
    vec_each (event, &set->events)
        if (!set->starts_at_exec || event->tid < 0)
            ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void event_set_disable(const struct event_set *set) {
    for (size_t i = set->events.count; i--;)
        ioctl(set->events.at[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

struct perf_value event_set_read(const struct event_set *set, const struct open_event *event) {
    uint64_t words[READ_WORDS], format = set->requests->at[event->request].attr.read_format;
    ssize_t size = read(event->fd, words, sizeof words);
    struct cursor values = cursor_over(words, (size_t)MAX(size, 0));
    for (struct perf_value value = {0}; perf_next_value(&values, format, &value);)
        if (!(format & PERF_FORMAT_ID) || value.id == event->id)
            return value;
    return (struct perf_value){0};
}
