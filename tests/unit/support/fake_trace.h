/* Literal hits and switches, for testing spans, waits and timelines. */
#pragma once
#include "support/fake_run.h"

/* Appends a record, with its thread's name as `comm` unless it has one. */
void fake_record(struct memory_source *source, struct record record);
/* `word` is a name after a sign for its kind: >entry <return ^tail call [start ]end .mark
 * Every point has the one field "id". */
void fake_hit(struct memory_source *source, thread_id thread, uint64_t time_ns, const char *word,
              uint64_t stack_pointer, uint64_t id);
/* Hits 10 ns apart, from words such as "2>parse@900#7": the tid (of pid 1, and 1 by default), the
 * word of fake_hit, then the stack pointer and the id, if any. The word "!" is a loss. */
struct memory_source *fake_trace(const char *script);
