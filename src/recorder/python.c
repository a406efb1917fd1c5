#include "recorder/python.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/bpf/python_bpf.h"
#include "capture/events/event_names.h"
#include "model/python.h"
#include "resolve/runtimes/python_build.h"
#include "resolve/runtimes/python_decoder.h"
#include "resolve/runtimes/remote.h"
#include "resolve/runtimes/runtimes.h"

enum {
    NO_ATTR = INT32_MAX,
    /* So many of the kernel's samples without one of the agent's show that it has fallen silent. */
    SILENT_SAMPLES = 12,
    /* The agent's period is longer by this part, so that the two timers do not stay in step. */
    PERIOD_SHIFT = 128,
    SHORTEST_PERIOD_NS = 100000,
    /* The kernel can lose the sample that frames were read for. An agent cannot, but it can lose
     * its CPU between the two. */
    KERNEL_LEAD_NS = 500000,
    AGENT_LEAD_NS = 1000000000,
    JUDGED_SAMPLES = 500,
    KERNEL_PERCENT_NOTED = 15,
    DATA_LIMIT = 16 << 20,
};

struct python_file {
    struct {
        struct mapped_image *image;
    } key;
    bool holds_python;
    struct python_build build;
};

struct python_process {
    int32_t key;
    bool is_searched;
    bool is_pending;             /* the BPF program has yet to be told */
    struct python_target target; /* zeroes if it holds none */
};

struct timed_thread {
    int32_t key;
    uint32_t cpu;
    uint32_t credit; /* how many more of the kernel's samples the agent stands for */
};

struct python {
    uint32_t attr, agent_attr;
    u32_list clock_attrs; /* one clock: a rank has it again for the CPUs that it is not bound to */
    struct python_bpf *bpf;
    bool reads_by_bpf;
    struct error *lack; /* why nothing reads frames; NULL if something does */
    struct blocked_python *blocked;
    uint64_t agent_period_ns; /* 0 unless the agent samples */
    MAP(struct timed_thread) timed;
    uint64_t timed_samples, kernel_samples; /* of those threads */
    struct perf_record sample;

    MAP(struct python_file) files;
    MAP(struct python_process) processes;
    struct python_decoder decoder;
    python_call_list calls;
};

bool python_needs_clock(const struct agents *agents) {
    struct python_bpf *bpf = NULL;
    if (!agents_python_channel(agents, &(uint32_t){0}))
        return false;
    error_destroy(python_bpf_create(0, &bpf));
    bool has_bpf = bpf;
    python_bpf_destroy(bpf);
    return !has_bpf;
}

static bool is_profile(const struct event_request *request) {
    return request->attr.sample_period && !request->marks_only &&
           request->attr.type != PERF_TYPE_TRACEPOINT;
}

/* By names alone, as nothing more depends on it than when the BPF program is loaded. */
static bool looks_like_python(const struct python_config *config) {
    if (config->program)
        return MATCHES(text_base_name(config->program), PYTHON_FILES, "*.py");
    vec_each (event, &config->set->events) {
        if (event->request || event->cpu != config->set->events.at[0].cpu)
            continue;
        AUTO_FREE char *link = xasprintf("/proc/%d/exe", event->tid);
        AUTO_FREE char *program = realpath(link, NULL);
        if (program && MATCHES(text_base_name(program), PYTHON_FILES))
            return true;
    }
    return false;
}

/* Loading takes some tens of milliseconds, in which a program that runs already goes unread. */
static struct error *start_bpf(struct python *python, const struct python_config *config,
                               bool is_expected) {
    TRY(python_bpf_create(python->attr, &python->bpf));
    vec_push(config->feeds, python_bpf_feed(python->bpf));
    if (is_expected)
        TRY(python_bpf_load(python->bpf));
    vec_each (event, &config->set->events)
        if (is_profile(&config->set->requests->at[event->request]))
            python->reads_by_bpf |= python_bpf_attach(python->bpf, event->fd);
    return python->reads_by_bpf ? NULL : error_new("no event takes a BPF program");
}

