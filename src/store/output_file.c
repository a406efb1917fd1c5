#include "store/output_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    LINK_LIMIT = 40,
    COMMAND_NAME_LIMIT = 40,
    DRAFT_STEM_LIMIT = 200,
};

static bool sudo_id(const char *variable, uint64_t *ret) {
    const char *text = getenv(variable);
    return geteuid() == 0 && text && text_to_u64(text, ret);
}

static bool trusts(uid_t owner) {
    uint64_t caller;
    return geteuid() != 0 || owner == 0 || (sudo_id("SUDO_UID", &caller) && owner == caller);
}

/* Some file systems have no owners, and the file is still of use there. */
static bool give_to_caller(int fd) {
    uint64_t user, group;
    return sudo_id("SUDO_UID", &user) &&
           !fchownat(fd, "", (uid_t)user, sudo_id("SUDO_GID", &group) ? (gid_t)group : (gid_t)-1,
                     AT_EMPTY_PATH);
}

/* Where a path leads. It is walked one name at a time, so that every link can be checked and none
 * can be slipped in afterwards. */
struct place {
    int folder;
    char *name;
    int entry; /* an O_PATH descriptor of what is there, or -1 */
    struct stat status;
    bool is_descriptor; /* reached through /proc, as /dev/stdout is */
    unsigned links;
};

static void place_deinit(struct place *place) {
    alloc_close(&place->folder);
    alloc_close(&place->entry);
    free(place->name);
}

static struct error *look(struct place *place, int flags) {
    alloc_close(&place->entry);
    place->entry = openat(place->folder, place->name, O_PATH | O_CLOEXEC | flags);
    if (place->entry < 0 ? errno != ENOENT : fstat(place->entry, &place->status))
        return error_errno("%s", place->name);
    return NULL;
}

/* Steps into the folder that `place` has reached, and looks at `name` there. */
static struct error *step(struct place *place, const char *name) {
    if (place->entry < 0)
        return error_new("there is no folder %s", place->name);
    alloc_close(&place->folder);
    place->folder = place->entry;
    place->entry = -1;
    place->is_descriptor = false;
    free(place->name);
    place->name = xstrdup(name);
    return look(place, O_NOFOLLOW);
}

static struct error *make_folder(struct place *place) {
    bool is_new = !mkdirat(place->folder, place->name, 0777);
    if (!is_new && errno != EEXIST)
        return error_errno("%s", place->name);
    TRY(look(place, O_NOFOLLOW));
    if (is_new && place->entry >= 0 && S_ISDIR(place->status.st_mode))
        give_to_caller(place->entry);
    return NULL;
}

static struct error *walk(struct place *place, const char *path, bool make_folders);

static struct error *follow_link(struct place *place) {
    if (!trusts(place->status.st_uid))
        return error_new("%s is a link that belongs to another user, and root does not follow it",
                         place->name);
    if (++place->links > LINK_LIMIT)
        return error_new("too many levels of links");
    struct statfs file_system;
    if (!fstatfs(place->folder, &file_system) && file_system.f_type == PROC_SUPER_MAGIC) {
        place->is_descriptor = true;
        return look(place, 0);
    }
    char target[PATH_MAX] = {0};
    if (readlinkat(place->entry, "", target, sizeof target - 1) < 0)
        return error_errno("%s", place->name);
    close(place->entry);
    place->entry = place->folder;
    place->folder = -1;
    return walk(place, target, false);
}

/* Goes on from the folder that `place` has reached. */
static struct error *walk(struct place *place, const char *path, bool make_folders) {
    if (*path == '/')
        TRY(step(place, "/"));
    AUTO_FREE char *names = xstrdup(path);
    for (char *rest = names, *name; (name = strsep(&rest, "/"));) {
        TRY(step(place, *name ? name : "."));
        if (place->entry < 0 && make_folders)
            TRY(make_folder(place));
        if (place->entry >= 0 && S_ISLNK(place->status.st_mode))
            TRY(follow_link(place));
    }
    return NULL;
}

/* Deinit `ret` also on failure. */
static struct error *find_place(const char *path, bool make_folders, struct place *ret) {
    *ret =
        (struct place){.folder = -1, .entry = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC)};
    if (ret->entry < 0)
        return error_errno("the current folder");
    return walk(ret, path, make_folders);
}

