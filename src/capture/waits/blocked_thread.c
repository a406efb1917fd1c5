#include "capture/waits/blocked_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/vec.h"

void blocked_files_deinit(struct blocked_files *files) {
    for (size_t i = 0; i < BLOCKED_FILES_KEPT; i++)
        if (files->at[i].tid)
            close(files->at[i].fd);
}

static ssize_t read_line(struct blocked_files *files, int32_t tid, char *line, size_t size) {
    typeof(&files->at[0]) kept = &files->at[(uint32_t)tid % BLOCKED_FILES_KEPT];
    ssize_t length = kept->tid == tid ? pread(kept->fd, line, size, 0) : -1;
    if (length >= 0)
        return length;
    char path[64]; /* a thread's own folder is not listed, but is quicker to reach */
    snprintf(path, sizeof path, "/proc/%d/syscall", tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    if (kept->tid)
        close(kept->fd);
    kept->tid = tid;
    kept->fd = fd;
    return pread(fd, line, size, 0);
}

/* Anyone may read the state. It follows the name, which may hold anything. */
static bool is_asleep(int32_t pid, int32_t tid) {
    AUTO_FREE char *status = file_text("/proc/%d/task/%d/stat", pid, tid);
    const char *name_end = status ? strrchr(status, ')') : NULL;
    return name_end && name_end[1] && name_end[2] && strchr("SDT", name_end[2]);
}

/* The line is "running", or the call's number, its arguments unless that is -1, sp and pc. */
enum blocked_result blocked_thread_read(struct blocked_files *files, int32_t pid, int32_t tid,
                                        struct blocked_thread *ret) {
    char line[256] = "", *at;
    if (read_line(files, tid, line, sizeof line - 1) < 0)
        return (errno == EPERM || errno == EACCES) && is_asleep(pid, tid) ? BLOCKED_REFUSED
                                                                          : BLOCKED_AWAKE;
    *ret = (struct blocked_thread){pid, tid, strtol(line, &at, 10)};
    for (size_t i = 0; ret->call >= 0 && i < COUNT_OF(ret->arguments); i++)
        ret->arguments[i] = strtoull(at, &at, 16);
    ret->sp = strtoull(at, &at, 16);
    ret->pc = strtoull(at, &at, 16);
    return ret->pc ? BLOCKED_SEEN : BLOCKED_AWAKE;
}

size_t blocked_thread_copy(const struct blocked_thread *thread, uint64_t runtime_addr, void *ret,
                           size_t size) {
    struct iovec local = {ret, size}, remote = {(void *)(uintptr_t)runtime_addr, size};
    ssize_t copied = process_vm_readv(thread->tid, &local, 1, &remote, 1, 0);
    return copied > 0 ? (size_t)copied : 0;
}
