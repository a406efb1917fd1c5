#include "resolve/resolver.h"

#include "base/clock.h"
#include "resolve/stacks/stacks.h"
#include "resolve/tasks/tasks.h"

enum {
    MISC_LOST_BY_FILTER = 1 << 15, /* perf's own BPF filter, which is no loss */
    SAMPLED_TASKS = 256,
};

/* The last reading of a counter that samples carry. Inherited counters read per thread. */
struct reading {
    struct {
        uint64_t id, tid;
    } key;
    uint64_t value;
};

struct throttle {
    struct {
        uint32_t attr, cpu;
    } key;
    uint64_t since_ns;
};

struct cpu_state {
    uint32_t key;
    int32_t tid; /* who was last switched in */
};

/* What a recent sample's pid and tid stood for. */
struct sampled_task {
    uint64_t epoch;
    int32_t pid, tid;
    thread_id thread;
    struct space *space; /* NULL until it is needed */
};

struct resolver {
    struct resolver_config config;
    struct dict *dict;
    struct tasks tasks;
    struct stacks *stacks;
    struct batch batch;
    VEC(struct resolver_binding) bindings;
    MAP(struct reading) readings;
    MAP(struct throttle) throttles;
    MAP(struct cpu_state) cpus;
    bool ignores_switches;
    uint64_t ring_losses, event_losses;
    uint64_t maps_doubted_ns;
    uint64_t monotonic_ns; /* as `images` was last told */
    uint64_t task_epoch;   /* grows with each record that may change what ids stand for */
    struct sampled_task sampled[SAMPLED_TASKS];
};

struct resolver *resolver_create(const struct resolver_config *config) {
    struct resolver *resolver = xcalloc(1, sizeof *resolver);
    struct dict *dict = resolver->dict = config->dict;
    resolver->config = *config;
    resolver->task_epoch = 1;
    resolver->tasks = (struct tasks){dict, config->images, config->origin, config->live};
    resolver->stacks =
        stacks_create(dict, config->images, dict->origins.at[config->origin].arch, config->live);
    return resolver;
}

void resolver_destroy(struct resolver *resolver) {
    if (!resolver)
        return;
    tasks_deinit(&resolver->tasks);
    stacks_destroy(resolver->stacks);
    batch_deinit(&resolver->batch);
    vec_free(&resolver->bindings);
    map_free(&resolver->readings);
    map_free(&resolver->throttles);
    map_free(&resolver->cpus);
    free(resolver);
}

void resolver_adopt(struct resolver *resolver, struct resolver *from) {
    tasks_adopt(&resolver->tasks, &from->tasks);
    vec_each (reading, &from->readings) {
        const struct task_thread *thread =
            map_get(&resolver->tasks.threads, from->dict->threads.at[reading->key.tid].tid);
        if (!reading->key.tid || thread)
            map_put(&resolver->readings, reading->key.id, reading->key.tid ? thread->id : 0)
                ->value = reading->value;
    }
}

static const struct resolver_binding unbound = {.event = NO_EVENT};

void resolver_bind(struct resolver *resolver, uint32_t attr, struct resolver_binding binding) {
    while (resolver->bindings.count <= attr)
        vec_push(&resolver->bindings, unbound);
    resolver->bindings.at[attr] = binding;
    resolver->ignores_switches |= binding.gives_switches;
}

static const struct resolver_binding *binding_of(const struct resolver *resolver, uint32_t attr) {
    return attr < resolver->bindings.count ? &resolver->bindings.at[attr] : &unbound;
}

static const struct perf_event_attr *attr_of(const struct resolver *resolver, uint32_t attr) {
    return &resolver->config.layout->attrs.at[attr];
}

struct dict *resolver_dict(const struct resolver *resolver) {
    return resolver->dict;
}

struct batch *resolver_batch(struct resolver *resolver) {
    return &resolver->batch;
}

const struct space *resolver_space(struct resolver *resolver, int32_t pid) {
    return tasks_space(&resolver->tasks, pid);
}

struct runtimes *resolver_runtimes(struct resolver *resolver) {
    return stacks_runtimes(resolver->stacks);
}

thread_id resolver_thread(struct resolver *resolver, int32_t pid, int32_t tid, const char *comm) {
    const struct task_thread *thread = tasks_thread(&resolver->tasks, pid, tid);
    if (comm)
        tasks_rename(&resolver->tasks, thread, comm);
    return thread->id;
}

void resolver_describe_switch(struct resolver *resolver, thread_id thread, enum thread_state state,
                              stack_id stack) {
    struct task_thread *task =
        tasks_thread(&resolver->tasks, -1, resolver->dict->threads.at[thread].tid);
    task->is_leaving = true;
    task->leaving_state = state;
    task->leaving_stack = stack;
}

void resolver_attach(struct resolver *resolver, int32_t pid) {
    tasks_space(&resolver->tasks, pid);
}

bool resolver_process_has_ended(const struct resolver *resolver, int32_t pid) {
    const struct task_process *process = map_get(&resolver->tasks.processes, pid);
    return !process || !process->threads_alive;
}

