/* counted ROUNDS: work whose hardware counts are known. three_parts runs three times as many
 * instructions as one_part, 2 for each round; `counted ROUNDS miss` also misses the caches. */
#include <stdlib.h>

#define OPAQUE __attribute__((noipa))

static inline __attribute__((always_inline)) void count_down(long rounds) {
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#endif
}

OPAQUE static void one_part(long rounds) {
    count_down(rounds);
}

OPAQUE static void three_parts(long rounds) {
    count_down(3 * rounds);
}

/* Each step depends on the one before, and lands anywhere in 512 MB. */
OPAQUE static void miss_caches(void) {
    size_t count = (size_t)1 << 26, at = 0;
    volatile size_t *words = calloc(count, sizeof *words);
    for (size_t step = 0; words && step < 3000000; step++)
        at = (at * 6364136223846793005U + 1442695040888963407U + words[at]++) % count;
    free((void *)words);
}

int main(int argc, char **argv) {
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    one_part(rounds);
    three_parts(rounds);
    if (argc > 2)
        miss_caches();
    return 0;
}
