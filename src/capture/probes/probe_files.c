#include "capture/probes/probe_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/probes/library_path.h"
#include "capture/probes/near_names.h"

enum {
    TEXT_LIMIT = 256 << 20,
    CGROUP_DEPTH_LIMIT = 32,
};

struct probe_files {
    const struct trace_scope *scope;
    probe_file_list all; /* owned */
    probe_file_list target;
    bool target_is_known;
    bool lacks_library;         /* one that is linked was not found */
    struct probe_file *program; /* the command's; may be NULL */
    VEC(pid_t) pids;
    struct buffer cache; /* ld.so.cache */
};

struct probe_files *probe_files_create(const struct trace_scope *scope) {
    struct probe_files *files = xcalloc(1, sizeof *files);
    files->scope = scope;
    error_destroy(file_read("/etc/ld.so.cache", TEXT_LIMIT, &files->cache));
    return files;
}

void probe_files_destroy(struct probe_files *files) {
    if (!files)
        return;
    vec_each (file, &files->all) {
        dwarf_cfi_end((*file)->cfi);
        functions_destroy((*file)->functions);
        object_destroy((*file)->object);
        close((*file)->fd);
        free(*file);
    }
    vec_free(&files->all);
    vec_free(&files->target);
    vec_free(&files->pids);
    buffer_deinit(&files->cache);
    free(files);
}

const char *probe_file_name(const struct probe_file *file) {
    return text_base_name(object_path(file->object));
}

bool probe_file_list_include(probe_file_list *list, struct probe_file *file) {
    vec_each (other, list)
        if (*other == file)
            return true;
    if (file)
        vec_push(list, file);
    return file;
}

/* Opens `path`, to be known as `shown`. */
static struct error *open_file(struct probe_files *files, const char *path, const char *shown,
                               struct probe_file **ret) {
    struct stat status;
    if (access(path, R_OK))
        return error_errno("cannot open %s", shown);
    AUTO_CLOSE int fd = object_open_regular(AT_FDCWD, path, 0, &status);
    if (fd < 0)
        return error_new("%s is not a program or a library", shown);
    vec_each (known, &files->all)
        if ((*known)->device == status.st_dev && (*known)->inode == status.st_ino) {
            *ret = *known;
            return NULL;
        }
    struct probe_file file = {.fd = fd, .device = status.st_dev, .inode = status.st_ino};
    TRY(object_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), shown, &file.object));
    fd = -1;
    file.functions = functions_create(file.object);
    *ret = xmemdup(&file, sizeof file);
    vec_push(&files->all, *ret);
    return NULL;
}

/* NULL unless it is a file that this machine can run. */
static struct probe_file *try_file(struct probe_files *files, const char *path, const char *shown) {
    struct probe_file *file = NULL;
    error_destroy(open_file(files, path, shown, &file));
    return file && object_arch(file->object) == ARCH_HOST ? file : NULL;
}

static struct probe_file *try_in_folders(struct probe_files *files, const owned_text_list *folders,
                                         const char *name) {
    vec_each (folder, folders) {
        AUTO_FREE char *path = xasprintf("%s/%s", *folder, name);
        struct probe_file *file = try_file(files, path, path);
        if (file)
            return file;
    }
    return NULL;
}

/* The file that the shell would run. NULL if that is a script. */
static struct probe_file *try_program(struct probe_files *files, const char *name) {
    if (strchr(name, '/'))
        return try_file(files, name, name);
    const char *variable = getenv("PATH");
    AUTO(text_list_free) owned_text_list folders = {0};
    text_split(variable ? variable : "/bin:/usr/bin", ":", &folders);
    vec_each (folder, &folders) {
        AUTO_FREE char *path = xasprintf("%s/%s", *folder, name);
        if (!access(path, X_OK))
            return try_file(files, path, path);
    }
    return NULL;
}

/* The cache may have several builds of a library, among which the loader picks by processor. */
static bool add_cached(struct probe_files *files, const char *name, probe_file_list *ret) {
    AUTO(text_list_free) owned_text_list paths = {0};
    library_cache_find(cursor_over(files->cache.at, files->cache.count), name, &paths);
    bool found = false;
    vec_each (path, &paths)
        found |= probe_file_list_include(ret, try_file(files, *path, *path));
    return found;
}

