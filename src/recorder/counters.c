#include "recorder/counters.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/events/cpus.h"
#include "capture/rings/rings.h"

enum {
    RING_SIZE = 256 << 10,
};

/* What tasks that have ended counted on one descriptor, all together or one of them. */
struct ended {
    struct {
        uint64_t id;
        int64_t tid; /* ALL_ENDED for the sum */
    } key;
    struct perf_value value;
};

#define ALL_ENDED (-1)

struct known_thread {
    int32_t key;
    const char *name;
    bool is_new, has_ended, has_counts;
};

struct counters {
    request_list *requests;
    enum count_split split;
    struct event_set set;
    /* The rest serves the split by thread. */
    ring_list rings;
    struct perf_layout layout;
    struct drain *drain;
    MAP(struct ended) ended;
    MAP(struct known_thread) threads;
    struct strtab strings;
    bool lost;
};

static void prepare(struct event_request *request, const struct kernel_support *support,
                    enum count_split split) {
    struct perf_event_attr *attr = &request->attr;
    attr->freq = attr->sample_period = attr->sample_regs_user = 0;
    attr->read_format =
        PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
    attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr->sample_id_all = attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->inherit_stat = split == SPLIT_THREADS;
    if (!support->may_sample_kernel && !request->levels_chosen)
        attr->exclude_kernel = attr->exclude_hv = 1;
}

static bool needs_each_cpu(const request_list *requests, const struct target *target) {
    const struct event_request *before = NULL;
    vec_each (request, requests) {
        if (request->whole_machine || request->of_some_cores ||
            (before && !strcmp(before->name, request->name)))
            return true;
        before = request;
    }
    return target->spec->kind == TARGET_CGROUP || target->spec->kind == TARGET_MACHINE;
}

static void name_thread(struct counters *counters, int32_t tid, const char *name) {
    map_put(&counters->threads, tid)->name = strtab_keep(&counters->strings, name);
}

const char *counters_thread_name(struct counters *counters, int32_t tid) {
    if (!map_put(&counters->threads, tid)->name) {
        AUTO_FREE char *name = file_text("/proc/%d/comm", tid);
        name_thread(counters, tid, name);
    }
    return map_put(&counters->threads, tid)->name;
}

/* With inherit_stat, each task that ends writes its counts to a ring. */
static struct error *follow_threads(struct counters *counters, const u32_list *cpus) {
    TRY(rings_add(&counters->rings, cpus, SIZE_MAX, &(size_t){RING_SIZE}));
    vec_each (request, counters->requests)
        perf_layout_add_attr(&counters->layout, &request->attr);
    vec_each (event, &counters->set.events) {
        TRY(rings_connect(&counters->rings, event->cpu, event->fd));
        perf_layout_add_id(&counters->layout, event->request, event->id);
        counters_thread_name(counters, event->tid);
    }
    return drain_create(&counters->rings, NULL, &counters->layout, 100 * NS_PER_MS,
                        &counters->drain);
}

/* The first request is a dummy that runs whenever the target does. The kernel's own "enabled" time
 * of a task's event on one CPU covers the task's time on every CPU, and would scale wrongly. */
static struct error *open_all(struct counters *counters, const struct target *target,
                              const struct kernel_support *support, const u32_list *chosen_cpus) {
    request_list *requests = counters->requests;
    struct event_request reference = {xstrdup("time"), .attr = kernel_dummy_attr()};
    reference.attr.comm = reference.attr.task = counters->split == SPLIT_THREADS;
    vec_push(requests, reference);
    memmove(requests->at + 1, requests->at, (requests->count - 1) * sizeof reference);
    requests->at[0] = reference;
    /* The scheduler swaps the events of tasks whose events are all alike, and pairs up their counts
     * by position, which differs between the first task and the rest. This keeps that one apart. */
    if (counters->split == SPLIT_THREADS)
        vec_push(requests, (struct event_request){xstrdup("marker"), .attr = kernel_dummy_attr(),
                                                  .stays_behind = true});
    vec_each (request, requests)
        prepare(request, support, counters->split);

    AUTO(vec_free) u32_list every = {0};
    if (counters->split != SPLIT_NONE || needs_each_cpu(requests, target))
        cpus_online(&every);
    else
        vec_push(&every, ANY_CPU);
    const u32_list *cpus = chosen_cpus->count ? chosen_cpus : &every;
    TRY(event_set_open(&counters->set, requests, target, cpus));
    return counters->split == SPLIT_THREADS ? follow_threads(counters, cpus) : NULL;
}

struct error *counters_create(request_list *requests, const struct target *target,
                              const struct kernel_support *support, enum count_split split,
                              const u32_list *cpus, struct counters **ret) {
    struct counters *counters = xcalloc(1, sizeof *counters);
    counters->requests = requests;
    counters->split = split;
    struct error *error = open_all(counters, target, support, cpus);
    if (error)
        counters_destroy(counters);
    else
        *ret = counters;
    return error;
}