static struct error *open_as_it_is(const struct place *place, struct output_file *ret) {
    mode_t mode = place->status.st_mode;
    if (!S_ISFIFO(mode) && !S_ISCHR(mode) && !S_ISREG(mode))
        return error_new(S_ISDIR(mode) ? "it is a folder" : "it is not a file or a pipe");
    if (S_ISFIFO(mode) && !place->is_descriptor && !trusts(place->status.st_uid))
        return error_new("it is a pipe that belongs to another user");
    int fd = openat(place->folder, place->name,
                    O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC |
                        (place->is_descriptor ? 0 : O_NOFOLLOW));
    if (fd < 0)
        return error_errno("cannot open it");
    struct stat status;
    if (fstat(fd, &status) || status.st_dev != place->status.st_dev ||
        status.st_ino != place->status.st_ino) {
        close(fd);
        return error_new("it was replaced just now");
    }
    *ret = (struct output_file){.fd = fd};
    return NULL;
}

bool output_may_be_recording(int folder, const char *name) {
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    char start[FILE_MAGIC_SIZE] = {0};
    return fd < 0 || read(fd, start, sizeof start) < 0 ||
           chunk_has_file_magic(start, sizeof start) || !memcmp(start, "PERFILE2", sizeof start);
}

static bool has_contents(int folder, const char *name) {
    struct stat status;
    return !fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) && S_ISREG(status.st_mode) &&
           status.st_size;
}

/* A published file is locked for as long as it is open. */
static bool is_in_use(int folder, const char *name) {
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};
    return fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

/* An earlier NAME.old gives way only if it is a recording. Any other is set aside in turn,
 * under the present time once its name can grow no longer. */
static struct error *set_aside(int folder, const char *name) {
    AUTO_FREE char *old =
        strlen(name) + strlen(".old") <= NAME_MAX
            ? xasprintf("%s.old", name)
            : xasprintf("%.*s.%" PRIu64 ".old", DRAFT_STEM_LIMIT, name, clock_ns(CLOCK_REALTIME));
    if (has_contents(folder, old) &&
        (!output_may_be_recording(folder, old) || is_in_use(folder, old)))
        TRY(set_aside(folder, old));
    return renameat(folder, name, folder, old)
               ? error_errno("cannot rename the file that is there to %s", old)
               : NULL;
}

static bool create_new(int folder, const char *name, struct output_file *ret) {
    ret->fd = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ret->is_regular = true;
    if (ret->fd >= 0)
        give_to_caller(ret->fd);
    return ret->fd >= 0;
}

struct output_draft {
    struct place place;
    enum output_policy policy;
    char *path;
    char *name; /* NULL while it has none, and so vanishes with this process */
    bool is_kept;
};

static void end_draft(struct output_file *file) {
    struct output_draft *draft = file->draft;
    if (!draft)
        return;
    if (draft->name && !draft->is_kept)
        unlinkat(draft->place.folder, draft->name, 0);
    place_deinit(&draft->place);
    free(draft->path);
    free(draft->name);
    free(draft);
    file->draft = NULL;
}

/* Links the nameless file, or creates a file if there is none. */
static struct error *name_draft(struct output_file *file) {
    struct output_draft *draft = file->draft;
    int folder = draft->place.folder;
    AUTO_FREE char *nameless = xasprintf("/proc/self/fd/%d", file->fd);
    for (int serial = getpid(); !draft->name; serial++) {
        AUTO_FREE char *name =
            xasprintf("%.*s.%d.part", DRAFT_STEM_LIMIT, draft->place.name, serial);
        if (file->fd < 0 ? create_new(folder, name, file)
                         : !linkat(AT_FDCWD, nameless, folder, name, AT_SYMLINK_FOLLOW))
            draft->name = xstrdup(name);
        else if (errno != EEXIST)
            return error_errno("cannot create %s", draft->path);
    }
    return NULL;
}

/* NFS and most cluster file systems have no nameless files. */
static struct error *open_draft(struct output_file *file) {
    if (!access("/proc/self/fd", F_OK))
        file->fd = openat(file->draft->place.folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file->fd < 0)
        return name_draft(file);
    file->is_regular = true;
    give_to_caller(file->fd);
    return NULL;
}

/* A file is never written in place: it may be another user's hard link to anything. */
struct error *output_file_create(const char *path, enum output_policy policy,
                                 struct output_file *ret) {
    struct output_draft *draft = xmalloc(sizeof *draft);
    *draft = (struct output_draft){.policy = policy, .path = xstrdup(path)};
    struct output_file file = {.fd = -1, .draft = draft};
    *ret = (struct output_file){.fd = -1};
    struct place *place = &draft->place;
    struct error *error = error_wrap(find_place(path, false, place), "cannot create %s", path);
    if (!error && place->entry >= 0 && (place->is_descriptor || !S_ISREG(place->status.st_mode)))
        error = error_wrap(open_as_it_is(place, ret), "cannot write to %s", path);
    else if (!error)
        error = open_draft(&file);
    alloc_close(&place->entry);
    place->entry = -1;
    if (file.fd >= 0)
        *ret = file;
    else
        end_draft(&file);
    return error;
}

