#include "capture/rings/rings.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/prefetch.h"
#include "capture/events/kernel.h"

enum {
    DEFAULT_MLOCK_KB = 516,
};

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The kernel gives each user perf_event_mlock_kb per CPU, and each process its own limit on top. */
void rings_lockable(uint64_t *by_user, uint64_t *by_process) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    uint64_t per_cpu = (uint64_t)file_number(MLOCK_SETTING, DEFAULT_MLOCK_KB) << 10;
    *by_user = per_cpu * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    *by_process = !geteuid() || limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX : limit.rlim_cur;
}

static struct error *add_one(ring_list *rings, uint32_t cpu, size_t size, size_t roomy_size) {
    struct perf_event_attr attr = kernel_dummy_attr();
    attr.watermark = 1;
    attr.wakeup_watermark = (uint32_t)(size / (size < roomy_size ? 4 : 2));
    int fd = kernel_open_event(&attr, 0, (int)cpu, -1, 0);
    if (fd < 0)
        return kernel_explain(errno, "a buffer", &attr, 0);
    char *memory = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        struct error *error = error_errno("cannot lock memory for the kernel's buffers");
        close(fd);
        return error;
    }
    vec_push(rings, (struct ring){cpu, fd, (void *)memory, memory + page_size(), size});
    return NULL;
}

static void drop_from(ring_list *rings, size_t first) {
    while (rings->count > first) {
        const struct ring *ring = &rings->at[--rings->count];
        munmap(ring->control, page_size() + ring->size);
        close(ring->fd);
    }
}

static struct error *add_all(ring_list *rings, const u32_list *cpus, size_t size,
                             size_t roomy_size) {
    vec_each (cpu, cpus)
        TRY(add_one(rings, *cpu, size, roomy_size));
    return NULL;
}

struct error *rings_add(ring_list *rings, const u32_list *cpus, size_t roomy_size, size_t *size) {
    size_t first = rings->count;
    for (*size = MAX(*size, page_size());; *size /= 2) {
        struct error *error = add_all(rings, cpus, *size, roomy_size);
        if (!error || (error->system_code != EPERM && error->system_code != ENOMEM))
            return error;
        error_destroy(error);
        drop_from(rings, first);
        if (*size == page_size())
            return error_new("cannot lock even a page per CPU for the kernel's buffers: other "
                             "profilers of yours hold the allowance.\nRaise 'ulimit -l', or run: "
                             "sudo sysctl kernel.perf_event_mlock_kb=8192");
    }
}

void rings_free(ring_list *rings) {
    drop_from(rings, 0);
    vec_free(rings);
}

struct error *rings_connect(const ring_list *rings, uint32_t cpu, int fd) {
    vec_each (ring, rings)
        if (ring->cpu == cpu && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
            return error_errno("cannot connect an event to the buffer of CPU %u", cpu);
    return NULL;
}

bool ring_is_crowded(const struct ring *ring) {
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    return head - ring->control->data_tail + 2 * MIN(ring->size / 4, UINT16_MAX) >= ring->size;
}

void ring_read(const struct ring *ring, struct buffer *spare,
               void (*visit)(void *context, const char *bytes, size_t size), void *context) {
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->control->data_tail; tail < head;) {
        size_t offset = tail & (ring->size - 1), to_end = ring->size - offset;
        const char *bytes = ring->data + offset;
        struct perf_event_header header;
        memcpy(&header, bytes, sizeof header);
        /* The next record is mostly as long, and its last word says how much of it to copy. */
        prefetch(ring->data + ((tail + header.size) & (ring->size - 1)));
        prefetch(ring->data + ((tail + 2 * header.size - 1) & (ring->size - 1)));
        if (header.size > to_end) {
            spare->count = 0;
            buffer_bytes(spare, bytes, to_end);
            buffer_bytes(spare, ring->data, header.size - to_end);
            bytes = spare->at;
        }
        visit(context, bytes, header.size);
        tail = header.size ? tail + header.size : head;
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    }
}
