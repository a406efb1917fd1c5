#include "recorder/session.h"

#include <inttypes.h>

#include "base/clock.h"
#include "capture/events/event_names.h"
#include "capture/events/event_set.h"
#include "capture/events/event_spec.h"
#include "capture/rings/buffers.h"
#include "capture/rings/drain.h"
#include "recorder/blocking.h"
#include "recorder/machine.h"
#include "recorder/python.h"
#include "recorder/session_accounts.h"
#include "recorder/target_options.h"
#include "resolve/names/enrich.h"
#include "resolve/runtimes/runtimes.h"
#include "resolve/stacks/stacks.h"

enum {
    DEFAULT_HZ = 999,
    RANK_HZ = 199, /* a rank's delays reach every other through collectives */
};

static const uint64_t drain_interval_ns = 50 * NS_PER_MS, rank_drain_interval_ns = 100 * NS_PER_MS;

struct session {
    struct sink counter; /* between the resolver and `sink` */
    struct sink *sink;
    const struct session_options *options;
    const struct target *target;
    const struct launcher *launcher;
    struct dict *dict;

    struct sampling sampling;
    request_list requests;
    size_t distinct_requests; /* any after these repeat them for other CPUs */
    u32_list events;          /* by request: its sampled event, or NO_EVENT */
    struct tracing *tracing;
    struct buffers buffers;
    struct event_set set;
    struct perf_layout layout;
    drain_feeds feeds;
    struct blocking blocking;
    struct python *python;
    struct drain *drain;
    struct images *images;
    struct resolver *resolver;
    struct session_totals totals;
};

static struct error *count_and_pass_on(struct sink *counter, const struct batch *batch) {
    struct session *session = (struct session *)counter;
    struct session_totals *totals = &session->totals;
    dict_count_stacks(session->dict, batch, &totals->stack_samples);
    vec_each (record, &batch->records) {
        totals->hits += record->kind == RECORD_HIT;
        if (record->kind != RECORD_SAMPLE)
            continue;
        totals->samples.at[record->event]++;
        totals->weights.at[record->event] += record->weight;
    }
    return session->sink->add(session->sink, batch);
}

static uint64_t default_hz(const struct session *session) {
    uint64_t usual_hz = session->launcher ? RANK_HZ : DEFAULT_HZ, steady_hz = kernel_steady_hz();
    if (steady_hz < usual_hz && !session->options->quiet)
        session->options->console->note("kernel.perf_event_max_sample_rate is low, so the default "
                                        "rate is %" PRIu64 " Hz; see 'sonde doctor'",
                                        steady_hz);
    return MIN(usual_hz, steady_hz);
}

static struct error *choose_sampling(struct session *session) {
    const struct session_options *options = session->options;
    uint64_t hz = options->frequency_hz.value, stack_bytes = options->stack_bytes.value;
    if (options->frequency_hz.given && (!hz || hz > INT32_MAX))
        return error_usage("-F takes a frequency such as 999");
    if (options->stack_bytes.given && (stack_bytes < 8 || stack_bytes > SAMPLING_STACK_LIMIT))
        return error_usage("--stack-size takes 8 to %d bytes", SAMPLING_STACK_LIMIT);
    enum target_kind kind = session->target->spec->kind;
    session->sampling = (struct sampling){
        .stacks = options->stacks,
        .frequency_hz = hz ? hz : default_hz(session),
        .stack_bytes = (uint32_t)stack_bytes,
        .register_mask = stacks_register_mask(ARCH_HOST),
        .follows_tasks = kind == TARGET_COMMAND || kind == TARGET_PROCESSES,
        .switches = kind != TARGET_MACHINE && !options->samples_only,
    };
    return NULL;
}

static struct error *add_tracing(struct session *session, const owned_text_list *tracepoints) {
    const struct target_spec *spec = session->target->spec;
    if (tracepoints->count && session->options->samples_only)
        return error_usage("%s is a tracepoint; 'sonde record' takes those", tracepoints->at[0]);
    struct tracing_options options = session->options->tracing;
    options.console = session->options->console;
    options.tracepoints = (text_list){(const char **)tracepoints->at, tracepoints->count};
    struct trace_scope scope = {(const char *const *)spec->argv,
                                (const pid_t *)spec->pids.at,
                                spec->pids.count,
                                spec->cgroup,
                                spec->kind == TARGET_MACHINE,
                                session->target->launch.pid};
    TRY(tracing_create(&options, &scope, &session->requests, &session->tracing));
    session->sampling.switches |= tracing_wants_switches(session->tracing);
    return NULL;
}

