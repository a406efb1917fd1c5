#include "recorder/agents.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/agent/agent_feed.h"
#include "object/object.h"
#include "resolve/agents/heap_decoder.h"
#include "resolve/agents/mpi_decoder.h"

enum {
    /* 100 MB are 381 samples, whose sum has a standard error of 5 %. */
    USUAL_HEAP_INTERVAL = 256 << 10,
    LONGEST_HEAP_INTERVAL = 1 << 30,
    PROGRAMS_NAMED = 5,
};

extern const struct agent_library agent_library_heap, agent_library_mpi, agent_library_python;

/* A recording that is cut short lacks at most this much of what agents count. */
static const uint64_t poll_interval_ns = 5 * NS_PER_S;

struct program {
    int32_t key;    /* its pid */
    string_id name; /* until the agent has said hello from it; else 0 */
};

struct agent {
    const char *name;
    struct agent_file file;
    struct agent_decoder *decoder;
    struct drain_feed *feed;
    uint32_t attr;
    bool with_resident;
    MAP(struct program) programs;
    MAP(struct { string_id key; }) missed; /* the names of programs that did not load it */
};

struct agents {
    struct dict *dict;
    VEC(struct agent) all;
    uint64_t heap_interval, polled_ns;
    uint32_t origin_flags;
    struct buffer preload;
};

static struct agent_decoder no_decoder;

static void agent_deinit(struct agent *agent) {
    agent_feed_destroy(agent->feed);
    agent_file_deinit(&agent->file);
    if (agent->decoder->destroy)
        agent->decoder->destroy(agent->decoder);
    map_free(&agent->programs);
    map_free(&agent->missed);
}

/* `agent` has its decoder, which this takes. */
static void add_agent(struct agents *agents, const struct agent_library *library, uint64_t setting,
                      struct agent agent) {
    agent.name = library->name;
    struct error *error = agent_file_init(&agent.file, library);
    if (error) {
        dict_warn(agents->dict, "--%s recorded nothing, as its agent cannot be loaded: %s",
                  agent.name, error->message);
        error_destroy(error);
        agent_deinit(&agent);
        return;
    }
    agent.file.channel->setting = setting;
    agent.decoder->counters = agent.file.channel->counters;
    buffer_printf(&agents->preload, "%s%s",
                  agents->preload.count ? ":" : "LD_PRELOAD=", agent.file.path);
    vec_push(&agents->all, agent);
}

static struct error *parse_heap_interval(const char *text, uint64_t *ret) {
    static const char *const units[][3] = {
        {"", "b", "bytes"}, {"k", "kb", "kib"}, {"m", "mb", "mib"}, {"g", "gb", "gib"}};
    const char *unit = text + strspn(text, "0123456789");
    AUTO_FREE char *digits = xstrndup(text, (size_t)(unit - text));
    for (size_t power = 0; power < COUNT_OF(units); power++)
        for (size_t i = 0; i < 3; i++)
            if (!strcasecmp(unit + (*unit == ' '), units[power][i]) && text_to_u64(digits, ret) &&
                *ret <= (uint64_t)LONGEST_HEAP_INTERVAL >> 10 * power) {
                *ret = MAX(*ret << 10 * power, 1);
                return NULL;
            }
    return error_usage("--heap-interval takes a size up to 1G, such as 64K, or 1 for every "
                       "allocation; not '%s'",
                       text);
}

/* The loader of another processor's program would complain of the agent on its stderr. */
static bool is_foreign(const char *program) {
    struct object *object = strchr(program, '/') ? object_try(program, NULL) : NULL;
    bool differs = object && object_arch(object) != ARCH_HOST;
    object_destroy(object);
    return differs;
}

struct error *agents_create(const struct agent_options *options, const char *program,
                            struct dict *dict, struct agents **ret) {
    *ret = NULL;
    uint64_t heap_interval = options->heap ? USUAL_HEAP_INTERVAL : 0;
    if (options->heap_interval)
        TRY(parse_heap_interval(options->heap_interval, &heap_interval));
    if (!heap_interval && !options->mpi && !options->python)
        return NULL;
    if (!program)
        return error_usage("%s loads an agent into the program as it starts, so it needs a "
                           "command, and none of -p, --cgroup and -a",
                           heap_interval  ? "--heap"
                           : options->mpi ? "--mpi"
                                          : "--python");
    struct agents *agents = *ret = xcalloc(1, sizeof *agents);
    *agents = (struct agents){.dict = dict,
                              .heap_interval = heap_interval,
                              .origin_flags = options->mpi ? ORIGIN_MPI_CALLS : 0};
    if (options->mpi)
        add_agent(agents, &agent_library_mpi, 0, (struct agent){.decoder = mpi_decoder_create()});
    if (heap_interval)
        add_agent(
            agents, &agent_library_heap, heap_interval,
            (struct agent){.decoder = heap_decoder_create(heap_interval), .with_resident = true});
    if (options->python)
        add_agent(agents, &agent_library_python, 0, (struct agent){.decoder = &no_decoder});
    const char *own = getenv("LD_PRELOAD");
    if (is_foreign(program))
        agents->preload.count = 0;
    if (agents->preload.count && own && *own)
        buffer_printf(&agents->preload, ":%s", own);
    buffer_string(&agents->preload);
    return NULL;
}

