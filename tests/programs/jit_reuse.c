/* Runs two functions in turn at one address of anonymous memory, each in a thread of its name.
 * The argument says how they are announced: `map`, `dump`, `buffered` (a dump that is written out
 * at exit) or `moved` (a dump by which each is loaded elsewhere). Prints the file's path. */
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

enum {
    SIZE = 256,
    TURNS = 4
};

static const char *how;
static char *code;
static FILE *file;

static __attribute__((noinline)) void count_down(long count) {
    while (count--)
        __asm__ volatile("");
}

static void put(const void *bytes, size_t size) {
    if (fwrite(bytes, size, 1, file) != 1)
        exit(EXIT_FAILURE);
}

static void put_prefix(uint32_t kind, size_t body_size) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    put((uint32_t[]){kind, 16 + body_size}, 8);
    put((uint64_t[]){now.tv_sec * 1000000000 + now.tv_nsec}, 8);
    put((uint32_t[]){getpid(), gettid()}, 8);
}

static void announce(const char *name) {
    bool moves = !strcmp(how, "moved");
    uint64_t addr = (uint64_t)code, loaded = moves ? addr + SIZE : addr;
    if (!strcmp(how, "map")) {
        (void)fprintf(file, "%p %x %s\n", (void *)code, SIZE, name);
    } else {
        put_prefix(0, 40 + strlen(name) + 1 + SIZE);
        put((uint64_t[]){loaded, loaded, SIZE, 0}, 32);
        put(name, strlen(name) + 1);
        put(code, SIZE);
    }
    if (moves) {
        put_prefix(1, 48);
        put((uint64_t[]){addr, loaded, addr, SIZE, 0}, 40);
    }
    if (strcmp(how, "buffered") != 0)
        (void)fflush(file);
}

static void *take_turn(void *name) {
    pthread_setname_np(pthread_self(), name);
    announce(name);
    while (cpu_seconds() < 0.1)
        ((void (*)(long))code)(1000000);
    return NULL;
}

int main(int argc, char **argv) {
    char path[PATH_MAX];
    how = argv[argc - 1];
    bool is_map = !strcmp(how, "map");
    (void)snprintf(path, sizeof path, is_map ? "/tmp/perf-%d.map" : "jit-%d.dump", getpid());
    file = fopen(path, "w+");
    code = mmap(NULL, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!file || code == MAP_FAILED)
        return EXIT_FAILURE;
    if (!is_map) {
        put((uint32_t[10]){0x4A695444, 1, 40, 0, 0, getpid()}, 40);
        if (mmap(NULL, SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED)
            return EXIT_FAILURE;
    }
    memcpy(code, (const void *)count_down, SIZE);
    __builtin___clear_cache(code, code + SIZE);
    for (int turn = 0; turn < TURNS; turn++) {
        pthread_t thread;
        pthread_create(&thread, NULL, take_turn, turn % 2 ? "odd" : "even");
        pthread_join(thread, NULL);
    }
    puts(path);
    return fclose(file);
}
