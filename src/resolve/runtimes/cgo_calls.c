#include "resolve/runtimes/cgo_calls.h"

#include "base/clock.h"
#include "base/text.h"
#include "resolve/runtimes/arch.h"
#include "resolve/runtimes/remote.h"

enum {
    STACK_LIMIT = 256 << 10,
    LOGGED_THREADS = 256,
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
static uint64_t find_goroutine(const struct cgo_calls *calls, struct unwind_stack *copy,
                               uint64_t sp, struct goroutine *ret) {
    static const uint64_t places[] = {8, 48};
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

/* `stack` is a copy of the goroutine's, or else a chain of return addresses. False unless it leads
 * to the goroutine's start. The latest call of a callback may have ended, so a chain must hold
 * none. */
static bool add_callers(const struct cgo_calls *calls, struct cursor stack, bool is_chain,
                        u32_list *ret) {
    const struct mapping *mapping = &calls->mapping;
    struct go_frame frame;
    for (uint64_t addr; ret->count < UNWIND_MAX_FRAMES && (addr = cursor_u64(&stack));) {
        if (!gopclntab_frame(calls->table, addr - mapping->bias - 1, &frame) || frame.writes_sp ||
            (is_chain && text_starts_with(frame.function.name, "runtime.cgocallback")))
            break;
        vec_push(ret, images_frame(calls->host->images, mapping->image, calls->pid, mapping->bias,
                                   addr - mapping->bias, frame.is_outermost ? 0 : FRAME_RETURN));
        if (frame.is_outermost)
            return true;
        cursor_bytes(&stack, is_chain ? 0 : frame.size);
    }
    return false;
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
    AUTO(vec_free) u32_list logged = {0};
    struct cursor chain = {0};
    if (map_index(&calls->threads, call) < LOGGED_THREADS)
        chain = call_log_latest(&call->log, call->key, frame.function.start + calls->mapping.bias,
                                time_ns);
    if (add_callers(calls, chain, true, &logged)) {
        complete(stack, &logged);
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
