#include "resolve/names/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "object/object.h"
#include "resolve/names/jit_map.h"
#include "resolve/names/naming.h"

#define REREAD_NS (50 * NS_PER_MS)

enum {
    MAP_SIZE_LIMIT = 1 << 30,
    BLOCK_SIZE = 1 << 16,
    CLOCK_SLACK_S = 2
};

/* A /tmp, held open because a container's may outlive the only way to reach it. */
struct folder {
    struct {
        uint64_t device, inode;
    } key;
    int fd;
};

struct jit_process {
    int32_t key; /* the pid */
    int32_t inner_pid;
    uid_t owner;
    int folder; /* borrowed from `folders`; -1 if there is none */
    time_t started;
    bool ended, read_last;
    uint64_t read_ns;
    ino_t inode;
    off_t parsed;
    struct jit_map map;
    u32_list unnamed; /* frames */
};

struct jit {
    struct dict *dict;
    bool live;
    char *root;
    time_t created;
    MAP(struct folder) folders;
    MAP(struct jit_process) processes;
};

struct jit *jit_create(struct dict *dict, bool live, const char *root) {
    struct jit *jit = xcalloc(1, sizeof *jit);
    *jit = (struct jit){.dict = dict, .live = live, .created = time(NULL)};
    if (root)
        jit_set_root(jit, root);
    return jit;
}

void jit_destroy(struct jit *jit) {
    if (!jit)
        return;
    vec_each (process, &jit->processes) {
        jit_map_deinit(&process->map);
        vec_free(&process->unnamed);
    }
    vec_each (folder, &jit->folders)
        close(folder->fd);
    map_free(&jit->processes);
    map_free(&jit->folders);
    free(jit->root);
    free(jit);
}

void jit_set_root(struct jit *jit, const char *root) {
    if (!jit->root)
        jit->root = xstrdup(root);
}

/* Takes `fd`, which may be -1. */
static int hold_folder(struct jit *jit, int fd) {
    struct stat status;
    if (fd < 0 || fstat(fd, &status)) {
        alloc_close(&fd);
        return -1;
    }
    const struct folder *known = map_get(&jit->folders, status.st_dev, status.st_ino);
    if (known) {
        close(fd);
        return known->fd;
    }
    map_put(&jit->folders, status.st_dev, status.st_ino)->fd = fd;
    return fd;
}

