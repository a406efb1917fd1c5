#include "recorder/tracing.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/probes/near_names.h"
#include "capture/probes/probe_events.h"
#include "capture/probes/semaphores.h"
#include "model/executions.h"
#include "perfabi/arch.h"
#include "resolve/hits/probe_hits.h"
#include "resolve/hits/tracepoint.h"

enum {
    /* The kernel takes a twentieth of a second to release each. */
    TRACEPOINT_LIMIT = 1000,
};

struct traced_event {
    size_t request_index;
    char *name;
    bool is_sampled;
    struct trace_format format;
};

struct tracing {
    struct tracefs *tracefs;
    VEC(struct traced_event) events;
    struct tracepoints *tracepoints;
    bool wants_switches;

    probe_spec_list specs;
    struct probe_plan plan;
    probe_event_list probe_events;
    struct semaphores *semaphores;
    size_t first_probe_request;
    struct probe_hits *hits; /* NULL until the first binding */
};

static bool is_traced(const struct tracing *tracing, const char *name) {
    vec_each (event, &tracing->events)
        if (!strcmp(event->name, name))
            return true;
    return false;
}

static struct event_request request_for(const char *name, uint32_t tracepoint_id) {
    return (struct event_request){
        .name = xstrdup(name),
        .attr = {.type = PERF_TYPE_TRACEPOINT,
                 .size = sizeof(struct perf_event_attr),
                 .config = tracepoint_id,
                 .sample_period = 1,
                 .sample_type = PERF_SAMPLE_RAW},
        .levels_chosen = true, /* without the kernel it would never fire */
        .marks_only = true,
    };
}

static struct error *add_tracepoint(struct tracing *tracing, const char *name, bool is_sampled,
                                    bool wants_stack, request_list *requests) {
    if (is_traced(tracing, name))
        return NULL;
    if (tracing->events.count == TRACEPOINT_LIMIT)
        return error_new("more than %d tracepoints match: narrow the pattern", TRACEPOINT_LIMIT);
    struct traced_event event = {.request_index = requests->count, .is_sampled = is_sampled};
    TRY(tracefs_format(tracing->tracefs, name, &event.format));
    event.name = xstrdup(name);
    vec_push(&tracing->events, event);

    struct event_request request = request_for(name, event.format.id);
    request.marks_only = !is_sampled;
    request.wants_stack = wants_stack;
    vec_push(requests, request);
    tracing->wants_switches |= !strcmp(name, "sched:sched_switch");
    return NULL;
}

static struct error *add_matching(struct tracing *tracing, const char *pattern,
                                  const owned_text_list *names, request_list *requests) {
    bool found = false;
    vec_each (name, names)
        if (text_matches(pattern, *name)) {
            TRY(add_tracepoint(tracing, *name, true, true, requests));
            found = true;
        }
    if (found)
        return NULL;
    AUTO(near_names_deinit) struct near_names near = {.pattern = pattern};
    vec_each (name, names)
        near_names_offer(&near, *name);
    AUTO_FREE char *hint = near_names_sentence(&near);
    return error_usage("no tracepoint matches '%s'; `sonde list tracepoints` shows them%s", pattern,
                       hint);
}

static struct error *add_tracepoints(struct tracing *tracing, const text_list *patterns,
                                     request_list *requests) {
    AUTO(text_list_free) owned_text_list names = {0};
    if (patterns->count)
        TRY(tracefs_list(tracing->tracefs, &names));
    vec_each (pattern, patterns)
        TRY(add_matching(tracing, *pattern, &names, requests));
    return NULL;
}

/* These are opened on the target's own tasks. A wake-up fires in the waker, so those that come from
 * other programs or from an idle CPU's interrupts are seen only when the whole machine is traced.
 */
static struct error *add_scheduler(struct tracing *tracing, const struct console *console,
                                   const struct trace_scope *scope, request_list *requests) {
    tracing->wants_switches = true;
    if (!tracing->tracefs) {
        console->note(
            "without root, --sched shows when the target's own threads ran and where they "
            "blocked, but not who woke them");
        return NULL;
    }
    if (!scope->whole_machine)
        tracepoints_keep_to_target(tracing->tracepoints);
    /* A copy of the stack at every switch of a busy machine would crowd out the other records. */
    TRY(add_tracepoint(tracing, "sched:sched_switch", false, !scope->whole_machine, requests));
    TRY(add_tracepoint(tracing, "sched:sched_waking", false, false, requests));
    return add_tracepoint(tracing, "sched:sched_wakeup_new", false, false, requests);
}

static struct error *parse_specs(const struct tracing_options *options, probe_spec_list *ret) {
    vec_each (text, &options->probes)
        TRY(probe_spec_parse(SPEC_FUNCTION, *text, ret));
    vec_each (text, &options->sdts)
        TRY(probe_spec_parse(SPEC_SDT, *text, ret));
    vec_each (path, &options->files) {
        AUTO(buffer_deinit) struct buffer text = {0};
        TRY(file_read(*path, PROBE_FILE_LIMIT, &text));
        TRY(probe_spec_parse_file(*path, buffer_string(&text), text.count, ret));
    }
    return NULL;
}

