#include "capture/waits/wait_object.h"

#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/vec.h"

enum {
    MUTEX_CONTENDED = 2,
    MUTEX_KIND_LIMIT = 1024,
    SELECT_WORDS = 16,
};

static void name_descriptor(const struct blocked_thread *thread, int fd, struct sighting *ret) {
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", thread->tid, fd);
    if (readlink(link, ret->object, sizeof ret->object - 1) == sizeof ret->object - 1)
        memcpy(ret->object + sizeof ret->object - sizeof "...", "...", sizeof "...");
}

static void descriptor(const struct blocked_thread *thread, struct sighting *ret) {
    name_descriptor(thread, (int)thread->arguments[0], ret);
}

/* Its second argument. */
static void path(const struct blocked_thread *thread, struct sighting *ret) {
    char text[sizeof ret->object];
    if (memchr(text, 0, blocked_thread_copy(thread, thread->arguments[1], text, sizeof text)))
        memcpy(ret->object, text, strlen(text));
}

static void name_descriptors(const struct blocked_thread *thread, size_t count, int only,
                             struct sighting *ret) {
    if (count == 1)
        name_descriptor(thread, only, ret);
    else if (count)
        snprintf(ret->object, sizeof ret->object, "%zu descriptors", count);
}

static void polled(const struct blocked_thread *thread, struct sighting *ret) {
    struct pollfd first = {-1};
    size_t count = (uint32_t)thread->arguments[1];
    if (count == 1)
        blocked_thread_copy(thread, thread->arguments[0], &first, sizeof first);
    name_descriptors(thread, count, first.fd, ret);
}

static void selected(const struct blocked_thread *thread, struct sighting *ret) {
    uint64_t sets[2][SELECT_WORDS] = {0};
    size_t limit = (uint32_t)thread->arguments[0], count = 0, only = 0;
    if (limit > 8 * sizeof sets[0])
        return;
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (thread->arguments[1 + i])
            blocked_thread_copy(thread, thread->arguments[1 + i], sets[i], howmany(limit, 8));
    for (size_t fd = 0; fd < limit; fd++) {
        if ((sets[0][fd / 64] | sets[1][fd / 64]) >> fd % 64 & 1) {
            count++;
            only = fd;
        }
    }
    name_descriptors(thread, count, (int)only, ret);
}

/* A wait for any child is for the only one, if there is only one. */
static void name_child(const struct blocked_thread *thread, int32_t pid, struct sighting *ret) {
    ret->kind = SIGHTED_CHILD;
    ret->holder = MAX(pid, 0);
    AUTO_FREE char *list =
        pid > 0 ? NULL : file_text("/proc/%d/task/%d/children", thread->pid, thread->tid);
    if (list && !strchr(list, ' '))
        ret->holder = (int32_t)strtol(list, NULL, 10);
}

static void child(const struct blocked_thread *thread, struct sighting *ret) {
    name_child(thread, (int32_t)thread->arguments[0], ret);
}

static void child_by_id(const struct blocked_thread *thread, struct sighting *ret) {
    name_child(thread, thread->arguments[0] == P_PID ? (int32_t)thread->arguments[1] : 0, ret);
}

/* A robust or priority-inheriting mutex has its owner in the futex word, and so has a thread that
 * is joined. Any other of glibc's has it two words further on. */
