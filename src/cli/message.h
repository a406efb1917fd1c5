/* What sonde says on stderr. Text is made printable, as it may hold a profiled program's names. */
#pragma once
#include "base/console.h"

/* The functions below, for library code. */
extern const struct console message_console;

/* Each message starts "sonde: "; its further lines are indented. */
PRINTF_LIKE(1, 2) void message_note(const char *format, ...);
PRINTF_LIKE(1, 2) void message_warning(const char *format, ...);
/* Destroys the error. */
void message_error(struct error *error);

/* A progress_fn. It draws only on a terminal, and only once the work has lasted a moment. */
void message_progress(const char *doing, uint64_t done, uint64_t total);
/* Wipes the progress line; call it before writing to stdout. */
void message_progress_end(void);
