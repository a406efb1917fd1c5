/* usage REPORT COMMAND...: runs the command, writes what it cost to REPORT as JSON, and passes on
 * its status. The first process is also counted alone, which sets a profiler apart from the
 * program that it starts. */
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"

enum {
    POLL_MS = 50,
    FAILED = 127,
};

/* The kernel forgets a process's own peak when it ends, so it is read while the process runs. */
static uint64_t watch_peak_bytes(pid_t child) {
    AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, child, 0);
    uint64_t peak_bytes = 0;
    while (fd >= 0 && !poll(&(struct pollfd){fd, POLLIN}, 1, POLL_MS)) {
        AUTO_FREE char *status = file_text("/proc/%d/status", child);
        AUTO_FREE char *kilobytes = file_field(status, "VmHWM");
        if (kilobytes)
            peak_bytes = strtoull(kilobytes, NULL, 10) * 1024;
    }
    return peak_bytes;
}

static double seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv) {
    FILE *report = argc > 2 ? fopen(argv[1], "we") : NULL;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    pid_t child = report ? fork() : -1;
    if (!child)
        execvp(argv[2], argv + 2);
    clockid_t own_clock;
    if (child <= 0 || clock_getcpuclockid(child, &own_clock)) {
        perror(argc > 2 ? argv[2] : "usage REPORT COMMAND...");
        return FAILED;
    }
    uint64_t own_peak_bytes = watch_peak_bytes(child);
    waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    uint64_t wall_ns = clock_ns(CLOCK_MONOTONIC) - start_ns, own_ns = clock_ns(own_clock);
    int status;
    struct rusage usage;
    wait4(child, &status, 0, &usage);

    AUTO(buffer_deinit) struct buffer out = {.stream = report};
    struct json json = {.out = &out};
    json_begin_object(&json, NULL);
    json_real(&json, "wallSeconds", clock_seconds(wall_ns));
    json_real(&json, "cpuSeconds", seconds(usage.ru_utime) + seconds(usage.ru_stime));
    json_real(&json, "ownCpuSeconds", clock_seconds(own_ns));
    json_uint(&json, "peakBytes", (uint64_t)usage.ru_maxrss * 1024);
    json_uint(&json, "ownPeakBytes", own_peak_bytes);
    json_end_object(&json);
    buffer_flush(&out);
    if (fclose(report))
        return FAILED;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
