#include "resolve/hits/tracepoint.h"

#include "base/text.h"
#include "perfabi/arch.h"
#include "resolve/hits/perf_sites.h"

enum {
    /* The longest that the kernel takes between the two copies of one wake-up. */
    WAKEUP_ECHO_NS = 20000,
};

struct decoder {
    struct tracepoints *set;
    struct trace_format format;
    /* Hits. */
    point_id point;                           /* 0 until the first */
    VEC(const struct trace_field *) shown;    /* the point's fields */
    uint64_t last_function;                   /* that was added to `sites` */
    const struct trace_field *probe_address;  /* NULL unless it is a kprobe or a uprobe */
    const struct trace_field *return_address; /* NULL unless it is a return probe */
    /* The scheduler: the thread that is switched in or woken, and the one that leaves. */
    const struct trace_field *tid, *comm, *previous_comm, *previous_state;
};

struct local_tid {
    int32_t key; /* in the root pid namespace, as payloads have it */
    int32_t tid; /* in the recorder's, as samples have it */
};

struct member {
    int32_t key; /* a tid, as payloads have it */
};

struct last_wakeup {
    uint32_t key; /* the CPU */
    int32_t waker, woken;
    uint64_t time_ns;
};

struct last_return {
    const struct decoder *decoder; /* NULL if the thread's last probe hit was no return */
    uint64_t function, return_address;
};

struct tracepoints {
    enum arch arch;
    enum switch_source switches;
    VEC(struct decoder *) decoders;
    bool has_waking;
    bool keeps_to_target;
    MAP(struct member) members;       /* if so, the threads that have started or switched */
    MAP(struct local_tid) local_tids; /* empty if the recorder was in the root namespace */
    MAP(struct last_wakeup) last_wakeups;
    VEC(struct last_return) last_returns; /* by thread */
    perf_sites sites;
    struct buffer scratch;
};

struct tracepoints *tracepoints_create(enum arch arch, enum switch_source switches) {
    struct tracepoints *set = xcalloc(1, sizeof *set);
    set->arch = arch;
    set->switches = switches;
    return set;
}

void tracepoints_destroy(struct tracepoints *set) {
    if (!set)
        return;
    vec_each (decoder, &set->decoders) {
        tracefmt_deinit(&(*decoder)->format);
        vec_free(&(*decoder)->shown);
        free(*decoder);
    }
    vec_free(&set->decoders);
    map_free(&set->local_tids);
    map_free(&set->members);
    map_free(&set->last_wakeups);
    vec_free(&set->last_returns);
    map_free(&set->sites);
    buffer_deinit(&set->scratch);
    free(set);
}

void tracepoints_finish(const struct tracepoints *set, struct dict *dict) {
    perf_sites_join(&set->sites, dict);
}

void tracepoints_keep_to_target(struct tracepoints *set) {
    set->keeps_to_target = true;
}

uint64_t tracepoint_stack_pointer(const struct perf_sample *sample, enum arch arch,
                                  bool after_return) {
    const struct perf_arch *registers = perf_arch_of(arch);
    uint64_t value;
    if (!registers->sp || !perf_sample_register(sample, registers->sp, &value))
        return 0;
    if (registers->return_pops && after_return)
        value -= sample->regs_abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    return value;
}

/* Hits */

static bool is_shown(const struct trace_field *field) {
    return field->name[0] != '_' || !text_starts_with(field->name, "__probe_");
}

static enum field_type type_of(const struct trace_field *field) {
    if (field->shape != TRACE_NUMBER)
        return FIELD_STRING;
    return field->is_hex ? FIELD_HEX : field->is_signed ? FIELD_SIGNED : FIELD_UNSIGNED;
}

static bool has_sibling(const struct decoder *decoder, const char *name) {
    vec_each (other, &decoder->set->decoders)
        if (!strcmp((*other)->format.name, name) &&
            !strcmp((*other)->format.group, decoder->format.group))
            return true;
    return false;
}

/* perf names the further sites of an SDT probe NAME_1, NAME_2 and so on. */
static char *name_without_site_number(const struct decoder *decoder) {
    char *name = xstrdup(decoder->format.name);
    char *suffix = strrchr(name, '_');
    uint64_t number;
    if (text_starts_with(decoder->format.group, "sdt_") && suffix &&
        text_to_u64(suffix + 1, &number)) {
        *suffix = '\0';
        if (!has_sibling(decoder, name))
            *suffix = '_';
    }
    return name;
}

