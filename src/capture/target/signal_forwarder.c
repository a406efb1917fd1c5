#include "capture/target/signal_forwarder.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "capture/target/inheritance.h"

/* Some senders signal each process of a job in turn, so the witness waits a moment for its own. */
static const struct timespec witness_patience = {.tv_nsec = 30 * NS_PER_MS};

static sigset_t forwarded_signals(bool has_command) {
    static const int others[] = {SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGPWR, SIGXCPU};
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (has_command || hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&set, SIGHUP);
    for (size_t i = 0; has_command && i < COUNT_OF(others); i++)
        sigaddset(&set, others[i]);
    for (int number = SIGRTMIN; has_command && number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    return set;
}

/* Its own name keeps it from `pkill sonde`, which the command would then miss. */
static _Noreturn void bear_witness(int socket) {
    prctl(PR_SET_NAME, "signal-witness");
    inheritance_drop_descriptors(false, false);
    close(STDERR_FILENO);
    for (int number; read(socket, &number, sizeof number) == sizeof number;) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        bool got_it = sigtimedwait(&one, NULL, &witness_patience) == number;
        send(socket, &got_it, sizeof got_it, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

/* Without a witness every signal is passed on, which is the lesser fault. */
static void start_witness(struct signal_forwarder *forwarder) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return;
    forwarder->witness = fork();
    close(ends[forwarder->witness != 0]);
    if (!forwarder->witness)
        bear_witness(ends[1]);
    forwarder->witness_fd = ends[0];
}

struct error *signal_forwarder_init(struct signal_forwarder *forwarder, pid_t command) {
    *forwarder = (struct signal_forwarder){.command = command, .witness_fd = -1};
    sigset_t set = forwarded_signals(command);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);
    if (command)
        start_witness(forwarder);
    forwarder->fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    return forwarder->fd < 0 ? error_errno("cannot watch for signals") : NULL;
}

void signal_forwarder_deinit(struct signal_forwarder *forwarder) {
    alloc_close(&forwarder->fd);
    alloc_close(&forwarder->witness_fd);
    if (forwarder->witness > 0) {
        kill(forwarder->witness, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(forwarder->witness, NULL, 0));
    }
}

static bool reached_the_group(const struct signal_forwarder *forwarder, int number) {
    bool got_it;
    return send(forwarder->witness_fd, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           TEMP_FAILURE_RETRY(read(forwarder->witness_fd, &got_it, sizeof got_it)) ==
               sizeof got_it &&
           got_it;
}

int signal_forwarder_take(struct signal_forwarder *forwarder) {
    struct signalfd_siginfo info;
    if (read(forwarder->fd, &info, sizeof info) != sizeof info)
        return 0;
    int number = (int)info.ssi_signo;
    bool is_own = number == SIGCHLD || (number == SIGXCPU && info.ssi_code == SI_KERNEL);
    if (forwarder->command && !is_own &&
        (!reached_the_group(forwarder, number) || getpgid(forwarder->command) != getpgrp()))
        kill(forwarder->command, number);
    return number;
}

void signal_forwarder_forget_command(struct signal_forwarder *forwarder) {
    forwarder->command = 0;
}
