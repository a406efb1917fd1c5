/* Runs a copy of a function in anonymous memory, as a JIT compiler would.
 * Arguments: `early`, `late` or `never`, for when the map is written; then its owner, if another.
 * Prints the map's path. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

enum {
    SIZE = 256
};

static __attribute__((noinline)) void count_down(long count) {
    while (count--)
        __asm__ volatile("");
}

static void write_map(const void *code, const char *owner) {
    char path[64];
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (!map || (owner && chown(path, (uid_t)strtol(owner, NULL, 10), 0)))
        exit(EXIT_FAILURE);
    (void)fprintf(map, "%lx %x replaced\n%p %x JS:*hot loop.js:1\n", (long)code, SIZE, code, SIZE);
    (void)fclose(map);
    puts(path);
}

int main(int argc, char **argv) {
    char *code =
        mmap(NULL, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc < 2 || code == MAP_FAILED)
        return EXIT_FAILURE;
    memcpy(code, (const void *)count_down, SIZE);
    __builtin___clear_cache(code, code + SIZE);
    if (!strcmp(argv[1], "early"))
        write_map(code, argv[2]);
    while (cpu_seconds() < 0.3)
        ((void (*)(long))code)(1000000);
    if (!strcmp(argv[1], "late"))
        write_map(code, argv[2]);
    return EXIT_SUCCESS;
}
