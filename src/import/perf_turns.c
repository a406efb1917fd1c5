#include "import/perf_turns.h"

#include "base/text.h"

/* A thread's counters on all CPUs, or one CPU's counter for all threads. */
struct owner {
    uint64_t key;
    uint64_t enabled_ns, running_ns;
    uint64_t counters, samples;
};

void perf_turns_deinit(struct perf_turns *turns) {
    map_free(&turns->readings);
    map_free(&turns->samples);
}

static bool follows_threads(const struct perf_meta *meta) {
    return meta->origin.scope == SCOPE_COMMAND || meta->origin.scope == SCOPE_PROCESSES;
}

void perf_turns_add(struct perf_turns *turns, const struct perf_record *record) {
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    int32_t tid = follows_threads(turns->meta) ? record->tid : 0;
    if (is_sample && !record->sample.read.left)
        map_put(&turns->samples, record->attr, tid)->count++;
    struct cursor read = record->sample.read;
    for (struct perf_value value = {0};
         perf_next_value(&read, record->sample.read_format, &value);) {
        const struct perf_id *member = map_get(&turns->meta->layout.ids, value.id);
        if (!member)
            continue;
        struct perf_turn_reading *last = map_put(&turns->readings, value.id, (uint32_t)tid);
        last->attr = member->attr;
        last->enabled_ns = value.enabled_ns;
        last->running_ns = value.running_ns;
        last->samples = is_sample ? last->samples + 1 : 0;
    }
}

/* An event of one kind of core is also off its counter while its thread is on another kind. */
static bool readings_show_turns(const struct perf_meta *meta, uint32_t index) {
    const struct perf_event_attr *attr = &meta->layout.attrs.at[index];
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
        return false;
    if (!follows_threads(meta))
        return meta->origin.scope != SCOPE_UNKNOWN;
    if (attr->type == PERF_TYPE_RAW)
        return !text_starts_with(dict_text(meta->dict, meta->names.at[index]), "cpu_");
    return (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) &&
           !(attr->config >> 32);
}

/* What a thread ran on a CPU after its last sample there is in no reading, so a mean step is
 * allowed for each CPU that it left. */
static uint64_t running_ns_of(const struct owner *owner) {
    uint64_t step_ns = owner->samples ? owner->running_ns / owner->samples : 0;
    return MIN(owner->running_ns + step_ns * (owner->counters - 1), owner->enabled_ns);
}

void perf_turns_describe(const struct perf_turns *turns, uint32_t attr, struct event *event) {
    if (!readings_show_turns(turns->meta, attr))
        return;
    bool by_thread = follows_threads(turns->meta);
    AUTO(map_free) MAP(struct owner) owners = {0};
    vec_each (reading, &turns->readings) {
        if (reading->attr != attr)
            continue;
        /* Each of a thread's counters is enabled for all its time, and runs only on its own CPU. */
        struct owner *owner = map_put(&owners, by_thread ? reading->key.tid : reading->key.id);
        owner->enabled_ns = MAX(owner->enabled_ns, reading->enabled_ns);
        owner->running_ns += reading->running_ns;
        owner->samples += reading->samples;
        owner->counters++;
    }
    uint64_t samples = 0, unread = 0, enabled_ns = 0, running_ns = 0;
    vec_each (thread, &turns->samples) {
        if (thread->key.attr != attr)
            continue;
        samples += thread->count;
        unread += by_thread && map_get(&owners, (uint32_t)thread->key.tid) ? 0 : thread->count;
    }
    if (unread > samples / 10)
        return;
    vec_each (owner, &owners) {
        enabled_ns += owner->enabled_ns;
        running_ns += running_ns_of(owner);
    }
    /* A shortfall under 1 % comes from counters being enabled one after another. */
    event->running_ns = running_ns;
    event->enabled_ns = running_ns < enabled_ns - enabled_ns / 100 ? enabled_ns : running_ns;
}
