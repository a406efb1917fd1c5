#include "agent/channel.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "agent/interpose.h"
#include "agent/registers.h"

/* System calls are made by number: the program or another agent may have replaced the C library's
 * functions, and several of those are points at which a thread can be cancelled. */

enum {
    PAUSE_NS = 100000,
    LONG_PAUSE_NS = 1000000,
    PAUSES_OF_PATIENCE = 1000,
    PAGE = 4096, /* or a divisor of its size */
};

enum connection {
    UNTRIED,
    CONNECTING,
    TRIED,
};

static struct {
    enum connection connection;
    bool is_constructed;
    struct agent_channel *shared;
    const char *path;
    uint32_t stalled_at; /* `cells_returned` plus 1, when a wait for a cell was given up */
    int32_t *pid;        /* 0 after a fork; -1 if the recorder knows this process by another */
} self;

uint64_t channel_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void *map(size_t size, int flags, long fd, long offset) {
    void *memory = (void *)syscall(SYS_mmap, NULL, size, (long)(PROT_READ | PROT_WRITE),
                                   (long)flags, fd, offset);
    if (memory == MAP_FAILED)
        return NULL;
    syscall(SYS_madvise, memory, size, MADV_DONTDUMP);
    return memory;
}

void *channel_private_memory(void **memory, size_t size) {
    KEEP_ERRNO;
    void *earlier = __atomic_load_n(memory, __ATOMIC_ACQUIRE);
    void *fresh = earlier ? NULL : map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!fresh)
        return earlier;
    if (!syscall(SYS_madvise, fresh, size, MADV_WIPEONFORK) &&
        __atomic_compare_exchange_n(memory, &earlier, fresh, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return fresh;
    syscall(SYS_munmap, fresh, size);
    return earlier;
}

static void sleep_for(long ns) {
    KEEP_ERRNO;
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = ns}, NULL);
}

void channel_pause(void) {
    sleep_for(PAUSE_NS);
}

