#include "import/script_tasks.h"

#include "base/clock.h"

/* The kernel gives a wake-up to the events of both threads, so it may be printed twice. */
#define WAKEUP_ECHO_NS (20 * NS_PER_US)

struct id_entry {
    int32_t key;
    uint32_t id;
};

/* A switch that sched_switch has given, and that PERF_RECORD_SWITCH may give again. */
struct told_switch {
    struct {
        thread_id thread;
        uint32_t idle_cpu; /* the idle task is on many CPUs at once */
    } key;
    bool told[2]; /* in, out */
};

struct cpu_state {
    uint32_t key;
    bool has_switched;
    int32_t running_tid;
    struct record last_wakeup;
};

struct script_tasks {
    struct dict *dict;
    struct batch *batch;
    MAP(struct id_entry) threads, processes; /* the present holders of tids and pids */
    MAP(struct id_entry) threads_by_name;    /* when no tid is printed */
    /* In a pid namespace, payloads number threads differently from heads. */
    MAP(struct id_entry) threads_by_global_tid;
    MAP(struct told_switch) told;
    MAP(struct cpu_state) cpus;
    bool has_switch_records, has_sched_switch, sees_all_cpus, misses_switches;
};

struct script_tasks *script_tasks_create(struct dict *dict, struct batch *batch) {
    return xmemdup(&(struct script_tasks){dict, batch}, sizeof(struct script_tasks));
}

void script_tasks_destroy(struct script_tasks *tasks) {
    if (!tasks)
        return;
    map_free(&tasks->threads);
    map_free(&tasks->processes);
    map_free(&tasks->threads_by_name);
    map_free(&tasks->threads_by_global_tid);
    map_free(&tasks->told);
    map_free(&tasks->cpus);
    free(tasks);
}

/* Threads */

static process_id find_process(struct script_tasks *tasks, int32_t pid) {
    struct id_entry *entry = map_put(&tasks->processes, pid);
    if (!entry->id)
        entry->id = dict_add_process(tasks->dict, (struct process){.pid = pid, .rank = NO_RANK});
    return entry->id;
}

static string_id add_name(struct dict *dict, struct slice name) {
    return name.length ? strtab_add_bytes(&dict->strings, name.at, name.length) : 0;
}

static thread_id find_thread(struct script_tasks *tasks, int32_t pid, int32_t tid, string_id name) {
    if (tid < 0 && !name)
        return 0;
    struct id_entry *entry =
        tid < 0 ? map_put(&tasks->threads_by_name, (int32_t)name) : map_put(&tasks->threads, tid);
    if (!entry->id)
        entry->id = dict_add_thread(tasks->dict, (struct thread){.tid = tid});
    struct thread *thread = &tasks->dict->threads.at[entry->id];
    if (name)
        thread->name = name;
    if (!thread->process && pid >= 0)
        thread->process = find_process(tasks, pid);
    return entry->id;
}

struct record script_tasks_base(struct script_tasks *tasks, const struct script_head *head) {
    string_id name = add_name(tasks->dict, head->comm);
    return (struct record){.time_ns = head->time_ns,
                           .thread = find_thread(tasks, head->pid, head->tid, name),
                           .comm = name,
                           .cpu = head->cpu};
}

uint32_t script_tasks_finish(struct script_tasks *tasks) {
    struct dict *dict = tasks->dict;
    for (thread_id id = 1; id < dict->threads.count; id++) {
        struct thread *thread = &dict->threads.at[id];
        if (thread->tid < 0 && !thread->process)
            thread->process = dict_add_process(dict, (struct process){.pid = -1, .rank = NO_RANK});
        else if (!thread->process)
            thread->process = find_process(tasks, thread->tid);
        struct process *process = &dict->processes.at[thread->process];
        if (!process->name || process->pid == thread->tid)
            process->name = thread->name;
    }
    if (tasks->sees_all_cpus || (tasks->has_sched_switch && !tasks->misses_switches))
        return ORIGIN_SWITCHES | ORIGIN_CPU_SWITCHES;
    return tasks->has_switch_records ? ORIGIN_SWITCHES : 0;
}

/* PERF_RECORD lines */

static bool *told_switch(struct script_tasks *tasks, const struct record *record) {
    uint32_t cpu = dict_thread_is_idle(tasks->dict, record->thread) ? record->cpu : 0;
    return &map_put(&tasks->told, record->thread, cpu)->told[record->kind == RECORD_SWITCH_OUT];
}

