/* Waits in words. Each function appends to `out`. */
#pragma once
#include "analysis/sched/sleeps.h"

/* The innermost Python frame, or else the innermost outside the kernel, if there is one: the
 * interpreter's and the scheduler's are in every wait. */
stack_id wait_user_stack(const struct dict *dict, stack_id stack);
/* "read < load_table < main": the innermost `frames` of that. */
void wait_text_place(struct buffer *out, const struct dict *dict, stack_id stack, size_t frames);
/* Whether Java's or Go's runtime waits for no code of the program's, as an idle scheduler does. */
bool wait_is_runtimes_own(const struct dict *dict, stack_id stack);
/* The innermost frame outside the standard libraries and those runtimes, as far as there is one.
 */
stack_id wait_caller(const struct dict *dict, stack_id stack);
/* The function that this one called: usleep, rather than all that usleep calls. */
stack_id wait_entry(const struct dict *dict, stack_id stack);
/* A path, a peer, a lock, "child 12 sleep", "thread worker"; nothing if it is not known. With
 * `is_one_of_many`, a child is named without its pid. */
void wait_text_object(struct buffer *out, const struct dict *dict, const struct cause *cause,
                      bool is_one_of_many);
