/* Which thread and process each tid and pid stands for at this point of a recording, through
 * fork, exec, exit and reuse. What began before the recording is read from /proc when first met. */
#pragma once
#include "model/record.h"
#include "resolve/tasks/space.h"

struct task_process {
    int32_t key; /* the pid */
    process_id id;
    struct space *space; /* NULL until it is needed, and again once the process is long gone */
    VEC(struct mapped_image *) images; /* if live: those that count it as a user */
    image_id program;                  /* 0 until its mapping is seen */
    uint64_t exec_ns;                  /* of its last exec; 0 if none was seen */
    uint32_t threads_alive;
    uint32_t maps_epoch; /* that of the tasks when its mappings were last known to be right */
};

struct task_thread {
    int32_t key; /* the tid */
    thread_id id;
    int32_t pid;
    bool pid_is_guessed, has_exited, has_switched;
    uint64_t samples;
    /* What is known of its next switch off a CPU. */
    bool is_leaving;
    enum thread_state leaving_state;
    stack_id leaving_stack;
};

enum {
    TASKS_RECENTLY_ENDED = 64,
};

/* Set the first four members and zero the rest. Pointers to entries last until the next call. */
struct tasks {
    struct dict *dict;
    struct images *images;
    origin_id origin;
    bool live;

    MAP(struct task_process) processes;
    MAP(struct task_thread) threads;
    uint32_t maps_epoch; /* raise it when mapping records may have been lost */
    int32_t ended_pids[TASKS_RECENTLY_ENDED];
    size_t ended_count;
};

void tasks_deinit(struct tasks *tasks);
/* Takes over the processes of `from` that can still be sampled, with their threads and code. */
void tasks_adopt(struct tasks *tasks, struct tasks *from);

/* `pid` is -1 when only the tid is known. A tid of -1 gives the unknown thread. */
struct task_thread *tasks_thread(struct tasks *tasks, int32_t pid, int32_t tid);
struct space *tasks_space(struct tasks *tasks, int32_t pid);
void tasks_rename(struct tasks *tasks, const struct task_thread *thread, const char *name);
/* Now and then looks at which CPUs the thread may use. */
void tasks_count_sample(struct tasks *tasks, struct task_thread *thread);

/* Each takes the kernel's record of that name. */
void tasks_fork(struct tasks *tasks, const struct perf_record *record);
void tasks_comm(struct tasks *tasks, const struct perf_record *record);
void tasks_mmap(struct tasks *tasks, const struct perf_record *record);
void tasks_exit(struct tasks *tasks, const struct perf_record *record);
