#include "capture/bpf/stack_copy.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ioctl.h>

#include <bpf/skel_internal.h>

#include "agent/libraries.h"
#include "capture/bpf/stack_copy_shared.h"

extern const struct agent_library agent_library_stack_copy_bpf;

enum {
    MAPS = 3,
};

static const uint64_t stack_fields = PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN;

/* What libbpf's loader fills in. */
struct loaded {
    struct bpf_loader_ctx context;
    struct bpf_map_desc maps[MAPS];
    struct bpf_prog_desc program;
    struct bpf_map_desc *outputs, *next_program; /* ours, among those */
};

struct cpu_copy {
    VEC(int) fds;    /* by kind */
    uint64_t lost;   /* copies that the ring's losses have been cleared of */
    bool has_copy;   /* that waits for its sample */
    uint64_t wanted; /* the room that it had */
    struct buffer stack, chain;
};

struct stack_copy {
    struct drain_feed feed;
    struct loaded loaded;
    const request_list *requests;
    struct perf_event_attr attrs[STACK_COPY_KINDS];
    uint32_t first_attr;
    VEC(struct cpu_copy) cpus;
};

static void keep_copy(const struct stack_copy *copy, struct cpu_copy *cpu,
                      const struct perf_record *record) {
    struct perf_sample sample = record->sample;
    if (record->attr == copy->first_attr + STACK_COPY_EXACT) {
        sample.stack = cursor_split(&sample.raw, cursor_u32(&sample.raw), 1);
        sample.stack_wanted = copy->attrs[STACK_COPY_FULL].sample_stack_user;
        sample.callchain = sample.raw;
    }
    cpu->has_copy = true;
    cpu->wanted = sample.stack_wanted;
    cpu->stack.count = cpu->chain.count = 0;
    buffer_bytes(&cpu->stack, sample.stack.at, sample.stack.left);
    buffer_bytes(&cpu->chain, sample.callchain.at, sample.callchain.left);
}

static void add_copy(const struct stack_copy *copy, const struct cpu_copy *cpu,
                     struct perf_sample *sample) {
    const struct perf_event_attr *full = &copy->attrs[STACK_COPY_FULL];
    if (!cpu->has_copy) {
        sample->stack_dropped = true;
        sample->stack_wanted = full->sample_stack_user;
        return;
    }
    sample->stack_wanted = cpu->wanted;
    sample->stack = cursor_over(cpu->stack.at, cpu->stack.count);
    if (full->sample_type & PERF_SAMPLE_CALLCHAIN)
        sample->callchain = cursor_over(cpu->chain.at, cpu->chain.count);
}

/* A ring counts the copies that it had no room for among its lost records. */
static void discount_copies(struct cpu_copy *cpu, struct perf_record *loss) {
    uint64_t lost = 0;
    vec_each (fd, &cpu->fds) {
        struct {
            uint64_t count, lost;
        } value = {0};
        if (read(*fd, &value, sizeof value) > 0)
            lost += value.lost;
    }
    uint64_t copies = MIN(lost - cpu->lost, loss->lost);
    cpu->lost += copies;
    loss->lost -= copies;
}

/* A copy belongs to the very next record of its ring, or to none. */
static bool amend(struct drain_feed *feed, struct perf_record *record) {
    struct stack_copy *copy = (struct stack_copy *)feed;
    if (record->cpu >= copy->cpus.count)
        return true;
    struct cpu_copy *cpu = &copy->cpus.at[record->cpu];
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (is_sample && record->attr < copy->requests->count &&
        copy->requests->at[record->attr].program.is_set)
        add_copy(copy, cpu, &record->sample);
    cpu->has_copy = false;
    if (is_sample && record->attr - copy->first_attr < STACK_COPY_KINDS) {
        keep_copy(copy, cpu, record);
        return false;
    }
    if (record->type != PERF_RECORD_LOST)
        return true;
    discount_copies(cpu, record);
    return record->lost;
}

static struct bpf_map_desc *find_map(struct loaded *loaded, const struct bpf_object *object,
                                     const char *name) {
    struct bpf_map_desc *found = loaded->maps;
    for (const struct bpf_map *map = bpf_object__next_map(object, NULL);
         strcmp(bpf_map__name(map), name) != 0; map = bpf_object__next_map(object, map))
        found++;
    return found;
}

/* Through a loader that runs in the kernel, which has its own types at hand. Reading them here
 * would take ten times as long. */
static struct error *load_program(uint32_t cpus, struct loaded *ret) {
    const struct agent_library *file = &agent_library_stack_copy_bpf;
    *ret = (struct loaded){{offsetof(struct loaded, outputs)}, {{-1}, {-1}, {-1}}, {-1}};
    libbpf_set_print(NULL);
    libbpf_set_memlock_rlim(0);
    struct bpf_object *object =
        bpf_object__open_mem(file->start, (size_t)(file->end - file->start), NULL);
    if (!object)
        return error_errno("cannot read the BPF program");
    ret->next_program = find_map(ret, object, "next_program");
    ret->outputs = find_map(ret, object, "outputs");
    ret->outputs->max_entries = cpus * STACK_COPY_KINDS;
    LIBBPF_OPTS(gen_loader_opts, loader);
    struct error *error = NULL;
    if (bpf_object__gen_loader(object, &loader) || bpf_object__load(object) ||
        bpf_load_and_run(&(struct bpf_load_and_run_opts){&ret->context, loader.data, loader.insns,
                                                         loader.data_sz, loader.insns_sz}))
        error = error_errno("the kernel refuses the BPF program");
    bpf_object__close(object);
    return error;
}