static point_id add_point(const struct decoder *decoder, struct dict *dict) {
    AUTO(vec_free) VEC(struct field) fields = {0};
    vec_each (field, &decoder->shown)
        vec_push(&fields, (struct field){dict_add_string(dict, (*field)->name), type_of(*field)});

    const char *group = decoder->format.group;
    AUTO_FREE char *name = name_without_site_number(decoder);
    AUTO_FREE char *return_name = xasprintf("%s__return", name);
    if (decoder->return_address && !text_ends_with(name, "__return"))
        return dict_add_point(dict, group, name, POINT_RETURN, fields.at, fields.count);
    /* A function keeps its whole name, even if that ends in _start or _end. */
    if (has_sibling(decoder, return_name))
        return dict_add_point(dict, group, name, POINT_MARK, fields.at, fields.count);
    return dict_add_named_point(dict, group, name, fields.at, fields.count);
}

static void spell_array(const struct trace_field *field, struct cursor bytes, struct buffer *out) {
    out->count = 0;
    buffer_char(out, '[');
    while (bytes.left >= field->element_size) {
        if (out->count > 1)
            buffer_char(out, ',');
        uint64_t value = tracefmt_next_number(field, &bytes);
        bool is_negative = field->is_signed && (int64_t)value < 0;
        if (is_negative)
            buffer_char(out, '-');
        buffer_decimal(out, is_negative ? -value : value);
    }
    buffer_char(out, ']');
}

static void push_value(const struct trace_field *field, struct cursor payload,
                       struct buffer *scratch, struct batch *batch) {
    if (field->shape == TRACE_NUMBER) {
        vec_push(&batch->values, tracefmt_number(field, payload));
    } else if (field->shape == TRACE_STRING) {
        struct cursor bytes = tracefmt_bytes(field, payload);
        batch_add_text(batch, (const char *)bytes.at, bytes.left);
    } else {
        spell_array(field, tracefmt_bytes(field, payload), scratch);
        batch_add_text(batch, scratch->at, scratch->count);
    }
}

/* perf puts a return probe on a function's PLT stub too. A call through the stub then returns twice
 * to one address, once from each. */
static bool is_stub_return(const struct decoder *decoder, thread_id thread, uint64_t function,
                           uint64_t return_address) {
    struct tracepoints *set = decoder->set;
    vec_extend(&set->last_returns, (size_t)thread + 1);
    struct last_return *last = &set->last_returns.at[thread];
    bool repeats = last->decoder == decoder && last->return_address == return_address &&
                   last->function != function;
    *last = (struct last_return){decoder->return_address && !repeats ? decoder : NULL, function,
                                 return_address};
    return repeats;
}

static void decode_hit(void *context, struct resolver *resolver, const struct perf_record *record,
                       const struct record *base) {
    struct decoder *decoder = context;
    struct cursor payload = cursor_over(record->sample.raw.at, record->sample.raw.left);
    bool is_probe = decoder->probe_address, is_return = decoder->return_address;
    uint64_t function = is_probe ? tracefmt_number(decoder->probe_address, payload) : 0;
    uint64_t return_address = is_return ? tracefmt_number(decoder->return_address, payload) : 0;
    if (!payload.left ||
        (is_probe && is_stub_return(decoder, base->thread, function, return_address)))
        return;
    bool is_new_site = !decoder->point || function != decoder->last_function;
    if (!decoder->point)
        decoder->point = add_point(decoder, resolver_dict(resolver));
    if (is_probe && is_new_site)
        perf_sites_add(&decoder->set->sites, decoder->point, function);
    decoder->last_function = function;

    struct batch *batch = resolver_batch(resolver);
    /* The user's stack pointer says nothing about the depth of a kernel function. */
    bool has_stack_pointer = (int64_t)function > 0 && record->sample.regs_mask;
    uint64_t stack_pointer =
        has_stack_pointer ? tracepoint_stack_pointer(&record->sample, decoder->set->arch, is_return)
                          : 0;
    *batch_add(batch) = (struct record){.kind = RECORD_HIT,
                                        .time_ns = base->time_ns,
                                        .stack_pointer = stack_pointer,
                                        .thread = base->thread,
                                        .comm = base->comm,
                                        .stack = base->stack,
                                        .cpu = base->cpu,
                                        .point = decoder->point,
                                        .first_value = (uint32_t)batch->values.count};
    vec_each (field, &decoder->shown)
        push_value(*field, payload, &decoder->set->scratch, batch);
}

