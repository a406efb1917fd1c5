#include "resolve/names/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "object/object.h"
#include "resolve/names/jitdump.h"
#include "resolve/names/naming.h"

#define FIRST_SLICE_NS (4 * NS_PER_MS)

enum {
    MAP_SIZE_LIMIT = 1 << 30,
    BLOCK_SIZE = 1 << 16,
    CLOCK_SLACK_S = 2,
    STDIO_BLOCK_SIZE = 4096,
    FRAMES_PER_DOUBLING = 1 << 15, /* of the slices */
};

/* A /tmp, held open because a container's may outlive the only way to reach it. That keeps it
 * from being unmounted, so it is closed when its processes have ended. */
struct folder {
    struct {
        uint64_t device, inode;
    } key;
    int fd; /* -1 once closed */
};

/* A frame whose name is not final, and the samples that it has stood in. */
struct open_frame {
    frame_id key;
    struct jit_period when;
};

struct jit_process {
    int32_t key; /* the pid */
    int32_t inner_pid;
    uid_t owner;
    int folder; /* borrowed from `folders`; -1 if there is none */
    time_t started;
    bool ended, read_last;
    uint64_t read_ns; /* what its files gained since was written after this */
    ino_t inode;
    off_t parsed;
    struct jit_map map;
    char *dump_path; /* NULL if it has no jitdump */
    uint64_t dump_inode;
    struct jitdump dump;
    bool dump_lags; /* the runtime seems to hold records back in a buffer */
    MAP(struct open_frame) open_frames;
};

struct jit {
    struct dict *dict;
    bool live;
    char *root;
    time_t created;
    uint64_t time_ns; /* of the sample in hand; 0 if it is not known */
    uint64_t sliced_frames;
    image_id nameless_image; /* the last whose process turned out to name no code */
    frame_id nameless_frame;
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

static void process_deinit(struct jit_process *process) {
    jit_map_deinit(&process->map);
    jit_map_deinit(&process->dump.map);
    map_free(&process->open_frames);
    free(process->dump_path);
}

void jit_destroy(struct jit *jit) {
    if (!jit)
        return;
    vec_each (process, &jit->processes)
        process_deinit(process);
    vec_each (folder, &jit->folders)
        alloc_close(&folder->fd);
    map_free(&jit->processes);
    map_free(&jit->folders);
    free(jit->root);
    free(jit);
}

void jit_set_root(struct jit *jit, const char *root) {
    if (!jit->root)
        jit->root = xstrdup(root);
}

void jit_set_time(struct jit *jit, uint64_t time_ns) {
    jit->time_ns = time_ns;
}

/* Takes `fd`, which may be -1. */
static int hold_folder(struct jit *jit, int fd) {
    struct stat status;
    if (fd < 0 || fstat(fd, &status)) {
        alloc_close(&fd);
        return -1;
    }
    const struct folder *known = map_get(&jit->folders, status.st_dev, status.st_ino);
    if (known && known->fd >= 0) {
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
        process_deinit(process);
        *process = (struct jit_process){.key = pid, .inner_pid = pid, .owner = geteuid()};
        ask_process(jit, process);
    }
}

void jit_add_dump(struct jit *jit, int32_t pid, const struct perf_mmap *mmap) {
    jit_add_process(jit, pid);
    struct jit_process *process = process_of(jit, pid);
    /* /proc lists a known file again. A new mapping of it may follow an exec that emptied it. */
    if (process->dump_path && process->dump_inode == mmap->inode && !mmap->time_ns)
        return;
    jit_map_deinit(&process->dump.map);
    free(process->dump_path);
    process->dump = (struct jitdump){0};
    process->dump_path = xstrdup(mmap->path);
    process->dump_inode = mmap->inode;
    process->read_ns = 0;
    process->read_last = false;
}

void jit_adopt(struct jit *jit, struct jit *from, int32_t pid) {
    struct jit_process *old = map_get(&from->processes, pid);
    if (!old || map_get(&jit->processes, pid))
        return;
    struct jit_process *process = map_put(&jit->processes, pid);
    *process = *old;
    process->folder = hold_folder(jit, fcntl(old->folder, F_DUPFD_CLOEXEC, 0));
    map_clear(&process->open_frames);
    *old = (struct jit_process){.key = pid, .folder = -1};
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

static void parse_new_lines(struct jit_process *process, int fd, off_t size,
                            struct jit_period made) {
    char block[BLOCK_SIZE];
    for (ssize_t got; process->parsed < size &&
                      (got = pread(fd, block, sizeof block - 1, process->parsed)) > 0;) {
        size_t used = jit_map_parse(&process->map, block, (size_t)got, made);
        /* A last line without its newline may be half written, unless nobody is left to write. */
        if (!used && (process->read_last || got == sizeof block - 1)) {
            block[got] = '\n';
            used = jit_map_parse(&process->map, block, (size_t)got + 1, made) - 1;
        }
        if (!used)
            break;
        process->parsed += (off_t)used;
    }
}

/* A file's time on CLOCK_MONOTONIC, or 0 if it is not between the boot and now. */
static uint64_t monotonic_ns(struct statx_timestamp time) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t age_ns = clock_ns(CLOCK_REALTIME) - ((uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec);
    return age_ns < now_ns ? now_ns - age_ns : 0;
}

/* The new lines came since the last look, and since the file was created. The last one came when
 * the file was last written, by a clock that may be two ticks behind. */
static void parse_timed_lines(struct jit_process *process, int fd) {
    struct statx status;
    struct timespec tick;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_SIZE | STATX_MTIME | STATX_BTIME, &status) ||
        clock_getres(CLOCK_REALTIME_COARSE, &tick))
        return;
    struct jit_period made = {process->read_ns, clock_ns(CLOCK_MONOTONIC)};
    if (status.stx_mask & STATX_BTIME)
        made.first_ns = MAX(made.first_ns, monotonic_ns(status.stx_btime));
    uint64_t written_ns = monotonic_ns(status.stx_mtime);
    uint64_t by_ns = written_ns + 2 * (uint64_t)tick.tv_nsec;
    bool is_dated = written_ns && by_ns > made.first_ns;
    made.last_ns = is_dated ? MIN(made.last_ns, by_ns) : made.last_ns;

