#include "base/arch.h"

#include "base/text.h"

const char *arch_name(enum arch arch) {
    static const char *const names[] = {"unknown", "x86_64", "aarch64", "i686", "arm"};
    return names[arch < COUNT_OF(names) ? arch : ARCH_UNKNOWN];
}

enum arch arch_from_name(const char *name) {
    if (!strcmp(name, "x86_64"))
        return ARCH_X86_64;
    if (!strcmp(name, "aarch64") || !strcmp(name, "arm64"))
        return ARCH_AARCH64;
    if (text_matches("i[3-6]86", name))
        return ARCH_X86;
    return text_starts_with(name, "arm") ? ARCH_ARM : ARCH_UNKNOWN;
}
