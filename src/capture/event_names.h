/* The events that have the same name on every machine. */
#pragma once
#include "capture/request.h"

struct event_name {
    const char *name;
    const char *aliases; /* separated by spaces */
    uint32_t type;
    uint64_t config;
    const char *description;
};

/* Ends in a NULL name. The cache events are not listed, as their names are made of parts. */
extern const struct event_name event_names[];

/* Sets the type, configuration and description. Letter case does not matter. */
bool event_names_find(const char *name, struct event_request *ret);

static inline bool event_is_clock(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}
