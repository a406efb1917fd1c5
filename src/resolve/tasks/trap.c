#include "resolve/tasks/trap.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

bool trap_open(struct trap *trap, int32_t tid, struct perf_event_attr attr, size_t ring_bytes) {
    attr.type = PERF_TYPE_BREAKPOINT;
    attr.size = sizeof attr;
    attr.sample_period = 1;
    attr.sample_type |= PERF_SAMPLE_TIME;
    attr.use_clockid = attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
    attr.clockid = CLOCK_MONOTONIC;
    int fd = (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return false;
    size_t page = (size_t)getpagesize(), size = MAX(ring_bytes, page);
    void *ring = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *trap = (struct trap){true, fd, ring == MAP_FAILED ? NULL : ring, size};
    return true;
}

void trap_close(struct trap *trap) {
    if (trap->ring)
        munmap(trap->ring, (size_t)getpagesize() + trap->ring_bytes);
    if (trap->is_open)
        close(trap->fd);
    *trap = (struct trap){0};
}

bool trap_allow(const struct trap *trap, unsigned hits) {
    return !ioctl(trap->fd, PERF_EVENT_IOC_REFRESH, hits);
}

void trap_take(const struct trap *trap, struct buffer *ret) {
    const char *data = (const char *)trap->ring + getpagesize();
    uint64_t head = __atomic_load_n(&trap->ring->data_head, __ATOMIC_ACQUIRE);
    size_t offset = trap->ring->data_tail % trap->ring_bytes, size = head - trap->ring->data_tail;
    size_t before_end = MIN(size, trap->ring_bytes - offset);
    buffer_bytes(ret, data + offset, before_end);
    buffer_bytes(ret, data, size - before_end);
    __atomic_store_n(&trap->ring->data_tail, head, __ATOMIC_RELEASE);
}

bool trap_has_fired(const struct trap *trap) {
    uint64_t hits;
    return read(trap->fd, &hits, sizeof hits) != sizeof hits || hits;
}