/* The agent's samples replace those that the kernel takes of the first clock in user mode. */
static void start_timers(struct python *python, const struct python_config *config,
                         struct agent_channel *channel) {
    vec_each (request, config->set->requests) {
        const struct perf_event_attr *attr = &request->attr;
        uint32_t index = (uint32_t)(request - config->set->requests->at);
        if (!is_profile(request))
            continue;
        if (python->clock_attrs.count &&
            !strcmp(request->name, config->set->requests->at[python->clock_attrs.at[0]].name)) {
            vec_push(&python->clock_attrs, index);
            continue;
        }
        uint64_t period_ns = attr->freq ? NS_PER_S / attr->sample_freq : attr->sample_period;
        if (python->agent_period_ns || !event_is_clock(attr) || attr->exclude_user ||
            attr->sample_type & PERF_SAMPLE_READ) {
            dict_warn(config->dict,
                      "--python gives %s no Python frames: without BPF, only one clock has them",
                      request->name);
            continue;
        }
        vec_push(&python->clock_attrs, index);
        python->agent_period_ns = MAX(period_ns + period_ns / PERIOD_SHIFT, SHORTEST_PERIOD_NS);
    }
    channel->setting = python->agent_period_ns;
}

struct python *python_create(const struct python_config *config) {
    struct python *python = xcalloc(1, sizeof *python);
    python->attr = perf_layout_add_attr(config->layout, &(struct perf_event_attr){0});
    python->agent_attr = NO_ATTR;
    struct agent_channel *channel = agents_python_channel(config->agents, &python->agent_attr);
    python->lack = start_bpf(python, config, channel || looks_like_python(config));
    if (python->lack && channel) {
        error_destroy(python->lack);
        python->lack = NULL;
        start_timers(python, config, channel);
    }
    if (!python->lack && config->waits) {
        python->blocked = blocked_python_create(python->attr);
        wait_sampler_read_python(config->waits, python->blocked);
    }
    return python;
}

void python_destroy(struct python *python) {
    if (!python)
        return;
    python_bpf_destroy(python->bpf);
    blocked_python_destroy(python->blocked);
    error_destroy(python->lack);
    vec_free(&python->clock_attrs);
    map_free(&python->timed);
    map_free(&python->files);
    map_free(&python->processes);
    python_decoder_deinit(&python->decoder);
    vec_free(&python->calls);
    free(python);
}

static const struct perf_record *take_message(struct python *python, struct resolver *resolver,
                                              const struct perf_record *record) {
    switch (record->sample.period) {
    case AGENT_PYTHON_CODE:
        python_decoder_add_code(&python->decoder, record->sample.raw);
        return NULL;
    case AGENT_PYTHON_STACK:
        if (python_decoder_read_stack(&python->decoder, resolver_dict(resolver), record->sample.raw,
                                      &python->calls))
            runtimes_receive(
                resolver_runtimes(resolver), record->tid,
                record->time_ns + (record->attr == python->attr ? KERNEL_LEAD_NS : AGENT_LEAD_NS),
                cursor_over(python->calls.at, python->calls.count * sizeof *python->calls.at));
        return NULL;
    case AGENT_PYTHON_TIMER:
        *map_put(&python->timed, record->tid) =
            (struct timed_thread){record->tid, UINT32_MAX, SILENT_SAMPLES};
        return NULL;
    case AGENT_PYTHON_SAMPLE: {
        struct timed_thread *thread = map_get(&python->timed, record->tid);
        if (!thread || !python->agent_period_ns)
            return NULL;
        thread->credit = SILENT_SAMPLES;
        python->sample = *record;
        python->sample.attr = python->clock_attrs.at[0];
        python->sample.cpu = thread->cpu;
        python->sample.sample.period = python->agent_period_ns;
        return &python->sample;
    }
    default:
        return record;
    }
}

const struct perf_record *python_filter(struct python *python, struct resolver *resolver,
                                        const struct perf_record *record) {
    if (!python || record->type != PERF_RECORD_SAMPLE)
        return record;
    if (record->attr == python->attr || record->attr == python->agent_attr)
        return take_message(python, resolver, record);
    struct timed_thread *thread = NULL;
    vec_each (attr, &python->clock_attrs)
        if (*attr == record->attr)
            thread = map_get(&python->timed, record->tid);
    if (!thread)
        return record;
    thread->cpu = record->cpu;
    bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    python->kernel_samples += in_kernel;
    if (++python->timed_samples % JUDGED_SAMPLES == 0 &&
        100 * python->kernel_samples > KERNEL_PERCENT_NOTED * python->timed_samples)
        dict_warn(resolver_dict(resolver),
                  "much of Python's time is in the kernel, and without BPF those samples have no "
                  "Python frames: its functions' shares leave that time out");
    if (!thread->credit || in_kernel)
        return record;
    thread->credit--;
    return NULL;
}

