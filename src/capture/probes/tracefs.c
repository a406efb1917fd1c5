#include "capture/probes/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/mount.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/strtab.h"
#include "base/text.h"

#define GROUP_PREFIX "sonde_"

enum {
    LIST_LIMIT = 256 << 20,
    TOKEN_DIGITS = 12,
    BUSY_TRIES = 100,
    BUSY_PAUSE_US = 10000,
};

struct tracefs {
    int root;
    int definitions; /* uprobe_events; -1 if it cannot be written, and then: */
    int definitions_errno;
    char *group;          /* NULL until the first definition */
    struct strtab events; /* of that group */
};

/* A mount that is attached nowhere. Before Linux 5.2, or without the privilege for that, one of the
 * usual mounts may serve. */
static int open_root(void) {
    static const char *const mounts[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context >= 0 && !syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
        return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    int reason = errno;
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        AUTO_FREE char *list = xasprintf("%s/available_events", mounts[i]);
        if (!eaccess(list, R_OK))
            return open(mounts[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    errno = reason == ENOSYS && geteuid() ? EPERM : reason;
    return -1;
}

static struct error *read_file(struct tracefs *tracefs, const char *path, struct buffer *ret) {
    AUTO_CLOSE int fd = openat(tracefs->root, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot read %s in tracefs", path);
    return error_wrap(file_read_fd(fd, LIST_LIMIT, ret), "%s in tracefs", path);
}

static struct flock lock_of(uint64_t token) {
    return (struct flock){.l_type = F_WRLCK, .l_start = (off_t)token, .l_len = 1};
}

/* Whether the group is one that a recorder made and no longer holds. */
static bool is_leftover(const struct tracefs *tracefs, const char *group) {
    if (!text_starts_with(group, GROUP_PREFIX))
        return false;
    const char *pid = group + strlen(GROUP_PREFIX);
    const char *token = pid + strspn(pid, "0123456789");
    if (*token++ != '_' || strspn(token, "0123456789abcdef") != TOKEN_DIGITS || token[TOKEN_DIGITS])
        return false;
    struct flock lock = lock_of(strtoull(token, NULL, 16));
    return !fcntl(tracefs->definitions, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK;
}

static bool delete_event(const struct tracefs *tracefs, const char *group, const char *name) {
    AUTO_FREE char *command = xasprintf("-:%s/%s\n", group, name);
    return file_write_all(tracefs->definitions, command, strlen(command));
}

static void sweep(struct tracefs *tracefs) {
    AUTO(buffer_deinit) struct buffer list = {0};
    error_destroy(read_file(tracefs, "uprobe_events", &list));
    AUTO(strtab_deinit) struct strtab seen = {0};
    char *rest = buffer_string(&list);
    for (char *line; (line = strsep(&rest, "\n"));) {
        /* Each site of an event has a line "p:GROUP/NAME PLACE". */
        char *event = strsep(&line, " ");
        size_t next_id = strtab_count(&seen);
        if (strtab_add(&seen, event) != next_id)
            continue;
        strsep(&event, ":");
        const char *group = strsep(&event, "/");
        if (event && is_leftover(tracefs, group))
            delete_event(tracefs, group, event);
    }
}

struct error *tracefs_open(struct tracefs **ret) {
    int root = open_root();
    if (root < 0 && (errno == EPERM || errno == EACCES))
        return error_errno("tracing needs root (in a container, CAP_SYS_ADMIN): run sonde with "
                           "sudo. Cannot open tracefs");
    if (root < 0 && errno == ENOSYS)
        return error_new("tracefs is not mounted, and before Linux 5.2 it must be.\n"
                         "Run: sudo mount -t tracefs none /sys/kernel/tracing");
    if (root < 0)
        return error_errno("this kernel offers no tracefs (CONFIG_FTRACE)");
    struct tracefs *tracefs = xcalloc(1, sizeof *tracefs);
    tracefs->root = root;
    /* Never O_TRUNC: that deletes every tool's probes. */
    tracefs->definitions = openat(root, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    tracefs->definitions_errno = errno;
    if (tracefs->definitions >= 0)
        sweep(tracefs);
    *ret = tracefs;
    return NULL;
}

void tracefs_destroy(struct tracefs *tracefs) {
    if (!tracefs)
        return;
    /* The kernel may still be releasing the events that a dying task inherited. */
    int tries = BUSY_TRIES;
    vec_each (event, &tracefs->events.entries)
        while (!delete_event(tracefs, tracefs->group, event->text) && errno == EBUSY && tries-- > 0)
            usleep(BUSY_PAUSE_US);
    alloc_close(&tracefs->definitions);
    close(tracefs->root);
    strtab_deinit(&tracefs->events);
    free(tracefs->group);
    free(tracefs);
}

/* The README gives the syntax that this kernel takes, and is how the kernel's own tests ask. */
struct tracefs_support tracefs_support(struct tracefs *tracefs) {
    AUTO(buffer_deinit) struct buffer text = {0};
    struct error *unreadable = read_file(tracefs, "README", &text);
    const char *syntax = buffer_string(&text);
    struct tracefs_support support = {
        .has_semaphores = unreadable || strstr(syntax, "ref_ctr_offset"),
        .shares_events =
            unreadable || (strstr(syntax, "imm-value") && strstr(syntax, "Create/append/")),
    };
    error_destroy(unreadable);
    return support;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

struct error *tracefs_list(struct tracefs *tracefs, owned_text_list *ret) {
    AUTO(buffer_deinit) struct buffer list = {0};
    TRY(read_file(tracefs, "available_events", &list));
    char *rest = buffer_string(&list);
    for (char *line; (line = strsep(&rest, "\n"));)
        if (strchr(line, ':') && !text_starts_with(line, GROUP_PREFIX))
            vec_push(ret, xstrdup(line));
    vec_sort(ret, compare_texts);
    return NULL;
}

struct error *tracefs_format(struct tracefs *tracefs, const char *name, struct trace_format *ret) {
    const char *colon = strchr(name, ':');
    AUTO_FREE char *group =
        colon ? xstrndup(name, (size_t)(colon - name)) : xstrdup(tracefs->group);
    AUTO_FREE char *path = xasprintf("events/%s/%s/format", group, colon ? colon + 1 : name);
    AUTO(buffer_deinit) struct buffer text = {0};
    TRY(read_file(tracefs, path, &text));
    return tracefmt_parse(group, buffer_string(&text), text.count, ret);
}

static struct error *claim_group(struct tracefs *tracefs) {
    if (tracefs->definitions < 0) {
        errno = tracefs->definitions_errno;
        return error_errno(errno == ENOENT ? "this kernel has no uprobes (CONFIG_UPROBE_EVENTS)"
                                           : "probes need root: run sonde with sudo");
    }
    uint64_t token = 0;
    if (getrandom(&token, TOKEN_DIGITS / 2, 0) < 0)
        return error_errno("cannot choose a name for the probes");
    struct flock lock = lock_of(token);
    if (fcntl(tracefs->definitions, F_OFD_SETLK, &lock))
        return error_errno("cannot lock uprobe_events in tracefs");
    tracefs->group = xasprintf(GROUP_PREFIX "%d_%0*" PRIx64, getpid(), TOKEN_DIGITS, token);
    return NULL;
}

struct error *tracefs_add_uprobe(struct tracefs *tracefs, const char *name, bool is_return,
                                 const char *place) {
    if (!tracefs->group)
        TRY(claim_group(tracefs));
    AUTO_FREE char *command =
        xasprintf("%c:%s/%s %s\n", is_return ? 'r' : 'p', tracefs->group, name, place);
    if (!file_write_all(tracefs->definitions, command, strlen(command)))
        return error_errno("the kernel refused the probe '%s'", place);
    strtab_add(&tracefs->events, name);
    return NULL;
}
