#include "output/trace/perfetto_sched.h"

#include "output/trace/perfetto_proto.h"

/* The messages around one kernel event, outermost first. */
struct ftrace_frame {
    size_t packet, bundle, event, body;
};

static struct ftrace_frame begin_ftrace(struct buffer *out, unsigned kind, uint32_t cpu,
                                        int32_t tid, uint64_t time_ns) {
    struct ftrace_frame frame = {.packet = protobuf_begin(out, TRACE_PACKET)};
    frame.bundle = protobuf_begin(out, PACKET_FTRACE_EVENTS);
    protobuf_uint(out, BUNDLE_CPU, cpu == NO_CPU ? 0 : cpu);
    frame.event = protobuf_begin(out, BUNDLE_EVENT);
    protobuf_uint(out, FTRACE_TIMESTAMP, time_ns);
    protobuf_uint(out, FTRACE_TID, (uint32_t)tid);
    frame.body = protobuf_begin(out, kind);
    return frame;
}

static void end_ftrace(struct buffer *out, struct ftrace_frame frame) {
    protobuf_end(out, frame.body);
    protobuf_end(out, frame.event);
    protobuf_end(out, frame.bundle);
    perfetto_end_packet(out, frame.packet);
}

/* Gives the CPU to `next`, whose tid is 0 for the idle task. */
static void write_switch(struct buffer *out, struct perfetto_cpu *cpu, struct perfetto_cpu next,
                         uint64_t time_ns) {
    static const uint8_t kernel_states[] = {[STATE_RUNNABLE] = 0,
                                            [STATE_SLEEPING] = 1,
                                            [STATE_UNINTERRUPTIBLE] = 2,
                                            [STATE_STOPPED] = 4,
                                            [STATE_EXITED] = 16};
    struct ftrace_frame frame = begin_ftrace(out, FTRACE_SCHED_SWITCH, cpu->key, cpu->tid, time_ns);
    protobuf_string(out, SWITCH_PREV_COMM, cpu->tid ? cpu->comm : "swapper");
    protobuf_uint(out, SWITCH_PREV_TID, (uint32_t)cpu->tid);
    protobuf_uint(out, SWITCH_PREV_STATE, kernel_states[cpu->tid ? cpu->then : STATE_RUNNABLE]);
    protobuf_string(out, SWITCH_NEXT_COMM, next.tid ? next.comm : "swapper");
    protobuf_uint(out, SWITCH_NEXT_TID, (uint32_t)next.tid);
    end_ftrace(out, frame);
    *cpu = next;
}

static void go_idle(struct buffer *out, struct perfetto_cpu *cpu) {
    if (cpu->tid)
        write_switch(out, cpu, (struct perfetto_cpu){.key = cpu->key}, cpu->end_ns);
}

void perfetto_sched_turn(struct perfetto_sched *sched, const struct timeline_turn *turn) {
    struct perfetto_cpu *cpu = map_put(&sched->cpus, turn->cpu);
    if (cpu->end_ns != turn->start_ns)
        go_idle(sched->out, cpu);
    struct perfetto_cpu next = {.key = turn->cpu,
                                .tid = turn->thread->tid,
                                .comm = strtab_keep(&sched->comms, turn->comm),
                                .end_ns = turn->end_ns,
                                .then = turn->then};
    write_switch(sched->out, cpu, next, turn->start_ns);
}

void perfetto_sched_wakeup(struct perfetto_sched *sched, const struct timeline_wakeup *wakeup) {
    struct buffer *out = sched->out;
    struct ftrace_frame frame =
        begin_ftrace(out, FTRACE_SCHED_WAKING, wakeup->cpu, wakeup->waker ? wakeup->waker->tid : 0,
                     wakeup->time_ns);
    protobuf_string(out, WAKING_COMM, wakeup->woken_comm);
    protobuf_uint(out, WAKING_TID, (uint32_t)wakeup->woken->tid);
    protobuf_uint(out, WAKING_SUCCESS, 1);
    end_ftrace(out, frame);
}

void perfetto_sched_end(struct perfetto_sched *sched) {
    vec_each (cpu, &sched->cpus)
        go_idle(sched->out, cpu);
    map_free(&sched->cpus);
    strtab_deinit(&sched->comms);
}