    size_t known = process->map.entries.count;
    parse_new_lines(process, fd, (off_t)status.stx_size, made);
    if (is_dated && process->map.entries.count > known &&
        process->parsed == (off_t)status.stx_size) {
        struct jit_period *last = &vec_last(&process->map.entries)->made;
        last->first_ns = MAX(last->first_ns, written_ns);
    }
}

static void read_map(struct jit *jit, struct jit_process *process) {
    if (!jit->live && jit->root)
        process->folder = hold_tmp(jit, jit->root);
    if (process->folder < 0)
        return;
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
    if (jit->live)
        parse_timed_lines(process, fd);
    else
        parse_new_lines(process, fd, status.st_size, JIT_ANY_TIME);
}

/* The very file that the process mapped; below a recording's root, also a copy of it. */
static int open_dump(const struct jit *jit, const struct jit_process *process, struct stat *ret) {
    const char *path = process->dump_path;
    AUTO(text_list_free) owned_text_list paths = {0};
    if (!jit->live && jit->root && *jit->root) {
        vec_push(&paths, xasprintf("%s/%s", jit->root, path));
        vec_push(&paths, xasprintf("%s/%s", jit->root, text_base_name(path)));
    }
    size_t copies = paths.count;
    if (jit->live)
        vec_push(&paths, xasprintf("/proc/%d/root/%s", process->key, path));
    vec_push(&paths, xstrdup(path));
    for (size_t i = 0; i < paths.count; i++) {
        int fd = object_open_regular(AT_FDCWD, paths.at[i], 0, ret);
        if (fd >= 0 && (i < copies || !process->dump_inode || ret->st_ino == process->dump_inode))
            return fd;
        alloc_close(&fd);
    }
    return -1;
}