/* " IN", " OUT" or " OUT preempt". */
static void add_switch_record(struct script_tasks *tasks, const struct script_head *head) {
    struct slice rest = head->rest;
    struct record record = script_tasks_base(tasks, head);
    record.kind = slice_is(slice_cut_word(&rest), "OUT") ? RECORD_SWITCH_OUT : RECORD_SWITCH_IN;
    record.state = slice_is(slice_cut_word(&rest), "preempt") ? STATE_RUNNABLE : STATE_SLEEPING;
    tasks->has_switch_records = true;
    tasks->sees_all_cpus |= slice_is(head->event, "SWITCH_CPU_WIDE");
    bool *told = told_switch(tasks, &record);
    if (!*told && head->tid >= 0)
        vec_push(&tasks->batch->records, record);
    *told = false;
}

/* ": NAME:PID/TID", or the same after " exec". */
static void add_comm(struct script_tasks *tasks, struct slice rest) {
    struct slice kind, name, ids;
    int32_t pid, tid;
    if (slice_split(rest, ": ", &kind, &rest) && slice_split_last(rest, ":", &name, &ids) &&
        script_parse_ids(ids, "/", &pid, &tid))
        find_thread(tasks, pid, tid, add_name(tasks->dict, name));
}

/* "(PID:TID):(PARENT_PID:PARENT_TID)". */
static void add_fork_or_exit(struct script_tasks *tasks, const struct script_head *head) {
    struct slice rest = head->rest, own, parent;
    int32_t pid, tid, parent_pid, parent_tid;
    if (!slice_cut_prefix(&rest, "(") || !slice_cut_suffix(&rest, ")") ||
        !slice_split(rest, "):(", &own, &parent) || !script_parse_ids(own, ":", &pid, &tid) ||
        !script_parse_ids(parent, ":", &parent_pid, &parent_tid) || pid < 0 || tid < 0)
        return;
    struct dict *dict = tasks->dict;
    bool is_fork = slice_is(head->event, "FORK");
    /* At time 0, perf lists the threads that were there already. */
    if (is_fork && head->time_ns) {
        map_put(&tasks->threads, tid)->id = 0;
        if (pid == tid)
            map_put(&tasks->processes, pid)->id = 0;
    }
    thread_id id = find_thread(tasks, pid, tid, 0);
    struct thread *thread = &dict->threads.at[id];
    if (!thread->name)
        thread->name = add_name(dict, head->comm);
    *(is_fork ? &thread->start_ns : &thread->end_ns) = head->time_ns;
    if (is_fork && pid == tid)
        dict->processes.at[thread->process].parent_pid = parent_pid;
}

/* " lost COUNT". */
static void add_loss(struct script_tasks *tasks, const struct script_head *head) {
    struct slice rest = head->rest;
    uint64_t count;
    if (!slice_to_decimal(slice_cut_last_word(&rest), &count))
        return;
    tasks->dict->counters[COUNTER_LOST_SAMPLES] += count;
    struct record record = {.kind = RECORD_LOSS, .time_ns = head->time_ns, .cpu = head->cpu};
    record.count = (uint32_t)MIN(count, UINT32_MAX);
    vec_push(&tasks->batch->records, record);
}

void script_tasks_add_record(struct script_tasks *tasks, const struct script_head *head) {
    if (slice_is(head->event, "SWITCH") || slice_is(head->event, "SWITCH_CPU_WIDE"))
        add_switch_record(tasks, head);
    else if (slice_is(head->event, "COMM"))
        add_comm(tasks, head->rest);
    else if (slice_is(head->event, "FORK") || slice_is(head->event, "EXIT"))
        add_fork_or_exit(tasks, head);
    else if (slice_is(head->event, "LOST"))
        add_loss(tasks, head);
}

/* The scheduler's tracepoints */

struct named_task {
    struct slice name;
    int32_t tid;
    struct slice rest;
};

/* "PREFIXcomm=NAME PREFIXpid=TID ...", or "NAME:TID [PRIORITY] ..." where libtraceevent's plugin
 * for the scheduler is installed. */
