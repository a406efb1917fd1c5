/* Allocates known amounts. heap_user MODE [ARGUMENT...] */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define MB 1000000L
#define MIB (1L << 20)

static void *volatile kept;

/* One caller for each way to allocate: KEEPS leaks its block, and FREES gives it back. */
#define KEEPS(name, call)                                                                          \
    APART static void name(void) {                                                                 \
        kept = call;                                                                               \
    }
#define FREES(name, call)                                                                          \
    APART static void name(void) {                                                                 \
        kept = call;                                                                               \
        free(kept);                                                                                \
        kept = NULL;                                                                               \
    }

KEEPS(leak_small, malloc(1000))
KEEPS(leak_large, malloc(MB))
FREES(churn, malloc(4000))

APART static void make_peak(void) {
    static void *blocks[1500];
    for (int i = 0; i < 1500; i++)
        blocks[i] = malloc(MB / 5);
    for (int i = 0; i < 1500; i++)
        free(blocks[i]);
}

/* After a peak of 300 MB, each leak comes to 100 MB and the churn to 8,000 MB. */
static void mix(void) {
    make_peak();
    for (int round = 0; round < 100; round++) {
        leak_large();
        for (int i = 0; i < 1000; i++)
            leak_small();
        for (int i = 0; i < 20000; i++)
            churn();
        usleep(3000);
    }
}

static void *map(size_t size, int protection) {
    return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

KEEPS(by_malloc, malloc(1001))
KEEPS(by_calloc, calloc(3, 334))
KEEPS(by_memalign, memalign(64, 1003))
KEEPS(by_aligned_alloc, aligned_alloc(64, 1024))
KEEPS(by_valloc, valloc(1005))
KEEPS(by_reallocarray, reallocarray(NULL, 2, 503))
KEEPS(by_strdup, strdup(getenv("SEVEN")))
KEEPS(by_huge_malloc, malloc(64 * MIB))
KEEPS(by_mmap, mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))
KEEPS(by_reserving, map(MIB, PROT_NONE))
KEEPS(before_realloc, malloc(500))
KEEPS(by_realloc, realloc(kept, 100000))
KEEPS(by_failing_realloc, realloc(kept, PTRDIFF_MAX))
KEEPS(before_mremap, mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))
KEEPS(by_mremap, mremap(kept, MIB, 3 * MIB, MREMAP_MAYMOVE))
KEEPS(in_child, malloc(2001))
FREES(by_free, malloc(1007))

APART static void by_posix_memalign(void) {
    void *block;
    kept = posix_memalign(&block, 64, 1008) ? NULL : block;
}

APART static void by_trimming(void) {
    char *start = mmap(NULL, 8 * MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(start + MIB, 2 * MIB);
    munmap(start + 7 * MIB, MIB);
    kept = start;
}

__attribute__((constructor)) APART static void before_main(void) {
    kept = malloc(1009);
}

__attribute__((destructor)) APART static void after_main(void) {
    kept = malloc(1010);
}

static void *free_all(void *blocks) {
    for (int i = 0; i < 10000; i++)
        free(((void **)blocks)[i]);
    return NULL;
}

APART static void *freed_elsewhere(void *unused) {
    static _Thread_local void *blocks[10000];
    pthread_t thread;
    for (int i = 0; i < 10000; i++)
        blocks[i] = malloc(100);
    pthread_create(&thread, NULL, free_all, blocks);
    pthread_join(thread, NULL);
    return unused;
}

static void forms(void) {
    void (*const steps[])(void) = {
        by_calloc,          by_memalign,       by_aligned_alloc, by_valloc,
        by_reallocarray,    by_strdup,         by_huge_malloc,   by_mmap,
        by_reserving,       by_posix_memalign, by_trimming,      by_free,
        before_mremap,      by_mremap,         before_realloc,   by_realloc,
        by_failing_realloc, by_malloc};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        steps[i]();
    if (!fork()) {
        free(kept); /* the parent's copy stays live */
        in_child();
        _exit(0);
    }
    wait(NULL);
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, freed_elsewhere, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    errno = EDOM;
    by_free();
    printf("errno %d\n", errno);
}

static void wait_for_line(void) {
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
}

/* Frees its blocks in the moment that the test chooses, and then starts another program. */
APART static void holds_for_a_while(void) {
    static void *blocks[20000];
    for (int i = 0; i < 20000; i++)
        blocks[i] = malloc(5000);
    wait_for_line();
    for (int i = 0; i < 20000; i++) {
        churn();
        free(blocks[i]);
    }
    system("echo from a shell");
    execl("/bin/echo", "echo", "from exec", NULL);
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "mix"))
        mix();
    else if (argc > 1 && !strcmp(argv[1], "forms"))
        forms();
    else if (argc > 1 && !strcmp(argv[1], "hold"))
        holds_for_a_while();
    else if (argc > 2 && !strcmp(argv[1], "plugin"))
        return ((int (*)(void))dlsym(dlopen(argv[2], RTLD_NOW), "use_every_form"))();
    else if (argc > 1 && !strcmp(argv[1], "rank"))
        for (long i = 0; i <= 20 * atol(getenv("OMPI_COMM_WORLD_RANK")); i++)
            leak_large();
    return 3;
}
