#include "capture/target/watchdog.h"

#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/clock.h"

static const struct timespec period = {.tv_nsec = 400 * NS_PER_MS};
static volatile sig_atomic_t is_hurried;

static bool is_signal_waiting(void) {
    sigset_t waiting;
    sigpending(&waiting);
    sigdelset(&waiting, SIGCHLD);
    sigdelset(&waiting, SIGWINCH);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&waiting, number) == 1)
            return true;
    return false;
}

/* Decides whether a call that the next tick interrupts will go on. */
static void on_tick(int number) {
    bool ends_waits = is_hurried || is_signal_waiting();
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = ends_waits ? 0 : SA_RESTART};
    sigaction(number, &action, NULL);
}

void watchdog_start(void) {
    static bool is_started;
    if (is_started)
        return;
    is_started = true;
    on_tick(SIGURG);
    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, SIGURG);
    sigprocmask(SIG_UNBLOCK, &tick, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG};
    event._sigev_un._tid = getpid();
    timer_t timer;
    if (!timer_create(CLOCK_MONOTONIC, &event, &timer))
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}

void watchdog_hurry(void) {
    is_hurried = true;
}
