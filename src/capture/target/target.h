/* What is measured, and for how long: a command, running processes, a cgroup or the machine, until
 * the command ends, the processes are gone, the time is up or the user interrupts. A command given
 * with another scope only sets the time. */
#pragma once
#include "base/vec.h"
#include "capture/target/launch.h"
#include "capture/target/signal_forwarder.h"

enum target_kind {
    TARGET_COMMAND,
    TARGET_PROCESSES,
    TARGET_CGROUP,
    TARGET_MACHINE,
};

struct target_spec {
    enum target_kind kind;
    char *const *argv;    /* NULL when there is no command */
    const char *variable; /* NAME=VALUE, for the command's environment; or NULL */
    u32_list pids;
    bool names_threads; /* `pids` are single threads */
    const char *cgroup;
    uint64_t duration_ns; /* 0 for no limit */
    /* Once the command runs, sonde closes the descriptors that it has passed on, except: */
    bool uses_stdin, uses_stdout; /* those that it needs itself */
    bool runs_again;              /* all, for the next command */
};

static inline void target_spec_deinit(struct target_spec *spec) {
    vec_free(&spec->pids);
}

struct target {
    const struct target_spec *spec; /* borrowed */
    struct launch launch;
    struct signal_forwarder forwarder;
    int cgroup_fd;
    uint64_t deadline_ns, next_check_ns;
    bool interrupted; /* sonde was told to end */
};

/* Forks and holds the command, then takes over the signals and raises the descriptor limit; so call
 * it before any thread starts. Call target_deinit afterwards, also on failure. */
MUST_CHECK struct error *target_init(struct target *target, const struct target_spec *spec);
void target_deinit(struct target *target);

/* Lets the command run, and starts the clock and the watchdog. */
MUST_CHECK struct error *target_start(struct target *target);

enum target_news {
    TARGET_GOES_ON,
    TARGET_SIGNALLED, /* it goes on for now, but may be killed at any moment */
    TARGET_ENDED,     /* stop measuring */
};

/* Waits until `fd` (or -1) is readable, `timeout_ns` has passed, or there is news. */
enum target_news target_wait(struct target *target, int fd, uint64_t timeout_ns);
/* Whether SIGINT or SIGTERM has come since the last call; for long work after the end. */
bool target_take_interrupt(struct target *target);
/* Waits for a command that was started, which is never cut short, and gives its exit status. */
int target_finish(struct target *target);

/* The threads of the spec's processes now, oldest process first. */
void target_list_threads(const struct target *target, u32_list *ret);
