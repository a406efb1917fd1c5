/* What happened, in time order within each origin. Records stream past in batches and are never
 * all held. Spans and waits are derived when reading. Enum values are stored in recordings. */
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "model/ids.h"

/* Every kind of record: its name, what its subject is, and a letter for each of its values, which
 * is `n` for a number and `t` for a text. To add a kind, add a line at the end: the store then
 * writes, reads and merges it, and earlier releases pass over it. */
#define RECORD_KINDS(X)                                                                            \
    /* event, weight, count, stack */                                                              \
    X(SAMPLE, EVENT, "")                                                                           \
    /* `thread` gets the CPU */                                                                    \
    X(SWITCH_IN, STATE, "")                                                                        \
    /* `thread` leaves it: state, and stack if one was taken */                                    \
    X(SWITCH_OUT, STATE, "")                                                                       \
    /* `thread` makes `woken` runnable; stack is the waker's, if taken */                          \
    X(WAKEUP, THREAD, "")                                                                          \
    /* point, a value for each of its fields, stack_pointer, and stack if one was taken */         \
    X(HIT, POINT, "")                                                                              \
    /* `count` records of this CPU are missing before this moment */                               \
    X(LOSS, NUMBER, "")                                                                            \
    /* a sampled allocation: stack, and the values of enum heap_value */                           \
    X(HEAP_BLOCK, NUMBER, "nnnn")                                                                  \
    /* its live bytes are now others, or none: the first two values, and an enum heap_change */    \
    X(HEAP_CHANGE, NUMBER, "nn")                                                                   \
    /* how many bytes of the thread's process are in memory */                                     \
    X(RESIDENT, NUMBER, "n")                                                                       \
    /* `thread` is seen asleep: stack, `holder`, and the values of enum blocked_value */           \
    X(BLOCKED, THREAD, "ttnnn")                                                                    \
    /* more calls at the site that is its stack: the values of enum mpi_call_value */              \
    X(MPI_CALLS, NUMBER, "tnnn")                                                                   \
    /* more messages there, whose size has `subject` bits: the first two values */                 \
    X(MPI_SIZES, NUMBER, "tn")                                                                     \
    /* more messages between two ranks: the values of enum mpi_pair_value */                       \
    X(MPI_PAIR, NUMBER, "nnnn")                                                                    \
    /* `thread` has had `subject` more page faults; only where the kernel may not be sampled */    \
    X(FAULTS, NUMBER, "")                                                                          \
    /* of a summary: nanoseconds in the kernel that gave no samples of `event`, and their stack */ \
    X(UNSEEN, EVENT, "n")

enum record_kind {
#define X(name, subject, values) RECORD_##name,
    RECORD_KINDS(X)
#undef X
    RECORD_KIND_COUNT,
};

_Static_assert(RECORD_KIND_COUNT < 32, "a set of kinds has 32 bits");

enum record_subject {
    SUBJECT_NUMBER,
    SUBJECT_EVENT,
    SUBJECT_POINT,
    SUBJECT_THREAD,
    SUBJECT_STATE,
};

struct record_shape {
    enum record_subject subject;
    const char *values;
};

/* A kind that this release does not know is RECORD_KIND_COUNT, and has no values. */
static inline struct record_shape record_shape(enum record_kind kind) {
    static const struct record_shape shapes[RECORD_KIND_COUNT + 1] = {
#define X(name, subject, values) {SUBJECT_##subject, values},
        RECORD_KINDS(X)
#undef X
            {SUBJECT_NUMBER, ""}};
    return shapes[kind];
}

/* Such a record has `first_value`, and no `count`. */
static inline bool record_has_values(enum record_kind kind) {
    return kind == RECORD_HIT || *record_shape(kind).values;
}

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

enum heap_value {
    HEAP_BLOCK,           /* a number that no other live block of its origin has */
    HEAP_LIVE_BYTES,      /* that it stands for while it lives */
    HEAP_ALLOCATED_BYTES, /* that it stands for among all allocations */
    HEAP_SIZE,
};

enum heap_change {
    HEAP_RESIZED, /* or freed */
    HEAP_LEFT,    /* its process ended, or ran another program, without freeing it */
};

enum blocked_value {
    BLOCKED_CALL,        /* the system call; empty if not known */
    BLOCKED_OBJECT,      /* a path, a peer, a lock; may be empty */
    BLOCKED_AWAITED,     /* enum awaited */
    BLOCKED_HAS_TIMEOUT, /* of a futex */
    BLOCKED_PERIOD_US,   /* the mean time between looks at this thread */
};

enum awaited {
    AWAITS_OTHER,
    AWAITS_FUTEX,  /* a condition variable, a semaphore, a lock without an owner */
    AWAITS_MUTEX,  /* that `holder` owns */
    AWAITS_THREAD, /* the end of `holder` */
    AWAITS_CHILD,  /* `holder`, or any if that is 0 */
};

enum mpi_call_value {
    MPI_CALL_NAME,
    MPI_CALL_COUNT,
    MPI_SENT_BYTES,
    MPI_RECEIVED_BYTES,
};

enum mpi_pair_value {
    MPI_PAIR_FROM,
    MPI_PAIR_TO,
    MPI_PAIR_MESSAGES,
    MPI_PAIR_BYTES,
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
        uint32_t subject;
        event_id event;
        point_id point;
        thread_id woken, holder;
        uint32_t state; /* enum thread_state */
    };
    union {
        uint32_t count;       /* 1 for a sample, unless several were folded into it */
        uint32_t first_value; /* in the batch's `values` */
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

/* Room for one more record. Filling it in place is much quicker than copying a fresh one. */
static inline struct record *batch_add(struct batch *batch) {
    vec_reserve(&batch->records, batch->records.count + 1);
    return &batch->records.at[batch->records.count++];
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
