/* Samples each thread of a Python program from within, so that its Python frames and its native
 * stack are of one moment. The channel's setting is the period in nanoseconds, or 0 for none.
 *
 * A timer is a perf event on the thread's CPU time. It fires only in user mode, so it interrupts no
 * system call. Its signal is ignored by default, so one that outlives the handler does no harm. A
 * mapping keeps it open, so the program sees no descriptor, and fork and exec leave it behind. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/interpose.h"
#include "agent/python/frames.h"

enum {
    TIMER_SIGNAL = SIGURG,
    TIMERS = 4096,
    SIGNAL_STACK_BYTES = 128 << 10, /* the program's handlers may come to run on it too */
};

struct timer {
    bool is_taken;
    void *mapping;
    void *signal_stack;               /* stays for the next thread */
    void *(*routine)(void *argument); /* of the thread that is about to start */
    void *argument;
};

static struct {
    uint64_t period_ns; /* 0 while there are to be no timers */
    struct timer *timers;
    pthread_key_t key;
    struct sigaction replaced;
    bool has_warned;
} self;

static PER_THREAD struct timer *own_timer;

static bool is_on(void) {
    return __atomic_load_n(&self.period_ns, __ATOMIC_SEQ_CST);
}

static void stop(struct timer *timer) {
    void *mapping = timer ? __atomic_exchange_n(&timer->mapping, NULL, __ATOMIC_SEQ_CST) : NULL;
    if (mapping)
        syscall(SYS_munmap, mapping, 1L);
}

static struct timer *take_timer(void) {
    for (size_t i = 0; is_on() && i < TIMERS; i++)
        if (!__atomic_exchange_n(&self.timers[i].is_taken, true, __ATOMIC_ACQUIRE))
            return &self.timers[i];
    return NULL;
}

static void give_back(void *timer) {
    KEEP_ERRNO;
    stop(timer);
    stack_t now;
    if (!syscall(SYS_sigaltstack, NULL, &now) && now.ss_sp &&
        now.ss_sp == ((struct timer *)timer)->signal_stack)
        syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
    __atomic_store_n(&((struct timer *)timer)->is_taken, false, __ATOMIC_RELEASE);
}

static void warn_once(const char *sentence) {
    if (!__atomic_exchange_n(&self.has_warned, true, __ATOMIC_RELAXED))
        channel_warn(sentence);
}

