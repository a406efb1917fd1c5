/* Spends CPU time at the ends of known call chains. `stacks MS CASE...` runs each case for MS
 * milliseconds; a case is a function run_CASE, and its time goes to a function in_CASE. */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#if defined(__clang__)
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
/* After a call, so that it is not made a jump. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
#define LEAF(name)                                                                                 \
    FRAME void name(void) {                                                                        \
        for (int i = 0; i < ROUNDS; i++)                                                           \
            KEEP(i);                                                                               \
    }
#define REPEAT for (long end_ms = cpu_ms() + duration_ms; cpu_ms() < end_ms;)

enum {
    ROUNDS = 1000000,
    STACK_BYTES = 256 * 1024
};

static long duration_ms;
static volatile sig_atomic_t handled;
static volatile size_t sixty_four = 64;

static long cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

LEAF(in_plain)
LEAF(in_callback)
LEAF(in_signal)
LEAF(in_altstack)
LEAF(in_fork)
LEAF(in_thread)
LEAF(in_clone)
LEAF(in_realigned)
LEAF(in_context)
LEAF(in_hole)
LEAF(in_deep)
LEAF(in_register)
LEAF(in_jit)

/* Written in stacks.S. */
void in_assembly(long rounds);
void in_wrong(long rounds);
void frame_in_register(void (*function)(void));
extern const char jit_code[], jit_code_end[];

FRAME void middle(void (*leaf)(void)) {
    REPEAT leaf();
}

FRAME void run_plain(void) {
    middle(in_plain);
    KEEP(0);
}

FRAME int compare(const void *a, const void *b) {
    in_callback();
    return *(const int *)a - *(const int *)b;
}

FRAME void run_callback(void) {
    int numbers[] = {4, 2, 3, 1};
    REPEAT qsort(numbers, 4, sizeof *numbers, compare);
}

FRAME void handler(int number) {
    middle(number == SIGVTALRM ? in_signal : in_altstack);
    handled = 1;
}

FRAME void interrupted(void) {
    while (!handled)
        continue;
}

FRAME void run_signal(void) {
    handled = 0;
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 10000}, NULL);
    interrupted();
    KEEP(0);
}

FRAME void run_altstack(void) {
    static char stack[STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    KEEP(raise(SIGUSR1));
}

FRAME void in_plt(void) {
    for (int i = 0; i < ROUNDS / 10; i++) {
        const char *text = "";
        __asm__ volatile("" : "+r"(text));
        KEEP(strlen(text));
    }
}

FRAME void run_plt(void) {
    REPEAT in_plt();
}

FRAME void in_vdso(void) {
    struct timespec now;
    for (int i = 0; i < ROUNDS / 100; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void run_vdso(void) {
    REPEAT in_vdso();
}

FRAME void run_fork(void) {
    if (!fork()) {
        middle(in_fork);
        _exit(0);
    }
    KEEP(wait(NULL));
}

FRAME void *thread_main(void *unused) {
    middle(in_thread);
    return unused;
}

FRAME void run_thread(void) {
    pthread_t thread;
    if (!pthread_create(&thread, NULL, thread_main, NULL))
        pthread_join(thread, NULL);
}

FRAME int clone_main(void *unused) {
    middle(in_clone);
    return unused != NULL;
}

FRAME void run_clone(void) {
    static _Alignas(16) char stack[STACK_BYTES];
    clone(clone_main, stack + sizeof stack, SIGCHLD, NULL);
    KEEP(wait(NULL));
}

FRAME void run_realigned(void) {
    _Alignas(64) char aligned[64];
    KEEP(aligned);
    KEEP(alloca(sixty_four));
    middle(in_realigned);
    KEEP(0);
}

FRAME void context_main(void) {
    middle(in_context);
    KEEP(0);
}

FRAME void run_context(void) {
    static char stack[STACK_BYTES];
    static ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, context_main, 0);
    KEEP(swapcontext(&outside, &inside));
}

FRAME void *hole_main(void *unused) {
    char untouched[30 * 1024];
    KEEP(untouched);
    middle(in_hole);
    return unused;
}

/* In a thread, on a stack that nothing has used. */
FRAME void run_hole(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)64 * STACK_BYTES);
    if (!pthread_create(&thread, &attributes, hole_main, NULL))
        pthread_join(thread, NULL);
}

FRAME void descend(int levels) {
    char filler[2048];
    memset(filler, 1, sizeof filler);
    if (levels > 1)
        descend(levels - 1);
    else
        middle(in_deep);
    KEEP(filler);
}

FRAME void run_deep(void) {
    descend(50);
    KEEP(0);
}

FRAME void run_register(void) {
    REPEAT frame_in_register(in_register);
}

/* Leaves return addresses below the stack pointer, for a scan to be misled by. */
FRAME void litter(int levels) {
    void (*volatile again)(int) = litter;
    if (levels)
        again(levels - 1);
    KEEP(0);
}

/* The variable size makes this frame depend on the frame pointer, which the callee overwrites. */
FRAME void run_assembly(void) {
    KEEP(alloca(sixty_four));
    REPEAT {
        litter(8);
        in_assembly(ROUNDS);
    }
}

FRAME void run_wrong(void) {
    REPEAT in_wrong(ROUNDS);
}

FRAME void run_jit(void) {
    size_t size = (uintptr_t)jit_code_end - (uintptr_t)jit_code;
    char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, jit_code, size);
    mprotect(code, size, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(code, code + size);
    /* Uneven rounds, lest the samples fall into step with the two loops and miss one. */
    unsigned seed = 1;
    REPEAT((void (*)(long, void (*)(void)))code)(1 + rand_r(&seed) % (2 * ROUNDS), in_jit);
}

/* Keeps the process, and its JIT code, until stdin ends. */
FRAME void run_linger(void) {
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
        ;
}

#ifndef STATIC
/* The second library takes the first one's addresses. */
FRAME void run_dlopen(void) {
    static const char *const paths[] = {"./libfirst.so", "./libsecond.so"};
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(paths[i], RTLD_NOW);
        if (!library)
            exit(1);
        middle((void (*)(void))dlsym(library, "plugin"));
        dlclose(library);
    }
}
#endif

int main(int argc, char **argv) {
#define CASE(name)                                                                                 \
    { #name, run_##name }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        CASE(plain),  CASE(callback), CASE(signal),   CASE(altstack), CASE(plt),       CASE(vdso),
        CASE(fork),   CASE(thread),   CASE(clone),    CASE(context),  CASE(realigned), CASE(hole),
        CASE(deep),   CASE(register), CASE(assembly), CASE(wrong),    CASE(jit),       CASE(linger),
#ifndef STATIC
        CASE(dlopen),
#endif
    };
    duration_ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (int i = 2; i < argc; i++)
        for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
            if (!strcmp(argv[i], cases[k].name))
                cases[k].run();
    return 0;
}
