/* What the programs of tests/cli/shadow-stacks.mjs share. Each function pushes its number on a
 * shadow stack, and every call that this stack has held is printed at the end. C or C++. */
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    FUNCTIONS = 256,
    ROOT = 0, /* the caller of main and of a coroutine */
    JIT_BYTES = 256,
};

typedef void function(int);
typedef void jit_function(long rounds, function *callee);

static volatile int shadow[FUNCTIONS], depth, sink, zero, signalled;
static volatile char called[FUNCTIONS][FUNCTIONS];
static jit_function *jitted[FUNCTIONS];

#ifdef __clang__
#define FUNCTION __attribute__((noinline))
#else
#define FUNCTION __attribute__((noinline, noclone, no_icf))
#endif
#define ENTER(id) (called[shadow[depth]][id] = 1, shadow[depth + 1] = (id), depth = depth + 1)
#define LEAVE() (depth = depth - 1)
#define WORK(rounds)                                                                               \
    for (int i = zero; i < (rounds); i++)                                                          \
    sink = sink + i

/* Code for anonymous memory: with no frame, with a frame record, and with a large frame that it
 * never writes. It counts, and the last two then call their second argument unless that is null. */
#ifdef __x86_64__
#define JIT_COUNT "1: dec %rdi; jnz 1b;"
#define JIT_CALL "test %rsi, %rsi; jz 2f; call *%rsi; 2:"
#define JIT_FRAMED "push %rbp; mov %rsp, %rbp; sub $96, %rsp;" JIT_COUNT JIT_CALL "leave;"
#define JIT_LARGE "push %rbx; sub $400, %rsp;" JIT_COUNT JIT_CALL "add $400, %rsp; pop %rbx;"
#else
#define JIT_COUNT "1: subs x0, x0, 1; b.ne 1b;"
#define JIT_CALL "cbz x1, 2f; blr x1; 2:"
#define JIT_FRAMED                                                                                 \
    "stp x29, x30, [sp, -96]!; mov x29, sp;" JIT_COUNT JIT_CALL "ldp x29, x30, [sp], 96;"
#define JIT_LARGE                                                                                  \
    "sub sp, sp, 400; str x30, [sp, 392];" JIT_COUNT JIT_CALL "ldr x30, [sp, 392]; add sp, sp, "   \
    "400;"
#endif
__asm__(".pushsection .rodata; .balign 256; jit_templates:" JIT_COUNT "ret; .balign 256;" JIT_FRAMED
        "ret; .balign 256;" JIT_LARGE "ret; .balign 256; .popsection");
extern const char jit_templates[] __asm__("jit_templates") __attribute__((visibility("hidden")));

static inline void jit_compile(FILE *map, int id, size_t shape) {
    char *code = (char *)mmap(NULL, JIT_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, jit_templates + shape * JIT_BYTES, JIT_BYTES);
    __builtin___clear_cache(code, code + JIT_BYTES);
    (void)fprintf(map, "%lx %x f%d\n", (unsigned long)code, JIT_BYTES, id);
    jitted[id] = (jit_function *)code;
}

static inline void print_calls(void) {
    printf("%d\n", (int)getpid());
    for (int caller = 0; caller < FUNCTIONS; caller++)
        for (int callee = 0; callee < FUNCTIONS; callee++)
            if (called[caller][callee])
                printf("f%d f%d\n", caller, callee);
}
