#include "capture/rings/priority.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/sched/types.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/extremes.h"

enum {
    SHORTEST_TURN_NS = 100000,
    CROWD_PER_CPU = 16,
    NICE_STEP = 20,
};

void priority_init(struct priority *priority) {
    *priority =
        (struct priority){open("/proc/loadavg", O_RDONLY | O_CLOEXEC), getpriority(PRIO_PROCESS, 0),
                          CROWD_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN)};
    struct sched_attr attr;
    if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0))
        return;
    attr.sched_runtime = SHORTEST_TURN_NS;
    syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void set_raised(struct priority *priority, bool is_raised) {
    if (is_raised == priority->is_raised)
        return;
    priority->is_raised = is_raised;
    int nice = priority->usual_nice - (is_raised ? NICE_STEP : 0);
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));)
        if (*entry->d_name != '.')
            setpriority(PRIO_PROCESS, (id_t)strtol(entry->d_name, NULL, 10), nice);
    closedir(threads);
}

void priority_deinit(struct priority *priority) {
    set_raised(priority, false);
    alloc_close(&priority->load_fd);
}

void priority_follow_load(struct priority *priority, long threads) {
    char text[128] = "";
    long runnable = 0;
    if (pread(priority->load_fd, text, sizeof text - 1, 0) > 0)
        sscanf(text, "%*s %*s %*s %ld", &runnable);
    set_raised(priority, MAX(runnable, threads) > priority->crowd);
}