static void add_needed(struct probe_files *files, const char *name, const struct object *user,
                       const struct object *program, probe_file_list *ret) {
    vec_each (file, ret) {
        const char *soname = object_soname((*file)->object);
        if (soname && !strcmp(soname, name))
            return;
    }
    if (strchr(name, '/')) {
        probe_file_list_include(ret, try_file(files, name, name));
        return;
    }
    AUTO(text_list_free) owned_text_list folders = {0};
    library_folders(user, program, &folders);
    if (probe_file_list_include(ret, try_in_folders(files, &folders, name)) ||
        add_cached(files, name, ret))
        return;
    library_system_folders(&folders);
    files->lacks_library |= !probe_file_list_include(ret, try_in_folders(files, &folders, name));
}

/* Appends the program, and then its libraries in the loader's order. */
static void add_linked(struct probe_files *files, struct probe_file *program,
                       probe_file_list *ret) {
    size_t next = ret->count;
    if (!probe_file_list_include(ret, program))
        return;
    const char *variable = getenv("LD_PRELOAD");
    AUTO(text_list_free) owned_text_list preloaded = {0};
    text_split(variable ? variable : "", ": ", &preloaded);
    vec_each (name, &preloaded)
        add_needed(files, *name, program->object, program->object, ret);
    for (; next < ret->count; next++) {
        const struct object *user = ret->at[next]->object;
        AUTO(vec_free) text_list needed = {0};
        library_dynamic_texts(user, DT_NEEDED, &needed);
        vec_each (name, &needed)
            add_needed(files, *name, user, program->object, ret);
    }
}

static void add_mapped(struct probe_files *files, pid_t pid, probe_file_list *ret) {
    AUTO_FREE char *maps = file_text("/proc/%d/maps", pid);
    AUTO_FREE char *root = xasprintf("/proc/%d/root", pid);
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
        char *after;
        uint64_t start = strtoull(line, &after, 16);
        char *path = strchr(after, '/');
        if (!path)
            continue;
        uint64_t end = strtoull(after + 1, &after, 16);
        if (!text_starts_with(after, " r-x"))
            continue;
        if (text_ends_with(path, " (deleted)"))
            path[strlen(path) - strlen(" (deleted)")] = '\0';
        AUTO_FREE char *link =
            xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
        size_t count_before = files->all.count;
        struct probe_file *file = try_file(files, link, path);
        if (probe_file_list_include(ret, file) && files->all.count > count_before)
            object_set_root(file->object, root);
    }
}

static void add_cgroup_pids(struct probe_files *files, const char *folder, unsigned depth) {
    AUTO_FREE char *text = file_text("%s/cgroup.procs", folder);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            vec_push(&files->pids, (pid_t)strtol(line, NULL, 10));
    DIR *children = text && depth < CGROUP_DEPTH_LIMIT ? opendir(folder) : NULL;
    if (!children)
        return;
    for (const struct dirent *entry; (entry = readdir(children));)
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.') {
            AUTO_FREE char *child = xasprintf("%s/%s", folder, entry->d_name);
            add_cgroup_pids(files, child, depth + 1);
        }
    closedir(children);
}

const probe_file_list *probe_files_of_target(struct probe_files *files) {
    const struct trace_scope *scope = files->scope;
    if (files->target_is_known)
        return &files->target;
    files->target_is_known = true;
    for (size_t i = 0; i < scope->pid_count; i++)
        vec_push(&files->pids, scope->pids[i]);
    if (scope->cgroup)
        add_cgroup_pids(files, scope->cgroup, 0);
    vec_each (pid, &files->pids)
        add_mapped(files, *pid, &files->target);
    /* With -p, a command only says for how long to record. */
    if (scope->command && scope->command[0] && !scope->pid_count) {
        files->program = try_program(files, scope->command[0]);
        add_linked(files, files->program, &files->target);
    }
    return &files->target;
}