struct error *output_file_keep_draft(struct output_file *file) {
    if (!file->draft)
        return NULL;
    file->draft->is_kept = true;
    return name_draft(file);
}

/* NFS tells of a full disk only when a descriptor is closed. */
static bool is_written(int fd) {
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy < 0 || !close(copy);
}

struct error *output_file_publish(struct output_file *file) {
    struct output_draft *draft = file->draft;
    if (!draft)
        return NULL;
    int folder = draft->place.folder;
    const char *name = draft->place.name;
    if (!is_written(file->fd))
        return error_errno("cannot write %s", draft->path);
    TRY(name_draft(file));
    fcntl(file->fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    if (has_contents(folder, name) &&
        (draft->policy == OUTPUT_KEEP_OLD || output_may_be_recording(folder, name))) {
        TRY(error_wrap(set_aside(folder, name), "cannot create %s", draft->path));
        file->kept_old = true;
    }
    if (renameat(folder, draft->name, folder, name))
        return error_errno("cannot create %s", draft->path);
    draft->is_kept = true;
    end_draft(file);
    return NULL;
}

struct error *output_file_close(struct output_file *file) {
    int fd = file->fd;
    file->fd = -1;
    end_draft(file);
    return fd >= 0 && close(fd) ? error_errno("cannot finish writing") : NULL;
}

struct error *output_file_finish(struct output_file *file, struct error *error) {
    if (!error)
        error = output_file_publish(file);
    return error_first(error, output_file_close(file));
}

static struct error *find_folder(const char *path, struct place *ret) {
    struct error *error = find_place(path, true, ret);
    if (!error && (ret->entry < 0 || !S_ISDIR(ret->status.st_mode)))
        error = error_new("something else has that name");
    return error_wrap(error, "cannot create the folder %s", path);
}

struct error *output_folder_create(const char *path) {
    AUTO(place_deinit) struct place place;
    return find_folder(path, &place);
}

struct error *output_folder_open(const char *path, int *ret) {
    AUTO(place_deinit) struct place place;
    TRY(find_folder(path, &place));
    *ret = place.entry;
    place.entry = -1;
    return NULL;
}

/* By way of a rename, so that there is always a link. */
static struct error *link_latest(int folder, const char *name) {
    AUTO_FREE char *fresh = xasprintf(".latest-%d", getpid());
    unlinkat(folder, fresh, 0);
    if (symlinkat(name, folder, fresh))
        return error_errno("cannot make the link " LATEST_RUN);
    AUTO_CLOSE int link = openat(folder, fresh, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (link >= 0 && !fstat(link, &status) && S_ISLNK(status.st_mode))
        give_to_caller(link);
    if (!renameat(folder, fresh, folder, text_base_name(LATEST_RUN)))
        return NULL;
    struct error *error = error_errno("cannot make the link " LATEST_RUN);
    unlinkat(folder, fresh, 0);
    return error;
}

struct error *output_link_latest(const char *name) {
    AUTO(place_deinit) struct place place;
    TRY(find_folder(RUNS_FOLDER, &place));
    return link_latest(place.entry, name);
}

static char *default_stem(const char *command) {
    char date[32] = "";
    struct tm now;
    if (localtime_r(&(time_t){time(NULL)}, &now) &&
        !strftime(date, sizeof date, "%Y%m%d-%H%M%S", &now))
        *date = '\0';
    char *stem = xasprintf("%s-%.*s", date, COMMAND_NAME_LIMIT, text_base_name(command));
    for (char *at = stem; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("+-.", *at))
            *at = '_';
    return stem;
}

struct error *output_file_create_default(const char *command, char **path,
                                         struct output_file *ret) {
    *ret = (struct output_file){.fd = -1};
    AUTO(place_deinit) struct place place;
    TRY(find_folder(RUNS_FOLDER, &place));
    AUTO_FREE char *stem = default_stem(command);
    AUTO_FREE char *name = xasprintf("%s" RECORDING_SUFFIX, stem);
    for (unsigned serial = 2; !create_new(place.entry, name, ret); serial++) {
        if (errno != EEXIST)
            return error_errno("cannot create " RUNS_FOLDER "/%s", name);
        free(name);
        name = xasprintf("%s-%u" RECORDING_SUFFIX, stem, serial);
    }
    /* Some file systems have no links, and the recording can still be named. */
    error_destroy(link_latest(place.entry, name));
    *path = xasprintf(RUNS_FOLDER "/%s", name);
    return NULL;
}
