/* The part of Perfetto's perfetto_trace.proto that sonde writes, as MESSAGE_FIELD, and the framing
 * of a packet. */
#pragma once
#include "base/protobuf.h"

enum {
    TRACE_PACKET = 1,

    PACKET_FTRACE_EVENTS = 1,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK_DESCRIPTOR = 60,
    PACKET_PERF_SAMPLE = 66,

    DESCRIPTOR_UUID = 1,
    DESCRIPTOR_NAME = 2,
    DESCRIPTOR_PROCESS = 3,
    DESCRIPTOR_THREAD = 4,
    DESCRIPTOR_PARENT_UUID = 5,
    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,

    TRACK_EVENT_CATEGORY_IID = 3,
    TRACK_EVENT_ANNOTATION = 4,
    TRACK_EVENT_TYPE = 9,
    TRACK_EVENT_NAME_IID = 10,
    TRACK_EVENT_TRACK_UUID = 11,
    ANNOTATION_NAME_IID = 1,
    ANNOTATION_UINT = 3,
    ANNOTATION_INT = 4,
    ANNOTATION_DOUBLE = 5,
    ANNOTATION_STRING = 6,
    ANNOTATION_POINTER = 7,

    INTERNED_CATEGORY = 1,
    INTERNED_EVENT_NAME = 2,
    INTERNED_ANNOTATION_NAME = 3,
    INTERNED_FUNCTION_NAME = 5,
    INTERNED_FRAME = 6,
    INTERNED_CALLSTACK = 7,
    INTERNED_MAPPING_PATH = 17,
    INTERNED_MAPPING = 19,
    ENTRY_IID = 1, /* of every interned message */
    ENTRY_TEXT = 2,
    MAPPING_PATH_IID = 7,
    FRAME_FUNCTION_IID = 2,
    FRAME_MAPPING_IID = 3,
    FRAME_ADDRESS = 4,
    CALLSTACK_FRAME_IID = 2,

    DEFAULTS_PERF_SAMPLE = 12,
    SAMPLE_DEFAULTS_TIMEBASE = 1,
    TIMEBASE_NAME = 10,
    SAMPLE_CPU = 1,
    SAMPLE_PID = 2,
    SAMPLE_TID = 3,
    SAMPLE_CALLSTACK_IID = 4,
    SAMPLE_CPU_MODE = 5,
    SAMPLE_TIMEBASE_COUNT = 6,

    BUNDLE_CPU = 1,
    BUNDLE_EVENT = 2,
    FTRACE_TIMESTAMP = 1,
    FTRACE_TID = 2,
    FTRACE_SCHED_SWITCH = 4,
    FTRACE_SCHED_WAKING = 20,
    SWITCH_PREV_COMM = 1,
    SWITCH_PREV_TID = 2,
    SWITCH_PREV_STATE = 4,
    SWITCH_NEXT_COMM = 5,
    SWITCH_NEXT_TID = 6,
    WAKING_COMM = 1,
    WAKING_TID = 2,
    WAKING_SUCCESS = 4,
};

/* Interned ids belong to a sequence of packets. */
enum sequence_flags {
    SEQUENCE_STARTS = 1,
    SEQUENCE_CONTINUES = 2,
};

enum {
    SEQUENCE_OF_TRACKS = 1,
    SEQUENCE_OF_FIRST_EVENT = 2, /* each sampled event has its own */
};

static inline size_t perfetto_begin_packet(struct buffer *out, uint32_t sequence,
                                           enum sequence_flags flags) {
    size_t packet = protobuf_begin(out, TRACE_PACKET);
    protobuf_uint(out, PACKET_SEQUENCE_ID, sequence);
    protobuf_uint(out, PACKET_SEQUENCE_FLAGS, flags);
    return packet;
}

static inline void perfetto_end_packet(struct buffer *out, size_t packet) {
    protobuf_end(out, packet);
    buffer_drain(out);
}

/* Within PACKET_INTERNED_DATA. */
static inline void perfetto_define_text(struct buffer *out, unsigned table, uint64_t iid,
                                        const char *text) {
    size_t entry = protobuf_begin(out, table);
    protobuf_uint(out, ENTRY_IID, iid);
    protobuf_string(out, ENTRY_TEXT, text);
    protobuf_end(out, entry);
}
