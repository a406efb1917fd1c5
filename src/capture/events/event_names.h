/* The events that have the same name on every machine. */
#pragma once
#include "capture/events/request.h"

struct event_name {
    const char *name;
    const char *aliases; /* separated by spaces */
    uint32_t type;
    uint64_t config;
    const char *description;
};

/* Ends in a NULL name. The cache events are not among them. */
extern const struct event_name event_names[];

/* Appends the names of the cache events. */
void event_names_of_caches(owned_text_list *ret);
/* Sets the type, configuration and description. Letter case does not matter. */
bool event_names_find(const char *name, struct event_request *ret);

static inline bool event_is_clock(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}
