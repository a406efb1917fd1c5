#include "model/code.h"

#include <ctype.h>

#include "base/text.h"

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

char *library_short_name(const char *path) {
    const char *name = text_base_name(path), *suffix = strstr(name, ".so");
    while (suffix && isalnum((unsigned char)suffix[3]))
        suffix = strstr(suffix + 1, ".so");
    if (!suffix)
        return xstrdup(name);
    const char *dash = memrchr(name, '-', (size_t)(suffix - name));
    /* The older form is libc-2.28.so. In libglib-2.0.so.0, the number is part of the name. */
    bool versioned = dash && !suffix[3] && strchr(dash, '.') != suffix &&
                     dash + strspn(dash + 1, "0123456789.") == suffix;
    return xasprintf("%.*s.so", (int)((versioned ? dash : suffix) - name), name);
}