/* Much of MPI's time is in the kernel. Where that may not be sampled, only a clock can tell how
 * much is missing, and from where. */
static const char *default_event(const struct session *session) {
    const struct kernel_support *support = &session->sampling.support;
    if (support->has_pmu && python_needs_clock(session->options->agents))
        return "cpu-clock";
    if (support->has_pmu && (support->may_sample_kernel || !session->launcher))
        return "cycles";
    if (!session->options->quiet)
        session->options->console->note("%s, so sampling cpu-clock",
                                        support->has_pmu
                                            ? "cycles would leave out the ranks' time in the kernel"
                                            : "this machine has no hardware counters (no PMU)");
    return "cpu-clock";
}

static struct error *make_requests(struct session *session) {
    AUTO(text_list_free) owned_text_list tracepoints = {0};
    vec_each (name, &session->options->events)
        if (!strcmp(*name, "wall"))
            return error_usage("a recording needs no -e for wall time: record as usual, then run "
                               "'sonde report --event wall'");
    if (session->options->events.count)
        TRY(event_spec_parse_here(&session->options->events, &session->requests, &tracepoints));
    TRY(kernel_probe(&session->sampling.support));
    if (!session->options->events.count) {
        const char *name = default_event(session);
        TRY(event_spec_parse_here(&(text_list){&name, 1}, &session->requests, &tracepoints));
    }
    TRY(add_tracing(session, &tracepoints));
    vec_each (request, &session->requests)
        sampling_prepare(&session->sampling, request);
    vec_push(&session->requests, sampling_side_request(&session->sampling));
    session->distinct_requests = session->requests.count;
    return NULL;
}

static struct error *open_events(struct session *session) {
    const struct launcher *launcher = session->launcher;
    uint32_t sharers =
        launcher ? launcher_node_sharers(launcher, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN)) : 0;
    TRY(buffers_init(&session->buffers, &session->sampling, sharers, &session->requests));
    TRY(event_set_open(&session->set, &session->requests, session->target, &session->buffers.cpus));
    if (session->buffers.misses_cpus)
        TRY(event_set_add_clock(&session->set, session->target));
    vec_each (request, &session->requests) {
        request->attr.inherit = session->sampling.follows_tasks;
        perf_layout_add_attr(&session->layout, &request->attr);
    }
    vec_each (event, &session->set.events) {
        TRY(rings_connect(&session->buffers.rings, event->cpu, event->fd));
        perf_layout_add_id(&session->layout, event->request, event->id);
    }
    return NULL;
}

static void add_origin(struct session *session) {
    static const enum origin_scope scopes[] = {[TARGET_COMMAND] = SCOPE_COMMAND,
                                               [TARGET_PROCESSES] = SCOPE_PROCESSES,
                                               [TARGET_CGROUP] = SCOPE_CGROUP,
                                               [TARGET_MACHINE] = SCOPE_MACHINE};
    static const enum stack_mode modes[] = {[SAMPLING_FULL_STACKS] = STACKS_FULL,
                                            [SAMPLING_FRAME_POINTERS] = STACKS_FRAME_POINTER,
                                            [SAMPLING_NO_STACKS] = STACKS_NONE};
    struct origin origin = machine_origin(session->dict);
    AUTO_FREE char *command = target_describe(session->target->spec);
    origin.command = dict_add_string(session->dict, command);
    origin.scope = scopes[session->target->spec->kind];
    origin.stacks = modes[session->sampling.stacks];
    if (session->sampling.switches)
        origin.flags = ORIGIN_SWITCHES | (origin.scope == SCOPE_MACHINE ? ORIGIN_CPU_SWITCHES : 0);
    origin.flags |= session->options->tracing.sched ? ORIGIN_SCHED : 0;
    if (session->launcher) {
        AUTO_FREE char *job = launcher_job();
        origin.job = dict_add_string(session->dict, job);
        origin.rank = session->launcher->rank;
        origin.rank_count = session->launcher->rank_count;
    }
    dict_add_origin(session->dict, origin);
}