static void *open_timer(void) {
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = PERF_ATTR_SIZE_VER0,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = self.period_ns,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    long fd = syscall(SYS_perf_event_open, &attr, 0L, -1L, -1L, (long)PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct f_owner_ex owner = {F_OWNER_TID, (pid_t)syscall(SYS_gettid)};
    void *mapping = MAP_FAILED;
    if (!syscall(SYS_fcntl, fd, F_SETOWN_EX, &owner) &&
        !syscall(SYS_fcntl, fd, F_SETSIG, (long)TIMER_SIGNAL) &&
        !syscall(SYS_fcntl, fd, F_SETFL, (long)O_ASYNC))
        mapping = (void *)syscall(SYS_mmap, NULL, 1L, (long)PROT_READ, (long)MAP_SHARED, fd, 0L);
    syscall(SYS_close, fd);
    return mapping == MAP_FAILED ? NULL : mapping;
}

/* A signal takes some kilobytes, which the thread's own stack may not have left. */
static bool give_signal_stack(struct timer *timer) {
    stack_t now;
    if (syscall(SYS_sigaltstack, NULL, &now))
        return false;
    return !(now.ss_flags & SS_DISABLE) ||
           (channel_private_memory(&timer->signal_stack, SIGNAL_STACK_BYTES) &&
            !syscall(SYS_sigaltstack,
                     &(stack_t){.ss_sp = timer->signal_stack, .ss_size = SIGNAL_STACK_BYTES},
                     NULL));
}

/* A thread that blocks the signal may be waiting for it, so it gets no timer. */
static void start(struct timer *timer) {
    KEEP_ERRNO;
    uint64_t blocked = 0;
    pthread_setspecific(self.key, own_timer = timer);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    if (!timer || !is_on() || blocked >> (TIMER_SIGNAL - 1) & 1)
        return;
    void *mapping = give_signal_stack(timer) ? open_timer() : NULL;
    __atomic_store_n(&timer->mapping, mapping, __ATOMIC_SEQ_CST);
    if (!is_on())
        stop(timer);
    else if (mapping)
        channel_send(AGENT_PYTHON_TIMER, "", 0, 0);
    else
        warn_once("has threads without Python frames, as they could not get a timer. Each takes a "
                  "page of locked memory: raise 'ulimit -l'");
}

static void take_sample(int number, siginfo_t *info, void *context) {
    (void)number;
    KEEP_ERRNO;
    if (!channel_get()) {
        stop(own_timer);
    } else if (info->si_code == POLL_IN) {
        channel_send_interrupted(AGENT_PYTHON_SAMPLE, context);
    }
}

__attribute__((constructor)) static void begin(void) {
    KEEP_ERRNO;
    const struct agent_channel *channel = channel_get();
    if (!channel || !frames_find_interpreter() || !channel->setting)
        return;
    struct sigaction action = {.sa_sigaction = take_sample,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    NEXT(sigaction)(TIMER_SIGNAL, NULL, &self.replaced);
    if (self.replaced.sa_handler != SIG_DFL && self.replaced.sa_handler != SIG_IGN) {
        warn_once("handles SIGURG itself, so it has no Python frames");
    } else if (channel_private_memory((void **)&self.timers, TIMERS * sizeof *self.timers) &&
               !pthread_key_create(&self.key, give_back) &&
               !NEXT(sigaction)(TIMER_SIGNAL, &action, NULL)) {
        self.period_ns = channel->setting;
        start(take_timer());
    }
}

/* It ends in a jump, so it leaves no frame. */
static void *run_thread(void *context) {
    struct timer *timer = context;
    start(timer);
    return timer->routine(timer->argument);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument) {
    struct timer *timer = take_timer();
    if (!timer)
        return NEXT(pthread_create)(thread, attributes, routine, argument);
    timer->routine = routine;
    timer->argument = argument;
    int error = NEXT(pthread_create)(thread, attributes, run_thread, timer);
    if (error)
        give_back(timer);
    return error;
}

EXPORTED pid_t fork(void) {
    pid_t pid = NEXT(fork)();
    if (!pid && is_on())
        start(take_timer());
    return pid;
}

/* The program wants the signal for itself, and must get none of ours. */
static void yield_signal(void) {
    KEEP_ERRNO;
    if (!__atomic_exchange_n(&self.period_ns, 0, __ATOMIC_SEQ_CST))
        return;
    for (size_t i = 0; i < TIMERS; i++)
        stop(&self.timers[i]);
    NEXT(sigaction)(TIMER_SIGNAL, &self.replaced, NULL);
    warn_once("handles SIGURG itself, so from then on it has no Python frames");
}

/* Ignoring the signal and taking its default are what our handler does too. The child of a vfork
 * resets its handlers, and shares our memory, so that must change nothing here. */
EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (number != TIMER_SIGNAL || !is_on())
        return NEXT(sigaction)(number, action, old);
    if (action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
        yield_signal();
        return NEXT(sigaction)(number, action, old);
    }
    if (old)
        *old = self.replaced;
    return 0;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler) {
    if (number != TIMER_SIGNAL || !is_on())
        return NEXT(signal)(number, handler);
    if (handler == SIG_DFL || handler == SIG_IGN)
        return self.replaced.sa_handler;
    yield_signal();
    return NEXT(signal)(number, handler);
}

/* The thread is about to ask for these signals, and must get none of ours. It may have blocked them
 * after its timer started, so one may be pending. */
static void withdraw_from(const sigset_t *signals) {
    KEEP_ERRNO;
    if (!own_timer || !sigismember(signals, TIMER_SIGNAL))
        return;
    stop(own_timer);
    uint64_t ours = UINT64_C(1) << (TIMER_SIGNAL - 1);
    siginfo_t info;
    if (syscall(SYS_rt_sigtimedwait, &ours, &info, &(struct timespec){0}, sizeof ours) > 0 &&
        info.si_code != POLL_IN)
        syscall(SYS_rt_tgsigqueueinfo, syscall(SYS_getpid), syscall(SYS_gettid), (long)TIMER_SIGNAL,
                &info);
    own_timer = NULL;
}

EXPORTED int sigwait(const sigset_t *signals, int *ret) {
    withdraw_from(signals);
    return NEXT(sigwait)(signals, ret);
}

EXPORTED int sigwaitinfo(const sigset_t *signals, siginfo_t *ret) {
    withdraw_from(signals);
    return NEXT(sigwaitinfo)(signals, ret);
}

EXPORTED int sigtimedwait(const sigset_t *signals, siginfo_t *ret, const struct timespec *timeout) {
    withdraw_from(signals);
    return NEXT(sigtimedwait)(signals, ret, timeout);
}

EXPORTED int signalfd(int fd, const sigset_t *signals, int flags) {
    withdraw_from(signals);
    return NEXT(signalfd)(fd, signals, flags);
}

EXPORTED int sigpending(sigset_t *ret) {
    if (!NEXT(sigpending)(ret))
        withdraw_from(ret);
    return NEXT(sigpending)(ret);
}
