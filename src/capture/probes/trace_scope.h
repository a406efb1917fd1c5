/* What is being traced, which decides where the files that probes name are looked for. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/* All is borrowed. A command may come with any of the others. */
struct trace_scope {
    const char *const *command; /* its argv; or NULL */
    const pid_t *pids;
    size_t pid_count;
    const char *cgroup; /* its directory; or NULL */
    bool whole_machine;
    pid_t command_pid; /* while it is held before its exec; or 0 */
};
