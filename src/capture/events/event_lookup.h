/* From an event's name to what the kernel must be told: by generic name, as a raw code, by sysfs,
 * then by libpfm. On a hybrid processor one name gives a request for each kind of core. */
#pragma once
#include "capture/events/pmu.h"

/* `name` is a PMU's when `terms` choose its event, as in cpu/event=0x3c/. `masks` are unit masks,
 * each after a colon. Appends requests that have only their event, CPUs and description set. */
MUST_CHECK struct error *event_lookup(const pmu_list *pmus, const char *name, const char *masks,
                                      const owned_text_list *terms, request_list *ret);
/* Whether any event has this name. */
bool event_lookup_knows(const pmu_list *pmus, const char *name);
