/* Another process's sockets in words: "tcp 127.0.0.1:5432", "unix /run/x.sock (listening)".
 *
 * They are looked up in the kernel's tables. Borrowing the descriptor would be quicker, but would
 * keep it open, and in its epoll sets, after the program has closed it. A table can take
 * milliseconds to read, so that is rationed. */
#pragma once
#include "base/map.h"
#include "base/strtab.h"

struct socket_name {
    uint64_t key;  /* the inode */
    uint32_t text; /* 0 if it has none */
};

/* All zeroes is empty. */
struct socket_names {
    MAP(struct socket_name) known;
    struct strtab texts;
    uint64_t start_ns, spent_ns;
};

void socket_names_deinit(struct socket_names *names);
/* Whether `object` is a socket as /proc names it: "socket:[INODE]". */
bool socket_names_parse(const char *object, uint64_t *inode);
/* NULL unless it has been learnt. Borrowed until the next call. */
const char *socket_names_get(const struct socket_names *names, uint64_t inode);
/* True if this gave the socket a name that it did not have. */
bool socket_names_learn(struct socket_names *names, int32_t tid, uint64_t inode);