void counters_destroy(struct counters *counters) {
    if (!counters)
        return;
    drain_destroy(counters->drain);
    event_set_close(&counters->set);
    rings_free(&counters->rings);
    perf_layout_deinit(&counters->layout);
    map_free(&counters->ended);
    map_free(&counters->threads);
    strtab_deinit(&counters->strings);
    free(counters);
}

void counters_start(struct counters *counters) {
    event_set_enable(&counters->set);
}

void counters_stop(struct counters *counters) {
    event_set_disable(&counters->set);
    if (counters->drain)
        drain_stop(counters->drain);
    counters_pump(counters);
}

int counters_fd(const struct counters *counters) {
    return counters->drain ? drain_fd(counters->drain) : -1;
}

static void add_value(struct perf_value *sum, const struct perf_value *part) {
    sum->value += part->value;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
}

static void note_ended(struct counters *counters, const struct perf_record *record) {
    struct cursor read = record->sample.read;
    struct perf_value value = {0};
    if (!perf_next_value(&read, record->sample.read_format, &value))
        return;
    map_put(&counters->threads, record->tid)->has_counts = true;
    add_value(&map_put(&counters->ended, value.id, record->tid)->value, &value);
    add_value(&map_put(&counters->ended, value.id, ALL_ENDED)->value, &value);
}

static void note_fork(struct counters *counters, const struct perf_record *record) {
    name_thread(counters, record->tid, counters_thread_name(counters, record->other.tid));
    map_put(&counters->threads, record->tid)->is_new = true;
}

void counters_pump(struct counters *counters) {
    if (!counters->drain)
        return;
    drain_collect(counters->drain);
    for (const struct perf_record *record; (record = drain_next(counters->drain));) {
        if (record->type == PERF_RECORD_READ)
            note_ended(counters, record);
        else if (record->type == PERF_RECORD_COMM)
            name_thread(counters, record->tid, record->comm);
        else if (record->type == PERF_RECORD_FORK)
            note_fork(counters, record);
        else if (record->type == PERF_RECORD_EXIT)
            map_put(&counters->threads, record->tid)->has_ended = true;
        counters->lost |= record->type == PERF_RECORD_LOST;
    }
}

/* Some kernels, such as Linux 6.12.117, write no counts at all when a task ends. */
bool counters_lost_threads(const struct counters *counters) {
    vec_each (thread, &counters->threads)
        if (thread->is_new && thread->has_ended && !thread->has_counts)
            return true;
    return counters->lost;
}

/* `reference` is the dummy's value for the same task and CPU. */
static void add_count(const struct counters *counters, const struct open_event *event, int32_t tid,
                      struct perf_value value, struct perf_value reference, count_map *ret) {
    const struct event_request *requests = counters->requests->at;
    uint32_t first = event->request;
    while (first > 1 && !strcmp(requests[first - 1].name, requests[first].name))
        first--;
    int32_t who = counters->split == SPLIT_CPUS      ? (int32_t)event->cpu
                  : counters->split == SPLIT_THREADS ? tid
                                                     : -1;
    bool of_task_on_cpu = event->tid >= 0 && event->cpu != ANY_CPU;
    struct count *count = map_put(ret, who, first);
    count->value += value.value;
    count->running_ns += value.running_ns;
    count->enabled_ns +=
        request_enabled_ns(&requests[event->request], value.running_ns,
                           of_task_on_cpu ? reference.running_ns : value.enabled_ns);
}

static struct perf_value ended_value(const struct counters *counters, uint64_t id, int64_t tid) {
    const struct ended *ended = map_get(&counters->ended, id, tid);
    return ended ? ended->value : (struct perf_value){0};
}

static struct perf_value read_own(const struct counters *counters, const struct open_event *event) {
    struct perf_value own = event_set_read(&counters->set, event);
    struct perf_value others = ended_value(counters, event->id, ALL_ENDED);
    own.value -= MIN(own.value, others.value);
    own.running_ns -= MIN(own.running_ns, others.running_ns);
    return own;
}

struct descriptor {
    uint64_t key; /* its id */
    const struct open_event *event, *reference;
};

void counters_read(struct counters *counters, count_map *ret) {
    AUTO(map_free) MAP(struct descriptor) descriptors = {0};
    const struct open_event *reference = counters->set.events.at;
    struct perf_value reference_value = {0};
    map_clear(ret);
    vec_each (event, &counters->set.events) {
        if (!event->request) {
            reference_value = read_own(counters, reference = event);
            continue;
        }
        if (counters->requests->at[event->request].stays_behind)
            continue;
        *map_put(&descriptors, event->id) = (struct descriptor){event->id, event, reference};
        add_count(counters, event, event->tid, read_own(counters, event), reference_value, ret);
    }
    vec_each (ended, &counters->ended) {
        const struct descriptor *of = map_get(&descriptors, ended->key.id);
        if (of && ended->key.tid != ALL_ENDED)
            add_count(counters, of->event, (int32_t)ended->key.tid, ended->value,
                      ended_value(counters, of->reference->id, ended->key.tid), ret);
    }
}
