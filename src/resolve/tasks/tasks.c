#include "resolve/tasks/tasks.h"

#include <sched.h>

#include "base/file.h"
#include "resolve/tasks/launcher.h"
#include "resolve/tasks/procfs.h"
#include "resolve/tasks/remapped.h"

enum {
    AFFINITY_SAMPLES = 1024,
    AFFINITY_SETS = 8, /* room for 8,192 CPUs */
};

void tasks_deinit(struct tasks *tasks) {
    vec_each (process, &tasks->processes) {
        space_destroy(process->space);
        vec_free(&process->images);
    }
    map_free(&tasks->processes);
    map_free(&tasks->threads);
}

static struct process *entry_of(struct tasks *tasks, const struct task_process *process) {
    return &tasks->dict->processes.at[process->id];
}

static string_id first_name(struct tasks *tasks, int32_t tid) {
    if (tid <= 0)
        return dict_add_string(tasks->dict, tid ? "[unknown]" : "swapper");
    AUTO_FREE char *name = tasks->live ? file_text("/proc/%d/comm", tid) : NULL;
    AUTO_FREE char *number = xasprintf(":%d", tid);
    return dict_add_string(tasks->dict, name ? name : number);
}

static void read_command(struct tasks *tasks, struct process *process) {
    if (!tasks->live || process->pid <= 0)
        return;
    AUTO_FREE char *command = procfs_command(process->pid);
    process->command = dict_add_string(tasks->dict, command);
    if (tasks->dict->origins.at[tasks->origin].rank == NO_RANK)
        process->rank = launcher_rank_of(process->pid, process->rank);
}

static void use_image(struct task_process *process, struct mapped_image *image) {
    vec_each (used, &process->images)
        if (*used == image)
            return;
    vec_push(&process->images, image);
    mapped_image_add_user(image);
}

static void leave_images(struct task_process *process) {
    vec_each (image, &process->images)
        mapped_image_remove_user(*image);
    vec_free(&process->images);
}

/* Takes `space`, which may be NULL. */
static struct task_process *begin_process(struct tasks *tasks, struct process entry,
                                          struct space *space) {
    struct task_process *process = map_put(&tasks->processes, entry.pid);
    space_destroy(process->space);
    leave_images(process);
    *process = (struct task_process){entry.pid, dict_add_process(tasks->dict, entry), space,
                                     .maps_epoch = tasks->maps_epoch};
    return process;
}

static struct task_process *find_process(struct tasks *tasks, int32_t pid) {
    struct task_process *process = map_get(&tasks->processes, pid);
    if (process || pid < 0)
        return process ? process : map_put(&tasks->processes, pid);
    struct process entry = {.origin = tasks->origin,
                            .pid = pid,
                            .rank = tasks->dict->origins.at[tasks->origin].rank,
                            .name = first_name(tasks, pid)};
    if (tasks->live && pid)
        entry.parent_pid = procfs_status_number(pid, "PPid");
    read_command(tasks, &entry);
    return begin_process(tasks, entry, NULL);
}

static struct task_thread *begin_thread(struct tasks *tasks, int32_t pid, struct thread entry) {
    struct task_process *process = find_process(tasks, pid);
    process->threads_alive++;
    entry.process = process->id;
    struct task_thread *thread = map_put(&tasks->threads, entry.tid);
    *thread = (struct task_thread){entry.tid, dict_add_thread(tasks->dict, entry), pid};
    return thread;
}

static struct task_thread *discover_thread(struct tasks *tasks, int32_t pid, int32_t tid) {
    if (pid < 0 && tasks->live && tid)
        pid = procfs_status_number(tid, "Tgid");
    struct thread entry = {.tid = tid, .name = first_name(tasks, tid)};
    struct task_thread *thread = begin_thread(tasks, pid < 0 ? tid : pid, entry);
    thread->pid_is_guessed = pid < 0;
    return thread;
}

struct task_thread *tasks_thread(struct tasks *tasks, int32_t pid, int32_t tid) {
    if (tid < 0)
        return map_put(&tasks->threads, -1);
    struct task_thread *thread = map_get(&tasks->threads, tid);
    if (thread && (pid < 0 || pid == thread->pid))
        return thread;
    if (!thread || !thread->pid_is_guessed)
        return discover_thread(tasks, pid, tid);
    struct task_process *process = find_process(tasks, pid);
    process->threads_alive++;
    tasks->dict->threads.at[thread->id].process = process->id;
    thread->pid = pid;
    thread->pid_is_guessed = false;
    return thread;
}

