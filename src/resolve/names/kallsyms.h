/* A kernel's symbols, as /proc/kallsyms lists them: `ADDRESS TYPE name [module]`. The list gives no
 * sizes, but it has every function, so each ends where the next symbol starts. */
#pragma once
#include "base/buffer.h"
#include "object/function.h"

struct kallsyms {
    struct buffer text;      /* holds the names */
    function_list functions; /* sorted, at the addresses that are listed */
    uint64_t text_addr;      /* of _text, where the kernel starts; 0 if addresses are hidden */
    uint64_t stext_addr;     /* of _stext, which older versions of perf count from */
};

/* Takes the contents of `text`. */
void kallsyms_init(struct kallsyms *symbols, struct buffer *text);
/* A file that cannot be read gives no symbols. */
void kallsyms_read(struct kallsyms *symbols, const char *path);
/* Accepts all zeroes, and leaves them. */
void kallsyms_deinit(struct kallsyms *symbols);
