/* behave MODE [NUMBER]: one small behaviour for the recorder to put up with. */
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static double number;
static volatile sig_atomic_t signals;

__attribute__((noipa)) static void *busy_work(void *unused) {
    spin(number);
    return unused;
}

static void count_signal(int unused) {
    (void)unused;
    signals++;
}

static void announce(void) {
    dprintf(STDOUT_FILENO, "%d\n", getpid());
}

/* Two threads work until a byte or the end comes on stdin. */
__attribute__((noipa)) static void *serve(void *unused) {
    for (char byte; read(STDIN_FILENO, &byte, 1) < 0;)
        spin(0.005);
    return unused;
}

static void serve_in_two_threads(void) {
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
    announce();
    serve(NULL);
    pthread_join(thread, NULL);
}

static void count_signals(void) {
    signal(SIGINT, count_signal);
    signal(SIGTERM, count_signal);
    signal(SIGUSR1, count_signal);
    announce();
    while (!signals)
        spin(0.005);
    spin(0.2);
    dprintf(STDOUT_FILENO, "signals %d\n", signals);
}

static void split_user_and_kernel(void) {
    static char bytes[1 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    busy_work(NULL);
    double start = cpu_seconds();
    while (cpu_seconds() - start < number && read(zero, bytes, sizeof bytes) > 0)
        ;
    dprintf(STDOUT_FILENO, "%f\n", cpu_seconds() - start);
}

static void churn_threads(void) {
    int count = (int)number;
    number = 0.0005;
    for (int done = 0; done < count; done += 50) {
        pthread_t threads[50];
        for (int i = 0; i < 50; i++)
            pthread_create(&threads[i], NULL, busy_work, NULL);
        for (int i = 0; i < 50; i++)
            pthread_join(threads[i], NULL);
    }
}

static void *exec_spin(void *program) {
    execl(program, program, "spin", "0.2", NULL);
    return NULL;
}

/* For a pid namespace of the test's own. */
static void run_as_pid(char *program) {
    pid_t pid = (pid_t)number;
    struct clone_args clone = {.exit_signal = SIGCHLD, .set_tid = (size_t)&pid, .set_tid_size = 1};
    if (!syscall(SYS_clone3, &clone, sizeof clone))
        exec_spin(program);
    wait(NULL);
}

int main(int argc, char **argv) {
    const char *mode = argv[1];
    number = argc > 2 ? strtod(argv[2], NULL) : 0;
    if (!strcmp(mode, "spin")) {
        announce();
        busy_work(NULL);
    } else if (!strcmp(mode, "serve")) {
        serve_in_two_threads();
    } else if (!strcmp(mode, "signals")) {
        count_signals();
    } else if (!strcmp(mode, "kernel")) {
        split_user_and_kernel();
    } else if (!strcmp(mode, "threads")) {
        churn_threads();
    } else if (!strcmp(mode, "crash")) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        busy_work(NULL);
        raise(SIGSEGV);
    } else if (!strcmp(mode, "as-pid")) {
        run_as_pid(argv[3]);
    } else if (!strcmp(mode, "exec-from-thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, exec_spin, argv[2]);
        pause();
    }
    return 0;
}
