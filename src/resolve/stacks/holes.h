/* The kernel copies a stack only up to the first page that is not in memory, so a large buffer
 * that the program never touched hides all the callers above it. Reading such a page from outside
 * maps the shared page of zeroes there, and later copies run through it. The program sees no
 * difference and uses no more memory. */
#pragma once
#include <stdint.h>

enum {
    HOLES_REMEMBERED = 256
};

/* The last attempts, so that a hole that cannot be mended costs little. All zeroes is empty. */
struct holes {
    struct hole {
        int32_t tid;
        uint64_t page, time_ns;
    } tried[HOLES_REMEMBERED];
};

/* The end of the mapping that holds `addr`, or 0. Nothing beyond may be read: what follows a stack
 * may be a file, or a region whose faults the program handles itself. */
uint64_t holes_mapping_end(int32_t tid, uint64_t addr);

/* Reads the pages of thread `tid` from `from_addr` up to `to_addr`, and never beyond the end of
 * the mapping that holds its stack pointer `sp`. */
void holes_mend(struct holes *holes, int32_t tid, uint64_t time_ns, uint64_t sp, uint64_t from_addr,
                uint64_t to_addr);
