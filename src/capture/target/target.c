#include "capture/target/target.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/target/inheritance.h"
#include "capture/target/watchdog.h"

static const uint64_t process_check_ns = 100 * NS_PER_MS;

/* A zombie is gone, unless only its first thread has ended. */
static bool is_alive(uint32_t pid) {
    AUTO_FREE char *status = file_text("/proc/%u/status", pid);
    AUTO_FREE char *state = file_field(status, "State");
    AUTO_FREE char *threads = file_field(status, "Threads");
    return state && threads && (*state != 'Z' || strcmp(threads, "1") != 0);
}

static struct error *open_cgroup(const char *path, int *ret) {
    struct statfs filesystem;
    *ret = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*ret < 0 || fstatfs(*ret, &filesystem))
        return error_errno("cannot open the cgroup %s", path);
    if (filesystem.f_type != CGROUP2_SUPER_MAGIC && filesystem.f_type != CGROUP_SUPER_MAGIC)
        return error_new("%s is not a cgroup; name a folder under /sys/fs/cgroup", path);
    return NULL;
}

static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

struct error *target_init(struct target *target, const struct target_spec *spec) {
    *target = (struct target){.spec = spec,
                              .forwarder = {.fd = -1, .witness_fd = -1},
                              .cgroup_fd = -1,
                              .deadline_ns = UINT64_MAX};
    vec_each (pid, &spec->pids)
        if (!is_alive(*pid))
            return error_new("there is no process %u", *pid);
    if (spec->argv)
        TRY(launch_hold(spec->argv, spec->variable, &target->launch));
    raise_descriptor_limit();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    TRY(signal_forwarder_init(&target->forwarder, target->launch.pid));
    return spec->cgroup ? open_cgroup(spec->cgroup, &target->cgroup_fd) : NULL;
}

void target_deinit(struct target *target) {
    launch_deinit(&target->launch);
    signal_forwarder_deinit(&target->forwarder);
    alloc_close(&target->cgroup_fd);
}

struct error *target_start(struct target *target) {
    const struct target_spec *spec = target->spec;
    if (spec->duration_ns)
        target->deadline_ns = clock_ns(CLOCK_MONOTONIC) + spec->duration_ns;
    watchdog_start();
    if (!target->launch.pid)
        return NULL;
    if (!spec->runs_again)
        inheritance_drop_descriptors(spec->uses_stdin, spec->uses_stdout);
    return launch_release(&target->launch, spec->argv[0]);
}

/* Returns whether any signal came but that of a child. */
static bool take_signals(struct target *target) {
    bool any = false;
    for (int number; (number = signal_forwarder_take(&target->forwarder));) {
        any |= number != SIGCHLD && number != SIGWINCH;
        target->interrupted |= number == SIGINT || number == SIGTERM || number == SIGHUP;
        if (number == SIGCHLD && target->launch.pid && launch_reap(&target->launch, false))
            signal_forwarder_forget_command(&target->forwarder);
    }
    if (target->interrupted)
        watchdog_hurry();
    return any;
}

static bool processes_are_gone(struct target *target, uint64_t now_ns) {
    if (!target->spec->pids.count || now_ns < target->next_check_ns)
        return false;
    target->next_check_ns = now_ns + process_check_ns;
    vec_each (pid, &target->spec->pids)
        if (is_alive(*pid))
            return false;
    return true;
}

enum target_news target_wait(struct target *target, int fd, uint64_t timeout_ns) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    timeout_ns = MIN(timeout_ns, target->deadline_ns - MIN(now_ns, target->deadline_ns));
    timeout_ns = MIN(timeout_ns, target->spec->pids.count ? process_check_ns : NS_PER_S);
    struct pollfd fds[] = {{target->forwarder.fd, POLLIN}, {fd, POLLIN}};
    struct timespec timeout = {(time_t)(timeout_ns / NS_PER_S), (long)(timeout_ns % NS_PER_S)};
    ppoll(fds, COUNT_OF(fds), &timeout, NULL);

    bool signalled = fds[0].revents && take_signals(target);
    now_ns = clock_ns(CLOCK_MONOTONIC);
    bool over = target->launch.pid ? target->launch.ended : target->interrupted;
    if (over || now_ns >= target->deadline_ns || processes_are_gone(target, now_ns))
        return TARGET_ENDED;
    return signalled ? TARGET_SIGNALLED : TARGET_GOES_ON;
}

bool target_take_interrupt(struct target *target) {
    target->interrupted = false;
    take_signals(target);
    return target->interrupted;
}

int target_finish(struct target *target) {
    if (!target->launch.released)
        return target->launch.exit_status;
    while (!target->launch.ended) {
        if (target->forwarder.fd < 0)
            launch_reap(&target->launch, true);
        else if (poll(&(struct pollfd){target->forwarder.fd, POLLIN}, 1, -1) > 0)
            take_signals(target);
    }
    return target->launch.exit_status;
}

void target_list_threads(const struct target *target, u32_list *ret) {
    vec_each (pid, &target->spec->pids) {
        if (target->spec->names_threads) {
            vec_push(ret, *pid);
            continue;
        }
        AUTO_FREE char *path = xasprintf("/proc/%u/task", *pid);
        DIR *folder = opendir(path);
        if (!folder)
            continue;
        uint64_t tid;
        for (const struct dirent *entry; (entry = readdir(folder));)
            if (text_to_u64(entry->d_name, &tid))
                vec_push(ret, (uint32_t)tid);
        closedir(folder);
    }
}
