/* Processor families. A layer that depends on them has a table of operations in its arch.h, which
 * one arch_NAME.c for each fills. Only those files and this one name a family. */
#pragma once
#include <stdint.h>

/* The constant, NAME, a glob for what else `uname -m` may say, and the ELF machine.
 * Add at the end: the numbers are part of the recording format. */
#define EACH_ARCH(X)                                                                               \
    X(ARCH_X86_64, x86_64, "x86_64", EM_X86_64)                                                    \
    X(ARCH_AARCH64, aarch64, "arm64", EM_AARCH64)                                                  \
    X(ARCH_X86, i686, "i[3-6]86", EM_386)                                                          \
    X(ARCH_ARM, arm, "arm*", EM_ARM)

#define ARCH_CONSTANTS(constant, name, ...) constant, ARCH_NAMED_##name = constant,
enum arch {
    ARCH_UNKNOWN,
    EACH_ARCH(ARCH_CONSTANTS) ARCH_COUNT,
    ARCH_LAST = ARCH_COUNT - 1,
};

/* For a layer's look-up: returns the `struct table` that arch_NAME.c defines as table_NAME. */
#define ARCH_RETURN_IF_NAMED(arch, table, name)                                                    \
    extern const struct table table##_##name;                                                      \
    if ((arch) == ARCH_NAMED_##name)                                                               \
        return &table##_##name;

#if defined(__x86_64__)
#define ARCH_HOST ARCH_X86_64
#elif defined(__aarch64__)
#define ARCH_HOST ARCH_AARCH64
#else
#error "sonde runs on x86-64 and aarch64"
#endif

/* Names are those of `uname -m`. */
const char *arch_name(enum arch arch);
enum arch arch_from_name(const char *name);

uint16_t arch_elf_machine(enum arch arch);
enum arch arch_from_elf_machine(uint16_t machine);
