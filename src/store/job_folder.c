#include "store/job_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "store/output_file.h"

#define CLAIM_NAME ".running"
#define JOB_FOLDER_PREFIX "job-"

/* Every rank of the owning job holds a read lock on the first byte, and a write lock on one byte of
 * its own. Whoever gets a write lock on the first is alone, and may set or remove the owner. */
enum {
    OWNER_BYTE = 0,
    FIRST_RANK_BYTE = 1,
    ID_SIZE = 32,
    PAUSE_US = 5000,
    ATTEMPTS = 2000,
};

enum lock_result {
    LOCK_TAKEN,
    LOCK_BUSY,
    LOCK_UNSUPPORTED
};

/* These locks, unlike flock's, reach across the nodes of every cluster file system. */
static enum lock_result lock_byte(int fd, short type, off_t byte) {
    if (!fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1}))
        return LOCK_TAKEN;
    return errno == EAGAIN || errno == EACCES ? LOCK_BUSY : LOCK_UNSUPPORTED;
}

/* False too for another name of some other file, which must not be written to. */
static bool is_current(const struct job_folder *place) {
    struct stat opened, named;
    return !fstat(place->claim, &opened) &&
           !fstatat(place->folder, CLAIM_NAME, &named, AT_SYMLINK_NOFOLLOW) &&
           opened.st_ino == named.st_ino && S_ISREG(named.st_mode) && named.st_nlink == 1;
}

static enum job_clash compare_owner(int claim, const char id[ID_SIZE]) {
    char owner[ID_SIZE];
    bool is_ours = pread(claim, owner, ID_SIZE, 0) == ID_SIZE && !memcmp(owner, id, ID_SIZE);
    return is_ours ? CLASH_NONE : CLASH_OTHER_JOB;
}

/* One attempt on the open claim, which settles nothing if another rank is changing it just now.
 * Where the file system has no locks, nobody can tell that a job has ended, so the first job to
 * write its id keeps the folder for good. */
static struct error *try_claim(struct job_folder *place, const char id[ID_SIZE], bool *settled) {
    enum lock_result alone = lock_byte(place->claim, F_WRLCK, OWNER_BYTE);
    *settled = (alone != LOCK_BUSY || lock_byte(place->claim, F_RDLCK, OWNER_BYTE) == LOCK_TAKEN) &&
               is_current(place);
    if (!*settled)
        return NULL;
    bool is_first =
        alone == LOCK_TAKEN || (alone == LOCK_UNSUPPORTED && !lseek(place->claim, 0, SEEK_END));
    if (is_first && ((alone == LOCK_TAKEN && ftruncate(place->claim, 0)) ||
                     write(place->claim, id, ID_SIZE) != ID_SIZE))
        return error_errno("cannot write " CLAIM_NAME);
    lock_byte(place->claim, F_RDLCK, OWNER_BYTE);
    place->clash = compare_owner(place->claim, id);
    return NULL;
}

static struct error *claim(struct job_folder *place, const char *job, int32_t rank) {
    char id[ID_SIZE] = {0};
    memcpy(id, job, strnlen(job, ID_SIZE));
    for (int attempt = 0; attempt < ATTEMPTS; attempt++, usleep(PAUSE_US)) {
        alloc_close(&place->claim);
        place->claim = openat(place->folder, CLAIM_NAME,
                              O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (place->claim < 0) {
            struct error *error = error_errno("cannot create " CLAIM_NAME);
            if (faccessat(place->folder, CLAIM_NAME, F_OK, 0))
                return error;
            error_destroy(error);
            place->clash = CLASH_OTHER_JOB; /* another user's */
            return NULL;
        }
        bool settled;
        TRY(try_claim(place, id, &settled));
        if (!settled)
            continue;
        if (!place->clash &&
            lock_byte(place->claim, F_WRLCK, (off_t)FIRST_RANK_BYTE + rank) == LOCK_BUSY)
            place->clash = CLASH_SAME_RANK;
        return NULL;
    }
    return error_new("cannot lock " CLAIM_NAME "; remove it if no job is running");
}

/* Leave `ret` also on failure. */
static struct error *enter(const char *path, const char *job, int32_t rank,
                           struct job_folder *ret) {
    *ret = (struct job_folder){.path = xstrdup(path), .folder = -1, .claim = -1};
    TRY(output_folder_open(path, &ret->folder));
    return error_wrap(claim(ret, job, rank), "%s", path);
}

char *job_folder_rank_path(const char *path, int32_t rank) {
    return xasprintf("%s/rank-%d" RECORDING_SUFFIX, path, rank);
}

bool job_folder_is_displaced(int folder, const char *name) {
    struct stat status;
    return text_starts_with(name, JOB_FOLDER_PREFIX) && !fstatat(folder, name, &status, 0) &&
           S_ISDIR(status.st_mode);
}

/* A rank may start after the job that displaced its own has ended. */
static bool is_awaited_in(const char *subfolder, int32_t rank) {
    AUTO_FREE char *file = job_folder_rank_path(subfolder, rank);
    return !access(subfolder, F_OK) && access(file, F_OK);
}

struct error *job_folder_join(const char *path, const char *job, int32_t rank,
                              struct job_folder *ret) {
    /* Held until the subfolder is there, so that the job's other ranks find one or the other. */
    AUTO(job_folder_leave) struct job_folder top;
    TRY(enter(path, job, rank, &top));
    AUTO_FREE char *stem = xasprintf("%s%s" JOB_FOLDER_PREFIX "%s", path,
                                     text_ends_with(path, "/") ? "" : "/", *job ? job : "0");
    if (is_awaited_in(stem, rank))
        top.clash = CLASH_OTHER_JOB;
    if (!top.clash) {
        *ret = top;
        top = (struct job_folder){0};
        return NULL;
    }
    enum job_clash clash = top.clash;
    for (unsigned serial = clash == CLASH_SAME_RANK ? 2 : 1;; serial++) {
        AUTO_FREE char *subfolder = serial > 1 ? xasprintf("%s-%u", stem, serial) : xstrdup(stem);
        struct error *error = enter(subfolder, job, rank, ret);
        if (!error && !ret->clash) {
            ret->clash = serial > 1 ? CLASH_SAME_RANK : clash;
            return NULL;
        }
        job_folder_leave(ret);
        TRY(error);
    }
}

void job_folder_leave(struct job_folder *place) {
    if (!place->path)
        return;
    /* Letting go first, so that of two that leave at once, one is the last. */
    if (place->claim >= 0 && lock_byte(place->claim, F_UNLCK, OWNER_BYTE) == LOCK_TAKEN &&
        lock_byte(place->claim, F_WRLCK, OWNER_BYTE) == LOCK_TAKEN && is_current(place))
        unlinkat(place->folder, CLAIM_NAME, 0);
    alloc_close(&place->claim);
    alloc_close(&place->folder);
    free(place->path);
    *place = (struct job_folder){0};
}
