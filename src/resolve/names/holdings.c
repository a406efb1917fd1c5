#include "resolve/names/holdings.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
    SMALL_FILE_BYTES = 8 << 20,
    COPIES_BYTES = 128 << 20,
    MOUNT_TABLE_LIMIT = 64 << 20,
    NO_MOUNT = -1,
};

struct held_file {
    struct object *object;
    bool is_on_jobs_mount;
};

struct holding {
    struct holdings *holdings;
    struct held_file files[2]; /* the mapped file; its debug file, once that is open */
    long container_root;       /* a mount, or NO_MOUNT */
    size_t users, frames;
    bool is_listed;
};

struct holdings {
    uint64_t start_realtime_ns;
    u64_list old_mounts;
    VEC(struct holding *) listed; /* all but those that have released everything */
};

struct holdings *holdings_create(void) {
    struct holdings *holdings = xcalloc(1, sizeof *holdings);
    holdings->start_realtime_ns = clock_ns(CLOCK_REALTIME_COARSE);
    AUTO(buffer_deinit) struct buffer table = {0};
    AUTO(text_list_free) owned_text_list lines = {0};
    error_destroy(file_read("/proc/self/mountinfo", MOUNT_TABLE_LIMIT, &table));
    text_split(buffer_string(&table), "\n", &lines);
    vec_each (line, &lines)
        vec_push(&holdings->old_mounts, strtoull(*line, NULL, 10));
    return holdings;
}

void holdings_destroy(struct holdings *holdings) {
    if (!holdings)
        return;
    vec_free(&holdings->old_mounts);
    vec_free(&holdings->listed);
    free(holdings);
}

static void list(struct holding *holding) {
    if (!holding->is_listed)
        vec_push(&holding->holdings->listed, holding);
    holding->is_listed = true;
}

/* The last entry takes its place. */
static void unlist(struct holding *holding) {
    struct holdings *holdings = holding->holdings;
    for (size_t i = holdings->listed.count; holding->is_listed && i--;) {
        if (holdings->listed.at[i] == holding) {
            holdings->listed.at[i] = holdings->listed.at[--holdings->listed.count];
            holding->is_listed = false;
        }
    }
}

/* statx tells this only since Linux 5.8. */
static long mount_of(int fd) {
    AUTO_FREE char *facts = file_text("/proc/self/fdinfo/%d", fd);
    AUTO_FREE char *id = file_field(facts, "mnt_id");
    return id ? strtol(id, NULL, 10) : NO_MOUNT;
}

static bool is_old_mount(const struct holdings *holdings, long mount) {
    vec_each (old, &holdings->old_mounts)
        if ((long)*old == mount)
            return true;
    return mount == NO_MOUNT;
}

/* The root of another mount namespace goes when its last process does, whatever is open there. */
static long container_root_of(int32_t pid) {
    AUTO_FREE char *space = xasprintf("/proc/%d/ns/mnt", pid);
    AUTO_FREE char *path = xasprintf("/proc/%d/root", pid);
    struct stat own, its;
    if (stat("/proc/self/ns/mnt", &own) || stat(space, &its) || own.st_ino == its.st_ino)
        return NO_MOUNT;
    AUTO_CLOSE int root = open(path, O_PATH | O_CLOEXEC);
    return mount_of(root);
}

/* A container mounts anew much that sonde can also reach by a mount of its own. */
static bool move_to_old_mount(const struct holdings *holdings, struct object *object) {
    struct object *outer = object_try(object_path(object), NULL);
    bool moved = outer && is_old_mount(holdings, mount_of(object_fd(outer))) &&
                 object_reattach(object, outer);
    object_destroy(outer);
    return moved;
}

/* `pid` is 0 if no process is at hand. */
static struct held_file examine(struct holding *holding, struct object *object, int32_t pid) {
    long mount = object_fd(object) < 0 ? NO_MOUNT : mount_of(object_fd(object));
    if (is_old_mount(holding->holdings, mount) || move_to_old_mount(holding->holdings, object))
        return (struct held_file){object};
    if (pid)
        holding->container_root = container_root_of(pid);
    return (struct held_file){object, mount != holding->container_root};
}