static event_id add_event(struct dict *dict, const struct event_request *request) {
    const struct perf_event_attr *attr = &request->attr;
    event_id id = dict_add_event(dict, request->name);
    struct event *event = &dict->events.at[id];
    event->description = dict_add_string(dict, request->description);
    event->unit_mask = request->unit_mask;
    *(attr->freq ? &event->frequency_hz : &event->period) = attr->sample_period;
    event->flags = (event_is_clock(attr) ? EVENT_NANOSECONDS : 0) |
                   (attr->exclude_kernel ? EVENT_NO_KERNEL : 0) |
                   (attr->exclude_user ? EVENT_NO_USER : 0) |
                   (attr->exclude_kernel && !request->levels_chosen ? EVENT_KERNEL_DENIED : 0) |
                   (attr->precise_ip ? EVENT_PRECISE : 0);
    return id;
}

static void add_faults(void *context, struct resolver *resolver, const struct perf_record *record,
                       const struct record *base) {
    (void)context, (void)record;
    struct record faults = *base;
    faults.kind = RECORD_FAULTS;
    faults.subject = SAMPLING_FAULT_PERIOD;
    vec_push(&resolver_batch(resolver)->records, faults);
}

static void bind_requests(struct session *session) {
    AUTO(vec_free) VEC(struct resolver_binding) bindings = {0};
    for (uint32_t index = 0; index < session->requests.count; index++) {
        const struct event_request *request = &session->requests.at[index];
        struct resolver_binding binding = {.event = NO_EVENT};
        if (index >= session->distinct_requests && bindings.count)
            binding = bindings.at[index - session->distinct_requests];
        else if (request->attr.mmap)
            binding.decode = add_faults;
        else if (!tracing_binding(session->tracing, index, session->dict, &binding) &&
                 !request->marks_only)
            binding.event = add_event(session->dict, request);
        vec_push(&bindings, binding);
        vec_push(&session->events, binding.event);
        resolver_bind(session->resolver, index, binding);
    }
    vec_extend(&session->totals.samples, session->dict->events.count);
    vec_extend(&session->totals.weights, session->dict->events.count);
}

static void begin_resolving(struct session *session) {
    add_origin(session);
    session->images = images_create(
        &(struct images_config){.dict = session->dict, .arch = ARCH_HOST, .live = true});
    session->resolver = resolver_create(&(struct resolver_config){.dict = session->dict,
                                                                  .sink = &session->counter,
                                                                  .layout = &session->layout,
                                                                  .images = session->images,
                                                                  .live = true});
    bind_requests(session);
}

static void end_resolving(struct session *session) {
    resolver_destroy(session->resolver);
    images_destroy(session->images);
    vec_free(&session->events);
    vec_free(&session->totals.samples);
    vec_free(&session->totals.weights);
    vec_free(&session->totals.stack_samples);
}

static struct error *set_up(struct session *session) {
    TRY(choose_sampling(session));
    TRY(make_requests(session));
    TRY(open_events(session));
    begin_resolving(session);
    const struct sampling *sampling = &session->sampling;
    uint32_t stack_bytes = sampling->stack_bytes ? sampling->stack_bytes : SAMPLING_STACK_LIMIT;
    TRY(agents_connect(session->options->agents, stack_bytes, &session->layout, session->resolver,
                       &session->feeds));
    if (sampling->switches && sampling->follows_tasks && sampling->stacks != SAMPLING_NO_STACKS &&
        !session->options->no_wait_stacks)
        blocking_init(&session->blocking, stack_bytes, &session->layout, session->resolver,
                      &session->feeds);
    char *const *argv = session->target->spec->argv;
    if (sampling->stacks != SAMPLING_NO_STACKS)
        session->python = python_create(&(struct python_config){
            &session->set, argv ? argv[0] : NULL, session->options->agents,
            session->blocking.sampler, &session->layout, &session->feeds, session->dict});
    if (session->set.may_miss_threads)
        dict_warn(session->dict, "threads kept starting while sonde attached; any that started "
                                 "in that moment may be missing");
    return NULL;
}

