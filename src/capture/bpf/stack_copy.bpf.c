/* Runs at each sample, before the kernel writes it, and puts the user's stack in the same ring. */
#include <linux/bpf.h>
#include <linux/perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "capture/bpf/stack_copy_shared.h"

enum {
    WORD = 8,
    START_MARGIN = 64, /* a program's entry may push over its first arguments */
    KEEP_SAMPLE = 1,
};

/* Where the stacks of 64-bit programs are. */
static const __u64 lowest_stack = 1ULL << 32, user_end = 1ULL << 48;

/* The members that are read of the kernel's structs, on any processor. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct pt_regs {
    unsigned long sp, ip, bp, pc, regs[31];
};
struct mm_struct {
    unsigned long start_stack;
};
struct thread_struct {
    unsigned long fsbase;
    struct {
        unsigned long tp_value;
    } uw;
};
struct task_struct {
    struct mm_struct *mm;
    struct thread_struct thread;
};
#pragma clang attribute pop

struct scratch {
    __u32 padding, size;
    char bytes[STACK_COPY_EXACT_LIMIT + (2 + PERF_MAX_STACK_DEPTH) * WORD];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} outputs SEC(".maps");
struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} next_program SEC(".maps");
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

/* The kernel lends its readers of memory only to a program that says so. */
char program_license[] SEC("license") = "Dual MIT/GPL";

/* The first thread's stack ends below the program's arguments, and any other's below its thread
 * pointer. Whatever stack lies just under either cannot reach beyond it. */
static __always_inline __u64 bytes_in_use(__u64 sp) {
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 size = task->mm->start_stack + START_MARGIN - sp;
    if (size <= STACK_COPY_EXACT_LIMIT)
        return size;
    if (bpf_core_field_exists(task->thread.fsbase))
        return task->thread.fsbase - sp;
    return task->thread.uw.tp_value - sp;
}

/* The kernel's chain, without the page fault that ends it: that costs more than the whole copy. */
static __always_inline __u64 add_chain(__u64 *chain, __u64 pc, __u64 fp) {
    chain[0] = PERF_CONTEXT_USER;
    chain[1] = pc;
    __u64 count = 2;
    for (__u64 record[2]; count <= PERF_MAX_STACK_DEPTH; fp = record[0]) {
        if (fp % WORD || fp - lowest_stack >= user_end - lowest_stack ||
            bpf_probe_read_user(record, sizeof record, (const void *)fp))
            break;
        chain[count++] = record[1];
    }
    return count * WORD;
}

/* Returns the size of the payload, or 0 if the kernel must make the copy. It does for a sample of
 * its own code too: that may hold a lock which reading takes before Linux 6.4. */
static __always_inline __u64 copy_exactly(const struct pt_regs *regs, struct scratch *scratch) {
    __u64 sp = regs->sp, pc, fp;
    /* The barriers keep the loads apart: the verifier wants a constant offset in each. */
    if (bpf_core_field_exists(regs->bp)) {
        pc = regs->ip;
        fp = regs->bp;
        barrier_var(pc);
    } else {
        pc = regs->pc;
        fp = regs->regs[29];
        barrier_var(fp);
    }
    if (pc >= user_end || sp < lowest_stack)
        return 0;
    __u64 size = bytes_in_use(sp) & -WORD;
    barrier_var(size);
    if (!size || size > STACK_COPY_EXACT_LIMIT ||
        bpf_probe_read_user(scratch->bytes, size, (const void *)sp))
        return 0;
    scratch->size = size;
    return sizeof scratch->size + size + add_chain((__u64 *)(scratch->bytes + size), pc, fp);
}

/* The context starts with the sample's registers. */
SEC("perf_event") int sonde_stack(struct pt_regs *context) {
    __u32 first = 0;
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &first);
    if (!scratch)
        return KEEP_SAMPLE;
    __u64 size = copy_exactly(context, scratch);
    __u32 output =
        bpf_get_smp_processor_id() * STACK_COPY_KINDS + (size ? STACK_COPY_EXACT : STACK_COPY_FULL);
    bpf_perf_event_output(context, &outputs, output, &scratch->size, size);
    bpf_tail_call(context, &next_program, first);
    return KEEP_SAMPLE;
}
