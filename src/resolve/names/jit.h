/* Names for code in anonymous memory, as they were at each sample's time. They come from the
 * process's jitdump file, or else from its /tmp/perf-PID.map, with the pid and /tmp as the process
 * sees them. Either may grow, or be written only when its process ends, so frames whose names may
 * yet change are kept to be tried again. Not thread-safe. */
#pragma once
#include "model/dict.h"
#include "perfabi/record.h"

struct jit;

/* Without `live`, maps are read below `root`, which may be NULL until jit_set_root. */
struct jit *jit_create(struct dict *dict, bool live, const char *root);
/* Accepts NULL. */
void jit_destroy(struct jit *jit);
/* Does nothing if there is a root already. */
void jit_set_root(struct jit *jit, const char *root);

/* Learns where a process keeps its map, while it can still be asked. */
void jit_add_process(struct jit *jit, int32_t pid);
/* The process has mapped a jitdump file. */
void jit_add_dump(struct jit *jit, int32_t pid, const struct perf_mmap *mmap);
/* Takes over what `from` has read of a process's map. */
void jit_adopt(struct jit *jit, struct jit *from, int32_t pid);
/* The time of the frames that follow, on CLOCK_MONOTONIC; 0 if it is not known. */
void jit_set_time(struct jit *jit, uint64_t time_ns);
frame_id jit_frame(struct jit *jit, image_id image, int32_t pid, uint64_t addr, uint32_t flags);
/* Names the frames that maps have come to cover, and lets go of the /tmp of ended processes. */
void jit_refresh(struct jit *jit);
