/* Processor families. The numbers are part of the recording format. */
#pragma once

enum arch {
    ARCH_UNKNOWN,
    ARCH_X86_64,
    ARCH_AARCH64,
    ARCH_X86,
    ARCH_ARM,
};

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
