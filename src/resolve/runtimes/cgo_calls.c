#include "resolve/runtimes/cgo_calls.h"

#include "base/clock.h"
#include "resolve/runtimes/arch.h"
#include "resolve/runtimes/remote.h"

enum {
    STACK_LIMIT = 256 << 10,
    LOGGED_THREADS = 256,
    TOP_BYTES = 64,     /* at most, of a goroutine's stack above its first return address */
    CGOCALL_BYTES = 96, /* within which runtime.cgocall counts */
};

/* The start of runtime.g, which assembly and debuggers rely on. */
struct goroutine {
    uint64_t stack_start, stack_end, guards[2], panic, defer;
    uint64_t thread; /* runtime.m */
    uint64_t sp;     /* where it left its stack */
};

void cgo_calls_deinit(struct cgo_calls *calls) {
    vec_each (call, &calls->threads) {
        call_log_deinit(&call->log);
        vec_free(&call->logged);
        witness_deinit(&call->witness);
        vec_free(&call->callers);
    }
    map_free(&calls->threads);
}

static bool is_in(const struct cgo_calls *calls, uint64_t return_addr, const char *name,
                  struct go_frame *ret) {
    return gopclntab_frame(calls->table, return_addr - calls->mapping.bias - 1, ret) &&
           !strcmp(ret->function.name, name);
}

/* runtime.asmcgocall keeps the goroutine in its frame on the system stack, and in the word before
 * it how deep the goroutine's own stack is. That frame was larger in older releases. */
static const uint64_t places[] = {8, 48};

static uint64_t find_goroutine(const struct cgo_calls *calls, struct unwind_stack *copy,
                               uint64_t sp, struct goroutine *ret) {
    uint64_t addr, depth;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (unwind_read(copy, sp + places[i], &addr) &&
            unwind_read(copy, sp + places[i] - UNWIND_WORD, &depth) && depth <= STACK_LIMIT &&
            remote_read(calls->pid, addr, ret, sizeof *ret) && ret->stack_end - ret->sp == depth)
            return addr;
    return 0;
}

/* Has the witness read the count of the thread's calls. `return_addr` leads into its counter. */
static bool witness_count(const struct cgo_calls *calls, uint64_t return_addr, uint64_t thread,
                          struct witness *witness) {
    struct go_frame frame;
    uint8_t code[CGOCALL_BYTES];
    uint64_t count;
    if (!is_in(calls, return_addr, "runtime.cgocall", &frame) ||
        !object_read(mapped_image_object(calls->mapping.image), frame.function.start, code,
                     sizeof code))
        return false;
    uint32_t offset = runtime_arch_of(calls->host->arch)->go_counted_field(code, sizeof code);
    return offset && witness_read(witness, calls->pid, thread + offset, &count, sizeof count);
}

/* `stack` is a copy of the goroutine's, or else a chain of return addresses. Returns the size of
 * the frames, or 0 unless they lead to the goroutine's start. */
static uint64_t add_callers(const struct cgo_calls *calls, struct cursor stack, bool is_chain,
                            u32_list *ret) {
    const struct mapping *mapping = &calls->mapping;
    struct go_frame frame;
    for (uint64_t addr, size = 0; ret->count < UNWIND_MAX_FRAMES && (addr = cursor_u64(&stack));) {
        if (!gopclntab_frame(calls->table, addr - mapping->bias - 1, &frame) || frame.writes_sp)
            break;
        vec_push(ret, images_frame(calls->host->images, mapping->image, calls->pid, mapping->bias,
                                   addr - mapping->bias, frame.is_outermost ? 0 : FRAME_RETURN));
        size += UNWIND_WORD + frame.size;
        if (frame.is_outermost)
            return size;
        cursor_bytes(&stack, is_chain ? 0 : frame.size);
    }
    return 0;
}

