/* SDT arguments in the forms that compilers write. It is built twice, once with -DOTHER, so that
 * two files have a static variable of one name. */
#include <sys/sdt.h>

void other(void);

#ifdef OTHER
static int count = 221;

void other(void) {
    count++;
    __asm__ volatile("" ::: "memory");
    STAP_PROBE1(app, theirs, count);
}
#else
static int count = 110;
int level = -7, table[4] = {10, 11, 12, 13};

__attribute__((noinline)) void mine(void) {
    STAP_PROBE1(app, mine, count);
}

__attribute__((noinline)) void narrow(signed char a, unsigned char b, short c) {
    STAP_PROBE3(app, narrow, a, b, c);
}

__attribute__((noinline)) void indexed(const int *values, long i) {
    STAP_PROBE1(app, indexed, values[i]);
}

int main(int one, char **argv) {
    (void)argv;
    count += one;
    STAP_PROBE2(app, constant, -5, 5000000000L);
    STAP_PROBE2(app, global, level, table[3]);
    narrow(-3 * one, 200 * one, -300 * one);
    indexed(table + one - 1, one + 1);
    mine();
    other();
    return 0;
}
#endif
