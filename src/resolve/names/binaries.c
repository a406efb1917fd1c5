#include "resolve/names/binaries.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/text.h"
#include "object/build_id.h"
#include "object/debug_file.h"

enum {
    SPARE_DESCRIPTORS = 32,
    VDSO_LIMIT = 1 << 20
};

struct search {
    const struct binary_query *query;
    enum binary_problem problem;
    struct object *found;
};

static bool is_vdso(const struct binary_query *query) {
    return text_starts_with(query->path, "[vdso");
}

/* The recorder must still be able to read /proc and to open its output. */
static bool leaves_room(int fd) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) || (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur;
}

/* Devices are not compared, as overlayfs and btrfs give stat another than the mapping has. */
static enum binary_problem check_inode(const struct binary_query *query, int fd,
                                       const struct stat *status) {
    if (!query->mmap || !query->mmap->inode)
        return BINARY_UNPROVEN;
    uint64_t modified_ns =
        (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
    /* A time in the future comes from another machine's clock, and says nothing. */
    bool rewritten = query->mapped_realtime_ns && modified_ns > query->mapped_realtime_ns &&
                     modified_ns <= clock_ns(CLOCK_REALTIME);
    /* A rebuilt file often gets the inode number of the one that it replaces. */
    unsigned long generation = 0;
    bool reused = query->mmap->inode_generation && !ioctl(fd, FS_IOC_GETVERSION, &generation) &&
                  (uint32_t)generation != (uint32_t)query->mmap->inode_generation;
    return status->st_ino != query->mmap->inode || rewritten || reused ? BINARY_DIFFERENT
                                                                       : BINARY_FOUND;
}

static bool accept_if_built_alike(struct search *search, struct object *object) {
    const char *wanted = search->query->build_id;
    if (object && (!wanted || build_id_matches(wanted, object_build_id(object)))) {
        search->found = object;
        search->problem = BINARY_FOUND;
    } else if (object) {
        object_destroy(object);
        search->problem = BINARY_DIFFERENT;
    }
    return search->found;
}

/* `trusted` takes a file without a build id on the user's word. */
static bool try_path(struct search *search, const char *path, bool trusted) {
    const struct binary_query *query = search->query;
    struct stat status;
    int fd = path ? object_open_regular(AT_FDCWD, path, 0, &status) : -1;
    if (fd < 0)
        return false;
    search->problem = query->build_id || trusted ? BINARY_FOUND : check_inode(query, fd, &status);
    if (!leaves_room(fd))
        search->problem = BINARY_NO_ROOM;
    if (search->problem != BINARY_FOUND) {
        close(fd);
        return false;
    }
    struct object *object = NULL;
    error_destroy(object_open(fd, query->path, &object));
    search->problem = query->build_id ? BINARY_DIFFERENT : BINARY_NOT_ELF;
    return accept_if_built_alike(search, object);
}

static bool try_below(struct search *search, const char *root, const char *name, bool trusted) {
    AUTO_FREE char *path = xasprintf("%s/%s", root, name);
    return try_path(search, path, trusted);
}

static struct object *open_vdso(void *bytes, size_t size) {
    struct object *object = NULL;
    error_destroy(object_open_memory(bytes, size, "[vdso]", &object));
    return object;
}

/* Every 64-bit process has the same vDSO as sonde. Its section headers come last. */
static struct object *copy_own_vdso(void) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return open_vdso(xmemdup(header, size), size);
}

static struct object *copy_vdso_of(int32_t pid, const struct perf_mmap *mmap) {
    AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);
    AUTO_CLOSE int memory = open(path, O_RDONLY | O_CLOEXEC);
    size_t size = MIN(mmap->size, VDSO_LIMIT);
    void *bytes = xmalloc(size);
    ssize_t got = memory < 0 ? -1 : pread(memory, bytes, size, (off_t)mmap->start);
    return open_vdso(bytes, (size_t)MAX(got, 0));
}