/* `sp` and `frame_size` are those of runtime.asmcgocall. */
static bool read_call(const struct cgo_calls *calls, struct unwind_stack *copy, uint64_t sp,
                      uint32_t frame_size, struct cgo_call *call) {
    struct goroutine g, again;
    uint64_t addr = find_goroutine(calls, copy, sp, &g), first;
    if (!addr || !remote_read(calls->pid, g.sp + frame_size, &first, sizeof first) ||
        !witness_count(calls, first, g.thread, &call->witness))
        return false;
    /* Only what is read after the count belongs to the call that it counts. */
    size_t size = g.stack_end - g.sp;
    AUTO_FREE uint8_t *bytes = xmalloc(size);
    struct cursor stack = cursor_over(bytes, size);
    cursor_bytes(&stack, frame_size);
    return witness_read(&call->witness, calls->pid, addr + offsetof(struct goroutine, thread),
                        &again.thread, 2UL * UNWIND_WORD) &&
           again.thread == g.thread && again.sp == g.sp &&
           remote_read(calls->pid, g.sp, bytes, size) &&
           add_callers(calls, stack, false, &call->callers);
}

static bool is_from_callback(const struct cgo_calls *calls, struct cursor chain) {
    struct go_frame frame;
    for (uint64_t addr; (addr = cursor_u64(&chain));)
        if (is_in(calls, addr, "runtime.cgocallbackg", &frame))
            return true;
    return false;
}

/* The chain of a call from a callback ends in C. The call that led to it outlasts it. */
static void follow_log(const struct cgo_calls *calls, struct cgo_call *call,
                       const struct go_frame *switcher, uint64_t time_ns) {
    uint64_t addr = switcher->function.start + calls->mapping.bias;
    for (struct cursor chain; call_log_next(&call->log, call->key, addr, time_ns, &chain);) {
        if (is_from_callback(calls, chain))
            continue;
        call->logged.count = 0;
        uint64_t size = add_callers(calls, chain, true, &call->logged);
        call->logged_depth = size ? size + switcher->size : 0;
    }
    if (call_log_is_outrun(&call->log))
        dict_warn(calls->host->dict,
                  "Go calls C too often for sonde to take each call's callers, so stacks end "
                  "at runtime.asmcgocall. Build with CGO_CFLAGS='-O2 -g -fno-omit-frame-pointer'.");
}

/* A sample in a call from a callback is deeper. */
static bool is_in_logged_call(const struct cgo_call *call, struct unwind_stack *copy, uint64_t sp) {
    uint64_t depth;
    for (size_t i = 0; call->logged_depth && i < COUNT_OF(places); i++)
        if (unwind_read(copy, sp + places[i] - UNWIND_WORD, &depth) &&
            depth - call->logged_depth <= TOP_BYTES)
            return true;
    return false;
}

static void complete(struct runtime_stack *stack, const u32_list *callers) {
    vec_each (caller, callers)
        vec_push(&stack->frames, (struct runtime_frame){*caller});
    stack->outcome = COUNTER_STACKS_WHOLE;
}

void cgo_calls_complete(struct cgo_calls *calls, const struct runtime_sample *sample,
                        struct runtime_stack *stack) {
    const struct unwind_entry *last = vec_last(&stack->frames)->entry;
    struct go_frame frame;
    if (!last || last->exact || !last->sp ||
        !is_in(calls, last->addr, "runtime.asmcgocall", &frame))
        return;
    struct cgo_call *call = map_put(&calls->threads, sample->record->tid);
    uint64_t time_ns = sample->record->time_ns;
    stack->outcome = COUNTER_CUT_OTHER_STACK;
    stack->wants_haste = true;
    if (map_index(&calls->threads, call) < LOGGED_THREADS)
        follow_log(calls, call, &frame, time_ns);
    if (is_in_logged_call(call, &sample->unwinder->stack, last->sp)) {
        complete(stack, &call->logged);
        return;
    }
    if (time_ns <= call->read_ns)
        return;
    if (call->callers.count && witness_holds(&call->witness, calls->pid, time_ns) &&
        !call->witness.has_ended) {
        complete(stack, &call->callers);
        return;
    }
    witness_deinit(&call->witness);
    call->witness = (struct witness){0};
    call->callers.count = 0;
    if (!read_call(calls, &sample->unwinder->stack, last->sp, frame.size, call))
        call->callers.count = 0;
    call->read_ns = clock_ns(CLOCK_MONOTONIC);
}
