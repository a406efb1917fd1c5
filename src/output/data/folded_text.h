/* Folded stacks: a line "thread;root;...;leaf weight" for each. Within a name, a semicolon becomes
 * a colon and a control character a question mark. */
#pragma once
#include "analysis/stacks/folded.h"

void folded_text(struct folded *folded, struct buffer *out);