/* A file in memory has no path but a descriptor: the process's, or for an agent our own. */
static bool try_descriptors(struct search *search, int32_t pid) {
    AUTO_FREE char *pattern = xasprintf("/proc/{self,%d}/fd/*", pid);
    AUTO(globfree) glob_t links = {0};
    if (!text_starts_with(search->query->path, "/memfd:") ||
        glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &links))
        return false;
    for (size_t i = 0; i < links.gl_pathc && !search->found; i++) {
        char target[PATH_MAX] = "";
        if (readlink(links.gl_pathv[i], target, sizeof target - 1) > 0 &&
            text_starts_with(target, search->query->path))
            try_path(search, links.gl_pathv[i], false);
    }
    return search->found;
}

enum binary_problem binary_pin(const struct binary_query *query, int32_t pid, struct object **ret) {
    struct search search = {query, BINARY_MISSING};
    const struct perf_mmap *mmap = query->mmap;
    AUTO_FREE char *root = xasprintf("/proc/%d/root", pid);
    AUTO_FREE char *mapping = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mmap->start,
                                        mmap->start + mmap->size);
    /* An ordinary user may not follow map_files, but may reach a deleted program through exe. */
    AUTO_FREE char *program = xasprintf("/proc/%d/exe", pid);
    if (is_vdso(query)) {
        accept_if_built_alike(&search,
                              mmap->start > UINT32_MAX ? copy_own_vdso() : copy_vdso_of(pid, mmap));
    } else if (try_path(&search, mapping, false) || try_below(&search, root, query->path, false)) {
        object_set_root(search.found, root);
    } else if (!try_path(&search, query->path, false)) {
        enum binary_problem problem = search.problem;
        if (!try_descriptors(&search, pid) && !try_path(&search, program, false))
            return problem;
    }
    *ret = search.found;
    return search.problem;
}

char *binary_cache_path(const char *build_id, const char *name) {
    const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    if (!build_id || strlen(build_id) <= 2 || (!folder && !home))
        return NULL;
    return xasprintf("%s%s/.build-id/%.2s/%s%s%s", folder ? folder : home, folder ? "" : "/.debug",
                     build_id, build_id + 2, *name ? "/" : "", name);
}

static bool try_cache(struct search *search) {
    /* Before Linux 4.8 the entry was the file itself, not a folder. */
    const char *names[] = {is_vdso(search->query) ? "vdso" : "elf", ""};
    for (size_t i = 0; i < COUNT_OF(names) && !search->found; i++) {
        AUTO_FREE char *path = binary_cache_path(search->query->build_id, names[i]);
        try_path(search, path, false);
    }
    return search->found;
}

/* The folder may mirror the machine's root, or just hold the files. */
static bool try_symfs(struct search *search) {
    const struct binary_query *query = search->query;
    return query->symfs && (try_below(search, query->symfs, query->path, true) ||
                            (query->build_id &&
                             try_below(search, query->symfs, text_base_name(query->path), false)));
}

enum binary_problem binary_find(const struct binary_query *query, struct object **ret) {
    struct search search = {query, BINARY_MISSING};
    if (is_vdso(query) && query->build_id)
        accept_if_built_alike(&search, copy_own_vdso());
    if (!search.found && !try_symfs(&search) && !try_cache(&search) &&
        !(*query->path == '/' && try_path(&search, query->path, false)))
        accept_if_built_alike(&search, debug_file_by_build_id(query->build_id, query->symfs));
    if (search.found && query->symfs)
        object_set_root(search.found, query->symfs);
    *ret = search.found;
    return search.problem;
}

const char *binary_problem_text(enum binary_problem problem) {
    static const char *const texts[] = {
        [BINARY_FOUND] = "was found",
        [BINARY_MISSING] = "was not found or cannot be read",
        [BINARY_DIFFERENT] = "does not match the build that was recorded",
        [BINARY_UNPROVEN] = "was recorded with no build id or inode to check it by",
        [BINARY_NOT_ELF] = "is not an ELF file",
        [BINARY_NO_ROOM] = "was not opened, as descriptors ran short (raise ulimit -n)",
        [BINARY_OVERWRITTEN] = "was overwritten while it was in use",
    };
    return texts[problem];
}
