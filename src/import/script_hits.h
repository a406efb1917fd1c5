/* The printed payloads of tracepoints, probes and SDT markers, as hits. "NAME=VALUE" and
 * "NAME: VALUE," pairs become fields; a payload of any other form is one field, `text`. */
#pragma once
#include "import/slice.h"
#include "model/source.h"

struct script_hits;

/* Records are appended to `batch`. */
struct script_hits *script_hits_create(struct dict *dict, struct batch *batch);
/* Accepts NULL. */
void script_hits_destroy(struct script_hits *hits);

/* Whether perf's name for an event is GROUP:NAME, and not one with modifiers such as cycles:u. */
bool script_is_tracepoint(const char *event_name);
/* The probed address that starts the payload of a probe, or 0. */
uint64_t script_probe_address(struct slice payload);

/* `base` is the sample that the line gave. */
void script_hits_add(struct script_hits *hits, struct slice payload, struct record base);
/* Settles the names that depend on which other events there are. */
void script_hits_finish(struct script_hits *hits);
