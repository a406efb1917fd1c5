/* Everything that was lost, dropped or guessed, in one table. Recordings store counters by name,
 * and JSON reports use the same names. */
#pragma once

#define COUNTERS(X)                                                                                \
    X(LOST_SAMPLES, "lost_samples", "samples or hits that the kernel dropped")                     \
    X(LOST_RECORDS, "lost_records", "mapping, thread or switch records that were lost")            \
    X(LATE_RECORDS, "late_records", "records that came too late to be put in order")               \
    X(BAD_RECORDS, "bad_records", "records that could not be decoded")                             \
    X(BAD_LINES, "bad_lines", "lines that could not be read")                                      \
    X(AGENT_DROPS, "agent_drops", "messages of an agent that the recorder had no room for")        \
    X(BAD_CHUNKS, "bad_chunks", "damaged or cut-off chunks")                                       \
    X(SKIPPED_SAMPLES, "skipped_samples", "samples that the kernel skipped though it had room")    \
    X(STACKS_WHOLE, "stacks_whole", "stacks that reach their thread's start")                      \
    X(STACKS_GUESSED, "stacks_guessed", "whole stacks that hold a guessed frame")                  \
    X(CUT_COPY_LIMIT, "cut_copy_limit", "deeper than the copy of the stack")                       \
    X(CUT_HOLE, "cut_hole", "an untouched page ended the copy of the stack")                       \
    X(CUT_OTHER_STACK, "cut_other_stack", "the callers are on another stack")                      \
    X(CUT_RED_ZONE, "cut_red_zone", "the unwind data reads below the stack pointer")               \
    X(CUT_SKID, "cut_skid", "the stack was taken later than the precise address")                  \
    X(CUT_NO_UNWIND_DATA, "cut_no_unwind_data", "code without unwind data")                        \
    X(CUT_BAD_FRAME, "cut_bad_frame", "a frame that leads to no known code")                       \
    X(CUT_DEPTH, "cut_depth", "more frames than the limit")                                        \
    X(CUT_OVERLOAD, "cut_overload", "the recorder fell behind and dropped the stack")              \
    X(CUT_FRAME_POINTER, "cut_frame_pointer", "the chain of frame pointers ends early")            \
    X(CUT_BY_PERF, "cut_by_perf", "the stack in the text of perf script ends early")               \
    X(CUT_NOT_RECORDED, "cut_not_recorded", "no stack was recorded")                               \
    X(UNSEEN_KERNEL_NS, "unseen_kernel_ns", "CPU time in the kernel that gave no samples")         \
    X(UNCLOCKED_NS, "unclocked_ns", "CPU time that events miss, in context switches and exits")    \
    X(TARGET_CPU_NS, "target_cpu_ns", "CPU time of all that was recorded, by the kernel's count")

enum counter {
#define X(id, name, meaning) COUNTER_##id,
    COUNTERS(X)
#undef X
    COUNTER_COUNT,
    /* Each sample's stack is whole, or is cut for exactly one of these reasons. */
    COUNTER_FIRST_CUT = COUNTER_CUT_COPY_LIMIT,
    COUNTER_LAST_CUT = COUNTER_CUT_NOT_RECORDED,
};

const char *counter_name(enum counter counter);
const char *counter_meaning(enum counter counter);
