#include "capture/target/launch.h"

#include <errno.h>
#include <paths.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "capture/target/inheritance.h"

enum {
    EXIT_NOT_RUNNABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_BY_SIGNAL = 128,
};

static int why_not_runnable(const char *path) {
    struct stat status;
    if (stat(path, &status) || access(path, X_OK))
        return errno;
    return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

/* Known before anything is set up, a mistyped name costs the user no earlier recording. */
static int why_not_found(const char *program) {
    if (strchr(program, '/'))
        return why_not_runnable(program);
    const char *search = getenv("PATH");
    AUTO_FREE char *folders = xstrdup(search ? search : _PATH_DEFPATH);
    int reason = ENOENT;
    for (char *rest = folders; rest && reason;) {
        const char *folder = strsep(&rest, ":");
        AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", program);
        int code = why_not_runnable(path);
        if (!code || (code == EACCES && !access(path, F_OK)))
            reason = code;
    }
    return reason;
}

static struct error *cannot_run(struct launch *launch, const char *program, int code) {
    launch->exit_status = code == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
    if (code == ENOENT && !strchr(program, '/'))
        return error_new("cannot run %s: it is not on the PATH%s", program,
                         access(program, F_OK) ? "" : "; for the one here, put ./ before it");
    return error_new("cannot run %s: %s", program, strerror(code));
}

static _Noreturn void wait_and_exec(int gate, char *const *argv) {
    char go;
    inheritance_restore();
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
        execvp(argv[0], argv);
        int code = errno;
        send(gate, &code, sizeof code, MSG_NOSIGNAL);
    }
    _exit(EXIT_NOT_FOUND);
}

struct error *launch_hold(char *const *argv, const char *variable, struct launch *ret) {
    *ret = (struct launch){0};
    int code = why_not_found(argv[0]), ends[2];
    if (code)
        return cannot_run(ret, argv[0], code);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return error_errno("cannot start %s", argv[0]);
    AUTO_CLOSE int child_end = ends[1];
    inheritance_save();
    pid_t pid = fork();
    if (pid <= 0)
        close(ends[0]);
    if (pid < 0)
        return error_errno("cannot start %s", argv[0]);
    if (!pid && variable)
        putenv((char *)variable);
    if (!pid)
        wait_and_exec(child_end, argv);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the exit status would be lost */
    *ret = (struct launch){.pid = pid, .gate = ends[0]};
    return NULL;
}

struct error *launch_release(struct launch *launch, const char *program) {
    AUTO_CLOSE int gate = launch->gate;
    launch->released = true;
    int code;
    if (send(gate, "", 1, MSG_NOSIGNAL) != 1 ||
        TEMP_FAILURE_RETRY(read(gate, &code, sizeof code)) != sizeof code)
        return NULL;
    launch_reap(launch, true);
    return cannot_run(launch, program, code);
}

static int last_fatal_signal;

bool launch_reap(struct launch *launch, bool block) {
    int status;
    struct rusage usage;
    if (launch->ended ||
        TEMP_FAILURE_RETRY(wait4(launch->pid, &status, block ? 0 : WNOHANG, &usage)) != launch->pid)
        return launch->ended;
    launch->cpu_ns = timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
    launch->fatal_signal = last_fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    launch->exit_status =
        launch->fatal_signal ? EXIT_BY_SIGNAL + launch->fatal_signal : WEXITSTATUS(status);
    return launch->ended = true;
}

void launch_share_fate(void) {
    if (!last_fatal_signal)
        return;
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, last_fatal_signal);
    prctl(PR_SET_DUMPABLE, 0); /* a core of sonde's could replace the command's */
    signal(last_fatal_signal, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(last_fatal_signal);
}

static struct launch *guarded;

static void see_command_out(int number) {
    static const char text[] = "sonde: the recorder crashed; the command goes on unprofiled\n";
    (void)number;
    (void)!write(STDERR_FILENO, text, sizeof text - 1);
    if (!guarded->released)
        send(guarded->gate, "", 1, MSG_NOSIGNAL);
    launch_reap(guarded, true);
    launch_share_fate();
    _exit(guarded->exit_status);
}

void launch_outlive_crashes(struct launch *launch) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};
    guarded = launch;
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = see_command_out}, NULL);
}

void launch_deinit(struct launch *launch) {
    if (!launch->pid || launch->released)
        return;
    shutdown(launch->gate, SHUT_RDWR);
    close(launch->gate);
    launch->released = true;
    TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
}