static void futex(const struct blocked_thread *thread, struct sighting *ret) {
    struct {
        uint32_t word, depth, owner, users, kind;
    } mutex = {0};
    uint32_t operation = (uint32_t)thread->arguments[1], awaited = (uint32_t)thread->arguments[2];
    ret->kind = SIGHTED_FUTEX;
    ret->address = thread->arguments[0];
    ret->has_timeout = thread->arguments[3] != 0;
    bool inherits = (operation & FUTEX_CMD_MASK) == FUTEX_LOCK_PI;
    if (!inherits && awaited < MUTEX_CONTENDED)
        return;
    ret->may_be_mutex = inherits || awaited == MUTEX_CONTENDED || awaited & FUTEX_WAITERS;
    blocked_thread_copy(thread, ret->address, &mutex, sizeof mutex);
    bool is_plain = awaited == MUTEX_CONTENDED && mutex.word && mutex.word <= MUTEX_CONTENDED;
    bool is_robust = mutex.word == (mutex.owner | FUTEX_WAITERS);
    if ((is_plain || is_robust) && mutex.owner && mutex.users && mutex.kind < MUTEX_KIND_LIMIT) {
        ret->kind = SIGHTED_MUTEX;
        ret->holder = (int32_t)mutex.owner;
    } else if (!is_plain && !inherits && mutex.word == awaited &&
               !(operation & FUTEX_PRIVATE_FLAG)) {
        ret->kind = SIGHTED_THREAD;
        ret->holder = (int32_t)awaited;
    }
}

// clang-format off
#define CALL(name, find) [SYS_##name] = {#name, find}
static const struct {
    const char *name;
    void (*find)(const struct blocked_thread *thread, struct sighting *ret);
} calls[] = {
    CALL(read, descriptor), CALL(readv, descriptor), CALL(pread64, descriptor),
    CALL(preadv, descriptor), CALL(preadv2, descriptor), CALL(write, descriptor),
    CALL(writev, descriptor), CALL(pwrite64, descriptor), CALL(pwritev, descriptor),
    CALL(pwritev2, descriptor), CALL(fsync, descriptor), CALL(fdatasync, descriptor),
    CALL(sync_file_range, descriptor), CALL(syncfs, descriptor), CALL(fallocate, descriptor),
    CALL(ftruncate, descriptor), CALL(flock, descriptor), CALL(fcntl, descriptor),
    CALL(ioctl, descriptor), CALL(getdents64, descriptor), CALL(accept, descriptor),
    CALL(accept4, descriptor), CALL(connect, descriptor), CALL(recvfrom, descriptor),
    CALL(recvmsg, descriptor), CALL(recvmmsg, descriptor), CALL(sendto, descriptor),
    CALL(sendmsg, descriptor), CALL(sendmmsg, descriptor),
    CALL(openat, path), CALL(newfstatat, path), CALL(statx, path), CALL(unlinkat, path),
    CALL(mkdirat, path), CALL(renameat2, path),
    CALL(ppoll, polled), CALL(pselect6, selected), CALL(futex, futex),
    CALL(wait4, child), CALL(waitid, child_by_id),
    CALL(nanosleep, NULL), CALL(clock_nanosleep, NULL), CALL(epoll_pwait, NULL),
    CALL(rt_sigsuspend, NULL), CALL(rt_sigtimedwait, NULL), CALL(semop, NULL),
    CALL(semtimedop, NULL), CALL(msgrcv, NULL), CALL(msgsnd, NULL), CALL(io_getevents, NULL),
    CALL(io_uring_enter, NULL), CALL(sendfile, NULL), CALL(splice, NULL), CALL(msync, NULL),
    CALL(sync, NULL), CALL(close, NULL), CALL(clone, NULL), CALL(clone3, NULL),
    CALL(execve, NULL), CALL(mmap, NULL), CALL(munmap, NULL), CALL(mprotect, NULL),
    CALL(madvise, NULL),
#ifdef SYS_poll /* newer processors lack these */
    CALL(poll, polled), CALL(select, selected), CALL(epoll_wait, NULL), CALL(pause, NULL),
    CALL(vfork, NULL),
#endif
};
// clang-format on

void wait_object_find(const struct blocked_thread *thread, struct sighting *ret) {
    if (thread->call < 0 || (size_t)thread->call >= COUNT_OF(calls) || !calls[thread->call].name ||
        blocked_thread_is_32_bit(thread))
        return;
    snprintf(ret->call, sizeof ret->call, "%s", calls[thread->call].name);
    if (calls[thread->call].find)
        calls[thread->call].find(thread, ret);
}
