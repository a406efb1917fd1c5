#include "analysis/categories/system_calls.h"

#include "base/text.h"

/* The calls in which programs and runtimes spend kernel time. Clocks are left
 * out: reading one is brief, and is done everywhere. */
static const char wrappers[] =
    " syscall poll ppoll select pselect epoll_wait epoll_pwait nanosleep clock_nanosleep ioctl"
    " read readv pread pread64 write writev pwrite pwrite64 send sendto sendmsg recv recvfrom"
    " recvmsg open open64 openat close lseek lseek64 fsync fstatat fstatat64 mmap mmap64 munmap"
    " madvise brk process_vm_readv process_vm_writev lll_lock_wait lll_lock_wake"
    " futex_abstimed_wait_common ";

static enum system_call call_of(const char *name) {
    const char *bare = libc_bare_name(name);
    if (!strcmp(bare, "sched_yield"))
        return CALL_YIELD;
    size_t length = strlen(bare) - (text_ends_with(bare, "_nocancel") ? strlen("_nocancel") : 0);
    AUTO_FREE char *word = xstrndup(bare, length);
    return text_is_among(word, wrappers) ? CALL_OTHER : CALL_NONE;
}

uint8_t *system_calls_find(const struct dict *dict, const struct owner *owners) {
    AUTO_FREE uint8_t *symbol_calls = xcalloc(dict->symbols.count, 1);
    for (symbol_id symbol = 0; symbol < dict->symbols.count; symbol++)
        symbol_calls[symbol] = call_of(dict_symbol_name(dict, symbol));
    uint8_t *calls = xcalloc(dict->stacks.count, 1);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++) {
        symbol_id symbol = dict_stack_symbol(dict, stack);
        enum image_kind kind = dict->images.at[dict_symbol_image(dict, symbol)].kind;
        if (kind == IMAGE_KERNEL || kind == IMAGE_MODULE)
            calls[stack] = calls[dict_stack_parent(dict, stack)];
        else if (owners[stack].category != CATEGORY_BINARY)
            calls[stack] = symbol_calls[symbol];
    }
    return calls;
}