static void unload_program(struct loaded *loaded) {
    alloc_close(&loaded->program.prog_fd);
    for (size_t i = 0; i < MAPS; i++)
        alloc_close(&loaded->maps[i].map_fd);
}

struct error *stack_copy_check(const struct kernel_support *support) {
    if (!support->counts_lost)
        return error_new("that needs Linux 6.0");
    AUTO(unload_program) struct loaded loaded;
    return load_program(1, &loaded);
}

/* These events count nothing by themselves: they pass on what the program gives them. */
static bool open_outputs(struct stack_copy *copy, const struct ring *ring) {
    for (uint32_t kind = 0; kind < STACK_COPY_KINDS; kind++) {
        int fd = kernel_open_event(&copy->attrs[kind], -1, (int)ring->cpu, -1, 0);
        if (fd < 0)
            return false;
        vec_push(&copy->cpus.at[ring->cpu].fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
            skel_map_update_elem(copy->loaded.outputs->map_fd,
                                 &(uint32_t){ring->cpu * STACK_COPY_KINDS + kind}, &fd, BPF_ANY))
            return false;
    }
    return true;
}

static bool set_up(struct stack_copy *copy, const struct sampling *sampling, const ring_list *rings,
                   uint32_t size, uint64_t fields) {
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_BPF_OUTPUT, .sample_period = 1};
    sampling_prepare_records(sampling, &attr);
    attr.read_format = PERF_FORMAT_LOST;
    struct perf_event_attr *exact = &copy->attrs[STACK_COPY_EXACT],
                           *full = &copy->attrs[STACK_COPY_FULL];
    *exact = *full = attr;
    exact->sample_type |= PERF_SAMPLE_RAW;
    full->sample_type |= fields;
    full->sample_stack_user = size;

    vec_each (ring, rings)
        vec_extend(&copy->cpus, ring->cpu + 1);
    struct error *refusal = load_program((uint32_t)copy->cpus.count, &copy->loaded);
    if (refusal) {
        error_destroy(refusal);
        return false;
    }
    vec_each (ring, rings)
        if (!open_outputs(copy, ring))
            return false;
    return true;
}

/* Tracing events take another kind of program. */
static uint32_t copy_size_of(const struct event_request *request) {
    const struct perf_event_attr *attr = &request->attr;
    bool takes_program = attr->type <= PERF_TYPE_RAW && attr->type != PERF_TYPE_TRACEPOINT;
    return takes_program && !request->marks_only ? attr->sample_stack_user : 0;
}

static void take_over(const struct stack_copy *copy, struct event_request *request) {
    request->program = (struct event_program){true, copy->loaded.program.prog_fd,
                                              copy->loaded.next_program->map_fd};
    request->attr.sample_type &= ~(copy->attrs[STACK_COPY_FULL].sample_type & stack_fields);
    request->attr.sample_stack_user = 0;
}

/* A precise event's chain starts at the interrupt, which the program is not told of, so it keeps
 * its own. The copies must then have none, as a CPU has one buffer in which to make chains. */
static uint64_t fields_to_take(const request_list *requests) {
    vec_each (request, requests)
        if (request->attr.precise_ip)
            return PERF_SAMPLE_STACK_USER;
    return stack_fields;
}

struct stack_copy *stack_copy_create(const struct sampling *sampling, const ring_list *rings,
                                     request_list *requests) {
    uint32_t size = 0;
    vec_each (request, requests)
        size = MAX(size, copy_size_of(request));
    if (size < STACK_COPY_EXACT_LIMIT || !sampling->support.counts_lost ||
        !sampling->support.may_sample_kernel)
        return NULL;
    struct stack_copy *copy = xcalloc(1, sizeof *copy);
    *copy = (struct stack_copy){.feed = {.fd = -1, .amend = amend}, .requests = requests};
    if (!set_up(copy, sampling, rings, size, fields_to_take(requests))) {
        stack_copy_destroy(copy);
        return NULL;
    }
    vec_each (request, requests)
        if (copy_size_of(request) == size)
            take_over(copy, request);
    return copy;
}

void stack_copy_destroy(struct stack_copy *copy) {
    if (!copy)
        return;
    vec_each (cpu, &copy->cpus) {
        vec_each (fd, &cpu->fds)
            close(*fd);
        vec_free(&cpu->fds);
        buffer_deinit(&cpu->stack);
        buffer_deinit(&cpu->chain);
    }
    unload_program(&copy->loaded);
    vec_free(&copy->cpus);
    free(copy);
}

void stack_copy_connect(struct stack_copy *copy, struct perf_layout *layout, drain_feeds *feeds) {
    if (!copy)
        return;
    copy->first_attr = (uint32_t)layout->attrs.count;
    for (uint32_t kind = 0; kind < STACK_COPY_KINDS; kind++) {
        uint32_t attr = perf_layout_add_attr(layout, &copy->attrs[kind]);
        vec_each (cpu, &copy->cpus) {
            uint64_t id;
            if (cpu->fds.count && !ioctl(cpu->fds.at[kind], PERF_EVENT_IOC_ID, &id))
                perf_layout_add_id(layout, attr, id);
        }
    }
    vec_push(feeds, &copy->feed);
}