static void note_program(struct tasks *tasks, struct task_process *process, image_id program) {
    process->program = program;
    if (program && process->id)
        vec_push(&tasks->dict->executions,
                 (struct execution){process->id, program, process->exec_ns});
}

/* An exec maps the executed file before any other, whatever its name. The mappings of a process
 * that was running already come in the order of their addresses. */
static bool is_program(const struct tasks *tasks, const struct task_process *process,
                       image_id image) {
    enum image_kind kind = tasks->dict->images.at[image].kind;
    return kind == IMAGE_PROGRAM || (kind == IMAGE_LIBRARY && process->exec_ns);
}

static void add_mapping(struct tasks *tasks, struct task_process *process, struct space *space,
                        const struct perf_mmap *mmap) {
    const char *program = dict_text(tasks->dict, entry_of(tasks, process)->name);
    struct mapped_image *image = images_open(tasks->images, process->key, mmap, program);
    if (mapped_image_object(image))
        space_map(space, mmap, image);
    else
        remapped_map(
            space, mmap, image,
            &(struct remap_process){tasks->dict, tasks->live ? process->key : 0, process->program});
    if (tasks->live)
        use_image(process, image);
    if (!process->program && is_program(tasks, process, mapped_image_id(image)))
        note_program(tasks, process, mapped_image_id(image));
}

struct maps_reader {
    struct tasks *tasks;
    struct task_process *process;
};

static void visit_mapping(void *context, const struct perf_mmap *mmap) {
    struct maps_reader *reader = context;
    add_mapping(reader->tasks, reader->process, reader->process->space, mmap);
}

struct space *tasks_space(struct tasks *tasks, int32_t pid) {
    struct task_process *process = find_process(tasks, pid);
    if (process->space && process->maps_epoch == tasks->maps_epoch)
        return process->space;
    if (!process->space)
        process->space = space_create();
    process->maps_epoch = tasks->maps_epoch;
    if (tasks->live && pid > 0) {
        struct maps_reader reader = {tasks, process};
        procfs_each_mapping(pid, visit_mapping, &reader);
        remapped_each(pid, visit_mapping, &reader);
    }
    return process->space;
}

void tasks_rename(struct tasks *tasks, const struct task_thread *thread, const char *name) {
    if (thread->key <= 0)
        return;
    struct thread *entry = &tasks->dict->threads.at[thread->id];
    struct process *process = &tasks->dict->processes.at[entry->process];
    entry->name = dict_add_string(tasks->dict, name);
    if (thread->key == thread->pid)
        process->name = entry->name;
}

/* Runtimes pin their threads soon after they start, so the first samples look most often. */
void tasks_count_sample(struct tasks *tasks, struct task_thread *thread) {
    uint64_t count = ++thread->samples;
    if (!tasks->live || thread->key <= 0 || (count & (count - 1) && count % AFFINITY_SAMPLES))
        return;
    cpu_set_t cpus[AFFINITY_SETS];
    if (!sched_getaffinity(thread->key, sizeof cpus, cpus))
        tasks->dict->threads.at[thread->id].cpus_allowed = (uint32_t)CPU_COUNT_S(sizeof cpus, cpus);
}

/* perf describes a process that was already running by a fork marked FORK_EXEC. */
static void fork_process(struct tasks *tasks, const struct perf_record *record, string_id name) {
    bool inherits = !(record->misc & PERF_RECORD_MISC_FORK_EXEC);
    struct space *space =
        inherits ? space_copy(tasks_space(tasks, record->other.pid)) : space_create();
    const struct task_process *parent = find_process(tasks, record->other.pid);
    image_id program = inherits ? parent->program : 0;
    struct process entry = *entry_of(tasks, parent);
    entry.origin = tasks->origin;
    entry.pid = record->pid;
    entry.parent_pid = record->other.pid;
    entry.name = name;
    struct task_process *child = begin_process(tasks, entry, space);
    note_program(tasks, child, program);
    parent = map_get(&tasks->processes, record->other.pid);
    for (size_t i = 0; inherits && i < parent->images.count; i++) {
        vec_push(&child->images, parent->images.at[i]);
        mapped_image_add_user(parent->images.at[i]);
    }
}

void tasks_fork(struct tasks *tasks, const struct perf_record *record) {
    if (record->pid <= 0 || record->tid <= 0)
        return;
    thread_id parent = tasks_thread(tasks, record->other.pid, record->other.tid)->id;
    string_id name = tasks->dict->threads.at[parent].name;
    if (record->pid == record->tid && record->pid != record->other.pid)
        fork_process(tasks, record, name);
    begin_thread(tasks, record->pid,
                 (struct thread){.tid = record->tid, .name = name, .start_ns = record->time_ns});
}

