/* How library code speaks to the user while it works. The command line supplies it. */
#pragma once
#include "base/error.h"
#include "base/progress.h"

struct console {
    PRINTF_LIKE(1, 2) void (*note)(const char *format, ...);
    PRINTF_LIKE(1, 2) void (*warning)(const char *format, ...);
    void (*error)(struct error *error); /* destroys it */
    progress_fn progress;
};
