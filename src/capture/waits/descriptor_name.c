#include "capture/waits/descriptor_name.h"

#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

union address {
    struct sockaddr any;
    struct sockaddr_un local;
    struct sockaddr_storage room;
};

/* A borrowed socket takes on the borrower's net_cls and net_prio cgroups, so only where there are
 * none but the root does borrowing change nothing. */
static bool may_borrow_sockets(void) {
    static int verdict = -1;
    if (verdict < 0) {
        AUTO_FREE char *table = file_text("/proc/cgroups");
        verdict = 1;
        for (const char *row = table; row && (row = strstr(row + 1, "\nnet_"));) {
            char *count;
            if (strtol(row + strcspn(row, "\t"), &count, 10) && strtol(count, NULL, 10) > 1)
                verdict = 0;
        }
    }
    return verdict;
}

static int socket_option(int fd, int name) {
    int value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static void name_local_socket(int fd, int32_t own_pid, union address *address, const char *role,
                              char *ret, size_t size) {
    struct ucred peer = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    const char *path = address->local.sun_path;
    int limit = (int)sizeof address->local.sun_path - 1;
    if (path[0] || path[1])
        snprintf(ret, size, "unix %s%.*s%s", *path ? "" : "@", limit, path + !*path, role);
    else if (peer.pid && peer.pid != own_pid)
        snprintf(ret, size, "unix socket of process %d", peer.pid);
}

/* Borrowing needs Linux 5.6. The tables in /proc/net would take milliseconds to read. */
static void name_socket(int32_t pid, int their_fd, char *ret, size_t size) {
    AUTO(alloc_close)
    int process = may_borrow_sockets() ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    AUTO(alloc_close)
    int fd = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, their_fd, 0);
    union address address = {.room = {0}};
    socklen_t length = sizeof address;
    bool has_peer = !getpeername(fd, &address.any, &length);
    if (!has_peer && getsockname(fd, &address.any, &length))
        return;
    const char *role = has_peer ? "" : " (listening)";
    char host[INET6_ADDRSTRLEN + 16], port[8];
    if (address.any.sa_family == AF_UNIX) {
        name_local_socket(fd, pid, &address, role, ret, size);
    } else if (!getnameinfo(&address.any, length, host, sizeof host, port, sizeof port,
                            NI_NUMERICHOST | NI_NUMERICSERV)) {
        int protocol = socket_option(fd, SO_PROTOCOL);
        snprintf(ret, size, address.any.sa_family == AF_INET6 ? "%s [%s]:%s%s" : "%s %s:%s%s",
                 protocol == IPPROTO_TCP   ? "tcp"
                 : protocol == IPPROTO_UDP ? "udp"
                                           : "ip",
                 host, port, role);
    }
}

void descriptor_name(int32_t pid, int32_t tid, int fd, char *ret, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", pid, tid, fd);
    ssize_t length = readlink(path, ret, size - 1);
    if (length <= 0)
        return;
    ret[length] = '\0';
    if ((size_t)length == size - 1)
        memcpy(ret + length - 3, "...", 4);
    if (text_starts_with(ret, "socket:"))
        name_socket(pid, fd, ret, size);
}