void tasks_comm(struct tasks *tasks, const struct perf_record *record) {
    if (record->pid < 0 || record->tid <= 0)
        return;
    struct task_thread *thread = tasks_thread(tasks, record->pid, record->tid);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        /* A thread other than the first that calls exec takes over the first one's tid. */
        if (thread->has_exited)
            thread = begin_thread(tasks, record->pid,
                                  (struct thread){.tid = record->tid, .start_ns = record->time_ns});
        struct task_process *process = find_process(tasks, record->pid);
        space_destroy(process->space);
        leave_images(process);
        process->space = space_create();
        process->maps_epoch = tasks->maps_epoch;
        process->threads_alive = 1;
        process->program = 0;
        process->exec_ns = record->time_ns;
        read_command(tasks, entry_of(tasks, process));
    }
    tasks_rename(tasks, thread, record->comm);
}

void tasks_mmap(struct tasks *tasks, const struct perf_record *record) {
    struct space *space = tasks_space(tasks, record->pid);
    add_mapping(tasks, find_process(tasks, record->pid), space, &record->mmap);
}

/* A task is still sampled for a moment after its exit record, so its mappings go a little later. */
static void retire(struct tasks *tasks, int32_t pid) {
    int32_t *slot = &tasks->ended_pids[tasks->ended_count++ % TASKS_RECENTLY_ENDED];
    struct task_process *oldest = *slot ? map_get(&tasks->processes, *slot) : NULL;
    if (oldest && !oldest->threads_alive) {
        space_destroy(oldest->space);
        oldest->space = NULL;
    }
    *slot = pid;
}

void tasks_exit(struct tasks *tasks, const struct perf_record *record) {
    struct task_thread *thread = tasks_thread(tasks, record->pid, record->tid);
    if (thread->key <= 0 || thread->has_exited)
        return;
    thread->has_exited = true;
    tasks->dict->threads.at[thread->id].end_ns = record->time_ns;
    struct task_process *process = find_process(tasks, thread->pid);
    if (!process->threads_alive || --process->threads_alive || !tasks->live)
        return;
    leave_images(process);
    /* One that was running before may have threads that were never seen, and maps its files yet. */
    if (!process->exec_ns)
        process->maps_epoch = tasks->maps_epoch - 1;
    retire(tasks, thread->pid);
}

static string_id adopt_string(struct tasks *tasks, const struct tasks *from, string_id string) {
    return dict_add_string(tasks->dict, dict_text(from->dict, string));
}

static void adopt_process(struct tasks *tasks, struct tasks *from, const struct task_process *old) {
    struct process entry = *entry_of(from, old);
    entry.origin = tasks->origin;
    entry.name = adopt_string(tasks, from, entry.name);
    entry.command = adopt_string(tasks, from, entry.command);
    struct task_process *process =
        begin_process(tasks, entry, space_adopt(old->space, tasks->images, from->images, old->key));
    process->threads_alive = old->threads_alive;
    process->maps_epoch = old->maps_epoch;
    process->exec_ns = old->exec_ns;
    vec_each (image, &old->images)
        vec_push(&process->images, images_adopt(tasks->images, from->images, old->key, *image));
    if (old->program)
        note_program(tasks, process, dict_copy_image(tasks->dict, from->dict, old->program));
}

static void adopt_thread(struct tasks *tasks, const struct tasks *from, struct task_thread thread) {
    const struct task_process *process = map_get(&tasks->processes, thread.pid);
    if (!process || (thread.has_exited && process->threads_alive))
        return;
    struct thread entry = from->dict->threads.at[thread.id];
    entry.process = process->id;
    entry.name = adopt_string(tasks, from, entry.name);
    thread.id = dict_add_thread(tasks->dict, entry);
    thread.is_leaving = false;
    *map_put(&tasks->threads, thread.key) = thread;
}

void tasks_adopt(struct tasks *tasks, struct tasks *from) {
    vec_each (process, &from->processes)
        if (process->space && process->id)
            adopt_process(tasks, from, process);
    vec_each (thread, &from->threads)
        if (thread->id)
            adopt_thread(tasks, from, *thread);
    tasks->maps_epoch = from->maps_epoch;
    tasks->ended_count = from->ended_count;
    memcpy(tasks->ended_pids, from->ended_pids, sizeof tasks->ended_pids);
}
