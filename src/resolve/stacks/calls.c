#include "resolve/stacks/calls.h"

#include "base/text.h"
#include "object/functions.h"

enum {
    MAX_CODE_BYTES = 4096,  /* searched in one function */
    MAX_WRAPPER_BYTES = 64, /* a longer function's indirect jump is rather a switch */
};

void calls_deinit(struct calls *calls) {
    map_free(&calls->links);
}

static bool function_at(struct mapped_image *image, uint64_t elf_addr, struct function *ret) {
    struct functions *functions = mapped_image_functions(image);
    return functions && functions_find(functions, elf_addr, ret);
}

/* Returns how many bytes were read. */
static size_t read_code(struct mapped_image *image, const struct function *function,
                        uint8_t ret[MAX_CODE_BYTES]) {
    size_t size = MIN(function->size, MAX_CODE_BYTES);
    return object_read(mapped_image_object(image), function->start, ret, size) ? size : 0;
}

/* `f` and `f@plt` both lead to `f` and to `f.cold`. */
static bool leads_to(const char *target, const char *callee) {
    size_t length = strcspn(target, "@");
    return !strncmp(target, callee, length) &&
           (!callee[length] || !strcmp(callee + length, ".cold"));
}

/* A direct call to `target_addr`, an address of the caller's image. */
static enum unwind_link judge_target(const struct calls *calls, const struct call_link *call,
                                     uint64_t target_addr) {
    struct mapped_image *image = call->key.caller_image;
    bool same_image = image == call->key.callee_image;
    struct function target = {0}, callee = {0};
    bool knows_callee = function_at(call->key.callee_image, call->key.callee_addr, &callee);
    if (!function_at(image, target_addr, &target)) {
        /* Stripped, and with no unwind data: only the order of the addresses can tell. */
        bool possible = same_image && !knows_callee && target_addr <= call->key.callee_addr;
        return possible ? LINK_POSSIBLE : LINK_UNLIKELY;
    }
    bool is_stub = target.name && text_ends_with(target.name, "@plt");
    if (same_image && function_covers(&target, call->key.callee_addr))
        return LINK_DIRECT;
    if (target.name && callee.name && (same_image || is_stub) && leads_to(target.name, callee.name))
        return LINK_DIRECT;
    if (is_stub) {
        image_id callee_image = mapped_image_id(call->key.callee_image);
        bool is_file = calls->dict->images.at[callee_image].kind != IMAGE_JIT;
        return is_file && (!same_image || !callee.name) ? LINK_POSSIBLE : LINK_UNLIKELY;
    }
    uint8_t code[MAX_CODE_BYTES];
    size_t size = read_code(image, &target, code);
    bool tail_calls =
        (size <= MAX_WRAPPER_BYTES && unwind_code_jumps_indirectly(calls->arch, code, size)) ||
        (same_image && knows_callee &&
         unwind_code_jumps(calls->arch, code, size, (int64_t)(callee.start - target.start)));
    return tail_calls ? LINK_POSSIBLE : LINK_UNLIKELY;
}

static enum unwind_link judge_call(const struct calls *calls, const struct call_link *call) {
    struct unwind_window window;
    int64_t distance;
    if (!sites_read_window(mapped_image_object(call->key.caller_image), call->key.return_addr,
                           &window))
        return LINK_UNLIKELY;
    enum unwind_link link = LINK_POSSIBLE;
    if (unwind_call_before(calls->arch, &window, &distance) == CALL_DIRECT)
        link = judge_target(calls, call, call->key.return_addr + (uint64_t)distance);
    if (link != LINK_POSSIBLE || call->key.caller_image != call->key.callee_image)
        return link;
    struct function caller, callee;
    bool knows_caller = function_at(call->key.caller_image, call->key.return_addr - 1, &caller);
    bool knows_callee = function_at(call->key.callee_image, call->key.callee_addr, &callee);
    bool apart = knows_caller != knows_callee || (knows_caller && caller.start != callee.start);
    return apart ? LINK_POSSIBLE : LINK_RECURSIVE;
}

enum unwind_link calls_link(struct calls *calls, const struct space *space, uint64_t return_addr,
                            uint64_t callee) {
    const struct mapping *from = space_find(space, return_addr), *to = space_find(space, callee);
    if (!from || !to)
        return LINK_POSSIBLE;
    const struct image *image = &calls->dict->images.at[mapped_image_id(to->image)];
    bool is_readable = mapped_image_object(to->image);
    /* The kernel runs a probed instruction in the [uprobes] page, on behalf of any function. */
    if (image->kind == IMAGE_VDSO && !is_readable)
        return LINK_POSSIBLE;

    /* One answer serves a whole function, or all of an image that cannot be read. */
    uint64_t callee_addr = is_readable ? callee - to->bias : 0;
    struct function function;
    if (function_at(to->image, callee_addr, &function))
        callee_addr = function.start;
    size_t count = calls->links.count;
    struct call_link *call =
        map_put(&calls->links, from->image, to->image, return_addr - from->bias, callee_addr);
    if (calls->links.count > count)
        call->link = judge_call(calls, call);
    return call->link;
}

/* A stripped glibc does not name start_thread and __libc_start_call_main. They are its only
 * functions that call _setjmp, which they do so that pthread_exit can come back to them. */
static bool calls_setjmp(const struct calls *calls, struct mapped_image *image,
                         const struct function *function) {
    const char *soname = object_soname(mapped_image_object(image));
    if (!soname || strcmp(soname, "libc.so.6") != 0)
        return false;
    uint8_t code[MAX_CODE_BYTES];
    size_t size = read_code(image, function, code);
    const function_list *symbols = functions_symbols(mapped_image_functions(image));
    vec_each (symbol, symbols)
        if (!strcmp(symbol->name, "_setjmp"))
            return unwind_code_calls(calls->arch, code, size,
                                     (int64_t)(symbol->start - function->start));
    return false;
}

bool calls_starts_thread(const struct calls *calls, const struct space *space, uint64_t addr) {
    static const char *const names[] = {
        "main",  "_start",  "__libc_start_main", "__libc_start_call_main", "start_thread",
        "clone", "__clone", "runtime.goexit",    "runtime.goexit.abi0",    "_dl_start",
    };
    struct function function;
    const struct mapping *mapping = space_find(space, addr);
    if (!mapping || !function_at(mapping->image, addr - mapping->bias, &function))
        return false;
    if (!function.name)
        return calls_setjmp(calls, mapping->image, &function);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(function.name, names[i]))
            return true;
    return false;
}
