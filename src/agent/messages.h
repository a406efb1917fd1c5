/* The memory that an agent shares with the recorder. It lies in the agent's own file, behind the
 * library's bytes, so the path in LD_PRELOAD is all that a process needs to find it.
 *
 * Every process of the job writes to it, and any of them may be killed at any instruction. So
 * there is no ring and no lock: a writer takes a cell from a pool, fills it and puts it on a list,
 * and a dead writer costs one cell. A ticket is a message that is reserved long before it is sent,
 * so that it cannot be dropped; it holds only its number and a time. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define AGENT_FILE_PREFIX "libsonde-"
#define AGENT_IMAGE_PREFIX "/memfd:" AGENT_FILE_PREFIX

enum {
    AGENT_CHANNEL_OFFSET = 1 << 20,
    AGENT_CELLS = 128, /* so few that, full, they do not crowd out the kernel's samples */
    AGENT_TICKETS = 1 << 22,
    AGENT_COUNTERS = 1 << 22,
    AGENT_BODY_SIZE = 64 << 10,
    AGENT_REGISTERS = 16,
    AGENT_WARNING_LIMIT = 400,
};

enum agent_message_kind {
    AGENT_HELLO,      /* the library has loaded into a new program; no payload */
    AGENT_TICKET,     /* the payload is its uint32_t number; no pid or tid */
    AGENT_WARNING,    /* what the report says after the program's name; no final zero */
    AGENT_RESIDENT,   /* a uint64_t: the bytes of the process that are in memory. The recorder's own
                       */
    AGENT_ALLOCATION, /* struct agent_allocation, with a stack */
    AGENT_SHRINKING,  /* struct agent_allocation: `size` bytes of that mapping were unmapped */
    AGENT_MPI_SITE,   /* a uint32_t for its first counter, and the name of its call; with a stack */
    AGENT_MPI_WORLD,  /* struct agent_mpi_world */
    AGENT_PYTHON_CODE,   /* struct python_code */
    AGENT_PYTHON_STACK,  /* struct python_stack, for the thread's next message with a stack */
    AGENT_PYTHON_TIMER,  /* the thread samples itself from now on; no payload */
    AGENT_PYTHON_SAMPLE, /* only a stack */
};

struct agent_allocation {
    uint64_t size;
    uint32_t ticket;   /* is sent when the block is freed */
    uint32_t thinning; /* only one in so many samples like it was kept; 0 if it is no sample */
};

/* The counters of one MPI call at one place. */
enum agent_mpi_counter {
    AGENT_MPI_CALLS,
    AGENT_MPI_SENT, /* bytes */
    AGENT_MPI_RECEIVED,
    AGENT_MPI_SIZES, /* the messages whose size has 0 bits, 1 bit, and so on */
    AGENT_MPI_SIZE_COUNT = 45,
    AGENT_MPI_SITE_COUNTERS = AGENT_MPI_SIZES + AGENT_MPI_SIZE_COUNT,
};

struct agent_mpi_world {
    uint32_t first; /* of its counters: for each rank, the messages and the bytes sent to it */
    uint32_t rank, rank_count;
};

struct agent_cell {
    uint64_t time_ns;
    uint64_t register_mask; /* PERF_REG_* bits; 0 if there is no stack */
    uint64_t registers[AGENT_REGISTERS];
    int32_t pid, tid;
    uint32_t kind, payload_size;
    uint32_t stack_size, stack_room;
    char body[AGENT_BODY_SIZE]; /* the payload, and from the next multiple of 8 the stack */
};

/* Items are numbered from 1. A list holds its first item in the low half and a count of changes in
 * the high half, and `links` has each item's successor. */
struct agent_pool {
    _Alignas(64) uint64_t spare, sent;
    uint32_t used; /* items above this have never been taken, so their pages are not in memory */
};

struct agent_channel {
    uint64_t identity;   /* tells this file from what a reused pid has under the same path */
    uint64_t setting;    /* what the option asked of this agent */
    uint32_t stack_room; /* how much of a stack to copy */
    uint32_t is_closed;
    _Alignas(64) uint32_t doorbell; /* a futex, which wakes the recorder */
    uint32_t cells_taken, cells_returned;
    uint64_t dropped;
    struct agent_pool cell_pool, ticket_pool;
    uint32_t cell_links[AGENT_CELLS], ticket_links[AGENT_TICKETS];
    uint64_t counters_used;
    union { /* an agent has a use for one of them at most */
        uint64_t ticket_times_ns[AGENT_TICKETS];
        uint64_t counters[AGENT_COUNTERS];
    };
    struct agent_cell cells[AGENT_CELLS];
};

static inline uint64_t agent_list_after(uint64_t list, uint32_t first) {
    return ((list >> 32) + 1) << 32 | first;
}

static inline void agent_list_push(uint64_t *list, uint32_t *links, uint32_t item) {
    uint64_t seen = __atomic_load_n(list, __ATOMIC_RELAXED);
    do
        __atomic_store_n(&links[item], (uint32_t)seen, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(list, &seen, agent_list_after(seen, item), true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED));
}

/* An item below `count`, or 0 if all are in use. */
static inline uint32_t agent_pool_take(struct agent_pool *pool, uint32_t *links, uint32_t count) {
    uint64_t seen = __atomic_load_n(&pool->spare, __ATOMIC_ACQUIRE);
    for (uint32_t item; (item = (uint32_t)seen) && item < count;) {
        uint64_t rest = agent_list_after(seen, __atomic_load_n(&links[item], __ATOMIC_RELAXED));
        if (__atomic_compare_exchange_n(&pool->spare, &seen, rest, true, __ATOMIC_ACQUIRE,
                                        __ATOMIC_ACQUIRE))
            return item;
    }
    uint32_t used = __atomic_load_n(&pool->used, __ATOMIC_RELAXED);
    while (used < count - 1)
        if (__atomic_compare_exchange_n(&pool->used, &used, used + 1, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return used + 1;
    return 0;
}
