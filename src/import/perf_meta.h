/* What a perf.data file says about itself: its events, the machine, build ids and tracepoint
 * formats. A file keeps these in sections around its records; a pipe sends them as records. Each
 * function takes the bytes of one such piece, and returns false if they are malformed. */
#pragma once
#include "model/dict.h"
#include "perfabi/record.h"
#include "perfabi/tracefmt.h"

enum perf_feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_MODEL = 8,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_STAT = 19,
    FEATURE_FOLDER = 24,
    FEATURE_CLOCK = 29,
};

struct perf_build_id {
    string_id path;
    uint8_t bytes[PERF_BUILD_ID_MAX];
    size_t size;
};

/* Starts as zeroes but for `dict`. */
struct perf_meta {
    struct dict *dict;
    struct origin origin;
    struct perf_layout layout;
    u32_list names; /* string ids by attribute; 0 if none was given */
    VEC(struct perf_build_id) build_ids;
    VEC(struct trace_format) formats;
    uint64_t clock_realtime_ns, clock_record_ns; /* one moment on both clocks; or 0 */
    bool is_stat, is_folder;
};

void perf_meta_deinit(struct perf_meta *meta);

/* `attr` may be shorter or longer than this program's perf_event_attr. */
bool perf_meta_add_attr(struct perf_meta *meta, struct cursor attr, struct cursor ids);
bool perf_meta_uses_feature(uint64_t feature);
bool perf_meta_add_feature(struct perf_meta *meta, uint64_t feature, struct cursor bytes);
/* The body of an EVENT_UPDATE record. */
bool perf_meta_update_event(struct perf_meta *meta, struct cursor body);

/* The format of a tracepoint's attribute, or NULL. */
struct trace_format *perf_meta_format(const struct perf_meta *meta,
                                      const struct perf_event_attr *attr);
