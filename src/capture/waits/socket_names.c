#include "capture/waits/socket_names.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/text.h"

enum {
    NAMES_KEPT = 1 << 14,
    TIME_PER_RATION = 1000,
    TABLE_FIELDS = 10, /* up to the inode */
};

static const uint64_t first_ration_ns = 20 * NS_PER_MS;
static const char listening[] = " (listening)";

void socket_names_deinit(struct socket_names *names) {
    map_free(&names->known);
    strtab_deinit(&names->texts);
}

bool socket_names_parse(const char *object, uint64_t *inode) {
    static const char prefix[] = "socket:[";
    *inode = text_starts_with(object, prefix) ? strtoull(object + strlen(prefix), NULL, 10) : 0;
    return *inode;
}

const char *socket_names_get(const struct socket_names *names, uint64_t inode) {
    const struct socket_name *name = map_get(&names->known, inode);
    return name && name->text ? strtab_text(&names->texts, name->text) : NULL;
}

/* "0100007F:1538": the address as 32-bit words in this machine's order, and the port. */
static void add_endpoint(struct buffer *out, const char *text) {
    uint32_t words[4] = {0};
    size_t digits = strcspn(text, ":");
    for (size_t i = 0; i < MIN(digits / 8, COUNT_OF(words)); i++) {
        char word[9] = "";
        memcpy(word, text + 8 * i, 8);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    char host[INET6_ADDRSTRLEN];
    inet_ntop(digits > 8 ? AF_INET6 : AF_INET, words, host, sizeof host);
    buffer_printf(out, digits > 8 ? "[%s]:%lu" : "%s:%lu", host,
                  text[digits] ? strtoul(text + digits + 1, NULL, 16) : 0);
}

static bool find_in_table(int32_t tid, const char *table, uint64_t inode, struct buffer *ret) {
    AUTO_FREE char *path = xasprintf("/proc/%d/net/%s", tid, table);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    for (char line[512]; !ret->count && fgets(line, sizeof line, file);) {
        char *fields[TABLE_FIELDS], *rest;
        size_t count = 0;
        while (count < TABLE_FIELDS && (fields[count] = strtok_r(count ? NULL : line, " ", &rest)))
            count++;
        if (count < TABLE_FIELDS || strtoull(fields[TABLE_FIELDS - 1], NULL, 10) != inode)
            continue;
        bool has_peer = !text_ends_with(fields[2], ":0000");
        buffer_printf(ret, "%.3s ", table);
        add_endpoint(ret, fields[has_peer ? 2 : 1]);
        buffer_text(ret, has_peer ? "" : listening);
    }
    fclose(file);
    return ret->count;
}

/* False if there is no such Unix socket in sonde's own network namespace. Appends its address, if
 * it has one. */
static bool ask_unix(int fd, uint32_t inode, uint32_t *peer, struct buffer *ret) {
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
                 {.sdiag_family = AF_UNIX,
                  .udiag_ino = inode,
                  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                  .udiag_cookie = {UINT32_MAX, UINT32_MAX}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        char attributes[512];
    } reply;
    ssize_t size = send(fd, &request, sizeof request, 0) < 0
                       ? -1
                       : recv(fd, &reply, sizeof reply, MSG_DONTWAIT);
    size -= (ssize_t)offsetof(typeof(reply), attributes);
    if (size < 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    *peer = 0;
    for (struct cursor rest = cursor_over(reply.attributes, (size_t)size); rest.left;) {
        size_t length = cursor_u16(&rest), type = cursor_u16(&rest);
        if (length <= NLA_HDRLEN || NLA_ALIGN(length) - NLA_HDRLEN > rest.left)
            break;
        const char *name = (const char *)rest.at;
        struct cursor value = cursor_split(&rest, NLA_ALIGN(length) - NLA_HDRLEN, 1);
        if (type == UNIX_DIAG_PEER)
            *peer = cursor_u32(&value);
        else if (type == UNIX_DIAG_NAME)
            buffer_printf(ret, "unix %s%.*s%s", *name ? "" : "@",
                          (int)(length - NLA_HDRLEN - !*name), name + !*name,
                          reply.body.udiag_state == TCP_LISTEN ? listening : "");
    }
    return true;
}

/* Of the two ends of a connection, only the server's has an address. */
static bool find_unix(uint64_t inode, struct buffer *ret) {
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    uint32_t peer;
    if (!ask_unix(fd, (uint32_t)inode, &peer, ret))
        return false;
    if (!ret->count && peer)
        ask_unix(fd, peer, &peer, ret);
    return true;
}

bool socket_names_learn(struct socket_names *names, int32_t tid, uint64_t inode) {
    static const char *const tables[] = {"tcp", "tcp6", "udp", "udp6"};
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    names->start_ns = names->start_ns ? names->start_ns : now_ns;
    if (map_get(&names->known, inode) ||
        names->spent_ns > first_ration_ns + (now_ns - names->start_ns) / TIME_PER_RATION)
        return false;
    if (names->known.count == NAMES_KEPT) {
        socket_names_deinit(names);
        *names = (struct socket_names){.start_ns = now_ns};
    }
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    AUTO(buffer_deinit) struct buffer text = {0};
    bool is_found = find_unix(inode, &text);
    for (size_t i = 0; !is_found && i < COUNT_OF(tables); i++)
        is_found = find_in_table(tid, tables[i], inode, &text);
    names->spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    bool has_name = text.count;
    map_put(&names->known, inode)->text = strtab_add(&names->texts, buffer_string(&text));
    return has_name;
}
