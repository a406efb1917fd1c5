/* The hand-written part of stacks.c.
 *   in_assembly(rounds)        has no unwind data, and uses the frame pointer as its counter
 *   in_wrong(rounds)           has unwind data that leaves out its frame
 *   frame_in_register(leaf)    keeps its CFA in a register that is neither sp nor fp
 *   jit_code(rounds, leaf)     is copied to anonymous memory; it counts, and then calls */
#define BEGIN(name) .globl name; .type name, %function; .p2align 4; name:
#define END(name) .size name, . - name

    .text
    .globl jit_code, jit_code_end
#ifdef __x86_64__

BEGIN(in_assembly)
    push %rbx
    push %rbp
    sub $200, %rsp
    mov %rdi, %rbp
1:  dec %rbp
    jnz 1b
    add $200, %rsp
    pop %rbp
    pop %rbx
    ret
END(in_assembly)

BEGIN(in_wrong)
    .cfi_startproc
    push %rdi
1:  dec %rdi
    jnz 1b
    pop %rdi
    ret
    .cfi_endproc
END(in_wrong)

BEGIN(frame_in_register)
    .cfi_startproc
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    and $-256, %rsp
    call *%rdi
    mov %rbx, %rsp
    pop %rbx
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
END(frame_in_register)

jit_code:
    push %rbp
    mov %rdi, %rbp
1:  dec %rbp
    jnz 1b
    call *%rsi
    pop %rbp
    ret
jit_code_end:

#else

BEGIN(in_assembly)
    sub sp, sp, #208
    stp x29, x30, [sp, #192]
    mov x29, x0
    mov x30, xzr
1:  subs x29, x29, #1
    b.ne 1b
    ldp x29, x30, [sp, #192]
    add sp, sp, #208
    ret
END(in_assembly)

BEGIN(in_wrong)
    .cfi_startproc
    stp x29, x30, [sp, #-16]!
    mov x30, x0
1:  subs x30, x30, #1
    b.ne 1b
    ldp x29, x30, [sp], #16
    ret
    .cfi_endproc
END(in_wrong)

BEGIN(frame_in_register)
    .cfi_startproc
    stp x19, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x19, -16
    .cfi_offset x30, -8
    mov x19, sp
    .cfi_def_cfa_register x19
    and sp, x19, #-256
    blr x0
    mov sp, x19
    ldp x19, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x19
    .cfi_restore x30
    ret
    .cfi_endproc
END(frame_in_register)

jit_code:
    stp x29, x30, [sp, #-16]!
    mov x29, sp
1:  subs x0, x0, #1
    b.ne 1b
    blr x1
    ldp x29, x30, [sp], #16
    ret
jit_code_end:

#endif
    .section .note.GNU-stack, "", %progbits
