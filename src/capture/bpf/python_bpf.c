#include "capture/bpf/python_bpf.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "agent/libraries.h"
#include "agent/messages.h"
#include "base/file.h"
#include "capture/bpf/python_shared.h"

enum {
    SMALLEST_RING = 4 << 20,
    RING_PER_CPU = 512 << 10,
    LARGEST_RING = 64 << 20,
    STAT_FIELDS_BEFORE_CODE = 23, /* in /proc/PID/stat, after the name */
};

extern const struct agent_library agent_library_python_bpf;

struct python_bpf {
    struct drain_feed feed; /* its descriptor is an epoll, which the ring joins later */
    uint32_t attr;
    int jump_fd, stub_fd;
    struct bpf_object *object;
    struct ring_buffer *ring; /* is set while the drain's thread runs */
    struct feed_sink *sink;
};

static int pass_on(void *context, void *bytes, size_t size) {
    struct python_bpf *bpf = context;
    const struct python_header *header = bytes;
    struct perf_record record = {
        .type = PERF_RECORD_SAMPLE,
        .attr = bpf->attr,
        .pid = header->pid,
        .tid = header->tid,
        .time_ns = header->time_ns,
        .sample = {.period = header->is_code ? AGENT_PYTHON_CODE : AGENT_PYTHON_STACK,
                   .raw = cursor_over(header + 1, size - sizeof *header)}};
    bpf->sink->add(bpf->sink, &record, bytes, size);
    return 0;
}

static void read_ring(struct drain_feed *feed, struct feed_sink *sink, bool is_crowded) {
    (void)is_crowded;
    struct python_bpf *bpf = (struct python_bpf *)feed;
    struct ring_buffer *ring = __atomic_load_n(&bpf->ring, __ATOMIC_ACQUIRE);
    bpf->sink = sink;
    if (ring)
        ring_buffer__consume(ring);
}

/* Jumps to the program in the map, if there is one; else keeps the sample. */
static int load_stub(int jump_fd) {
    const struct bpf_insn code[] = {
        {BPF_LD | BPF_DW | BPF_IMM, BPF_REG_2, BPF_PSEUDO_MAP_FD, .imm = jump_fd},
        {0},
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, .imm = 0},
        {BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call},
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 1},
        {BPF_JMP | BPF_EXIT},
    };
    return bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "sonde_stub", "Dual MIT/GPL", code,
                         COUNT_OF(code), NULL);
}

static struct error *set_up(struct python_bpf *bpf) {
    libbpf_set_print(NULL);
    libbpf_set_memlock_rlim(0);
    bpf->jump_fd = bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, "sonde_jump", sizeof(uint32_t),
                                  sizeof(uint32_t), 1, NULL);
    if (bpf->jump_fd < 0 || (bpf->stub_fd = load_stub(bpf->jump_fd)) < 0)
        return errno == EPERM ? error_new("BPF needs root, or CAP_BPF and CAP_PERFMON")
                              : error_errno("BPF is refused");
    if (access("/sys/kernel/btf/vmlinux", R_OK) ||
        libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_loop, NULL) != 1)
        return error_new("the BPF program needs Linux 5.17, built with BTF");
    bpf->feed.fd = epoll_create1(EPOLL_CLOEXEC);
    return bpf->feed.fd < 0 ? error_errno("cannot wait for BPF") : NULL;
}

struct error *python_bpf_create(uint32_t attr, struct python_bpf **ret) {
    struct python_bpf *bpf = xcalloc(1, sizeof *bpf);
    *bpf = (struct python_bpf){{-1, read_ring}, attr, .jump_fd = -1, .stub_fd = -1};
    struct error *error = set_up(bpf);
    if (error)
        python_bpf_destroy(bpf);
    else
        *ret = bpf;
    return error;
}

void python_bpf_destroy(struct python_bpf *bpf) {
    if (!bpf)
        return;
    ring_buffer__free(bpf->ring);
    bpf_object__close(bpf->object);
    alloc_close(&bpf->feed.fd);
    alloc_close(&bpf->stub_fd);
    alloc_close(&bpf->jump_fd);
    free(bpf);
}

struct drain_feed *python_bpf_feed(struct python_bpf *bpf) {
    return &bpf->feed;
}

bool python_bpf_attach(struct python_bpf *bpf, int event_fd) {
    return !ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, bpf->stub_fd);
}

static bool load_object(struct python_bpf *bpf) {
    const struct agent_library *file = &agent_library_python_bpf;
    int cpus = libbpf_num_possible_cpus();
    uint32_t ring_size = SMALLEST_RING;
    while (ring_size < LARGEST_RING && ring_size / RING_PER_CPU < (uint32_t)cpus)
        ring_size *= 2;
    bpf->object = bpf_object__open_mem(file->start, (size_t)(file->end - file->start), NULL);
    return bpf->object && cpus > 0 &&
           !bpf_map__set_max_entries(bpf_object__find_map_by_name(bpf->object, "scratches"),
                                     (uint32_t)cpus) &&
           !bpf_map__set_max_entries(bpf_object__find_map_by_name(bpf->object, "ring"),
                                     ring_size) &&
           !bpf_object__load(bpf->object);
}

struct error *python_bpf_load(struct python_bpf *bpf) {
    if (bpf->object)
        return NULL;
    if (!load_object(bpf))
        return error_errno("the kernel refuses the BPF program");
    int ring_fd = bpf_object__find_map_fd_by_name(bpf->object, "ring");
    int program_fd = bpf_program__fd(bpf_object__next_program(bpf->object, NULL));
    __atomic_store_n(&bpf->ring, ring_buffer__new(ring_fd, pass_on, bpf, NULL), __ATOMIC_RELEASE);
    if (!bpf->ring ||
        epoll_ctl(bpf->feed.fd, EPOLL_CTL_ADD, ring_fd, &(struct epoll_event){EPOLLIN}) ||
        bpf_map_update_elem(bpf->jump_fd, &(uint32_t){0}, &program_fd, BPF_ANY))
        return error_errno("cannot connect the BPF program");
    return NULL;
}

/* The fields follow the name, which may hold anything. */
static bool read_key(int32_t pid, struct python_program_key *ret) {
    AUTO_FREE char *status = file_text("/proc/%d/stat", pid);
    const char *at = status ? strrchr(status, ')') : NULL;
    for (int i = 0; at && i <= STAT_FIELDS_BEFORE_CODE; i++)
        at = strchr(at + 1, ' ');
    return at &&
           sscanf(at, "%" SCNu64 " %" SCNu64 " %" SCNu64, &ret->start_code, &ret->end_code,
                  &ret->start_stack) == 3 &&
           ret->start_code && ret->start_stack;
}

bool python_bpf_add(struct python_bpf *bpf, int32_t pid, const struct python_target *target) {
    struct python_program_key key;
    return bpf->ring && read_key(pid, &key) &&
           !bpf_map_update_elem(bpf_object__find_map_fd_by_name(bpf->object, "programs"), &key,
                                target, BPF_ANY);
}
