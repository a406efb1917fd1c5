/* A call chain for 32-bit x86 that needs no C library. */
static void inner(void) {
    for (volatile int i = 0; i < 50000000; i++)
        continue;
}

static void outer(void) {
    inner();
}

void _start(void) { /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
    outer();
    __asm__ volatile("mov $1, %eax; xor %ebx, %ebx; int $0x80");
}