static long open_own_file(int access) {
    return syscall(SYS_openat, AT_FDCWD, self.path, access | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* A sanitizer allocates while it starts, when the C library's functions that it replaces are not
 * yet fit to be called. */
extern __attribute__((weak)) size_t __sanitizer_get_heap_size(void);

static void connect_once(void) {
    if (__sanitizer_get_heap_size && !self.is_constructed)
        return;
    KEEP_ERRNO;
    enum connection untried = UNTRIED;
    Dl_info own;
    if (!__atomic_compare_exchange(&self.connection, &untried, &(enum connection){CONNECTING},
                                   false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED) ||
        !dladdr(&self, &own))
        return;
    self.path = own.dli_fname;
    long fd =
        channel_private_memory((void **)&self.pid, sizeof *self.pid) ? open_own_file(O_RDWR) : -1;
    if (fd >= 0) {
        self.shared = map(sizeof *self.shared, MAP_SHARED, fd, AGENT_CHANNEL_OFFSET);
        syscall(SYS_close, fd);
    }
    __atomic_store_n(&self.connection, TRIED, __ATOMIC_RELEASE);
    channel_send(AGENT_HELLO, "", 0, CHANNEL_WAIT);
}

/* In a new pid namespace our ids would name some other process of the recorder's. */
static int32_t find_pid(void) {
    KEEP_ERRNO;
    char text[16] = "";
    long pid = syscall(SYS_getpid);
    syscall(SYS_readlinkat, AT_FDCWD, "/proc/self", text, sizeof text - 1);
    return pid > 1 && (!*text || strtol(text, NULL, 10) == pid) ? (int32_t)pid : -1;
}

const struct agent_channel *channel_get(void) {
    if (__atomic_load_n(&self.connection, __ATOMIC_ACQUIRE) == UNTRIED)
        connect_once();
    if (__atomic_load_n(&self.connection, __ATOMIC_ACQUIRE) != TRIED || !self.shared ||
        __atomic_load_n(&self.shared->is_closed, __ATOMIC_RELAXED))
        return NULL;
    if (!*self.pid)
        *self.pid = find_pid();
    return *self.pid > 0 ? self.shared : NULL;
}

__attribute__((constructor)) static void say_hello(void) {
    self.is_constructed = true;
    channel_get();
}

const char *channel_path(void) {
    channel_get();
    return self.path;
}

bool channel_is_reachable(void) {
    KEEP_ERRNO;
    uint64_t identity = 0;
    long fd = self.shared ? open_own_file(O_RDONLY) : -1;
    if (fd < 0)
        return false;
    syscall(SYS_pread64, fd, &identity, sizeof identity,
            AGENT_CHANNEL_OFFSET + offsetof(struct agent_channel, identity));
    syscall(SYS_close, fd);
    return identity == self.shared->identity;
}

static void ring_doorbell(void) {
    __atomic_add_fetch(&self.shared->doorbell, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &self.shared->doorbell, FUTEX_WAKE, 1);
}

/* A recorder that is stopped or dead holds the program up once, for about a second at most. */
static uint32_t take_cell(bool may_wait) {
    struct agent_channel *shared = self.shared;
    uint32_t returned = 0;
    for (int pauses = 0;; pauses++) {
        uint32_t cell = agent_pool_take(&shared->cell_pool, shared->cell_links, AGENT_CELLS);
        uint32_t latest = __atomic_load_n(&shared->cells_returned, __ATOMIC_RELAXED) + 1;
        if (cell || !may_wait || latest == __atomic_load_n(&self.stalled_at, __ATOMIC_RELAXED))
            return cell;
        if (latest != returned)
            pauses = 0;
        returned = latest;
        if (pauses == PAUSES_OF_PATIENCE || !channel_get()) {
            __atomic_store_n(&self.stalled_at, latest, __ATOMIC_RELAXED);
            return 0;
        }
        ring_doorbell();
        sleep_for(pauses ? LONG_PAUSE_NS : PAUSE_NS);
    }
}

/* A thread's descriptor and its variables lie at the top of its stack. The kernel does the copying,
 * as it stops without a fault where the stack ends; it counts only whole pieces, so there is one
 * for each page.
 */
static uint32_t copy_stack(uintptr_t stack_pointer, char *ret, size_t room) {
    struct iovec pieces[AGENT_BODY_SIZE / PAGE + 1];
    size_t count = 0;
    uintptr_t end = stack_pointer + MIN(room, MIN((uintptr_t)pthread_self() - stack_pointer,
                                                  (uintptr_t)&errno - stack_pointer));
    for (uintptr_t at = stack_pointer, next; at < end; at = next) {
        next = MIN((at | (PAGE - 1)) + 1, end);
        pieces[count++] = (struct iovec){(void *)at, next - at};
    }
    long size = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &(struct iovec){ret, room}, 1L,
                        pieces, count, 0L);
    return (uint32_t)MAX(size, 0);
}

extern __attribute__((weak, visibility("default"))) void sonde_before_stack(void);

static bool send_cell(enum agent_message_kind kind, const void *payload, size_t size,
                      unsigned flags, const void *context) {
    KEEP_ERRNO;
    if (!channel_get())
        return false;
    struct agent_channel *shared = self.shared;
    uint32_t number = take_cell(flags & CHANNEL_WAIT);
    if (!number) {
        __atomic_add_fetch(&shared->dropped, 1, __ATOMIC_RELAXED);
        return false;
    }
    struct agent_cell *cell = &shared->cells[number];
    size_t stack_offset = roundup(size, sizeof(uint64_t));
    cell->pid = *self.pid;
    cell->tid = (int32_t)syscall(SYS_gettid);
    cell->kind = kind;
    cell->payload_size = (uint32_t)size;
    cell->register_mask = cell->stack_size = cell->stack_room = 0;
    memcpy(cell->body, payload, size);
    if (flags & CHANNEL_STACK) {
        cell->register_mask = registers_mask;
        cell->stack_room = MIN(shared->stack_room, AGENT_BODY_SIZE - stack_offset);
        uintptr_t stack_pointer = context ? registers_interrupted(context, cell->registers)
                                          : registers_save(cell->registers);
        cell->stack_size = copy_stack(stack_pointer, cell->body + stack_offset, cell->stack_room);
        if (sonde_before_stack)
            sonde_before_stack();
    }
    cell->time_ns = channel_now_ns();
    agent_list_push(&shared->cell_pool.sent, shared->cell_links, number);
    if (__atomic_add_fetch(&shared->cells_taken, 1, __ATOMIC_RELAXED) % (AGENT_CELLS / 4) == 0)
        ring_doorbell();
    return true;
}

bool channel_send(enum agent_message_kind kind, const void *payload, size_t size, unsigned flags) {
    return send_cell(kind, payload, size, flags, NULL);
}

bool channel_send_interrupted(enum agent_message_kind kind, const void *context) {
    return send_cell(kind, "", 0, CHANNEL_STACK, context);
}

void channel_warn(const char *sentence) {
    channel_send(AGENT_WARNING, sentence, strlen(sentence), CHANNEL_WAIT);
}

uint32_t channel_take_ticket(void) {
    struct agent_channel *shared = self.shared;
    uint32_t ticket = agent_pool_take(&shared->ticket_pool, shared->ticket_links, AGENT_TICKETS);
    if (!ticket)
        __atomic_add_fetch(&shared->dropped, 1, __ATOMIC_RELAXED);
    return ticket;
}

void channel_send_ticket(uint32_t ticket) {
    self.shared->ticket_times_ns[ticket] = channel_now_ns();
    agent_list_push(&self.shared->ticket_pool.sent, self.shared->ticket_links, ticket);
}

void channel_return_ticket(uint32_t ticket) {
    agent_list_push(&self.shared->ticket_pool.spare, self.shared->ticket_links, ticket);
}

uint64_t *channel_take_counters(size_t count, uint32_t *first) {
    if (!channel_get())
        return NULL;
    struct agent_channel *shared = self.shared;
    uint64_t used = __atomic_fetch_add(&shared->counters_used, count, __ATOMIC_RELAXED);
    *first = (uint32_t)used;
    if (used <= AGENT_COUNTERS && count <= AGENT_COUNTERS - used)
        return &shared->counters[used];
    __atomic_add_fetch(&shared->dropped, 1, __ATOMIC_RELAXED);
    return NULL;
}
