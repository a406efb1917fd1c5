#include "capture/waits/blocked_python.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/messages.h"
#include "agent/python/walk.h"
#include "base/buffer.h"
#include "capture/waits/blocked_thread.h"

enum {
    BLOCK_BYTES = 2048,
    BLOCKS = 64,
    THREAD_STATES = 4096,
};

struct blocked_python {
    struct python_walk walk;
    uint32_t attr;
    pthread_mutex_t lock;
    MAP(struct python_process {
        int32_t key;
        struct python_target target;
    }) processes; /* under the lock */
    uint64_t described[PYTHON_DESCRIBED], thread_states[THREAD_STATES];

    /* Of the last reading. */
    struct blocked_thread thread;
    uint64_t block_numbers[BLOCKS];
    uint8_t blocks[BLOCKS][BLOCK_BYTES];
    struct buffer codes; /* each after its size */
};

struct blocked_python *blocked_python_create(uint32_t attr) {
    struct blocked_python *python = xcalloc(1, sizeof *python);
    python->attr = attr;
    pthread_mutex_init(&python->lock, NULL);
    return python;
}

void blocked_python_destroy(struct blocked_python *python) {
    if (!python)
        return;
    map_free(&python->processes);
    buffer_deinit(&python->codes);
    free(python);
}

void blocked_python_set(struct blocked_python *python, int32_t pid,
                        const struct python_target *target) {
    pthread_mutex_lock(&python->lock);
    map_put(&python->processes, pid)->target = *target;
    pthread_mutex_unlock(&python->lock);
}

/* A system call for each member would outlast most sleeps, so whole blocks are read. */
static bool python_copy(struct python_walk *walk, uint64_t addr, void *ret, uint32_t size) {
    struct blocked_python *python = (struct blocked_python *)walk;
    uint64_t number = addr / BLOCK_BYTES, index = number % BLOCKS;
    if (!number || addr % BLOCK_BYTES + size > BLOCK_BYTES)
        return blocked_thread_copy(&python->thread, addr, ret, size) == size;
    if (python->block_numbers[index] != number &&
        !blocked_thread_copy(&python->thread, number * BLOCK_BYTES, python->blocks[index],
                             BLOCK_BYTES))
        return false;
    python->block_numbers[index] = number;
    memcpy(ret, python->blocks[index] + addr % BLOCK_BYTES, size);
    return true;
}

static void python_repeat(struct python_walk *walk, uint32_t limit, python_step *step) {
    while (limit-- && step(walk))
        continue;
}

static bool python_send_code(struct python_walk *walk, uint32_t size) {
    struct buffer *codes = &((struct blocked_python *)walk)->codes;
    buffer_varint(codes, size);
    buffer_bytes(codes, &walk->code, size);
    return true;
}

static uint64_t *python_described(struct python_walk *walk, uint32_t index) {
    return &((struct blocked_python *)walk)->described[index];
}

/* Takes back the descriptions of a reading that was not sent. */
static void discard_codes(struct blocked_python *python) {
    for (struct cursor codes = cursor_over(python->codes.at, python->codes.count); codes.left;) {
        struct cursor code = cursor_split(&codes, cursor_varint(&codes), 1);
        python->described[cursor_u64(&code) % PYTHON_DESCRIBED] = 0;
    }
    python->codes.count = 0;
}

/* The kernel does not give out a thread's pointer, but glibc's list of robust mutexes lies in the
 * thread's descriptor. */
void blocked_python_read(struct blocked_python *python, int32_t pid, int32_t tid) {
    if (!python)
        return;
    struct python_walk *walk = &python->walk;
    discard_codes(python);
    walk->stack.count = 0;
    pthread_mutex_lock(&python->lock);
    const struct python_process *process = map_get(&python->processes, pid);
    walk->target = process ? process->target : (struct python_target){0};
    pthread_mutex_unlock(&python->lock);
    size_t size;
    if (!walk->target.runtime || syscall(SYS_get_robust_list, tid, &walk->descriptor, &size))
        return;
    python->thread = (struct blocked_thread){pid, tid};
    memset(python->block_numbers, 0, sizeof python->block_numbers);
    uint64_t *thread_state = &python->thread_states[(uint32_t)tid % THREAD_STATES];
    walk->thread = *thread_state;
    python_walk(walk);
    *thread_state = walk->thread;
}

static void send(struct blocked_python *python, struct feed_sink *sink, uint64_t time_ns,
                 enum agent_message_kind kind, struct cursor payload) {
    struct perf_record record = {.type = PERF_RECORD_SAMPLE,
                                 .attr = python->attr,
                                 .pid = python->thread.pid,
                                 .tid = python->thread.tid,
                                 .time_ns = time_ns,
                                 .sample = {.period = kind, .raw = payload}};
    sink->add(sink, &record, payload.at, payload.left);
}

void blocked_python_send(struct blocked_python *python, struct feed_sink *sink, uint64_t time_ns) {
    if (!python || !python->walk.stack.count)
        return;
    for (struct cursor codes = cursor_over(python->codes.at, python->codes.count); codes.left;)
        send(python, sink, time_ns, AGENT_PYTHON_CODE,
             cursor_split(&codes, cursor_varint(&codes), 1));
    python->codes.count = 0;
    send(python, sink, time_ns, AGENT_PYTHON_STACK,
         cursor_over(&python->walk.stack, python_stack_size(&python->walk)));
}