static bool parse_named_task(struct slice text, const char *comm_key, const char *tid_key,
                             struct named_task *ret) {
    struct slice tid;
    if (slice_cut_prefix(&text, comm_key)) {
        if (!slice_split_last(text, tid_key, &ret->name, &ret->rest))
            return false;
        tid = slice_cut_word(&ret->rest);
    } else if (!slice_split_last(text, " [", &text, &ret->rest) ||
               !slice_split_last(text, ":", &ret->name, &tid)) {
        return false;
    }
    return slice_to_id(tid, &ret->tid) && ret->tid >= 0;
}

/* 0 for a thread that has no known number in perf's pid namespace. */
static thread_id named_thread(struct script_tasks *tasks, const struct named_task *task) {
    if (!task->tid)
        return find_thread(tasks, 0, 0, dict_add_string(tasks->dict, "swapper"));
    if (!tasks->threads_by_global_tid.count)
        return find_thread(tasks, -1, task->tid, add_name(tasks->dict, task->name));
    const struct id_entry *entry = map_get(&tasks->threads_by_global_tid, task->tid);
    return entry ? entry->id : 0;
}

static enum thread_state parse_state(struct slice text) {
    struct slice word = slice_cut_last_word(&text);
    slice_cut_prefix(&word, "prev_state=");
    switch (word.length ? word.at[0] : 'S') {
    case 'R':
    case '0':
        return STATE_RUNNABLE;
    case 'D':
        return STATE_UNINTERRUPTIBLE;
    case 'T':
    case 't':
        return STATE_STOPPED;
    case 'X':
    case 'x':
    case 'Z':
        return STATE_EXITED;
    default:
        return STATE_SLEEPING;
    }
}

static void push_switch(struct script_tasks *tasks, struct record record,
                        const struct named_task *task) {
    record.thread = named_thread(tasks, task);
    record.comm = tasks->dict->threads.at[record.thread].name;
    *told_switch(tasks, &record) = true;
    vec_push(&tasks->batch->records, record);
}

/* A recording of some processes only does not show who took the CPU in between. */
static void follow_cpu(struct script_tasks *tasks, uint32_t cpu, int32_t from_tid, int32_t to_tid) {
    struct cpu_state *state = map_put(&tasks->cpus, cpu);
    tasks->has_sched_switch |= state->has_switched;
    tasks->misses_switches |= state->has_switched && state->running_tid != from_tid;
    tasks->sees_all_cpus |= from_tid == 0;
    state->has_switched = true;
    state->running_tid = to_tid;
}

bool script_tasks_add_switch(struct script_tasks *tasks, struct slice payload, struct record base) {
    struct slice left, right;
    struct named_task from, to;
    if (!slice_split(payload, " ==> ", &left, &right) ||
        !parse_named_task(left, "prev_comm=", " prev_pid=", &from) ||
        !parse_named_task(right, "next_comm=", " next_pid=", &to))
        return false;
    int32_t head_tid = tasks->dict->threads.at[base.thread].tid;
    if (head_tid > 0 && from.tid && (head_tid != from.tid || tasks->threads_by_global_tid.count))
        map_put(&tasks->threads_by_global_tid, from.tid)->id = base.thread;
    follow_cpu(tasks, base.cpu, from.tid, to.tid);

    struct record record = {.kind = RECORD_SWITCH_OUT, .time_ns = base.time_ns, .cpu = base.cpu};
    record.stack = base.stack;
    record.state = parse_state(from.rest);
    push_switch(tasks, record, &from);
    record = (struct record){.kind = RECORD_SWITCH_IN, .time_ns = base.time_ns, .cpu = base.cpu};
    push_switch(tasks, record, &to);
    return true;
}

bool script_tasks_add_wakeup(struct script_tasks *tasks, struct slice payload, struct record base) {
    struct named_task task;
    if (!parse_named_task(payload, "comm=", " pid=", &task))
        return false;
    base.kind = RECORD_WAKEUP;
    base.woken = named_thread(tasks, &task);
    struct record *last = &map_put(&tasks->cpus, base.cpu)->last_wakeup;
    bool is_echo = last->thread == base.thread && last->woken == base.woken &&
                   base.time_ns - last->time_ns < WAKEUP_ECHO_NS;
    *last = is_echo ? (struct record){0} : base;
    if (base.woken && !is_echo)
        vec_push(&tasks->batch->records, base);
    return true;
}