static inline struct record record_of(const struct resolver *resolver, enum record_kind kind,
                                      thread_id thread, const struct perf_record *record) {
    return (struct record){.kind = kind,
                           .time_ns = record->time_ns,
                           .cpu = record->cpu,
                           .thread = thread,
                           .comm = resolver->dict->threads.at[thread].name};
}

static inline void emit_sample(struct resolver *resolver, const struct perf_record *record,
                               thread_id thread, event_id event, uint64_t weight,
                               const struct resolved_stack *stack) {
    if (event == NO_EVENT)
        return;
    string_id comm = resolver->dict->threads.at[thread].name;
    *batch_add(&resolver->batch) = (struct record){.kind = RECORD_SAMPLE,
                                                   .time_ns = record->time_ns,
                                                   .weight = weight,
                                                   .thread = thread,
                                                   .comm = comm,
                                                   .stack = stack->id,
                                                   .cpu = record->cpu,
                                                   .event = event,
                                                   .count = 1};
    if (resolver->config.live && dict_thread_is_idle(resolver->dict, thread))
        return;
    resolver->dict->counters[stack->outcome]++;
    resolver->dict->counters[COUNTER_STACKS_GUESSED] += stack->guessed;
}

static void emit_readings(struct resolver *resolver, const struct perf_record *record,
                          thread_id thread, const struct resolved_stack *stack) {
    struct cursor read = record->sample.read;
    uint64_t tid = attr_of(resolver, record->attr)->inherit ? thread : 0;
    for (struct perf_value value = {0};
         perf_next_value(&read, record->sample.read_format, &value);) {
        const struct perf_id *member = map_get(&resolver->config.layout->ids, value.id);
        struct reading *last = map_put(&resolver->readings, value.id, tid);
        if (member && value.value > last->value)
            emit_sample(resolver, record, thread, binding_of(resolver, member->attr)->event,
                        value.value - last->value, stack);
        last->value = value.value;
    }
}

/* Live processes are looked at now and then, so only a file's are remembered. */
static struct sampled_task *task_of(struct resolver *resolver, const struct perf_record *record) {
    struct sampled_task *task = &resolver->sampled[(uint32_t)record->tid % SAMPLED_TASKS];
    if (task->epoch == resolver->task_epoch && task->tid == record->tid &&
        task->pid == record->pid && !resolver->config.live)
        return task;
    struct task_thread *thread = tasks_thread(&resolver->tasks, record->pid, record->tid);
    tasks_count_sample(&resolver->tasks, thread);
    *task = (struct sampled_task){resolver->task_epoch, record->pid, record->tid, thread->id};
    return task;
}

static void add_sample(struct resolver *resolver, const struct perf_record *record) {
    const struct resolver_binding *binding = binding_of(resolver, record->attr);
    const struct perf_sample *sample = &record->sample;
    if (binding->event == NO_EVENT && !binding->decode)
        return;
    struct sampled_task *task = task_of(resolver, record);
    thread_id id = task->thread;

    const struct perf_event_attr *attr = attr_of(resolver, record->attr);
    uint64_t monotonic_ns =
        attr->use_clockid && attr->clockid == CLOCK_MONOTONIC ? record->time_ns : 0;
    if (monotonic_ns != resolver->monotonic_ns)
        images_set_time(resolver->config.images, resolver->monotonic_ns = monotonic_ns);
    bool has_stack = sample->callchain.left || sample->stack_wanted;
    struct resolved_stack stack = {0};
    if (has_stack || binding->event != NO_EVENT) {
        if (!task->space)
            task->space = tasks_space(&resolver->tasks, record->pid);
        stack = stacks_resolve(resolver->stacks, task->space, record, attr->precise_ip);
    }
    if (sample->read.left && sample->read_format & PERF_FORMAT_ID)
        emit_readings(resolver, record, id, &stack);
    else
        emit_sample(resolver, record, id, binding->event, sample->period, &stack);
    if (!binding->decode)
        return;
    struct record base = record_of(resolver, RECORD_SAMPLE, id, record);
    base.stack = has_stack ? stack.id : 0;
    binding->decode(binding->context, resolver, record, &base);
}

static void emit_switch(struct resolver *resolver, struct task_thread *thread,
                        const struct perf_record *record, enum record_kind kind,
                        enum thread_state state) {
    struct record change = record_of(resolver, kind, thread->id, record);
    bool described = kind == RECORD_SWITCH_OUT && thread->is_leaving;
    change.state = described ? thread->leaving_state : state;
    change.stack = described ? thread->leaving_stack : 0;
    thread->is_leaving = false;
    thread->has_switched = true;
    if (thread->id && !resolver->ignores_switches)
        vec_push(&resolver->batch.records, change);
}

static void add_switch(struct resolver *resolver, const struct perf_record *record) {
    int32_t tid = record->tid;
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        /* A task has lost its tid by the time of its last switch. */
        struct cpu_state *cpu = map_put(&resolver->cpus, record->cpu);
        tid = cpu->tid = tid < 0 && record->misc & PERF_RECORD_MISC_SWITCH_OUT ? cpu->tid : tid;
    }
    struct task_thread *thread = tasks_thread(&resolver->tasks, record->pid, tid);
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
        emit_switch(resolver, thread, record, RECORD_SWITCH_IN, STATE_SLEEPING);
    else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
        emit_switch(resolver, thread, record, RECORD_SWITCH_OUT, STATE_RUNNABLE);
    else
        emit_switch(resolver, thread, record, RECORD_SWITCH_OUT,
                    thread->has_exited ? STATE_EXITED : STATE_SLEEPING);
}

