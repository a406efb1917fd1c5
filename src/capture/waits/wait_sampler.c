#include "capture/waits/wait_sampler.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "capture/rings/priority.h"
#include "capture/waits/sleepers.h"
#include "capture/waits/socket_names.h"
#include "capture/waits/wait_object.h"
#include "perfabi/arch.h"

enum {
    STACK_LIMIT = 64 << 10,
    PAGE_BYTES = 4096,
};

struct message {
    struct sighting sighting;
    /* In the order of their numbers: the call's first argument, where vfork may keep its return
     * address; sp; pc. */
    uint64_t registers[3];
    uint8_t stack[STACK_LIMIT];
};

struct wait_sampler {
    struct drain_feed feed;
    uint32_t attr, stack_bytes;
    struct drain *drain;
    pthread_t thread;
    bool is_running;
    int stop_fd;
    struct sleepers sleepers; /* under the drain's lock */

    /* The thread's. */
    struct blocked_files files;
    struct socket_names sockets;
    struct blocked_python *python;
    VEC(struct sleeper) chosen; /* as they were then */
    u32_list tids;
    uint64_t tick_ns, last_tick_ns; /* the last one's true length, and its time */
    struct message message;
};

static void follow(struct drain_feed *feed, const struct perf_record *record) {
    sleepers_follow(&((struct wait_sampler *)feed)->sleepers, record);
}

struct wait_sampler *wait_sampler_create(uint32_t attr, uint32_t stack_bytes) {
    struct wait_sampler *sampler = xcalloc(1, sizeof *sampler);
    sampler->feed = (struct drain_feed){.fd = -1, .follow = follow};
    sampler->attr = attr;
    sampler->stack_bytes = MIN(stack_bytes, STACK_LIMIT);
    sampler->stop_fd = -1;
    sampler->sleepers.start_ns = sampler->last_tick_ns = clock_ns(CLOCK_MONOTONIC);
    return sampler;
}

void wait_sampler_destroy(struct wait_sampler *sampler) {
    if (!sampler)
        return;
    alloc_close(&sampler->stop_fd);
    sleepers_deinit(&sampler->sleepers);
    socket_names_deinit(&sampler->sockets);
    blocked_files_deinit(&sampler->files);
    vec_free(&sampler->chosen);
    vec_free(&sampler->tids);
    free(sampler);
}

void wait_sampler_read_python(struct wait_sampler *sampler, struct blocked_python *python) {
    sampler->python = python;
}

struct drain_feed *wait_sampler_feed(struct wait_sampler *sampler) {
    return &sampler->feed;
}

/* Alike for threads that are in the same call at the same depth, as stacks begin on a page. */
static uint32_t place_of(const struct blocked_thread *thread) {
    uint64_t parts[] = {thread->pc, thread->sp % PAGE_BYTES};
    return map_hash(parts, sizeof parts);
}

static void add_sample(struct wait_sampler *sampler, struct feed_sink *sink,
                       const struct blocked_thread *thread, size_t stack_size, uint64_t time_ns) {
    struct message *message = &sampler->message;
    const struct perf_arch *arch = perf_arch_of(ARCH_HOST);
    struct perf_record record = {.type = PERF_RECORD_SAMPLE,
                                 .misc = PERF_RECORD_MISC_USER,
                                 .attr = sampler->attr,
                                 .pid = thread->pid,
                                 .tid = thread->tid,
                                 .cpu = UINT32_MAX,
                                 .time_ns = time_ns};
    bool is_in_call = thread->call != BLOCKED_IN_FAULT;
    message->registers[0] = thread->arguments[0];
    message->registers[1] = thread->sp;
    message->registers[2] = thread->pc;
    record.sample = (struct perf_sample){
        .ip = thread->pc,
        .raw = cursor_over(&message->sighting, sizeof message->sighting),
        .regs_abi =
            blocked_thread_is_32_bit(thread) ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
        .regs_mask = (uint64_t)is_in_call << arch->call_register | UINT64_C(1) << arch->sp |
                     UINT64_C(1) << arch->pc,
        .regs = cursor_over(message->registers + !is_in_call, (2 + is_in_call) * sizeof(uint64_t)),
        .stack = cursor_over(message->stack, stack_size),
        .stack_wanted = thread->pc ? MAX(stack_size, 1) : 0,
    };
    sink->add(sink, &record, message, offsetof(struct message, stack) + stack_size);
}

static bool is_chosen(const struct wait_sampler *sampler, int32_t tid) {
    vec_each (chosen, &sampler->chosen)
        if (chosen->key == tid)
            return true;
    return false;
}

/* A holder must be a living thread. One that sleeps is looked at too, to say what it is doing
 * and to close a cycle. */
static void check_holder(struct wait_sampler *sampler, int32_t pid, struct sighting *sighting) {
    const struct sleeper *holder = map_get(&sampler->sleepers.threads, sighting->holder);
    if (!holder || !holder->is_alive || (sighting->kind == SIGHTED_THREAD && holder->pid != pid)) {
        sighting->holder = 0;
        if (sighting->kind == SIGHTED_THREAD || sighting->kind == SIGHTED_MUTEX)
            sighting->kind = SIGHTED_FUTEX;
    } else if (sighting->kind == SIGHTED_MUTEX && holder->is_asleep &&
               !is_chosen(sampler, holder->key)) {
        vec_push(&sampler->chosen, *holder);
    }
}

