/* Does what a processor with precise sampling does, by stepping through a child of its own.
 *   stacks_skid SKID chain|bare|saved OUT
 * writes a perf.data whose addresses are SKID instructions older than their stacks. `bare` leaves
 * out the user's chain, as perf's --call-graph dwarf does; with `saved`, all registers are as old
 * as the address. It prints how many of the addresses are in leaf_a. x86-64 only. */
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

enum {
    STEPS = 6000,
    PERIOD = 7,
    HISTORY = 64,
    COPY_BYTES = 4096,
    RECORD_HEADER_ATTR = 64,
    REGISTERS = 0xff01ff, /* the 17 general ones, of which bp, sp and ip are the 7th to 9th */
};

static volatile long sink;

#define LEAF(name, words)                                                                          \
    FRAME __attribute__((section("code_" #name))) void name(void) {                                \
        volatile long frame[words];                                                                \
        for (int i = 0; i < 8; i++)                                                                \
            frame[i] = sink;                                                                       \
        sink = frame[0];                                                                           \
    }
LEAF(leaf_a, 20)
LEAF(leaf_b, 40)
extern const char leaf_a_start[] __asm__("__start_code_leaf_a");
extern const char leaf_a_end[] __asm__("__stop_code_leaf_a");

FRAME void middle_a(void) {
    leaf_a();
    sink++;
}

FRAME void middle_b(void) {
    volatile long frame[3] = {sink};
    leaf_b();
    sink = frame[0];
}

FRAME void work(void) {
    for (;;) {
        middle_a();
        middle_b();
    }
}

static FILE *out;

static void put_record(uint32_t type, const void *body, size_t size) {
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER, (uint16_t)(8 + size)};
    if (fwrite(&header, 8, 1, out) != 1 || fwrite(body, size, 1, out) != 1)
        exit(1);
}

static void put_event(void) {
    struct {
        struct perf_event_attr attr;
        uint64_t id;
    } event = {{.size = sizeof event.attr,
                .sample_period = 1,
                .precise_ip = 2,
                .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN |
                               PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                .sample_regs_user = REGISTERS,
                .sample_stack_user = COPY_BYTES},
               1};
    if (fwrite("PERFILE2\x10\0\0\0\0\0\0", 16, 1, out) != 1)
        exit(1);
    put_record(RECORD_HEADER_ATTR, &event, sizeof event);
}

/* The child's are the same as ours. */
static FRAME void put_mappings(int child) {
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[1024]; maps && fgets(line, sizeof line, maps);) {
        char *at, *path = strchr(line, '/');
        struct {
            int32_t pid, tid;
            uint64_t start, size, offset;
            uint32_t major, minor;
            uint64_t inode, generation;
            uint32_t protection, flags;
            char path[1024];
        } map = {child, child, strtoull(line, &at, 16)};
        map.size = strtoull(at + 1, &at, 16) - map.start;
        if (!path || at[3] != 'x')
            continue;
        map.offset = strtoull(at + 5, &at, 16);
        map.major = strtoul(at, &at, 16);
        map.minor = strtoul(at + 1, &at, 16);
        map.inode = strtoull(at, NULL, 10);
        map.protection = PROT_READ | PROT_EXEC;
        memcpy(map.path, path, strcspn(path, "\n"));
        put_record(PERF_RECORD_MMAP2, &map, sizeof map);
    }
}

static FRAME void put_sample(int child, const char *mode, const struct user_regs_struct *then,
                             const struct user_regs_struct *now) {
    const struct user_regs_struct *saved = strcmp(mode, "saved") ? now : then;
    uint64_t words[COPY_BYTES / 8 + 32] = {then->rip, (uint64_t)child << 32 | (uint64_t)child};
    uint64_t *at = words + 3;
    if (strcmp(mode, "bare") != 0) {
        words[2] = 2;
        *at++ = (uint64_t)PERF_CONTEXT_USER;
        *at++ = now->rip;
    }
    uint64_t state[] = {PERF_SAMPLE_REGS_ABI_64, [7] = saved->rbp, saved->rsp,
                        then->rip, [18] = COPY_BYTES};
    at = mempcpy(at, state, sizeof state);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the child */
    struct iovec from = {(void *)saved->rsp, COPY_BYTES / 2};
    at[COPY_BYTES / 8] = process_vm_readv(child, &(struct iovec){at, COPY_BYTES}, 1, &from, 1, 0);
    put_record(PERF_RECORD_SAMPLE, words, (size_t)(at + COPY_BYTES / 8 + 1 - words) * 8);
}

int main(int argc, char **argv) {
    if (argc != 4 || !(out = fopen(argv[3], "w")))
        return 2;
    int skid = (int)strtol(argv[1], NULL, 10), child = fork(), in_leaf_a = 0;
    if (!child) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) || raise(SIGSTOP))
            _exit(1);
        work();
    }
    put_event();
    put_mappings(child);
    static struct user_regs_struct history[HISTORY];
    for (int step = 0; step < STEPS; step++) {
        struct user_regs_struct *now = &history[step % HISTORY];
        if (waitpid(child, NULL, 0) < 0 || ptrace(PTRACE_GETREGS, child, NULL, now))
            return 1;
        if (step > 500 && step % PERIOD == 0) {
            const struct user_regs_struct *then = &history[(step - skid) % HISTORY];
            put_sample(child, argv[2], then, now);
            in_leaf_a += then->rip >= (uintptr_t)leaf_a_start && then->rip < (uintptr_t)leaf_a_end;
        }
        ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
    }
    kill(child, SIGKILL);
    printf("%d\n", in_leaf_a);
    return fclose(out) != 0;
}
