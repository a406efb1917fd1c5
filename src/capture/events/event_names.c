#include "capture/events/event_names.h"

#include "base/text.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

const struct event_name event_names[] = {
    {"cycles", "cpu-cycles CPU_CLK_UNHALTED CPU_CYCLES", HARDWARE(CPU_CYCLES),
     "Clock cycles when not halted"},
    {"instructions", "INST_RETIRED", HARDWARE(INSTRUCTIONS), "Instructions retired"},
    {"cache-references", "LLC_REFS", HARDWARE(CACHE_REFERENCES), "Last-level cache requests"},
    {"cache-misses", "LLC_MISSES", HARDWARE(CACHE_MISSES), "Last-level cache misses"},
    {"branches", "branch-instructions BR_INST_RETIRED", HARDWARE(BRANCH_INSTRUCTIONS),
     "Branches retired"},
    {"branch-misses", "BR_MISS_PRED_RETIRED", HARDWARE(BRANCH_MISSES), "Mispredicted branches"},
    {"bus-cycles", "", HARDWARE(BUS_CYCLES), "Bus cycles"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles with no instruction to issue"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles in which no instruction could be issued"},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency"},
    {"cpu-clock", "", SOFTWARE(CPU_CLOCK), "CPU time, by a timer"},
    {"task-clock", "", SOFTWARE(TASK_CLOCK), "CPU time, by the task's clock"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that read from a disk"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Context switches"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU"},
    {"alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses mended by the kernel"},
    {"emulation-faults", "", SOFTWARE(EMULATION_FAULTS), "Instructions emulated by the kernel"},
    {0},
};

static bool answers_to(const struct event_name *known, const char *name) {
    AUTO(text_list_free) owned_text_list aliases = {0};
    text_split(known->aliases, " ", &aliases);
    vec_each (alias, &aliases)
        if (!strcasecmp(*alias, name))
            return true;
    return !strcasecmp(known->name, name);
}

/* Both lists are in the order of the kernel's numbers. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const accesses[] = {"loads",        "load-misses", "stores",
                                       "store-misses", "prefetches",  "prefetch-misses"};

void event_names_of_caches(owned_text_list *ret) {
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++)
        for (size_t access = 0; access < COUNT_OF(accesses); access++)
            vec_push(ret, xasprintf("%s-%s", caches[cache], accesses[access]));
}

static bool find_cache_event(const char *name, struct perf_event_attr *attr) {
    AUTO(text_list_free) owned_text_list names = {0};
    event_names_of_caches(&names);
    for (size_t i = 0; i < names.count; i++) {
        if (strcasecmp(names.at[i], name) != 0)
            continue;
        size_t cache = i / COUNT_OF(accesses), access = i % COUNT_OF(accesses);
        attr->type = PERF_TYPE_HW_CACHE;
        attr->config = cache | access / 2 << 8 | access % 2 << 16;
        return true;
    }
    return false;
}

bool event_names_find(const char *name, struct event_request *ret) {
    for (const struct event_name *known = event_names; known->name; known++) {
        if (!answers_to(known, name))
            continue;
        ret->attr.type = known->type;
        ret->attr.config = known->config;
        ret->description = xstrdup(known->description);
        return true;
    }
    return find_cache_event(name, &ret->attr);
}