static void read_dump(struct jit *jit, struct jit_process *process) {
    struct jitdump *dump = &process->dump;
    struct stat status;
    AUTO_CLOSE int fd = open_dump(jit, process, &status);
    uint8_t block[JITDUMP_BLOCK_SIZE];
    for (ssize_t got; fd >= 0 && (got = pread(fd, block, sizeof block, (off_t)dump->offset)) > 0;)
        if (!jitdump_parse(dump, cursor_over(block, (size_t)got)))
            break;
    process->dump_lags = fd >= 0 && !dump->is_damaged && !dump->is_untimed &&
                         (!dump->map.entries.count || dump->offset != (uint64_t)status.st_size ||
                          status.st_size % STDIO_BLOCK_SIZE == 0);
    if (dump->is_damaged) {
        /* Whatever the rest of the file holds may have replaced the code that is known. */
        dict_warn(jit->dict, "%s is damaged or is no jitdump file, so it names no later samples.",
                  process->dump_path);
    } else if (fd < 0 && !dump->offset) {
        dict_warn(jit->dict, "%s was not found, so its JIT code was left unnamed.%s",
                  process->dump_path, jit->live ? "" : " --symfs DIR finds a copy of it.");
    }
}

static bool has_ended(const struct jit *jit, const struct jit_process *process) {
    return jit->live && kill(process->key, 0) && errno == ESRCH;
}

static void read_files(struct jit *jit, struct jit_process *process) {
    /* A recording may yet show where its /tmp is. */
    if (process->read_last || (!jit->live && !jit->root && !process->dump_path))
        return;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    process->ended = has_ended(jit, process);
    process->read_last = process->ended || !jit->live;
    read_map(jit, process);
    if (process->dump_path)
        read_dump(jit, process);
    process->read_ns = now_ns;
}

static struct jit_answer answer_at(struct jit *jit, const struct jit_process *process,
                                   uint64_t addr, struct jit_period when) {
    const struct jitdump *dump = &process->dump;
    struct jit_answer answer = {0};
    if (!dump->is_damaged || when.last_ns <= dump->last_ns)
        answer = jit_map_name(&dump->map, addr, when);
    if (!answer.name && !answer.has_rivals)
        answer = jit_map_name(&process->map, addr, when);
    if (answer.has_rivals && answer.name)
        dict_warn(jit->dict, "A JIT map that was written after its code ran gives some addresses "
                             "several names. The last was used, which may be wrong for earlier "
                             "samples. A jitdump file has the times.");
    else if (answer.has_rivals && (!jit->live || dump->is_untimed))
        dict_warn(jit->dict,
                  "JIT code at addresses that were used more than once was left "
                  "unnamed. That needs a jitdump file with times on CLOCK_MONOTONIC%s.",
                  jit->live ? "" : ", and `perf record -k mono`");
    return answer;
}

static symbol_id symbol_of(struct jit *jit, image_id image, struct jit_answer answer) {
    /* No start: a function is one row, however many times and wherever it was compiled. */
    return answer.name ? dict_add_symbol(jit->dict, image, answer.name, 0, 0, SYMBOL_NAMED)
                       : dict_add_unknown_symbol(jit->dict, image);
}

/* Records that a runtime holds back may show that an address changed hands. So until they come,
 * each slice of time has frames of its own. Slices get longer as such frames get many. */
static uint32_t slice_of(const struct jit *jit) {
    uint64_t slice_ns = FIRST_SLICE_NS << MIN(jit->sliced_frames / FRAMES_PER_DOUBLING, 32);
    return (uint32_t)((jit->time_ns - jit->time_ns % slice_ns) / FIRST_SLICE_NS) + 1;
}

