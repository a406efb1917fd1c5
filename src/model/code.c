#include "model/code.h"

#include "base/text.h"

static bool matches_any(const char *text, const char *const *patterns) {
    for (; *patterns; patterns++)
        if (text_matches(*patterns, text))
            return true;
    return false;
}

#define MATCHES(text, ...) matches_any(text, (const char *[]){__VA_ARGS__, NULL})

enum image_kind image_kind_from_path(const char *path) {
    const char *name = text_base_name(path);
    if (!*path || !strcmp(path, "[unknown]"))
        return IMAGE_UNKNOWN;
    if (MATCHES(name, "\\[kernel*", "vmlinux", "vmlinux-*"))
        return IMAGE_KERNEL;
    if (MATCHES(path, "\\[vdso*", "\\[vsyscall]", "\\[vectors]", "\\[sigpage]", "\\[uprobes*"))
        return IMAGE_VDSO;
    if (MATCHES(path, "//anon*", "\\[anon*", "\\[heap]", "\\[stack*", "\\[JIT]*", "/dev/zero*",
                "/anon_hugepage*", "/SYSV*", "*/perf-*.map"))
        return IMAGE_JIT;
    if (*path == '[' || MATCHES(name, "*.ko", "*.ko.*"))
        return IMAGE_MODULE;
    return MATCHES(name, "*.so", "*.so.*", "*.so (deleted)") ? IMAGE_LIBRARY : IMAGE_PROGRAM;
}