static int hold_tmp(struct jit *jit, const char *root) {
    AUTO_FREE char *path = xasprintf("%s/tmp", root);
    return hold_folder(jit, open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

/* The last number on a line of /proc/PID/status: the innermost pid, or the uid for files. */
static long last_number(const char *status, const char *key, long otherwise) {
    AUTO_FREE char *numbers = file_field(status, key);
    const char *last = numbers ? strrchr(numbers, '\t') : NULL;
    return numbers ? strtol(last ? last : numbers, NULL, 10) : otherwise;
}

static time_t start_time_of(int32_t pid, time_t otherwise) {
    enum {
        FIELDS_AFTER_NAME = 20
    };
    AUTO_FREE char *stat = file_text("/proc/%d/stat", pid);
    const char *field = stat ? strrchr(stat, ')') : NULL;
    for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return otherwise;
    time_t booted = time(NULL) - (time_t)(clock_ns(CLOCK_BOOTTIME) / NS_PER_S);
    return booted + strtol(field, NULL, 10) / sysconf(_SC_CLK_TCK);
}

static void ask_process(struct jit *jit, struct jit_process *process) {
    AUTO_FREE char *status = file_text("/proc/%d/status", process->key);
    AUTO_FREE char *root = xasprintf("/proc/%d/root", process->key);
    process->started = start_time_of(process->key, jit->created);
    process->folder = hold_tmp(jit, root);
    if (status)
        process->owner = (uid_t)last_number(status, "Uid", process->owner);
    if (status && process->folder >= 0)
        process->inner_pid = (int32_t)last_number(status, "NSpid", process->key);
    else
        process->folder = hold_tmp(jit, "");
}

static struct jit_process *process_of(struct jit *jit, int32_t pid) {
    struct jit_process *process = map_get(&jit->processes, pid);
    if (process)
        return process;
    process = map_put(&jit->processes, pid);
    process->inner_pid = pid;
    process->owner = geteuid();
    process->folder = -1;
    if (jit->live)
        ask_process(jit, process);
    return process;
}

void jit_add_process(struct jit *jit, int32_t pid) {
    struct jit_process *process = process_of(jit, pid);
    if (process->ended && !kill(pid, 0)) { /* the pid has been used again */
        jit_map_deinit(&process->map);
        vec_free(&process->unnamed);
        *process = (struct jit_process){.key = pid, .inner_pid = pid, .owner = geteuid()};
        ask_process(jit, process);
    }
}

void jit_adopt(struct jit *jit, struct jit *from, int32_t pid) {
    struct jit_process *old = map_get(&from->processes, pid);
    if (!old || map_get(&jit->processes, pid))
        return;
    struct jit_process *process = map_put(&jit->processes, pid);
    *process = *old;
    process->folder = hold_folder(jit, fcntl(old->folder, F_DUPFD_CLOEXEC, 0));
    process->unnamed = (u32_list){0};
    old->map = (struct jit_map){0};
}

/* Anyone can write to /tmp, and an earlier process with this pid may have left its map there. */
static bool is_believable(struct jit *jit, struct jit_process *process, const struct stat *status) {
    if (status->st_mtim.tv_sec + CLOCK_SLACK_S < process->started)
        return false;
    if (jit->live && !process->ended && status->st_uid != process->owner)
        ask_process(jit, process); /* it may have dropped its privileges since */
    bool anyones = !jit->live && geteuid() != 0;
    bool trusted = anyones || status->st_uid == process->owner || status->st_uid == 0;
    if (!trusted || status->st_size > MAP_SIZE_LIMIT) {
        dict_warn(jit->dict, "/tmp/perf-%d.map was not used, as it %s.", process->inner_pid,
                  trusted ? "is over 1 GiB" : "belongs to another user");
        return false;
    }
    return true;
}

static void parse_new_lines(struct jit_process *process, int fd, off_t size) {
    char block[BLOCK_SIZE];
    for (ssize_t got; process->parsed < size &&
                      (got = pread(fd, block, sizeof block - 1, process->parsed)) > 0;) {
        size_t used = jit_map_parse(&process->map, block, (size_t)got);
        /* A last line without its newline may be half written, unless nobody is left to write. */
        if (!used && (process->read_last || got == sizeof block - 1)) {
            block[got] = '\n';
            used = jit_map_parse(&process->map, block, (size_t)got + 1) - 1;
        }
        if (!used)
            break;
        process->parsed += (off_t)used;
    }
}

static void read_map(struct jit *jit, struct jit_process *process) {
    if (!jit->live && jit->root && !process->read_last)
        process->folder = hold_tmp(jit, jit->root);
    if (process->read_last || process->folder < 0)
        return;
    process->ended = jit->live && kill(process->key, 0) && errno == ESRCH;
    process->read_last = process->ended || !jit->live;
    AUTO_FREE char *name = xasprintf("perf-%d.map", process->inner_pid);
    struct stat status;
    AUTO_CLOSE int fd = object_open_regular(process->folder, name, O_NOFOLLOW, &status);
    if (fd < 0 || !is_believable(jit, process, &status))
        return;
    if (status.st_ino != process->inode || status.st_size < process->parsed) {
        jit_map_deinit(&process->map);
        process->inode = status.st_ino;
        process->parsed = 0;
    }
    parse_new_lines(process, fd, status.st_size);
}

static symbol_id symbol_at(struct jit *jit, const struct jit_process *process, image_id image,
                           uint64_t addr) {
    const struct jit_entry *entry = jit_map_find(&process->map, addr);
    /* No start: a function is one row, however many times and wherever it was compiled. */
    return entry ? dict_add_symbol(jit->dict, image, entry->name, 0, 0, SYMBOL_NAMED) : 0;
}

frame_id jit_frame(struct jit *jit, image_id image, int32_t pid, uint64_t addr, uint32_t flags) {
    struct dict *dict = jit->dict;
    struct jit_process *process = process_of(jit, pid);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
    if (now_ns - process->read_ns >= REREAD_NS) {
        process->read_ns = now_ns;
        read_map(jit, process);
    }
    symbol_id named = symbol_at(jit, process, image, frame_code_addr(addr, flags));
    if (named)
        return dict_add_frame(dict, named, addr, flags);

    symbol_id unknown = dict_add_unknown_symbol(dict, image);
    if (process->read_last) /* no name can come, so the address is of no use */
        return dict_add_frame(dict, unknown, 0, flags);
    /* Another process may have other code at this address, so its frame must be another. */
    symbol_id own = dict_add_symbol(dict, image, "[jit]", (uint32_t)pid, 0, SYMBOL_UNKNOWN);
    size_t known = dict->frames.count;
    frame_id frame = dict_add_frame(dict, own, addr, flags);
    if (frame == known) {
        dict->frames.at[frame].symbol = unknown;
        vec_push(&process->unnamed, frame);
    }
    return frame;
}

static void name_frames(struct jit *jit, struct jit_process *process) {
    size_t kept = 0;
    vec_each (id, &process->unnamed) {
        struct frame *frame = &jit->dict->frames.at[*id];
        symbol_id named = symbol_at(jit, process, dict_symbol_image(jit->dict, frame->symbol),
                                    frame_code_addr(frame->key.addr, frame->key.flags));
        if (named)
            frame->symbol = named;
        else
            process->unnamed.at[kept++] = *id;
    }
    process->unnamed.count = process->read_last ? 0 : kept;
}

void jit_refresh(struct jit *jit) {
    vec_each (process, &jit->processes) {
        if (process->unnamed.count) {
            read_map(jit, process);
            name_frames(jit, process);
        }
    }
}
