#include "agent/python/frames.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/interpose.h"
#include "agent/python/walk.h"

enum {
    PAGE = 4096, /* or a divisor of its size */
    KNOWN_PAGES = 128,
    READERS = 512, /* threads that can be read at one moment */
};

/* Too large for a thread's stack. Only the pages that are used take memory. */
struct reader {
    struct python_walk walk;
    uint64_t readable[KNOWN_PAGES]; /* in this walk */
};

static struct python_target target;
static uint64_t described[PYTHON_DESCRIBED];
static struct readers {
    bool is_taken[READERS];
    struct reader at[READERS];
} * readers;
static PER_THREAD uint64_t thread_state;

static void *find(const char *name) {
    void *found = dlsym(RTLD_DEFAULT, name);
    if (!found)
        dlerror();
    return found;
}

bool frames_find_interpreter(void) {
    const uint64_t *runtime = find("_PyRuntime");
    if (!runtime)
        return false;
    const unsigned long *exported = find("Py_Version");
    uint32_t version =
        exported ? (uint32_t)*exported
                 : python_early_version(find(PYTHON_SIGN_OF_3_9), find(PYTHON_SIGN_OF_3_10));
    target.runtime = (uintptr_t)runtime;
    target.code_type = (uintptr_t)find("PyCode_Type");
    return python_layout_find(version, runtime, &target.layout) &&
           channel_private_memory((void **)&readers, sizeof *readers);
}

/* The cheapest call that reads memory: it copies the set before it refuses the operation. */
static bool is_readable(uint64_t page) {
    return page && syscall(SYS_rt_sigprocmask, -1L, page, NULL, sizeof(uint64_t)) &&
           errno == EINVAL;
}

/* What this thread's frames refer to stays mapped while it stands still. The states of other
 * threads can vanish at any moment, so the kernel copies those. */
static bool python_copy(struct python_walk *walk, uint64_t addr, void *ret, uint32_t size) {
    if (walk->is_searching)
        return syscall(SYS_process_vm_readv, syscall(SYS_gettid), &(struct iovec){ret, size}, 1L,
                       &(struct iovec){(void *)addr, size}, 1L, 0L) == size;
    uint64_t *readable = ((struct reader *)walk)->readable;
    if (addr < PAGE || addr + size < addr)
        return false;
    for (uint64_t page = addr / PAGE; page * PAGE < addr + size; page++) {
        if (readable[page % KNOWN_PAGES] != page && !is_readable(page * PAGE))
            return false;
        readable[page % KNOWN_PAGES] = page;
    }
    __builtin_memcpy(ret, (const void *)addr, size);
    return true;
}

static void python_repeat(struct python_walk *walk, uint32_t limit, python_step *step) {
    while (limit-- && step(walk))
        continue;
}

static bool python_send_code(struct python_walk *walk, uint32_t size) {
    return channel_send(AGENT_PYTHON_CODE, &walk->code, size, 0);
}

static uint64_t *python_described(struct python_walk *walk, uint32_t index) {
    (void)walk;
    return &described[index];
}

static void send_with(struct reader *reader) {
    struct python_walk *walk = &reader->walk;
    memset(reader->readable, 0, sizeof reader->readable);
    walk->target = target;
    walk->descriptor = (uintptr_t)pthread_self();
    walk->thread = thread_state;
    if (python_walk(walk))
        channel_send(AGENT_PYTHON_STACK, &walk->stack, python_stack_size(walk), 0);
    thread_state = walk->thread;
}

EXPORTED void sonde_before_stack(void) {
    KEEP_ERRNO;
    for (size_t i = 0; readers && i < READERS; i++)
        if (!__atomic_exchange_n(&readers->is_taken[i], true, __ATOMIC_ACQUIRE)) {
            send_with(&readers->at[i]);
            __atomic_store_n(&readers->is_taken[i], false, __ATOMIC_RELEASE);
            return;
        }
}