static uint64_t copied_bytes(const struct holding *holding) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(holding->files); i++) {
        const struct object *object = holding->files[i].object;
        if (object && object_source(object) == OBJECT_FROM_COPY)
            bytes += object_size(object);
    }
    return bytes;
}

static void release(struct holding *holding) {
    for (size_t i = 0; i < COUNT_OF(holding->files); i++)
        if (holding->files[i].object)
            object_release(holding->files[i].object);
    unlist(holding);
}

/* Drops idle copies until `bytes` more fit, unless even dropping all would not do. */
static bool make_room(const struct holding *asker, uint64_t bytes) {
    for (;;) {
        uint64_t busy = bytes, idle = 0;
        struct holding *least = NULL;
        vec_each (each, &asker->holdings->listed) {
            bool is_idle = *each != asker && !(*each)->users;
            uint64_t copied = copied_bytes(*each);
            *(is_idle ? &idle : &busy) += copied;
            if (is_idle && copied && (!least || (*each)->frames < least->frames))
                least = *each;
        }
        if (busy + idle <= COPIES_BYTES)
            return true;
        if (busy > COPIES_BYTES || !least)
            return false;
        release(least);
    }
}

static void copy(const struct holding *holding, struct object *object) {
    if (make_room(holding, object_size(object)))
        object_copy(object);
}

static bool is_small(const struct object *object) {
    return object_size(object) <= SMALL_FILE_BYTES;
}

static bool is_new(const struct holdings *holdings, const struct object *object) {
    struct stat status;
    return !fstat(object_fd(object), &status) &&
           (uint64_t)status.st_ctim.tv_sec * NS_PER_S + (uint64_t)status.st_ctim.tv_nsec >=
               holdings->start_realtime_ns;
}

void holding_renew(struct holding *holding, int32_t pid) {
    struct held_file *file = &holding->files[0];
    *file = examine(holding, file->object, pid);
    list(holding);
    if (is_small(file->object) &&
        (file->is_on_jobs_mount || is_new(holding->holdings, file->object)))
        copy(holding, file->object);
}

struct holding *holding_create(struct holdings *holdings, struct object *object, int32_t pid) {
    struct holding *holding = xmalloc(sizeof *holding);
    *holding = (struct holding){holdings, {{object}}, .container_root = NO_MOUNT};
    holding_renew(holding, pid);
    return holding;
}

void holding_destroy(struct holding *holding) {
    if (holding)
        unlist(holding);
    free(holding);
}

void holding_move(struct holding *holding, struct holdings *to) {
    if (!holding)
        return;
    unlist(holding);
    holding->holdings = to;
    list(holding);
}

/* Lets go of each of its files that is in the job's way. */
static void settle(struct holding *holding) {
    struct object *debug_file = object_part(holding->files[0].object, OBJECT_DEBUG_FILE)->value;
    if (debug_file && debug_file != holding->files[1].object)
        holding->files[1] = examine(holding, debug_file, 0);
    for (size_t i = 0; i < COUNT_OF(holding->files); i++) {
        struct object *object = holding->files[i].object;
        if (!object || object_source(object) != OBJECT_FROM_FILE ||
            !(holding->files[i].is_on_jobs_mount || object_is_deleted(object)))
            continue;
        if (holding->users ? is_small(object) : holding->frames > 0)
            copy(holding, object);
        if (!holding->users && object_source(object) == OBJECT_FROM_FILE)
            object_release(object);
    }
}

void holdings_review(struct holdings *holdings) {
    /* The list changes on the way. */
    size_t count = holdings->listed.count;
    AUTO_FREE struct holding **all = xmemdup(holdings->listed.at, count * sizeof(struct holding *));
    for (size_t i = 0; i < count; i++) {
        struct holding *holding = all[i];
        settle(holding);
        enum object_source source = object_source(holding->files[0].object);
        if (!holding->users &&
            (source == OBJECT_RELEASED || (source == OBJECT_FROM_COPY && !holding->frames)))
            release(holding);
    }
}

void holding_add_user(struct holding *holding) {
    if (holding)
        holding->users++;
}

void holding_remove_user(struct holding *holding) {
    if (holding && !--holding->users)
        settle(holding);
}

void holding_add_frames(struct holding *holding, size_t count) {
    if (holding)
        holding->frames += count;
}

size_t holding_frames(const struct holding *holding) {
    return holding ? holding->frames : 0;
}
