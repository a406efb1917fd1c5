/* The processor's own event names, from libpfm4's tables. */
#pragma once
#include "capture/events/request.h"

/* Sets the type, configuration and description for NAME[:MASK...]. Otherwise returns libpfm's
 * reason, and `*known` says whether it has an event NAME at all. */
const char *pfm_encode(const char *spelling, struct event_request *ret, bool *known);

/* Calls `visit` for each event of the cores of this machine, with its unit masks after colons. */
void pfm_each_event(void (*visit)(void *context, const char *name, const char *masks,
                                  const char *description),
                    void *context);
