#include "capture/target/relay.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"

/* Some senders signal each process of a job in turn, so the witness waits a moment for its own. */
static const struct timespec witness_patience = {.tv_nsec = 30 * NS_PER_MS};

static sigset_t relayed_signals(bool has_command) {
    static const int others[] = {SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGPWR};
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
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fd != socket)
            close(fd);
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
static void start_witness(struct relay *relay) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return;
    relay->witness = fork();
    close(ends[relay->witness != 0]);
    if (!relay->witness)
        bear_witness(ends[1]);
    relay->witness_fd = ends[0];
}

struct error *relay_init(struct relay *relay, pid_t command) {
    *relay = (struct relay){.command = command, .witness_fd = -1};
    sigset_t set = relayed_signals(command);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);
    if (command)
        start_witness(relay);
    relay->fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    return relay->fd < 0 ? error_errno("cannot watch for signals") : NULL;
}

void relay_deinit(struct relay *relay) {
    alloc_close(&relay->fd);
    alloc_close(&relay->witness_fd);
    if (relay->witness > 0) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
    }
}

static bool reached_the_group(const struct relay *relay, int number) {
    bool got_it;
    return send(relay->witness_fd, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(relay->witness_fd, &got_it, sizeof got_it) == sizeof got_it && got_it;
}

int relay_take(struct relay *relay) {
    struct signalfd_siginfo info;
    if (read(relay->fd, &info, sizeof info) != sizeof info)
        return 0;
    int number = (int)info.ssi_signo;
    if (relay->command && number != SIGCHLD &&
        (!reached_the_group(relay, number) || getpgid(relay->command) != getpgrp()))
        kill(relay->command, number);
    return number;
}

void relay_forget_command(struct relay *relay) {
    relay->command = 0;
}
