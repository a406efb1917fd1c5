#include "object/demangle.h"

#include <ctype.h>
#include <setjmp.h>

#include "base/text.h"

/* libiberty.h, which demangle.h includes, declares allocators that clash with ours. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

enum {
    RAW_LIMIT = 8192, /* the C++ demangler takes about 100 bytes of stack for each byte of a name */
    OUTPUT_LIMIT = 65536,
};

struct output {
    struct buffer *text;
    jmp_buf too_long;
};

typedef int (*demangler_fn)(const char *raw, int options, demangle_callbackref add, void *context);

/* Back-references let a short name expand exponentially, and a jump is the only way to stop the
 * demangler. Its state is on the stack. */
static void add_piece(const char *piece, size_t size, void *context) {
    struct output *output = context;
    if (output->text->count + size > OUTPUT_LIMIT)
        longjmp(output->too_long, 1); /* NOLINT(cert-err52-cpp) */
    buffer_bytes(output->text, piece, size);
}

static bool run_demangler(demangler_fn demangler, const char *raw, int options,
                          struct buffer *ret) {
    struct output output = {.text = ret};
    ret->count = 0;
    if (setjmp(output.too_long))
        return false;
    return demangler(raw, options, add_piece, &output);
}

/* __module_MOD_procedure */
static bool demangle_gfortran(const char *raw, struct buffer *ret) {
    const char *mark = strstr(raw, "_MOD_");
    if (!text_starts_with(raw, "__") || !islower((unsigned char)raw[2]) || !mark || !mark[5])
        return false;
    buffer_printf(ret, "%.*s::%s", (int)(mark - raw - 2), raw + 2, mark + 5);
    return true;
}

/* _Q, then lower-case names, each after a capital: Module, Submodule, the host procedure (F, with
 * no name for the main program), and last the Procedure. */
static bool demangle_flang(const char *raw, struct buffer *ret) {
    const char *at = raw + 2;
    while (*at && strchr("MSFP", *at)) {
        char tag = *at++;
        int length = (int)strcspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
        if (length)
            buffer_printf(ret, "%s%.*s", ret->count ? "::" : "", length, at);
        at += length;
        if (tag == 'P')
            return length && !*at;
    }
    return false;
}

static bool demangle_into(const char *raw, int options, struct buffer *ret) {
    if (text_starts_with(raw, "_Q"))
        return demangle_flang(raw, ret);
    if (text_starts_with(raw, "__"))
        return demangle_gfortran(raw, ret);
    /* Rust goes first, because its older names are also valid C++. */
    return run_demangler(rust_demangle_callback, raw, 0, ret) ||
           run_demangler(cplus_demangle_v3_callback, raw, options, ret);
}

static char *demangle_with(const char *raw, int options) {
    if (*raw != '_')
        return NULL;
    size_t length = strcspn(raw, "@");
    if (length > RAW_LIMIT)
        return NULL;
    AUTO_FREE char *stem = xstrndup(raw, length);
    AUTO(buffer_deinit) struct buffer name = {0};
    /* The demangler's own limit refuses names of over 1,024 bytes, which templates often reach. */
    if (!demangle_into(stem, options | DMGL_NO_RECURSE_LIMIT, &name))
        return NULL;
    buffer_text(&name, raw + length);
    return xstrdup(buffer_string(&name));
}

char *demangle(const char *raw) {
    return demangle_with(raw, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
}

char *demangle_bare(const char *raw) {
    return demangle_with(raw, DMGL_NO_OPTS);
}
