/* The records that perf events produce, decoded. The same code serves a live ring and a perf.data
 * file. Pointers and cursors in a decoded record borrow from its bytes. */
#pragma once
#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/map.h"

enum {
    PERF_HEADER_SIZE = 8,
    PERF_BUILD_ID_MAX = 20,
    RECORD_CALLCHAIN_DEFERRED = 22, /* Linux 6.19 */
};

struct perf_sample {
    uint64_t ip, period;
    uint64_t read_format;
    struct cursor read;      /* counter values: see perf_next_value */
    struct cursor callchain; /* 64-bit addresses and PERF_CONTEXT_* marks, innermost first */
    struct cursor raw;       /* a tracepoint's payload */
    uint64_t regs_abi;       /* PERF_SAMPLE_REGS_ABI_NONE when there are no user registers */
    uint64_t regs_mask;
    struct cursor regs;
    struct cursor stack;   /* the valid part of the copy of the user's stack */
    uint64_t stack_wanted; /* the room that the copy had */
    bool stack_dropped;    /* the recorder had no room to keep the copy */
    bool function_only;    /* the reader has no use for the address within the function */
};

struct perf_mmap {
    uint64_t start, size, file_offset;
    const char *path;
    bool executable;
    uint32_t device_major, device_minor;
    uint64_t inode, inode_generation; /* 0 when not given */
    uint64_t time_ns;                 /* the record's; 0 for a mapping read from /proc */
    uint8_t build_id[PERF_BUILD_ID_MAX];
    size_t build_id_size; /* 0 when not given */
};

struct perf_record {
    uint32_t type;
    uint16_t misc;
    uint32_t attr;    /* which of the layout's attributes produced it */
    int32_t pid, tid; /* -1 when not given */
    uint32_t cpu;     /* UINT32_MAX when not given */
    uint64_t time_ns; /* 0 when not given */
    uint64_t id;
    union {
        struct perf_sample sample; /* SAMPLE; and the counter values of READ */
        struct perf_mmap mmap;     /* MMAP and MMAP2 */
        const char *comm;
        struct {
            int32_t pid, tid;
        } other;       /* FORK and EXIT: the parent. SWITCH_CPU_WIDE: the next or previous */
        uint64_t lost; /* LOST and LOST_SAMPLES */
        struct {
            uint64_t start;
            uint32_t size;
            bool removed;
            const char *name;
        } ksymbol;
        struct {
            uint64_t cookie;     /* ends the chains of the samples that this one continues */
            struct cursor addrs; /* in user space, innermost first */
        } deferred;
    };
};

struct perf_id {
    uint64_t key;
    uint32_t attr;
};

/* The events of one stream, whose attributes say how their records are laid out.
 * All zeroes is empty. */
struct perf_layout {
    VEC(struct perf_event_attr) attrs;
    MAP(struct perf_id) ids;
};

void perf_layout_deinit(struct perf_layout *layout);
/* Returns the attribute's index. */
uint32_t perf_layout_add_attr(struct perf_layout *layout, const struct perf_event_attr *attr);
void perf_layout_add_id(struct perf_layout *layout, uint32_t attr, uint64_t id);

/* `bytes` is one whole record, header included. Of a type that sonde has no use for, only the
 * common members are filled. False if the record is malformed or of an unknown event. */
bool perf_decode(const struct perf_layout *layout, const void *bytes, size_t size,
                 struct perf_record *ret);

struct perf_value {
    uint64_t value, id, lost, enabled_ns, running_ns;
    uint64_t left; /* private */
};

/* Steps through what read(2) or PERF_SAMPLE_READ gave. `value` starts as zeroes. */
bool perf_next_value(struct cursor *read, uint64_t read_format, struct perf_value *value);

/* The user register with this PERF_REG_* number, if the sample has it. */
bool perf_sample_register(const struct perf_sample *sample, unsigned number, uint64_t *ret);