/* The scheduler */

/* A sample names the running thread in both namespaces, which is how they are matched up. */
static void learn_tid(struct tracepoints *set, const struct perf_record *record) {
    int32_t global = tracefmt_common(record->sample.raw).tid;
    if (record->tid > 0 && global > 0 && (record->tid != global || set->local_tids.count))
        map_put(&set->local_tids, global)->tid = record->tid;
}

/* The thread that a payload names; 0 if it has no known number in the recorder's namespace. */
static thread_id named_thread(struct tracepoints *set, struct resolver *resolver, int32_t tid,
                              const struct trace_field *comm_field, struct cursor payload) {
    if (tid && set->local_tids.count) {
        const struct local_tid *local = map_get(&set->local_tids, tid);
        if (!local)
            return 0;
        tid = local->tid;
    }
    char comm[64] = "";
    struct cursor bytes = tracefmt_bytes(comm_field, payload);
    if (bytes.left)
        memcpy(comm, bytes.at, MIN(bytes.left, sizeof comm - 1));
    return resolver_thread(resolver, tid ? -1 : 0, tid, tid && comm[0] ? comm : NULL);
}

static enum thread_state state_of(const struct trace_format *format, uint64_t bits) {
    enum {
        UNINTERRUPTIBLE = 0x02,
        STOPPED_OR_TRACED = 0x0c,
        DEAD_OR_ZOMBIE = 0x30,
        OLD_DEAD = 0x40,
        REPORTED = 0xff, /* a higher bit says that the thread was preempted */
    };
    if (!(bits & REPORTED))
        return STATE_RUNNABLE;
    if ((bits & DEAD_OR_ZOMBIE) || (format->has_dead_state && (bits & OLD_DEAD)))
        return STATE_EXITED;
    if (bits & STOPPED_OR_TRACED)
        return STATE_STOPPED;
    return bits & UNINTERRUPTIBLE ? STATE_UNINTERRUPTIBLE : STATE_SLEEPING;
}

static void push_switch(struct resolver *resolver, struct record record) {
    record.comm = resolver_dict(resolver)->threads.at[record.thread].name;
    vec_push(&resolver_batch(resolver)->records, record);
}

static void decode_switch(void *context, struct resolver *resolver,
                          const struct perf_record *record, const struct record *base) {
    struct decoder *decoder = context;
    struct tracepoints *set = decoder->set;
    struct cursor payload = record->sample.raw;
    if (tracefmt_bytes(decoder->tid, payload).failed)
        return;
    learn_tid(set, record);
    if (set->keeps_to_target)
        map_put(&set->members, tracefmt_common(payload).tid);
    enum thread_state state =
        state_of(&decoder->format, tracefmt_number(decoder->previous_state, payload));
    if (set->switches == SWITCHES_FROM_RECORDS) {
        resolver_describe_switch(resolver, base->thread, state, base->stack);
        return;
    }

    /* The sample of a thread's last switch has no tid, but its payload does. */
    struct record out = {.kind = RECORD_SWITCH_OUT, .time_ns = base->time_ns, .cpu = base->cpu};
    struct record in = out;
    out.thread =
        named_thread(set, resolver, tracefmt_common(payload).tid, decoder->previous_comm, payload);
    out.state = state;
    out.stack = base->stack;
    push_switch(resolver, out);
    in.kind = RECORD_SWITCH_IN;
    in.thread = named_thread(set, resolver, (int32_t)tracefmt_number(decoder->tid, payload),
                             decoder->comm, payload);
    push_switch(resolver, in);
}

/* A kernel may give a wake-up to the events of the waker and then to those of the woken thread, so
 * that one within the target arrives twice. */
