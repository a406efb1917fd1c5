/* The layout of a tracepoint's payload, from the `format` text that tracefs and perf.data hold. */
#pragma once
#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

enum {
    TRACEFMT_TEXT_LIMIT = 1 << 20,
    TRACEFMT_FIELD_LIMIT = 256,
};

enum trace_shape {
    TRACE_NUMBER,
    TRACE_STRING,
    TRACE_ARRAY,
};

enum trace_place {
    TRACE_INLINE,
    TRACE_DATA_LOC, /* the field holds a length and an offset from the payload's start */
    TRACE_REL_LOC,  /* the same, with the offset counted from the field's end */
};

struct trace_field {
    char *name;
    enum trace_shape shape;
    enum trace_place place;
    uint32_t offset, size;
    uint32_t element_size; /* of a number, or of an array's numbers: 1, 2, 4 or 8 */
    bool is_signed, is_hex;
};

struct trace_format {
    char *group, *name;
    uint32_t id;                    /* perf_event_attr.config */
    VEC(struct trace_field) fields; /* without the common_* ones */
    bool has_dead_state;            /* a sched_switch from before Linux 4.14, where 64 is "dead" */
};

/* What the first bytes of every payload say. */
struct trace_common {
    bool in_hardirq, in_softirq;
    int32_t tid; /* in the root pid namespace */
};

/* `text` need not be terminated. On failure there is nothing to release. */
MUST_CHECK struct error *tracefmt_parse(const char *group, const char *text, size_t size,
                                        struct trace_format *ret);
void tracefmt_deinit(struct trace_format *format);
/* NULL if there is none. */
const struct trace_field *tracefmt_find(const struct trace_format *format, const char *name);

struct trace_common tracefmt_common(struct cursor payload);
/* The field's contents; a failed cursor if the payload does not hold them. */
struct cursor tracefmt_bytes(const struct trace_field *field, struct cursor payload);

/* Steps over one number of those contents, extending its sign if it has one. */
static inline uint64_t tracefmt_next_number(const struct trace_field *field, struct cursor *bytes) {
    switch (field->element_size) {
    case 1:
        return field->is_signed ? (uint64_t)(int8_t)cursor_u8(bytes) : cursor_u8(bytes);
    case 2:
        return field->is_signed ? (uint64_t)(int16_t)cursor_u16(bytes) : cursor_u16(bytes);
    case 4:
        return field->is_signed ? (uint64_t)(int32_t)cursor_u32(bytes) : cursor_u32(bytes);
    default:
        return cursor_u64(bytes);
    }
}

/* The value of a TRACE_NUMBER; 0 if the payload does not hold it. */
static inline uint64_t tracefmt_number(const struct trace_field *field, struct cursor payload) {
    cursor_bytes(&payload, field->offset);
    return tracefmt_next_number(field, &payload);
}
