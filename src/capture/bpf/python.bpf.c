/* Runs at each sample, before the kernel writes it, and reads the thread's Python frames. */
#include <linux/bpf.h>
#include <linux/perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "agent/python/walk.h"
#include "capture/bpf/python_shared.h"

enum {
    PROGRAMS = 4096,
    THREAD_STATES = 4096,
    WAKE_BYTES = 1 << 20,
    KEEP_SAMPLE = 1,
};

/* The members that are read of the kernel's structs. libbpf finds their true offsets. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
    unsigned long start_code, end_code, start_stack;
};
struct upid {
    int nr;
};
struct pid {
    struct upid numbers[1];
};
struct pid_namespace {
    unsigned level;
};
struct thread_struct {
    unsigned long fsbase;
    struct {
        unsigned long tp_value;
    } uw;
};
struct task_struct {
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct thread_struct thread;
};
struct perf_event {
    struct perf_event *parent;
    struct pid_namespace *ns;
};
struct perf_sample_data {
    __u64 sample_flags, time;
};
struct bpf_perf_event_data_kern {
    struct perf_sample_data *data;
    struct perf_event *event;
};
#pragma clang attribute pop

struct scratch {
    struct python_walk walk;
    struct python_header header;
    char payload[sizeof(struct python_code)];
};
_Static_assert(sizeof(struct python_stack) <= sizeof(struct python_code), "room for either");

#define DEFINE_MAP(name, kind, count, key_type, value_type)                                        \
    struct {                                                                                       \
        __uint(type, kind);                                                                        \
        __uint(max_entries, count);                                                                \
        __uint(key_size, sizeof(key_type));                                                        \
        __uint(value_size, sizeof(value_type));                                                    \
    } name SEC(".maps")

DEFINE_MAP(programs, BPF_MAP_TYPE_LRU_HASH, PROGRAMS, struct python_program_key,
           struct python_target);
/* One for each CPU; it is too large for a per-CPU map. */
DEFINE_MAP(scratches, BPF_MAP_TYPE_ARRAY, 1, __u32, struct scratch);
DEFINE_MAP(described, BPF_MAP_TYPE_ARRAY, PYTHON_DESCRIBED, __u32, __u64);
DEFINE_MAP(thread_states, BPF_MAP_TYPE_ARRAY, THREAD_STATES, __u32, __u64);
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

/* The kernel lends its readers of memory only to a program that says so. */
char program_license[] SEC("license") = "Dual MIT/GPL";

static __always_inline bool python_copy(struct python_walk *walk, uint64_t addr, void *ret,
                                        uint32_t size) {
    return !bpf_probe_read_user(ret, size, (const void *)addr);
}

static long next_thread(__u32 turn, struct python_walk **walk) {
    return !python_next_thread(*walk);
}

static long next_frame(__u32 turn, struct python_walk **walk) {
    return !python_next_frame(*walk);
}

static __always_inline void python_repeat(struct python_walk *walk, uint32_t limit,
                                          python_step *step) {
    bpf_loop(limit, step == python_next_thread ? next_thread : next_frame, &walk, 0);
}

static __always_inline bool send(struct scratch *scratch, bool is_code, const void *payload,
                                 uint32_t size) {
    bool is_filling = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > WAKE_BYTES;
    scratch->header.is_code = is_code;
    return !bpf_probe_read_kernel(scratch->payload, size, payload) &&
           !bpf_ringbuf_output(&ring, &scratch->header, sizeof scratch->header + size,
                               is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline bool python_send_code(struct python_walk *walk, uint32_t size) {
    return send((struct scratch *)walk, true, &walk->code, size);
}

static __always_inline uint64_t *python_described(struct python_walk *walk, uint32_t index) {
    return bpf_map_lookup_elem(&described, &index);
}

/* As the event's samples have it: in the pid namespace of the recorder. */
static __always_inline int32_t id_of(struct task_struct *task, unsigned level) {
    const char *numbers = (const char *)&BPF_CORE_READ(task, thread_pid)->numbers[0];
    return BPF_CORE_READ((struct upid *)(numbers + level * bpf_core_type_size(struct upid)), nr);
}

/* From Linux 6.3 on, the sample has its time before the program runs. */
static __always_inline uint64_t time_of(struct bpf_perf_event_data_kern *context) {
    struct perf_sample_data *data = BPF_CORE_READ(context, data);
    if (bpf_core_field_exists(data->sample_flags) &&
        BPF_CORE_READ(data, sample_flags) & PERF_SAMPLE_TIME)
        return BPF_CORE_READ(data, time);
    return bpf_ktime_get_ns();
}

static __always_inline uint64_t thread_pointer_of(struct task_struct *task) {
    if (bpf_core_field_exists(task->thread.fsbase))
        return BPF_CORE_READ(task, thread.fsbase);
    return BPF_CORE_READ(task, thread.uw.tp_value);
}

SEC("perf_event") int sonde_python(struct bpf_perf_event_data_kern *context) {
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct mm_struct *memory = BPF_CORE_READ(task, mm);
    struct python_program_key key = {BPF_CORE_READ(memory, start_code),
                                     BPF_CORE_READ(memory, end_code),
                                     BPF_CORE_READ(memory, start_stack)};
    const struct python_target *target = bpf_map_lookup_elem(&programs, &key);
    __u32 cpu = bpf_get_smp_processor_id();
    __u32 index = (__u32)bpf_get_current_pid_tgid() % THREAD_STATES;
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
    uint64_t *thread_state = bpf_map_lookup_elem(&thread_states, &index);
    if (!target || !scratch || !thread_state)
        return KEEP_SAMPLE;

    struct perf_event *event = BPF_CORE_READ(context, event);
    struct perf_event *parent = BPF_CORE_READ(event, parent);
    if (parent)
        event = parent;
    unsigned level = BPF_CORE_READ(event, ns, level);
    scratch->header.time_ns = time_of(context) - 1;
    scratch->header.pid = id_of(BPF_CORE_READ(task, group_leader), level);
    scratch->header.tid = id_of(task, level);

    struct python_walk *walk = &scratch->walk;
    walk->target = *target;
    walk->descriptor = thread_pointer_of(task);
    walk->thread = *thread_state;
    if (python_walk(walk))
        send(scratch, false, &walk->stack, python_stack_size(walk));
    *thread_state = walk->thread;
    return KEEP_SAMPLE;
}
