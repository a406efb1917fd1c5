/* Runs made of literal samples, for testing analyses. */
#pragma once
#include "analysis/query/run.h"
#include "model/memory_source.h"

/* Has one origin, one second long, and the event "cpu-clock" (id 0, in nanoseconds). */
struct memory_source *fake_source(void);
/* Finds or adds the thread, and its process. */
thread_id fake_thread(struct dict *dict, int pid, int tid, const char *name);
/* From "IMAGE!function;IMAGE!function", root first. A frame without an image is in "app". */
stack_id fake_stack(struct dict *dict, const char *frames);
/* Appends `count` samples, folded, of `period` each. */
void fake_samples(struct memory_source *source, thread_id thread, event_id event,
                  const char *frames, uint32_t count, uint64_t period);
/* Takes the source. A NULL filter lets everything through. */
struct run *fake_run(struct memory_source *source, const struct filter *filter);