static bool is_echo(struct tracepoints *set, const struct perf_record *record, int32_t waker,
                    int32_t woken) {
    struct last_wakeup *last = map_put(&set->last_wakeups, record->cpu);
    bool repeats = last->waker == waker && last->woken == woken &&
                   record->time_ns - last->time_ns < WAKEUP_ECHO_NS;
    last->waker = waker;
    last->woken = repeats ? 0 : woken;
    last->time_ns = record->time_ns;
    return repeats;
}

static void decode_wakeup(void *context, struct resolver *resolver,
                          const struct perf_record *record, const struct record *base) {
    struct decoder *decoder = context;
    struct tracepoints *set = decoder->set;
    struct cursor payload = record->sample.raw;
    struct trace_common common = tracefmt_common(payload);
    int32_t tid = (int32_t)tracefmt_number(decoder->tid, payload);
    learn_tid(set, record);
    if (tid <= 0 || (set->keeps_to_target && !map_get(&set->members, tid)) ||
        is_echo(set, record, common.tid, tid))
        return;

    struct record wakeup = *base;
    wakeup.kind = RECORD_WAKEUP;
    wakeup.woken = named_thread(set, resolver, tid, decoder->comm, payload);
    if (!wakeup.woken)
        return;
    if (common.in_hardirq || common.in_softirq) {
        /* The thread that happened to be interrupted had no part in it. */
        wakeup.thread = 0;
        wakeup.stack = 0;
        wakeup.comm = dict_add_string(resolver_dict(resolver),
                                      common.in_hardirq ? "[interrupt]" : "[softirq]");
    }
    vec_push(&resolver_batch(resolver)->records, wakeup);
}

static void decode_first_wakeup(void *context, struct resolver *resolver,
                                const struct perf_record *record, const struct record *base) {
    const struct decoder *decoder = context;
    if (decoder->set->keeps_to_target)
        map_put(&decoder->set->members, (int32_t)tracefmt_number(decoder->tid, record->sample.raw));
    decode_wakeup(context, resolver, record, base);
}

/* sched_wakeup comes later than sched_waking, and often on the woken thread's CPU. */
static void decode_late_wakeup(void *context, struct resolver *resolver,
                               const struct perf_record *record, const struct record *base) {
    const struct decoder *decoder = context;
    if (!decoder->set->has_waking)
        decode_wakeup(context, resolver, record, base);
}

static void bind_scheduler(struct decoder *decoder, struct resolver_binding *binding) {
    const struct trace_format *format = &decoder->format;
    bool is_switch = !strcmp(format->name, "sched_switch");
    decoder->tid = tracefmt_find(format, is_switch ? "next_pid" : "pid");
    decoder->comm = tracefmt_find(format, is_switch ? "next_comm" : "comm");
    decoder->previous_comm = tracefmt_find(format, "prev_comm");
    decoder->previous_state = tracefmt_find(format, "prev_state");
    if (!decoder->tid || !decoder->comm)
        return;

    if (is_switch && decoder->previous_comm && decoder->previous_state) {
        binding->decode = decode_switch;
        binding->gives_switches = decoder->set->switches == SWITCHES_FROM_TRACEPOINT;
    } else if (!strcmp(format->name, "sched_waking")) {
        binding->decode = decode_wakeup;
        decoder->set->has_waking = true;
    } else if (!strcmp(format->name, "sched_wakeup_new")) {
        binding->decode = decode_first_wakeup;
    } else if (!strcmp(format->name, "sched_wakeup")) {
        binding->decode = decode_late_wakeup;
    }
}

struct resolver_binding tracepoints_bind(struct tracepoints *set, struct trace_format *format) {
    struct decoder *decoder = xcalloc(1, sizeof *decoder);
    decoder->set = set;
    decoder->format = *format;
    *format = (struct trace_format){0};
    vec_push(&set->decoders, decoder);
    vec_each (field, &decoder->format.fields)
        if (is_shown(field))
            vec_push(&decoder->shown, field);

    const struct trace_field *function = tracefmt_find(&decoder->format, "__probe_func");
    decoder->return_address = tracefmt_find(&decoder->format, "__probe_ret_ip");
    decoder->probe_address = function ? function : tracefmt_find(&decoder->format, "__probe_ip");
    struct resolver_binding binding = {.event = NO_EVENT, .decode = decode_hit, .context = decoder};
    if (!strcmp(decoder->format.group, "sched"))
        bind_scheduler(decoder, &binding);
    return binding;
}
