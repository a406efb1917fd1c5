/* Stacks that the kernel's copy does not hold whole. `stacks_edges SECONDS CASE` runs run_CASE. */
#include <stdlib.h>
#include <string.h>

#include "spin.h"

#define FRAME __attribute__((noipa))
/* After a call, so that it is not made a jump. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

enum {
    LEVELS = 200,
    TIDE_LEVELS = 6000,
    LEVELS_PER_STEP = 20,
    STACK_BYTES = 64 * 1024
};

static double seconds;

FRAME void leaf(void) {
    spin(seconds);
}

FRAME void left_leaf(void) {
    spin(seconds);
}

FRAME void right_leaf(void) {
    spin(seconds);
}

FRAME void descend(int levels, void (*end)(void)) {
    char filler[1024];
    memset(filler, 1, sizeof filler);
    if (levels > 1)
        descend(levels - 1, end);
    else
        end();
    KEEP(filler);
}

FRAME void run_deep(void) {
    descend(LEVELS, leaf);
    KEEP(0);
}

FRAME void run_wide(void) {
    char buffer[200 * 1024];
    memset(buffer, 1, sizeof buffer);
    leaf();
    KEEP(buffer);
}

/* The two differ only beyond the copy, and in the leaf that tells the truth about them. */
FRAME void left(void) {
    descend(LEVELS, left_leaf);
    KEEP(0);
}

FRAME void right(void) {
    descend(LEVELS, right_leaf);
    KEEP(0);
}

/* Turns of every length, from far shorter than the recorder's delay to far longer. */
FRAME void run_turns(void) {
    for (double total = seconds, turn = 1e-4; cpu_seconds() < total; turn *= 1.5) {
        seconds = turn;
        left();
        right();
    }
}

/* As a garbage collector marks: thousands of small frames, and the depth is always changing. */
FRAME void wade(int levels, void (*work)(void)) {
    char filler[16];
    if (levels % LEVELS_PER_STEP == 0)
        work();
    if (levels > 1)
        wade(levels - 1, work);
    if (levels % LEVELS_PER_STEP == 0)
        work();
    KEEP(filler);
}

FRAME void left_tide(void) {
    wade(TIDE_LEVELS, left_leaf);
    KEEP(0);
}

FRAME void right_tide(void) {
    wade(TIDE_LEVELS, right_leaf);
    KEEP(0);
}

FRAME void run_tides(void) {
    seconds /= 2 * (2.0 * TIDE_LEVELS / LEVELS_PER_STEP);
    left_tide();
    right_tide();
    KEEP(0);
}

/* The kernel cannot emulate this instruction, and so runs a copy of it. */
FRAME double probed(double value) {
    return value * value;
}

FRAME void run_probed(void) {
    while (cpu_seconds() < seconds)
        for (int i = 0; i < 100; i++)
            probed(i);
}

/* Calls a function on another stack, with unwind data that knows nothing of that. */
FRAME void run_switched(void) {
    static _Alignas(16) char stack[STACK_BYTES];
#ifdef __x86_64__
    __asm__ volatile("mov %%rsp, %%rbx; mov %0, %%rsp; call leaf; mov %%rbx, %%rsp"
                     :
                     : "r"(stack + sizeof stack / 2)
                     : "rbx", "memory");
#else
    __asm__ volatile("mov x19, sp; mov sp, %0; bl leaf; mov sp, x19"
                     :
                     : "r"(stack + sizeof stack / 2)
                     : "x19", "x30", "memory");
#endif
}

/* The same from a frame that is described by the frame pointer, and so rightly. */
FRAME void run_linked(void) {
    static _Alignas(16) char stack[STACK_BYTES];
    KEEP(__builtin_alloca((size_t)seconds + 1));
#ifdef __x86_64__
    __asm__ volatile("mov %0, %%rsp; call leaf" : : "r"(stack + sizeof stack) : "memory");
#else
    __asm__ volatile("mov sp, %0; bl leaf" : : "r"(stack + sizeof stack) : "x30", "memory");
#endif
}

#ifdef __x86_64__
/* Keeps its old stack pointer in the red zone, below a frame of `bytes`: CFA = *(rsp - 8) + 8. */
void in_red_zone(long rounds, long bytes);
__asm__(".text; .globl in_red_zone; .type in_red_zone, @function; in_red_zone: .cfi_startproc\n"
        "mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
        "sub %rsi, %rsp; and $-256, %rsp; mov %rax, -8(%rsp)\n"
        ".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8\n"
        "xor %eax, %eax; 1: dec %rdi; jnz 1b\n"
        "mov -8(%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret\n"
        ".cfi_endproc; .size in_red_zone, . - in_red_zone");

/* Keeps its CFA in a scratch register across a call of a helper that leaves it alone. */
void over_helper(long rounds);
__asm__(".text; .globl over_helper; .type over_helper, @function; over_helper: .cfi_startproc\n"
        "mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
        "and $-256, %rsp; call in_helper; mov %rax, %rsp; .cfi_def_cfa_register %rsp; ret\n"
        ".cfi_endproc; .size over_helper, . - over_helper\n"
        ".type in_helper, @function; in_helper: .cfi_startproc; dec %rdi; jnz in_helper; ret\n"
        ".cfi_endproc; .size in_helper, . - in_helper");

/* As GCC pops a call's arguments, which looks like the end of a switch of stacks. */
FRAME void run_popped(void) {
    __asm__ volatile("mov %%rsp, %%rbp; call leaf; mov %%rbp, %%rsp" : : : "rbp", "memory");
}

FRAME void run_scratch(void) {
    while (cpu_seconds() < seconds)
        over_helper(1000000);
}

/* Leaves return addresses of indirect calls where the frame will be. */
FRAME void litter(int levels) {
    void (*volatile again)(int) = litter;
    if (levels)
        again(levels - 1);
    KEEP(0);
}

FRAME void run_red_zone(void) {
    while (cpu_seconds() < seconds) {
        litter(40);
        in_red_zone(1000000, 512);
    }
}

FRAME void run_far_red_zone(void) {
    litter(2000); /* so that no untouched page ends the copy */
    while (cpu_seconds() < seconds)
        in_red_zone(1000000, 20000);
}
#endif

#ifdef BOOST
struct transfer {
    void *context, *data;
};
void *make_fcontext(void *top, size_t size, void (*function)(struct transfer));
struct transfer jump_fcontext(void *to, void *data);

FRAME void fibre_main(struct transfer from) {
    leaf();
    KEEP(jump_fcontext(from.context, NULL).data);
}

FRAME void run_fibre(void) {
    static char stack[STACK_BYTES];
    KEEP(jump_fcontext(make_fcontext(stack + sizeof stack, sizeof stack, fibre_main), NULL).data);
}
#endif

int main(int argc, char **argv) {
#define CASE(name)                                                                                 \
    if (!strcmp(argv[2], #name))                                                                   \
    run_##name()
    if (argc != 3)
        return 2;
    seconds = strtod(argv[1], NULL);
    CASE(deep);
    CASE(wide);
    CASE(turns);
    CASE(tides);
    CASE(probed);
    CASE(switched);
    CASE(linked);
#ifdef __x86_64__
    CASE(popped);
    CASE(scratch);
    CASE(red_zone);
    CASE(far_red_zone);
#endif
#ifdef BOOST
    CASE(fibre);
#endif
    return 0;
}