void agents_destroy(struct agents *agents) {
    if (!agents)
        return;
    vec_each (agent, &agents->all)
        agent_deinit(agent);
    vec_free(&agents->all);
    buffer_deinit(&agents->preload);
    free(agents);
}

const char *agents_preload(const struct agents *agents) {
    return agents && agents->preload.count ? agents->preload.at : NULL;
}

static void decode(void *context, struct resolver *resolver, const struct perf_record *record,
                   const struct record *base) {
    struct agent *agent = context;
    struct dict *dict = resolver_dict(resolver);
    struct agent_message message = {record->sample.period, record->pid, record->sample.raw, *base};
    while (agent_owns_frame(dict, message.base.stack))
        message.base.stack = dict_stack_parent(dict, message.base.stack);
    if (message.kind == AGENT_HELLO)
        map_put(&agent->programs, record->pid)->name = 0;
    if (message.kind == AGENT_WARNING)
        dict_warn(dict, "--%s: %s %.*s", agent->name, dict_text(dict, base->comm),
                  (int)MIN(message.payload.left, AGENT_WARNING_LIMIT),
                  (const char *)message.payload.at);
    else if (agent->decoder->message)
        agent->decoder->message(agent->decoder, resolver, &message);
}

struct error *agents_connect(struct agents *agents, uint32_t stack_bytes,
                             struct perf_layout *layout, struct resolver *resolver,
                             drain_feeds *feeds) {
    if (!agents)
        return NULL;
    agents->dict->origins.at[0].heap_interval = agents->heap_interval;
    agents->dict->origins.at[0].flags |= agents->origin_flags;
    vec_each (agent, &agents->all) {
        uint32_t attr = agent->attr = perf_layout_add_attr(layout, &(struct perf_event_attr){0});
        resolver_bind(resolver, attr, (struct resolver_binding){NO_EVENT, decode, agent});
        agent->file.channel->stack_room = stack_bytes;
        TRY(agent_feed_create(
            &(struct agent_feed_config){agent->file.channel, attr, agent->with_resident},
            &agent->feed));
        vec_push(feeds, agent->feed);
    }
    return NULL;
}

struct agent_channel *agents_python_channel(const struct agents *agents, uint32_t *attr) {
    for (size_t i = 0; agents && i < agents->all.count; i++)
        if (agents->all.at[i].name == agent_library_python.name) {
            *attr = agents->all.at[i].attr;
            return agents->all.at[i].file.channel;
        }
    return NULL;
}

static void end_program(struct agent *agent, struct program *program) {
    if (program->name)
        map_put(&agent->missed, program->name);
    program->name = 0;
}

static void poll_agents(struct agents *agents, struct resolver *resolver, uint64_t time_ns) {
    vec_each (agent, &agents->all)
        if (agent->decoder->poll)
            agent->decoder->poll(agent->decoder, resolver, time_ns);
    agents->polled_ns = time_ns;
}

void agents_follow(struct agents *agents, struct resolver *resolver,
                   const struct perf_record *record) {
    if (agents && record->time_ns - agents->polled_ns >= poll_interval_ns)
        poll_agents(agents, resolver, record->time_ns);
    bool is_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (!agents || !(is_exec || (record->type == PERF_RECORD_EXIT &&
                                 resolver_process_has_ended(resolver, record->pid))))
        return;
    vec_each (agent, &agents->all) {
        struct program *program = map_put(&agent->programs, record->pid);
        end_program(agent, program);
        program->name = is_exec ? dict_add_string(agents->dict, record->comm) : 0;
        struct agent_decoder *decoder = agent->decoder;
        if (decoder->ended)
            decoder->ended(decoder, resolver, record->pid, record->time_ns);
        for (; decoder->void_tickets.count; decoder->void_tickets.count--)
            agent_file_return_ticket(&agent->file, *vec_last(&decoder->void_tickets));
    }
}

void agents_stop(struct agents *agents) {
    for (size_t i = 0; agents && i < agents->all.count; i++)
        agent_file_close_channel(&agents->all.at[i].file);
}

static void warn_of_missed(struct dict *dict, const struct agent *agent) {
    AUTO(buffer_deinit) struct buffer names = {0};
    for (size_t i = 0; i < MIN(agent->missed.count, PROGRAMS_NAMED); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", dict_text(dict, agent->missed.at[i].key));
    if (agent->missed.count > PROGRAMS_NAMED)
        buffer_printf(&names, " and %zu more", agent->missed.count - PROGRAMS_NAMED);
    if (names.count)
        dict_warn(dict,
                  "--%s saw nothing of %s: the agent cannot load into a program that is static, "
                  "setuid, 32-bit, another user's, or started without LD_PRELOAD",
                  agent->name, buffer_string(&names));
}

void agents_finish(struct agents *agents, struct resolver *resolver, uint64_t end_ns) {
    if (!agents)
        return;
    poll_agents(agents, resolver, end_ns);
    vec_each (agent, &agents->all) {
        vec_each (program, &agent->programs)
            end_program(agent, program);
        warn_of_missed(agents->dict, agent);
        agents->dict->counters[COUNTER_AGENT_DROPS] +=
            __atomic_load_n(&agent->file.channel->dropped, __ATOMIC_RELAXED);
    }
}
