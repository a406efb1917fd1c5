/* What sonde was started with, and a command must get as if sonde were not there: descriptors,
 * limits and signal state. */
#pragma once
#include <stdbool.h>

/* Call it before sonde changes any of them. Later calls do nothing. */
void inheritance_save(void);
/* For a child that is about to become the command. */
void inheritance_restore(void);
/* Closes this process's copies of the inherited descriptors, so that a pipe ends when the command
 * closes it. The standard error stays, and so may the other two. */
void inheritance_drop_descriptors(bool keeps_stdin, bool keeps_stdout);
/* Keeps sonde's own files off the numbers 0 to 2 where those are closed, as they stay for a
 * command. Call it first of all. */
void inheritance_reserve_standard_descriptors(void);
