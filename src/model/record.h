/* What happened, in time order within each origin. Records stream past in batches and are never
 * all held. Spans and waits are derived when reading. Enum values are stored in recordings. */
#pragma once
#include "base/buffer.h"
#include "model/ids.h"

enum record_kind {
    RECORD_SAMPLE,     /* event, weight, count, stack */
    RECORD_SWITCH_IN,  /* `thread` gets the CPU */
    RECORD_SWITCH_OUT, /* `thread` leaves it: state, and stack if one was taken */
    RECORD_WAKEUP,     /* `thread` makes `woken` runnable; stack is the waker's, if taken */
    RECORD_HIT,        /* point, values, stack_pointer, and stack if one was taken */
    RECORD_LOSS,       /* `count` records of this CPU are missing before this moment */
    RECORD_KIND_COUNT,
};

#define KIND(record_kind) (1u << (record_kind))
#define KINDS_SWITCH (KIND(RECORD_SWITCH_IN) | KIND(RECORD_SWITCH_OUT))
#define KINDS_ALL (KIND(RECORD_KIND_COUNT) - 1)

/* Why a thread left its CPU. */
enum thread_state {
    STATE_SLEEPING,
    STATE_RUNNABLE, /* preempted, or it yielded */
    STATE_UNINTERRUPTIBLE,
    STATE_STOPPED,
    STATE_EXITED,
};

#define NO_CPU UINT32_MAX

struct record {
    uint64_t time_ns;
    union {
        uint64_t weight;        /* the periods of its samples, summed */
        uint64_t stack_pointer; /* the user's, at the hit; 0 if not known */
    };
    thread_id thread;
    string_id comm; /* the thread's name at this moment */
    stack_id stack;
    uint32_t cpu; /* or NO_CPU */
    union {
        event_id event;
        point_id point;
        thread_id woken;
        uint32_t state; /* enum thread_state */
    };
    union {
        uint32_t count;       /* 1 for a sample, unless several were folded into it */
        uint32_t first_value; /* a hit has one value for each field of its point */
    };
    enum record_kind kind;
};

/* All zeroes is empty. */
struct batch {
    VEC(struct record) records;
    u64_list values;
    struct buffer texts;
};

/* Producers hand a batch on when it has about this many records. */
enum {
    BATCH_RECORDS = 4096,
};

static inline void batch_clear(struct batch *batch) {
    batch->records.count = batch->values.count = batch->texts.count = 0;
}

static inline void batch_deinit(struct batch *batch) {
    vec_free(&batch->records);
    vec_free(&batch->values);
    buffer_deinit(&batch->texts);
}

/* Appends the value of a string field. Such strings stay out of the dictionary, which would
 * otherwise grow with the length of a trace. */
static inline void batch_add_text(struct batch *batch, const char *text, size_t length) {
    vec_push(&batch->values, batch->texts.count);
    buffer_bytes(&batch->texts, text, length ? strnlen(text, length) : 0);
    buffer_char(&batch->texts, '\0');
}

static inline const char *batch_text(const struct batch *batch, uint64_t value) {
    return batch->texts.at + value;
}