/* Events that follow a task start and end while it runs, so the kernel gives no switch for either.
 */
static bool follows_switches(const struct resolver *resolver, const struct perf_record *record) {
    return attr_of(resolver, record->attr)->context_switch && !resolver->cpus.count;
}

static void add_comm(struct resolver *resolver, const struct perf_record *record) {
    tasks_comm(&resolver->tasks, record);
    if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC) || !follows_switches(resolver, record))
        return;
    struct task_thread *thread = tasks_thread(&resolver->tasks, record->pid, record->tid);
    if (!thread->has_switched)
        emit_switch(resolver, thread, record, RECORD_SWITCH_IN, STATE_SLEEPING);
}

static void add_exit(struct resolver *resolver, const struct perf_record *record) {
    tasks_exit(&resolver->tasks, record);
    if (follows_switches(resolver, record))
        emit_switch(resolver, tasks_thread(&resolver->tasks, record->pid, record->tid), record,
                    RECORD_SWITCH_OUT, STATE_EXITED);
}

static void add_mmap(struct resolver *resolver, const struct perf_record *record) {
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    if (mode == PERF_RECORD_MISC_KERNEL || record->pid < 0)
        images_add_kernel_mapping(resolver->config.images, &record->mmap);
    else if (record->mmap.executable)
        tasks_mmap(&resolver->tasks, record);
}

/* Where events count their own losses (Linux 6.0), perf ends its file with those counts, which
 * repeat what the rings said. Otherwise LOST_SAMPLES is a loss in the hardware. */
static void add_loss(struct resolver *resolver, const struct perf_record *record) {
    bool of_ring = record->type == PERF_RECORD_LOST;
    if (!of_ring && record->misc & MISC_LOST_BY_FILTER)
        return;
    bool repeats = !of_ring && attr_of(resolver, record->attr)->read_format & PERF_FORMAT_LOST;
    uint64_t before = MAX(resolver->ring_losses, resolver->event_losses);
    *(repeats ? &resolver->event_losses : &resolver->ring_losses) += record->lost;
    resolver->dict->counters[COUNTER_LOST_SAMPLES] +=
        MAX(resolver->ring_losses, resolver->event_losses) - before;
    event_id event = binding_of(resolver, record->attr)->event;
    if (!of_ring) {
        if (event != NO_EVENT)
            resolver->dict->events.at[event].lost += record->lost;
        return;
    }
    struct record loss = record_of(resolver, RECORD_LOSS, 0, record);
    loss.count = (uint32_t)MIN(record->lost, UINT32_MAX);
    vec_push(&resolver->batch.records, loss);
    if (record->time_ns - resolver->maps_doubted_ns > NS_PER_S / 4) {
        resolver->maps_doubted_ns = record->time_ns;
        resolver->tasks.maps_epoch++;
    }
}

static void add_throttle(struct resolver *resolver, const struct perf_record *record) {
    event_id id = binding_of(resolver, record->attr)->event;
    if (id == NO_EVENT)
        return;
    struct event *event = &resolver->dict->events.at[id];
    struct throttle *throttle = map_put(&resolver->throttles, record->attr, record->cpu);
    bool begins = record->type == PERF_RECORD_THROTTLE;
    event->throttles += begins;
    if (!begins && throttle->since_ns && record->time_ns > throttle->since_ns)
        event->throttled_ns += record->time_ns - throttle->since_ns;
    throttle->since_ns = begins ? record->time_ns : 0;
}

struct error *resolver_add(struct resolver *resolver, const struct perf_record *record) {
    resolver->task_epoch += record->type != PERF_RECORD_SAMPLE;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        add_sample(resolver, record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        add_switch(resolver, record);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        add_mmap(resolver, record);
        break;
    case PERF_RECORD_COMM:
        add_comm(resolver, record);
        break;
    case PERF_RECORD_FORK:
        tasks_fork(&resolver->tasks, record);
        break;
    case PERF_RECORD_EXIT:
        add_exit(resolver, record);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        add_loss(resolver, record);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        add_throttle(resolver, record);
        break;
    case PERF_RECORD_KSYMBOL:
        if (!record->ksymbol.removed)
            images_add_kernel_symbol(resolver->config.images, record->ksymbol.start,
                                     record->ksymbol.size, record->ksymbol.name);
        break;
    default:
        break;
    }
    return resolver->batch.records.count >= BATCH_RECORDS ? resolver_flush(resolver) : NULL;
}

struct error *resolver_flush(struct resolver *resolver) {
    struct sink *sink = resolver->config.sink;
    struct error *error = resolver->batch.records.count ? sink->add(sink, &resolver->batch) : NULL;
    batch_clear(&resolver->batch);
    return error;
}
