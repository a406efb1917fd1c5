/* inherited set COMMAND...: runs the command with unusual values for all that a child inherits.
 * inherited show: writes those that it has to descriptor 9. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    OUT = 9,
    DESCRIPTORS = 200,
    IO_OF_PROCESS = 1,
    IO_BEST_EFFORT_6 = 2 << 13 | 6,
};

static void lower_limit(int resource, rlim_t value) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = value;
    setrlimit(resource, &limit);
}

static void use_first_cpu(void) {
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&one);
    for (int cpu = 0; !CPU_COUNT(&one); cpu++)
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void set_state(void) {
    static const int ignored[] = {SIGHUP, SIGINT, SIGCHLD, SIGURG};
    for (size_t i = 0; i < sizeof ignored / sizeof *ignored; i++)
        signal(ignored[i], SIG_IGN);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    sigaddset(&blocked, SIGURG);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    lower_limit(RLIMIT_NOFILE, DESCRIPTORS);
    lower_limit(RLIMIT_MEMLOCK, 0);
    umask(027);
    use_first_cpu();
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    setpriority(PRIO_PROCESS, 0, 2);
    syscall(SYS_ioprio_set, IO_OF_PROCESS, 0, IO_BEST_EFFORT_6);
    personality(ADDR_NO_RANDOMIZE);
    prctl(PR_SET_TIMERSLACK, 77777);
    setenv("LC_CTYPE", "POSIX", 1);
}

static void show_lines(const char *path, const char *start) {
    FILE *file = fopen(path, "re");
    for (char line[BUFSIZ]; file && fgets(line, sizeof line, file);)
        if (!strncmp(line, start, strlen(start)))
            dprintf(OUT, "%s", line);
    if (file)
        fclose(file);
}

static void show_state(void) {
    static const char *const fields[] = {"Umask",  "TracerPid", "Uid",     "Gid",          "Groups",
                                         "NSpgid", "NSsid",     "SigPnd",  "ShdPnd",       "SigBlk",
                                         "SigIgn", "Cap",       "Seccomp", "Cpus_allowed", "THP",
                                         "Mems",   "NoNewPrivs"};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        show_lines("/proc/self/status", fields[i]);
    show_lines("/proc/self/limits", "");
    show_lines("/proc/self/cgroup", "");
    show_lines("/proc/self/oom_score_adj", "");
    show_lines("/proc/self/personality", "");
    dprintf(OUT, "policy %d, nice %d, I/O %ld, slack %d\n", sched_getscheduler(0),
            getpriority(PRIO_PROCESS, 0), syscall(SYS_ioprio_get, IO_OF_PROCESS, 0),
            prctl(PR_GET_TIMERSLACK));
    for (int fd = 0; fd < DESCRIPTORS; fd++)
        if (fcntl(fd, F_GETFL) >= 0)
            dprintf(OUT, "descriptor %d has flags %o\n", fd, fcntl(fd, F_GETFL));
    char folder[BUFSIZ];
    dprintf(OUT, "in %s\n", getcwd(folder, sizeof folder));
    for (char **variable = environ; *variable; variable++)
        dprintf(OUT, "%s\n", *variable);
}

int main(int argc, char **argv) {
    if (argc < 3) {
        show_state();
        return 0;
    }
    set_state();
    return execvp(argv[2], argv + 2);
}
