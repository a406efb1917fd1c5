#include "resolve/stacks/holes.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/extremes.h"

enum {
    MAX_PAGES = 17
}; /* that a copy of 64 KB can touch */
#define RETRY_NS NS_PER_S

uint64_t holes_mapping_end(int32_t tid, uint64_t addr) {
    AUTO_FREE char *path = xasprintf("/proc/%" PRId32 "/maps", tid), *line = NULL;
    FILE *maps = fopen(path, "re");
    if (!maps)
        return 0;
    uint64_t start = UINT64_MAX, end = 0;
    for (size_t room = 0; end <= addr && getline(&line, &room, maps) > 0;) {
        char *dash;
        start = strtoull(line, &dash, 16);
        end = *dash == '-' ? strtoull(dash + 1, NULL, 16) : 0;
    }
    (void)fclose(maps);
    return start <= addr && addr < end ? end : 0;
}

void holes_mend(struct holes *holes, int32_t tid, uint64_t time_ns, uint64_t sp, uint64_t from_addr,
                uint64_t to_addr) {
    uint64_t page_size = (uint64_t)getpagesize(), page = from_addr / page_size;
    struct hole *last = &holes->tried[(page + 31 * (uint64_t)tid) % HOLES_REMEMBERED];
    if (last->tid == tid && last->page == page && time_ns < last->time_ns + RETRY_NS)
        return;
    *last = (struct hole){tid, page, time_ns};

    uint64_t end = holes_mapping_end(tid, sp);
    struct iovec pages[MAX_PAGES];
    size_t count = 0;
    for (; count < MAX_PAGES && page * page_size < MIN(to_addr, end); page++)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
        pages[count++] = (struct iovec){(void *)(page * page_size), 1};
    char bytes[MAX_PAGES];
    if (count)
        process_vm_readv(tid, &(struct iovec){bytes, count}, 1, pages, count, 0);
}
