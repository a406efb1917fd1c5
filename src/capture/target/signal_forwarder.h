/* Signals, for a wrapper that must be transparent: each one reaches the command exactly once.
 *
 * The command shares sonde's process group, so a signal sent to the group (Ctrl-C, mpirun, a batch
 * system) has reached it already, and one sent to sonde alone has not. The kernel does not say
 * which it was. So a witness, an idle process in the same group, is asked whether it got one too.
 */
#pragma once
#include <signal.h>

#include "base/error.h"

struct signal_forwarder {
    int fd; /* readable when a signal waits */
    pid_t command, witness;
    int witness_fd;
};

/* Blocks the signals in this process, so call it after the command's fork and before any thread
 * starts. `command` is 0 when there is none. */
MUST_CHECK struct error *signal_forwarder_init(struct signal_forwarder *forwarder, pid_t command);
void signal_forwarder_deinit(struct signal_forwarder *forwarder);

/* Takes the next waiting signal, passes it on if need be, and returns its number; or 0. */
int signal_forwarder_take(struct signal_forwarder *forwarder);
/* Call it once the command is reaped, as its pid may then be reused. */
void signal_forwarder_forget_command(struct signal_forwarder *forwarder);