static struct error *add_probes(struct tracing *tracing, const struct trace_scope *scope,
                                request_list *requests) {
    AUTO(probe_files_release) struct probe_files *files = probe_files_create(scope);
    TRY(probe_plan_make(&tracing->plan, &tracing->specs, files));
    TRY(probe_events_define(&tracing->plan, tracing->tracefs, &tracing->probe_events));
    tracing->semaphores = semaphores_create(&tracing->plan, files, scope);
    tracing->first_probe_request = requests->count;
    vec_each (event, &tracing->probe_events) {
        AUTO_FREE char *name = xasprintf("probes-%zu", requests->count);
        struct event_request request = request_for(name, event->tracepoint_id);
        request.attr.sample_type |= PERF_SAMPLE_REGS_USER;
        request.attr.sample_regs_user = UINT64_C(1) << perf_arch_of(ARCH_HOST)->sp;
        request.needs_every_hit = true;
        vec_push(requests, request);
    }
    return NULL;
}

static struct error *set_up(struct tracing *tracing, const struct tracing_options *options,
                            const struct trace_scope *scope, request_list *requests) {
    TRY(parse_specs(options, &tracing->specs));
    AUTO(vec_free) text_list tracepoints = {0};
    vec_each (pattern, &options->tracepoints)
        vec_push(&tracepoints, *pattern);
    vec_each (spec, &tracing->specs)
        if (spec->kind == SPEC_TRACEPOINT)
            vec_push(&tracepoints, spec->pattern);
    bool has_probes = options->tracepoints.count + tracing->specs.count > tracepoints.count;

    if (has_probes || tracepoints.count)
        TRY(tracefs_open(&tracing->tracefs));
    else if (options->sched)
        error_destroy(tracefs_open(&tracing->tracefs));
    TRY(add_tracepoints(tracing, &tracepoints, requests));
    if (options->sched)
        TRY(add_scheduler(tracing, options->console, scope, requests));
    return has_probes ? add_probes(tracing, scope, requests) : NULL;
}

struct error *tracing_create(const struct tracing_options *options, const struct trace_scope *scope,
                             request_list *requests, struct tracing **ret) {
    struct tracing *tracing = xcalloc(1, sizeof *tracing);
    tracing->tracepoints = tracepoints_create(ARCH_HOST, SWITCHES_FROM_RECORDS);
    struct error *error = set_up(tracing, options, scope, requests);
    if (error)
        tracing_destroy(tracing);
    else
        *ret = tracing;
    return error;
}

void tracing_destroy(struct tracing *tracing) {
    if (!tracing)
        return;
    vec_each (event, &tracing->events) {
        free(event->name);
        tracefmt_deinit(&event->format);
    }
    vec_free(&tracing->events);
    tracepoints_destroy(tracing->tracepoints);
    probe_hits_destroy(tracing->hits);
    vec_free(&tracing->probe_events);
    semaphores_destroy(tracing->semaphores);
    probe_plan_deinit(&tracing->plan);
    probe_spec_list_free(&tracing->specs);
    tracefs_destroy(tracing->tracefs);
    free(tracing);
}

bool tracing_wants_switches(const struct tracing *tracing) {
    return tracing->wants_switches;
}

bool tracing_binding(struct tracing *tracing, size_t request_index, struct dict *dict,
                     struct resolver_binding *ret) {
    vec_each (event, &tracing->events) {
        if (event->request_index != request_index)
            continue;
        *ret = tracepoints_bind(tracing->tracepoints, &event->format);
        if (event->is_sampled) {
            ret->event = dict_add_event(dict, event->name);
            dict->events.at[ret->event].flags |= EVENT_TRACEPOINT;
            dict->events.at[ret->event].period = 1;
        }
        return true;
    }
    size_t index = request_index - tracing->first_probe_request;
    if (index >= tracing->probe_events.count)
        return false;
    if (!tracing->hits)
        tracing->hits = probe_hits_create(&tracing->plan.table, dict);
    const struct probe_event *event = &tracing->probe_events.at[index];
    *ret = probe_hits_bind(tracing->hits, event->is_kernel_return, event->site);
    return true;
}

static void warn_of_semaphores(struct semaphores *semaphores, struct dict *dict) {
    AUTO(execution_index_deinit) struct execution_index executions;
    execution_index_init(&executions, dict);
    AUTO_FREE char *warning = semaphores_warning(semaphores, executions.depends_on_time);
    if (warning)
        dict_warn(dict, "%s", warning);
}

void tracing_finish(const struct tracing *tracing, struct dict *dict) {
    vec_each (warning, &tracing->plan.warnings)
        dict_warn(dict, "%s", *warning);
    if (tracing->semaphores)
        warn_of_semaphores(tracing->semaphores, dict);
    if (tracing->hits)
        probe_hits_warn(tracing->hits, dict);
}