static void set_target(struct python *python, int32_t pid, struct python_target target) {
    struct python_process *process = map_put(&python->processes, pid);
    if (python->blocked && (target.runtime || process->target.runtime))
        blocked_python_set(python->blocked, pid, &target);
    process->target = target;
    process->is_pending =
        target.runtime && python->reads_by_bpf && !python_bpf_add(python->bpf, pid, &target);
}

/* Says why a file's frames will not be read, if so. */
static bool may_read(struct python *python, struct dict *dict, const struct python_file *file) {
    const char *name = dict_image_name(dict, mapped_image_id(file->key.image));
    if (!file->build.is_known) {
        dict_warn(dict,
                  "%s has only native frames: sonde reads the 64-bit releases of CPython 3.%d to "
                  "3.%d",
                  name, PYTHON_OLDEST, PYTHON_NEWEST);
        return false;
    }
    if (!python->lack && python->reads_by_bpf)
        python->lack = python_bpf_load(python->bpf);
    if (python->lack)
        dict_warn(dict,
                  "%s has only native frames, as %s. For Python's, record a command with --python",
                  name, python->lack->message);
    return !python->lack;
}

/* BPF cannot fault a page in, and the names of built-in modules' code lie in the file's data. */
static void touch_data(int32_t pid, const struct python_build *build, uint64_t bias) {
    size_t size = MIN(build->data_size, DATA_LIMIT);
    AUTO_FREE void *bytes = xmalloc(size + 1);
    remote_read(pid, build->data_addr + bias, bytes, size);
}

static void look_at(struct python *python, struct resolver *resolver, int32_t pid,
                    const struct mapping *mapping) {
    struct object *object = mapping && mapping->image ? mapped_image_object(mapping->image) : NULL;
    if (!object)
        return;
    size_t count = python->files.count;
    struct python_file *file = map_put(&python->files, mapping->image);
    if (python->files.count > count && (file->holds_python = python_build_is_in(object)))
        file->build = python_build_read(object);
    if (!file->holds_python || !may_read(python, resolver_dict(resolver), file))
        return;
    struct python_target target = file->build.target;
    target.runtime += mapping->bias;
    target.code_type += mapping->bias;
    set_target(python, pid, target);
    if (python->reads_by_bpf)
        touch_data(pid, &file->build, mapping->bias);
}

void python_attach(struct python *python, struct resolver *resolver, int32_t pid) {
    if (!python)
        return;
    map_put(&python->processes, pid)->is_searched = true;
    const struct space *space = resolver_space(resolver, pid);
    for (const struct mapping *mapping = space_next(space, 0); mapping;
         mapping = space_next(space, mapping->end))
        look_at(python, resolver, pid, mapping);
}

static void follow_sample(struct python *python, struct resolver *resolver, int32_t pid) {
    const struct python_process *process = map_put(&python->processes, pid);
    if (!process->is_searched)
        python_attach(python, resolver, pid);
    else if (process->is_pending)
        set_target(python, pid, process->target);
}

static void follow_fork(struct python *python, const struct perf_record *record) {
    struct python_process parent = *map_put(&python->processes, record->other.pid);
    set_target(python, record->pid, parent.target);
    map_put(&python->processes, record->pid)->is_searched = parent.is_searched;
}

void python_follow(struct python *python, struct resolver *resolver,
                   const struct perf_record *record) {
    if (!python || record->pid <= 0)
        return;
    bool is_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    struct timed_thread *thread =
        is_exec || record->type == PERF_RECORD_EXIT ? map_get(&python->timed, record->tid) : NULL;
    if (thread)
        thread->credit = 0;
    if (is_exec) {
        set_target(python, record->pid, (struct python_target){0});
        map_put(&python->processes, record->pid)->is_searched = true;
    } else if (record->type == PERF_RECORD_SAMPLE) {
        follow_sample(python, resolver, record->pid);
    } else if (record->type == PERF_RECORD_FORK && record->pid != record->other.pid) {
        follow_fork(python, record);
    } else if (record->type == PERF_RECORD_MMAP2 && record->mmap.executable) {
        look_at(python, resolver, record->pid,
                space_find(resolver_space(resolver, record->pid), record->mmap.start));
    }
}

void python_forget(struct python *python) {
    if (!python)
        return;
    map_clear(&python->files);
    python_decoder_forget_frames(&python->decoder);
}
