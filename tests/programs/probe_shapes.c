/* Functions with every kind of beginning and end. Each shape_* is called ROUNDS times, and the
 * program prints a sum that depends on all their results. */
#include <stdio.h>
#include <stdlib.h>

#define FUNCTION(name, body)                                                                       \
    __asm__(".text\n.globl " #name "\n.type " #name ", %function\n" #name ":\n" body "\n"          \
            ".size " #name ", .-" #name);                                                          \
    int name(int x, int (*next)(int))
#define OPAQUE __attribute__((noipa))

enum {
    ROUNDS = 10,
};

static volatile int sink;

#if defined(__x86_64__)
FUNCTION(shape_only_return, "ret");
FUNCTION(shape_only_jump, "jmp helper");
FUNCTION(shape_branch_out, "cmp $3, %edi; jl helper; mov $7, %eax; rep ret");
FUNCTION(shape_bit_out, "test $1, %edi; jne helper; cmp $4, %edi; je helper; xor %eax, %eax; ret");
FUNCTION(shape_indirect_out, "jmp *%rsi");
FUNCTION(shape_loop_to_start, "1: sub $1, %edi; jg 1b; mov %edi, %eax; ret");
FUNCTION(shape_landing_pad, "endbr64; 1: sub $1, %edi; jg 1b; mov %edi, %eax; ret");
FUNCTION(shape_in_or_out, "test $1, %edi; jne 2f; lea 1f(%rip), %rsi; 2: jmp *%rsi;"
                          "1: mov $5, %eax; ret");
FUNCTION(shape_data, "movzbl 1f(%rip), %eax; ret; 1: .byte 0xc3, 0xc3");
FUNCTION(shape_unsteppable, "lock incl -8(%rsp); mov %edi, %eax; ret");
FUNCTION(shape_falls_out, "add $2, %edi");
FUNCTION(fallen_into, "mov %edi, %eax; ret");
#else
FUNCTION(shape_only_return, "ret");
FUNCTION(shape_only_jump, "b helper");
FUNCTION(shape_branch_out, "cmp w0, 3; b.lt helper; mov w0, 7; ret");
FUNCTION(shape_bit_out, "tbnz w0, 0, helper; sub w2, w0, 4; cbz w2, helper; mov w0, 0; ret");
FUNCTION(shape_indirect_out, "br x1");
FUNCTION(shape_loop_to_start, "1: subs w0, w0, 1; b.gt 1b; ret");
FUNCTION(shape_landing_pad, "hint 34; 1: subs w0, w0, 1; b.gt 1b; ret");
FUNCTION(shape_in_or_out, "tbnz w0, 0, 2f; adr x1, 1f; 2: br x1; 1: mov w0, 5; ret");
FUNCTION(shape_data, "ldr w0, 1f; ret; 1: .word 0xd65f03c0");
FUNCTION(shape_unsteppable, "ldar x2, [sp]; ret");
FUNCTION(shape_falls_out, "add w0, w0, 2");
FUNCTION(fallen_into, "ret");
#endif

OPAQUE int helper(int x) {
    return x + 100;
}

OPAQUE __attribute__((cold)) void rarely(int x) {
    sink = x;
}

OPAQUE int shape_cold(int x) {
    if (x % 3 == 0) {
        rarely(x);
        rarely(x + 1);
        return sink;
    }
    return helper(x) + helper(x + 1);
}

OPAQUE int shape_switch(int x, int (*next)(int)) {
    switch (x) {
    case 0:
        return sink + 3;
    case 1:
        return sink * 5;
    case 2:
        return next(x);
    case 3:
        return sink - 7;
    case 4:
        return sink ^ 9;
    case 5:
        return helper(sink);
    case 6:
        return sink | 64;
    default:
        return 1;
    }
}

int (*handlers[2])(int) = {helper, abs};

OPAQUE int shape_table_call(int x) {
    return handlers[x & 1](x);
}

OPAQUE void finish(long sum) {
    printf("%ld\n", sum);
    exit(0);
}

int main(void) {
    long sum = 0;
    for (int x = 0; x < ROUNDS; x++) {
        shape_only_return(x, helper);
        sum += shape_only_jump(x, helper) + shape_branch_out(x, helper) + shape_bit_out(x, helper);
        sum += shape_indirect_out(x, helper) + shape_loop_to_start(x, helper);
        sum += shape_landing_pad(x, helper) + shape_in_or_out(x, helper) + shape_data(x, helper);
        sum += shape_unsteppable(x, helper) + shape_falls_out(x, helper);
        sum += shape_cold(x) + shape_switch(x, helper) + shape_table_call(x);
    }
    finish(sum);
}
