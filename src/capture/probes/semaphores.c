#include "capture/probes/semaphores.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/file.h"

enum {
    LOADING_LIMIT_S = 5, /* in case a library that we expect never comes */
    SYSCALL_STOP = SIGTRAP | 0x80,
};

struct semaphore {
    struct {
        const struct probe_file *file; /* not to be followed once the files are released */
        uint64_t file_offset;
    } key;
    dev_t device;
    ino_t inode;
    uint64_t distance; /* from the start of the file's first mapping */
    uint16_t sites;    /* the kernel will lower it once for each */
    bool is_pending;
};

struct semaphores {
    MAP(struct semaphore) all;
    struct strtab probes;  /* their names */
    bool are_out_of_reach; /* some are */
    pid_t follower;        /* 0 if there is none */
};

/* The address at which an earlier writable segment maps the semaphore's page too; or 0. */
static uint64_t find_copy(const struct object *object, uint64_t file_offset) {
    uint64_t in_page = (uint64_t)getpagesize() - 1;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(object_elf(object), i, &segment); i++) {
        uint64_t end = segment.p_offset + segment.p_filesz;
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W) ||
            file_offset < (segment.p_offset & ~in_page) || file_offset > ((end - 1) | in_page))
            continue;
        bool is_own = file_offset >= segment.p_offset && file_offset < end;
        return is_own ? 0 : file_offset - segment.p_offset + segment.p_vaddr;
    }
    return 0;
}

static bool becomes_read_only(const struct object *object, uint64_t elf_addr) {
    GElf_Phdr relro;
    return object_segment(object, PT_GNU_RELRO, &relro) && elf_addr >= relro.p_vaddr &&
           (elf_addr | ((uint64_t)getpagesize() - 1)) < relro.p_vaddr + relro.p_memsz;
}

static bool is_among(const probe_file_list *files, const struct probe_file *file) {
    vec_each (other, files)
        if (*other == file)
            return true;
    return false;
}

static void add_site(struct semaphores *semaphores, const struct site_place *place,
                     const probe_file_list *loaded, bool is_launched) {
    const struct probe_file *file = place->key.file;
    uint64_t elf_addr = 0, first_addr = 0;
    bool is_in_reach =
        object_addr_of_offset(file->object, place->semaphore_offset, &elf_addr) &&
        object_addr_of_offset(file->object, 0, &first_addr) && is_among(loaded, file) &&
        becomes_read_only(file->object, find_copy(file->object, place->semaphore_offset));
    semaphores->are_out_of_reach |= !is_in_reach;
    struct semaphore *semaphore = map_put(&semaphores->all, file, place->semaphore_offset);
    semaphore->device = file->device;
    semaphore->inode = file->inode;
    semaphore->distance = elf_addr - first_addr;
    semaphore->sites++;
    semaphore->is_pending = is_in_reach && is_launched;
}

/* The semaphore's address in a process, or 0 until its segment is mapped. */
static uint64_t locate(const struct semaphore *semaphore, pid_t pid) {
    AUTO_FREE char *maps = file_text("/proc/%d/maps", pid);
    uint64_t runtime_addr = 0;
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
        char *after;
        uint64_t start = strtoull(line, &after, 16);
        if (!strchr(after, '/'))
            continue;
        uint64_t end = strtoull(after + 1, &after, 16);
        AUTO_FREE char *link =
            xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
        struct stat status;
        if (stat(link, &status) || status.st_dev != semaphore->device ||
            status.st_ino != semaphore->inode)
            continue;
        runtime_addr = runtime_addr ? runtime_addr : start + semaphore->distance;
        uint64_t file_offset = strtoull(after + strlen(" rw-p"), NULL, 16) + runtime_addr - start;
        if (runtime_addr >= start && runtime_addr < end && after[2] == 'w' &&
            file_offset == semaphore->key.file_offset)
            return runtime_addr;
    }
    return 0;
}

static bool try_raise(const struct semaphore *semaphore, pid_t pid) {
    off_t at = (off_t)locate(semaphore, pid);
    AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);
    AUTO_CLOSE int memory = at ? open(path, O_RDWR | O_CLOEXEC) : -1;
    uint16_t value;
    if (memory < 0 || pread(memory, &value, sizeof value, at) != sizeof value)
        return false;
    value = MAX(value, semaphore->sites);
    return pwrite(memory, &value, sizeof value, at) == sizeof value;
}

