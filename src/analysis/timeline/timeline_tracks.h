/* The places of a timeline: tracks, which are made and announced when first asked for, and one
 * clock for all nodes. A track's address never changes. */
#pragma once
#include "analysis/timeline/timeline_writer.h"

struct tracks;

struct tracks *tracks_create(const struct dict *dict, struct timeline_writer *writer);
void tracks_destroy(struct tracks *tracks);

size_t tracks_node_count(const struct tracks *tracks);
/* A time of this thread's records, on the timeline's clock. */
uint64_t tracks_time_ns(const struct tracks *tracks, thread_id thread, uint64_t time_ns);

const struct track *tracks_thread(struct tracks *tracks, thread_id thread);
const struct track *tracks_states(struct tracks *tracks, thread_id thread);
/* These two are on the thread's node. */
const struct track *tracks_cpu(struct tracks *tracks, thread_id thread, uint32_t cpu);
const struct track *tracks_losses(struct tracks *tracks, thread_id thread);

/* A lane of the thread's process that no open span of this name is using. */
const struct track *tracks_take_lane(struct tracks *tracks, thread_id thread, string_id name);
const struct track *tracks_return_lane(struct tracks *tracks, uint32_t id);
