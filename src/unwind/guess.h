/* The caller of a frame whose unwind data is missing or wrong.
 *
 * The candidates are the link register and each word up the stack. But stacks are littered with
 * the return addresses of calls that have ended, so a candidate must follow a call that can have
 * entered this function, or be in the record that the frame pointer points to. Then it is put on
 * trial: unwind data must lead from it, call by call, to the thread's start or as far as the data
 * or the copy goes. */
#pragma once
#include "unwind/step.h"

struct unwind_guesser {
    unsigned budget; /* the steps that trials may still take, which bounds the time for a sample */
    bool cautious;   /* refuse a candidate if the copy ends before its trial has shown anything */
};

/* Makes `frame` its likely caller, or returns false and leaves it as it was. */
bool unwind_guess(struct unwinder *unwinder, struct unwind_guesser *guesser,
                  struct unwind_frame *frame);