/* Whether none is left. One at a time, so that a stop costs one look at the mappings. */
static bool raise_pending(struct semaphores *semaphores, pid_t pid) {
    vec_each (semaphore, &semaphores->all) {
        if (semaphore->is_pending && !try_raise(semaphore, pid))
            return false;
        semaphore->is_pending = false;
    }
    return true;
}

/* However the follower ends, the kernel then detaches the command, which goes on. */
static bool follow_loading(struct semaphores *semaphores, pid_t pid) {
    bool is_loading = false;
    for (int status;
         TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) == pid && WIFSTOPPED(status);) {
        int event = status >> 16;
        long signal = event || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
        if (event == PTRACE_EVENT_STOP)
            return false;
        if (event == PTRACE_EVENT_EXEC) {
            is_loading = true;
            alarm(LOADING_LIMIT_S);
        }
        if (is_loading && !signal && raise_pending(semaphores, pid))
            return !ptrace(PTRACE_DETACH, pid, 0L, 0L);
        ptrace(is_loading ? PTRACE_SYSCALL : PTRACE_CONT, pid, 0L, signal);
    }
    return false;
}

/* A process of its own, as a thread's ptrace stops would be reported to all who wait for the
 * command. Closing its descriptors tells that it has hold of the command. */
static _Noreturn void be_follower(struct semaphores *semaphores, pid_t pid) {
    sigset_t all_but_alarm;
    sigfillset(&all_but_alarm);
    sigdelset(&all_but_alarm, SIGALRM);
    sigprocmask(SIG_SETMASK, &all_but_alarm, NULL);
    (void)signal(SIGALRM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    bool has_hold =
        !ptrace(PTRACE_SEIZE, pid, 0L, (long)(PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD));
    closefrom(0);
    _exit(!(has_hold && follow_loading(semaphores, pid)));
}

static void start_follower(struct semaphores *semaphores, pid_t pid) {
    int ready[2];
    pid_t follower = -1;
    if (!pipe2(ready, O_CLOEXEC)) {
        if (!(follower = fork()))
            be_follower(semaphores, pid);
        close(ready[1]);
        char none;
        (void)TEMP_FAILURE_RETRY(read(ready[0], &none, 1));
        close(ready[0]);
    }
    semaphores->follower = MAX(follower, 0);
    semaphores->are_out_of_reach |= follower < 0;
}

struct semaphores *semaphores_create(const struct probe_plan *plan, struct probe_files *files,
                                     const struct trace_scope *scope) {
    struct semaphores found = {0};
    bool is_launched = scope->command_pid && !scope->pid_count && !scope->cgroup;
    vec_each (place, &plan->places) {
        if (!place->semaphore_offset ||
            !find_copy(place->key.file->object, place->semaphore_offset))
            continue;
        add_site(&found, place, probe_files_of_target(files), is_launched);
        vec_each (action, &plan->table.sites.at[map_index(&plan->places, place)].actions)
            if (action->role == ROLE_SDT)
                strtab_add(&found.probes, plan->table.probes.at[action->probe].name);
    }
    if (!found.all.count)
        return NULL;
    bool any_pending = false;
    vec_each (semaphore, &found.all)
        any_pending |= semaphore->is_pending;
    if (any_pending)
        start_follower(&found, scope->command_pid);
    return xmemdup(&found, sizeof found);
}

static void reap_follower(struct semaphores *semaphores) {
    int status = -1;
    (void)TEMP_FAILURE_RETRY(waitpid(semaphores->follower, &status, 0));
    semaphores->are_out_of_reach |= status != 0;
    semaphores->follower = 0;
}

void semaphores_destroy(struct semaphores *semaphores) {
    if (!semaphores)
        return;
    if (semaphores->follower) {
        kill(semaphores->follower, SIGKILL);
        reap_follower(semaphores);
    }
    map_free(&semaphores->all);
    strtab_deinit(&semaphores->probes);
    free(semaphores);
}

char *semaphores_warning(struct semaphores *semaphores, bool other_programs_started) {
    if (semaphores->follower)
        reap_follower(semaphores);
    if (!semaphores->are_out_of_reach && !other_programs_started)
        return NULL;
    AUTO(vec_free) text_list names = {0};
    vec_each (entry, &semaphores->probes.entries)
        vec_push(&names, entry->text);
    AUTO_FREE char *list = probe_name_list(&names);
    return xasprintf("probes that cannot fire where a later exec or dlopen loads their file, as "
                     "the kernel misplaces their semaphores (link with -z "
                     "separate-loadable-segments, or attach with -p): %s",
                     list);
}