struct error *session_create(const struct session_options *options, const struct target *target,
                             const struct launcher *launcher, struct dict *dict,
                             struct session **ret) {
    struct session *session = xcalloc(1, sizeof *session);
    *session = (struct session){.counter = {count_and_pass_on},
                                .options = options,
                                .target = target,
                                .launcher = launcher,
                                .dict = dict};
    struct error *error = set_up(session);
    if (error)
        session_destroy(session);
    else
        *ret = session;
    return error;
}

static void release_kernel(struct session *session) {
    wait_sampler_stop(session->blocking.sampler);
    drain_destroy(session->drain);
    event_set_close(&session->set);
    python_destroy(session->python);
    session->python = NULL;
    buffers_deinit(&session->buffers);
    tracing_destroy(session->tracing);
    session->drain = NULL;
    session->tracing = NULL;
}

void session_destroy(struct session *session) {
    if (!session)
        return;
    release_kernel(session);
    end_resolving(session);
    blocking_deinit(&session->blocking);
    vec_free(&session->feeds);
    perf_layout_deinit(&session->layout);
    request_list_free(&session->requests);
    free(session);
}

struct error *session_start(struct session *session, struct sink *sink) {
    session->sink = sink;
    TRY(drain_create(&session->buffers.rings, &session->feeds, &session->layout,
                     session->launcher ? rank_drain_interval_ns : drain_interval_ns,
                     &session->drain));
    struct origin *origin = &session->dict->origins.at[0];
    origin->start_realtime_ns = clock_ns(CLOCK_REALTIME);
    origin->start_ns = origin->end_ns = clock_ns(CLOCK_MONOTONIC);
    event_set_enable(&session->set);
    /* Only now, so that a mapping made in between is in a record, if not in /proc. */
    vec_each (pid, &session->target->spec->pids) {
        resolver_attach(session->resolver, (int32_t)*pid);
        python_attach(session->python, session->resolver, (int32_t)*pid);
    }
    return wait_sampler_start(session->blocking.sampler, session->drain,
                              &session->target->spec->pids);
}

int session_fd(const struct session *session) {
    return drain_fd(session->drain);
}

struct error *session_pump(struct session *session) {
    drain_collect(session->drain);
    for (const struct perf_record *record; (record = drain_next(session->drain));) {
        if (!(record = python_filter(session->python, session->resolver, record)))
            continue;
        TRY(resolver_add(session->resolver, record));
        python_follow(session->python, session->resolver, record);
        agents_follow(session->options->agents, session->resolver, record);
    }
    if (runtimes_take_haste(resolver_runtimes(session->resolver)))
        drain_hurry(session->drain);
    return NULL;
}

static struct error *hand_over(struct session *session, uint64_t end_ns) {
    images_refresh(session->images);
    session->dict->origins.at[0].end_ns = end_ns;
    return resolver_flush(session->resolver);
}

struct error *session_flush(struct session *session) {
    return hand_over(session, clock_ns(CLOCK_MONOTONIC));
}

void session_forget(struct session *session, struct dict *dict, struct sink *sink) {
    struct session old = *session;
    session->dict = dict;
    session->sink = sink;
    session->events = (u32_list){0};
    session->totals = (struct session_totals){0};
    begin_resolving(session);
    python_forget(session->python);
    resolver_adopt(session->resolver, old.resolver);
    end_resolving(&old);
}

struct error *session_stop(struct session *session) {
    wait_sampler_stop(session->blocking.sampler);
    event_set_disable(&session->set);
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC);
    agents_stop(session->options->agents);
    drain_stop(session->drain);
    struct error *error = session_pump(session);
    agents_finish(session->options->agents, session->resolver, end_ns);
    error = error_first(error, hand_over(session, end_ns));
    session_settle_accounts(&(struct session_accounts){
        .dict = session->dict,
        .set = &session->set,
        .events = session->events.at,
        .sample_counts = session->totals.samples.at,
        .sampled_weights = session->totals.weights.at,
        .losses = drain_losses(session->drain),
        .kernel_counts_lost = session->sampling.support.counts_lost,
    });
    tracing_finish(session->tracing, session->dict);
    release_kernel(session);
    return error;
}

struct images *session_images(const struct session *session) {
    return session->images;
}

const struct session_totals *session_totals(const struct session *session) {
    return &session->totals;
}
