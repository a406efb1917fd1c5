/* The command that sonde runs. It is forked first and held, so that events can be opened on it
 * before its first instruction. It gets the descriptors, limits and signal state that sonde was
 * started with. */
#pragma once
#include <signal.h>

#include "base/clock.h"
#include "base/error.h"

struct launch {
    pid_t pid; /* 0 when there is no command */
    int gate;  /* a socket: a byte lets the child go on, and an errno comes back */
    bool released;
    bool ended;
    int exit_status; /* as a shell gives it */
    int fatal_signal;
    uint64_t cpu_ns; /* once ended: its own, and that of the children that it waited for */
};

/* When the program cannot be run, fails with `exit_status` 126 or 127, as a shell would.
 * `variable` is NAME=VALUE, to be set in its environment, or NULL. */
MUST_CHECK struct error *launch_hold(char *const *argv, const char *variable, struct launch *ret);
MUST_CHECK struct error *launch_release(struct launch *launch, const char *program);
/* Whether the command has ended; with `block`, waits until it has. */
bool launch_reap(struct launch *launch, bool block);
/* If the last command died of a signal, this process dies of it too. A shell or make stops at
 * Ctrl-C only when its child has died of it, and not when that exits with 130. */
void launch_share_fate(void);
/* From now on, if sonde itself crashes it waits for the command and exits with its status.
 * A launcher kills the whole job when one of its processes dies. */
void launch_outlive_crashes(struct launch *launch);
/* Ends a child that was never released. One that runs is left alone. */
void launch_deinit(struct launch *launch);
