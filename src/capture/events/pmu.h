/* The performance monitoring units that the kernel describes in sysfs: their named events, and
 * which bits of an attribute each of their terms sets. */
#pragma once
#include "base/error.h"
#include "capture/events/request.h"

#define PMU_ROOT "/sys/bus/event_source/devices"

struct pmu {
    char *name, *path;
    uint32_t type;
    bool is_core;   /* part of a processor. A hybrid one has a PMU for each kind of core */
    bool is_shared; /* outside the cores: it counts for the whole machine, read on `cpus` */
    u32_list cpus;  /* empty for all */
};

typedef VEC(struct pmu) pmu_list;

/* Appends those under `root`, by name. */
void pmu_list_load(const char *root, pmu_list *ret);
void pmu_list_free(pmu_list *pmus);
size_t pmu_list_cores(const pmu_list *pmus);

/* Appends the names of its events, in order. */
void pmu_events(const struct pmu *pmu, owned_text_list *ret);
/* The terms that its event of this name stands for, to be freed; NULL if it has none. */
char *pmu_event_terms(const struct pmu *pmu, const char *name);
/* Gives the request the scale and the unit of that event, if it has any. */
MUST_CHECK struct error *pmu_set_unit(const struct pmu *pmu, const char *name,
                                      struct event_request *request);
/* Sets a term such as "umask" or "config1". */
MUST_CHECK struct error *pmu_set_term(const struct pmu *pmu, const char *term, uint64_t value,
                                      struct perf_event_attr *attr);
/* How far its hardware can take the skid out of a sample's address: 0 for not at all. */
unsigned pmu_max_precise(const struct pmu *pmu);