static frame_id add_open_frame(struct jit *jit, struct jit_process *process, symbol_id symbol,
                               uint64_t addr, uint32_t flags, uint32_t slice,
                               struct jit_period when) {
    struct dict *dict = jit->dict;
    /* Another process may have other code at this address, so its frame must be another. */
    symbol_id own =
        dict_add_symbol(dict, dict_symbol_image(dict, symbol), "[jit]",
                        (uint64_t)slice << 32 | (uint32_t)process->key, 0, SYMBOL_UNKNOWN);
    size_t known = dict->frames.count;
    frame_id frame = dict_add_frame(dict, own, addr, flags);
    if (frame == known) {
        dict->frames.at[frame].symbol = symbol;
        map_put(&process->open_frames, frame)->when = when;
        jit->sliced_frames += slice != 0;
    }
    struct open_frame *open = map_get(&process->open_frames, frame);
    if (!open) /* its name has been settled, for earlier samples */
        return dict_add_frame(dict, symbol, addr, flags);
    open->when.last_ns = MAX(open->when.last_ns, when.last_ns);
    return frame;
}

static frame_id nameless_frame(struct jit *jit, image_id image) {
    if (jit->nameless_image != image)
        jit->nameless_frame =
            dict_add_frame(jit->dict, dict_add_unknown_symbol(jit->dict, image), 0, 0);
    jit->nameless_image = image;
    return jit->nameless_frame;
}

frame_id jit_frame(struct jit *jit, image_id image, int32_t pid, uint64_t addr, uint32_t flags) {
    struct jit_process *process = process_of(jit, pid);
    uint64_t time_ns = jit->time_ns;
    if (!jit->live || time_ns >= process->read_ns)
        read_files(jit, process);
    bool is_nameless =
        process->read_last && !process->map.entries.count && !process->dump.map.entries.count;
    if (is_nameless && !flags)
        return nameless_frame(jit, image);
    struct jit_period when = time_ns ? (struct jit_period){time_ns, time_ns} : JIT_ANY_TIME;
    struct jit_answer answer = answer_at(jit, process, frame_code_addr(addr, flags), when);
    symbol_id symbol = symbol_of(jit, image, answer);
    if (!process->read_last && process->dump_lags && time_ns > process->dump.last_ns)
        return add_open_frame(jit, process, symbol, addr, flags, slice_of(jit), when);
    if (!process->read_last && !answer.name && !answer.has_rivals)
        return add_open_frame(jit, process, symbol, addr, flags, 0, when);
    /* If no name can come, the address is of no use. */
    return dict_add_frame(jit->dict, symbol, answer.name ? addr : 0, flags);
}

static void name_frames(struct jit *jit, struct jit_process *process) {
    typeof(process->open_frames) still_open = {0};
    vec_each (open, &process->open_frames) {
        struct frame *frame = &jit->dict->frames.at[open->key];
        uint64_t addr = frame_code_addr(frame->key.addr, frame->key.flags);
        struct jit_answer answer = answer_at(jit, process, addr, open->when);
        frame->symbol = symbol_of(jit, dict_symbol_image(jit->dict, frame->symbol), answer);
        bool may_change = (!answer.name && !answer.has_rivals) ||
                          (process->dump_lags && open->when.last_ns > process->dump.last_ns);
        if (may_change && !process->read_last)
            map_put(&still_open, open->key)->when = open->when;
    }
    map_free(&process->open_frames);
    process->open_frames = still_open;
}

static void close_idle_folders(struct jit *jit) {
    AUTO(vec_free) VEC(bool) is_used = {0}; /* by descriptor */
    vec_each (process, &jit->processes) {
        if (process->ended)
            process->folder = -1;
        if (process->folder < 0)
            continue;
        vec_extend(&is_used, (size_t)process->folder + 1);
        is_used.at[process->folder] = true;
    }
    vec_each (folder, &jit->folders)
        if ((size_t)folder->fd >= is_used.count || !is_used.at[folder->fd])
            alloc_close(&folder->fd);
}

void jit_refresh(struct jit *jit) {
    vec_each (process, &jit->processes) {
        /* Its last samples may be yet to come, when its folder has been closed. */
        bool has_just_ended = process->folder >= 0 && has_ended(jit, process);
        if (process->open_frames.count || has_just_ended) {
            read_files(jit, process);
            name_frames(jit, process);
        }
    }
    close_idle_folders(jit);
}
