/* The caller of a frame that neither unwind data nor its code explains.
 *
 * Stacks are littered with the return addresses of calls that have ended, and nothing tells them
 * from live ones, so the stack is not searched. Only two guesses are made: the record that the
 * frame pointer points to, and the return address of code made at run time that has next to no
 * frame. docs/stacks.md says how they are measured. */
#pragma once
#include "unwind/step.h"

/* Makes `frame` its likely caller, or returns false and leaves it as it was. */
bool unwind_guess(struct unwinder *unwinder, struct unwind_frame *frame);