void probe_files_seen_by(struct probe_files *files, struct probe_file *file, probe_file_list *ret) {
    const probe_file_list *target = probe_files_of_target(files);
    vec_each (other, target)
        probe_file_list_include(ret, *other);
    add_linked(files, file, ret);
}

bool probe_files_target_is_all(const struct probe_files *files) {
    return !files->lacks_library && !files->scope->cgroup && !files->scope->whole_machine;
}

/* Symbolic links are followed as the process would, and so cannot lead out of its root. */
static struct probe_file *try_in_root(struct probe_files *files, pid_t pid, const char *path) {
    AUTO_FREE char *root_path = xasprintf("/proc/%d/root", pid);
    AUTO_CLOSE int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
    return fd < 0 ? NULL : try_file(files, link, path);
}

static struct error *find_by_path(struct probe_files *files, const char *path,
                                  probe_file_list *ret) {
    bool found = false;
    /* What a process has mapped counts even if the path leads to a newer file by now. */
    AUTO_FREE char *real_path = realpath(path, NULL);
    vec_each (file, &files->target) {
        const char *mapped = object_path((*file)->object);
        if (!strcmp(mapped, path) || (real_path && !strcmp(mapped, real_path)))
            found |= probe_file_list_include(ret, *file);
    }
    if (path[0] == '/')
        vec_each (pid, &files->pids)
            found |= probe_file_list_include(ret, try_in_root(files, *pid, path));
    if (found)
        return NULL;
    struct probe_file *file = NULL;
    TRY(open_file(files, path, path, &file));
    probe_file_list_include(ret, file);
    return NULL;
}

static bool add_named(const probe_file_list *among, const char *name, probe_file_list *ret) {
    bool found = false;
    vec_each (file, among) {
        const char *soname = object_soname((*file)->object);
        if (library_is_named(probe_file_name(*file), name) ||
            (soname && library_is_named(soname, name)))
            found |= probe_file_list_include(ret, *file);
    }
    return found;
}

/* The command may be a wrapper, such as taskset or mpirun, with the program among its words. */
static bool add_wrapped(struct probe_files *files, const char *name, probe_file_list *ret) {
    AUTO(vec_free) probe_file_list linked = {0};
    const char *const *word = files->scope->command;
    while (word && *word && *++word)
        if (strchr(*word, '/') && !access(*word, X_OK))
            add_linked(files, try_file(files, *word, *word), &linked);
    return add_named(&linked, name, ret);
}

/* One that the program may load later. */
static bool add_loadable(struct probe_files *files, const char *name, probe_file_list *ret) {
    const struct object *program = files->program ? files->program->object : NULL;
    AUTO(text_list_free) owned_text_list folders = {0};
    library_folders(program, program, &folders);
    bool found = false;
    for (size_t i = 0; i < folders.count && !found; i++) {
        DIR *folder = opendir(folders.at[i]);
        if (!folder)
            continue;
        for (const struct dirent *entry; (entry = readdir(folder));)
            if (library_is_named(entry->d_name, name)) {
                AUTO_FREE char *path = xasprintf("%s/%s", folders.at[i], entry->d_name);
                found |= probe_file_list_include(ret, try_file(files, path, path));
            }
        closedir(folder);
    }
    return found;
}

struct error *probe_files_find(struct probe_files *files, const char *name, probe_file_list *ret) {
    const probe_file_list *target = probe_files_of_target(files);
    if (strchr(name, '/'))
        return find_by_path(files, name, ret);
    if (add_named(target, name, ret) || add_wrapped(files, name, ret) ||
        probe_file_list_include(ret, try_file(files, name, name)) ||
        add_loadable(files, name, ret) || probe_file_list_include(ret, try_program(files, name)) ||
        add_cached(files, name, ret))
        return NULL;
    if (!access(name, F_OK))
        return find_by_path(files, name, ret);

    AUTO(near_names_deinit) struct near_names near = {.pattern = name};
    vec_each (file, target)
        near_names_offer(&near, probe_file_name(*file));
    AUTO_FREE char *hint = near_names_sentence(&near);
    return error_new("cannot find a program or library named '%s': give its path%s", name, hint);
}