/* Returns the socket's inode if its name is still to be learnt, else 0. */
static uint64_t name_socket(const struct wait_sampler *sampler, struct sighting *sighting) {
    uint64_t inode;
    if (!socket_names_parse(sighting->object, &inode))
        return 0;
    const char *name = socket_names_get(&sampler->sockets, inode);
    if (name)
        snprintf(sighting->object, sizeof sighting->object, "%s", name);
    return name ? 0 : inode;
}

/* Returns whether to look again: a socket's name is learnt afterwards, or brief waits for it would
 * always be over too soon. */
static bool look(struct wait_sampler *sampler, struct sleeper then) {
    struct blocked_thread thread = {then.pid, then.key};
    enum blocked_result result = blocked_thread_read(&sampler->files, then.pid, then.key, &thread);
    if (result == BLOCKED_AWAKE)
        return false;
    struct message *message = &sampler->message;
    struct sighting *sighting = &message->sighting;
    *sighting = (struct sighting){.kind = result == BLOCKED_SEEN ? SIGHTED_CALL : SIGHTED_REFUSED};
    size_t stack_size = 0;
    if (result == BLOCKED_SEEN) {
        wait_object_find(&thread, sighting);
        stack_size = blocked_thread_copy(&thread, thread.sp, message->stack, sampler->stack_bytes);
        blocked_python_read(sampler->python, then.pid, then.key);
    }

    uint64_t now_ns, inode = name_socket(sampler, sighting);
    struct feed_sink *sink = drain_lock(sampler->drain, &now_ns);
    struct sleeper *sleeper = map_get(&sampler->sleepers.threads, then.key);
    bool has_slept_on = sleeper->switches == then.switches;
    if (result == BLOCKED_REFUSED && sleepers_refused(sleeper, now_ns)) {
        add_sample(sampler, sink, &thread, 0, now_ns);
    } else if (result == BLOCKED_SEEN && has_slept_on) {
        check_holder(sampler, then.pid, sighting);
        sleepers_saw(&sampler->sleepers, sleeper, place_of(&thread),
                     sighting->may_be_mutex || sighting->kind == SIGHTED_MUTEX ||
                         sighting->kind == SIGHTED_THREAD,
                     now_ns);
        sighting->period_ns =
            MAX(sleeper->period_ns, MAX(sampler->sleepers.pause_ns, sampler->tick_ns));
        blocked_python_send(sampler->python, sink, now_ns);
        add_sample(sampler, sink, &thread, stack_size, now_ns);
    }
    drain_unlock(sampler->drain);
    return inode && socket_names_learn(&sampler->sockets, then.key, inode);
}

/* Returns how long to wait for the next. */
static uint64_t tick(struct wait_sampler *sampler) {
    uint64_t now_ns;
    sampler->chosen.count = sampler->tids.count = 0;
    drain_lock(sampler->drain, &now_ns);
    if (!drain_is_crowded(sampler->drain))
        sleepers_choose(&sampler->sleepers, now_ns, &sampler->tids);
    vec_each (tid, &sampler->tids)
        vec_push(&sampler->chosen, *map_get(&sampler->sleepers.threads, (int32_t)*tid));
    uint64_t wait_ns = sleepers_next_tick_ns(&sampler->sleepers, now_ns);
    drain_unlock(sampler->drain);
    sampler->tick_ns = now_ns - sampler->last_tick_ns;
    sampler->last_tick_ns = now_ns;
    for (size_t i = 0; i < sampler->chosen.count; i++)
        if (look(sampler, sampler->chosen.at[i]))
            look(sampler, sampler->chosen.at[i]);
    return wait_ns;
}

/* With slack, the timer would fire together with the target's own, just as those sleeps end. */
static void *run(void *context) {
    struct wait_sampler *sampler = context;
    AUTO(priority_deinit) struct priority priority;
    priority_init(&priority);
    prctl(PR_SET_TIMERSLACK, 1);
    for (struct pollfd stop = {sampler->stop_fd, POLLIN}; !stop.revents;)
        ppoll(&stop, 1, &(struct timespec){.tv_nsec = (long)tick(sampler)}, NULL);
    tick(sampler);
    return NULL;
}

static void adopt_threads(struct sleepers *sleepers, int32_t pid) {
    AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (*entry->d_name != '.')
            sleepers_adopt(sleepers, pid, (int32_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

struct error *wait_sampler_start(struct wait_sampler *sampler, struct drain *drain,
                                 const u32_list *pids) {
    if (!sampler)
        return NULL;
    sampler->drain = drain;
    drain_lock(drain, &sampler->last_tick_ns);
    vec_each (pid, pids)
        adopt_threads(&sampler->sleepers, (int32_t)*pid);
    drain_unlock(drain);
    sampler->stop_fd = eventfd(0, EFD_CLOEXEC);
    sampler->is_running =
        sampler->stop_fd >= 0 && !(errno = pthread_create(&sampler->thread, NULL, run, sampler));
    return sampler->is_running ? NULL : error_errno("cannot start the thread that samples waits");
}

void wait_sampler_tell_stack(struct wait_sampler *sampler, int32_t tid, uint32_t stack) {
    if (!sampler->is_running)
        return;
    uint64_t now_ns;
    drain_lock(sampler->drain, &now_ns);
    struct sleeper *sleeper = map_get(&sampler->sleepers.threads, tid);
    sleeper->streak = sleeper->stack == stack ? sleeper->streak + 1 : 0;
    sleeper->stack = stack;
    drain_unlock(sampler->drain);
}

void wait_sampler_stop(struct wait_sampler *sampler) {
    if (!sampler || !sampler->is_running)
        return;
    eventfd_write(sampler->stop_fd, 1);
    pthread_join(sampler->thread, NULL);
    sampler->is_running = false;
}
