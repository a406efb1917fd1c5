#include "import/perf_events.h"

#include <inttypes.h>

#include "base/text.h"
#include "import/import.h"
#include "perfabi/arch.h"

static bool spell_cache_event(uint64_t config, struct buffer *out) {
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const operations[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    uint8_t cache = (uint8_t)config, operation = (uint8_t)(config >> 8);
    uint8_t misses = (uint8_t)(config >> 16);
    if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(operations) || misses > 1)
        return false;
    buffer_printf(out, "%s-%s", caches[cache], operations[operation][misses]);
    return true;
}

static void spell_counter(const struct perf_event_attr *attr, struct buffer *out) {
    static const char *const hardware[] = {"cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branches",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const software[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
    uint64_t config = attr->config;
    uint32_t generic = (uint32_t)config; /* on a hybrid processor, the PMU is in the high half */
    if (attr->type == PERF_TYPE_HARDWARE && generic < COUNT_OF(hardware))
        buffer_text(out, hardware[generic]);
    else if (attr->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software))
        buffer_text(out, software[config]);
    else if (attr->type == PERF_TYPE_RAW)
        buffer_printf(out, "r%" PRIx64, config);
    else if (attr->type == PERF_TYPE_TRACEPOINT)
        buffer_printf(out, "tracepoint-%" PRIu64, config);
    else if (attr->type != PERF_TYPE_HW_CACHE || !spell_cache_event(generic, out))
        buffer_printf(out, "pmu%" PRIu32 "/config=%#" PRIx64 "/", attr->type, config);
}

static void spell_event(const struct perf_meta *meta, uint32_t index, struct buffer *out) {
    const struct perf_event_attr *attr = &meta->layout.attrs.at[index];
    const struct trace_format *format = perf_meta_format(meta, attr);
    if (meta->names.at[index]) {
        buffer_text(out, dict_text(meta->dict, meta->names.at[index]));
    } else if (format) {
        buffer_printf(out, "%s:%s", format->group, format->name);
    } else {
        spell_counter(attr, out);
        const char *level = attr->exclude_kernel ? "u" : attr->exclude_user ? "k" : "";
        if (*level || attr->precise_ip)
            buffer_printf(out, ":%s%.*s", level, (int)attr->precise_ip, "ppp");
    }
}

bool perf_events_is_sampled(const struct perf_meta *meta, uint32_t index) {
    static const char *const traces[] = {"intel_pt/", "intel_bts/", "cs_etm/", "arm_spe"};
    const struct perf_event_attr *attr = &meta->layout.attrs.at[index];
    for (size_t i = 0; i < COUNT_OF(traces); i++)
        if (text_starts_with(dict_text(meta->dict, meta->names.at[index]), traces[i]))
            return false;
    return attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_DUMMY;
}

static uint32_t flags_of(const struct perf_event_attr *attr) {
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
    bool has_period = !attr->freq || attr->sample_type & PERF_SAMPLE_PERIOD;
    return (is_clock && has_period ? EVENT_NANOSECONDS : 0) |
           (attr->exclude_kernel ? EVENT_NO_KERNEL : 0) | (attr->exclude_user ? EVENT_NO_USER : 0) |
           (attr->precise_ip ? EVENT_PRECISE : 0) |
           (attr->type == PERF_TYPE_TRACEPOINT ? EVENT_TRACEPOINT : 0);
}

event_id perf_events_add(struct perf_meta *meta, uint32_t index) {
    struct dict *dict = meta->dict;
    AUTO(buffer_deinit) struct buffer name = {0};
    spell_event(meta, index, &name);
    /* Events are never added together, even if they have one name. */
    while (map_get(&dict->events, dict_add_string(dict, buffer_string(&name))))
        buffer_printf(&name, "#%" PRIu32, index + 1);
    event_id id = dict_add_event(dict, buffer_string(&name));
    const struct perf_event_attr *attr = &meta->layout.attrs.at[index];
    struct event *event = &dict->events.at[id];
    event->flags = flags_of(attr);
    *(attr->freq ? &event->frequency_hz : &event->period) = attr->sample_period;
    return id;
}

/* perf asks for all of a family's registers, and the families differ in how many they have. */
static enum arch arch_of_registers(uint64_t mask) {
    for (enum arch arch = ARCH_LAST; arch > ARCH_UNKNOWN; arch--)
        if (perf_arch_of(arch)->is_perfs_mask && perf_arch_of(arch)->is_perfs_mask(mask))
            return arch;
    return ARCH_UNKNOWN;
}

void perf_events_describe(struct perf_meta *meta) {
    struct origin *origin = &meta->origin;
    vec_each (attr, &meta->layout.attrs) {
        if (attr->sample_type & PERF_SAMPLE_STACK_USER)
            origin->stacks = STACKS_FULL;
        else if (attr->sample_type & PERF_SAMPLE_CALLCHAIN && !origin->stacks)
            origin->stacks = STACKS_FRAME_POINTER;
        if (attr->context_switch)
            origin->flags |= ORIGIN_SWITCHES;
        if (!origin->arch)
            origin->arch = arch_of_registers(attr->sample_regs_user);
    }
}
