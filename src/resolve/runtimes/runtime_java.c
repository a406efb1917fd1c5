/* HotSpot's frames are in the sample's copy of the stack, like native ones. What they mean is read
 * from the running process: which method some code belongs to, and how large its frame is. A step
 * counts only if it leads to a place that the virtual machine can return to. */
#include <errno.h>

#include "model/java.h"
#include "resolve/runtimes/arch.h"
#include "resolve/runtimes/hotspot_places.h"
#include "resolve/runtimes/runtime.h"
#include "resolve/runtimes/source_frame.h"
#include "unwind/derive.h"
#include "unwind/idiom.h"

enum {
    RECORD_BYTES = 2 * UNWIND_WORD,
    ARGUMENT_BYTES_LIMIT = 8 << 10, /* of a call's arguments and its callee's locals */
    SEARCHED_WORDS = 1024,
};

struct java {
    const struct runtime_host *host;
    const struct hotspot_frames *arch;
    const struct unwind_abi *abi;
    struct mapping mapping;
    int32_t pid;
    bool has_looked, is_known;
    struct hotspot vm;
    struct hotspot_code code;
    struct hotspot_methods methods;
    struct hotspot_places places;
    struct unwind_table rows;
    uint64_t call_stub_return;
    frame_id call_stub, unknown;

    /* The sample in hand. An entry's tag is where its frames start, and a 0 ends them. */
    u32_list frames;
    struct unwinder *unwinder;
    uint64_t time_ns;
};

/* A frame's caller. `fp` is 0 if it is not known. */
struct caller {
    uint64_t pc, sp, fp;
    uint64_t slot; /* that holds `pc`; 0 if it is a register */
    bool exact;    /* `pc` is no return address, but where the caller will go on */
};

enum return_kind {
    RETURN_NONE,
    RETURN_INTERPRETED,
    RETURN_COMPILED, /* from a Java method, to compiled code or the call stub */
    RETURN_WRAPPER,  /* from a native method, or from the first of a virtual thread */
    RETURN_OTHER,    /* from a stub or a function of the virtual machine's */
};

static void *attach(const struct runtime_host *host, int32_t pid, const struct mapping *mapping) {
    const struct hotspot_frames *arch = runtime_arch_of(host->arch)->hotspot;
    if (host->live && !arch)
        dict_warn(host->dict, "Java methods are not named on %s.", arch_name(host->arch));
    if (!host->live || !arch)
        return NULL;
    return xmemdup(&(struct java){host, arch, unwind_abi(host->arch), *mapping, pid},
                   sizeof(struct java));
}

static void detach(void *process) {
    struct java *java = process;
    hotspot_code_deinit(&java->code);
    hotspot_methods_deinit(&java->methods);
    unwind_table_deinit(&java->rows);
    vec_free(&java->frames);
    free(java);
}

static bool look(struct java *java) {
    struct dict *dict = java->host->dict;
    struct object *object = mapped_image_object(java->mapping.image);
    enum hotspot_state state = hotspot_init(&java->vm, java->pid, object, java->mapping.bias);
    if (state == HOTSPOT_UNREADABLE && errno == EPERM)
        dict_warn(dict, "Java methods are not named, as reading a JVM's memory needs the "
                        "permission that a debugger needs. Launch it with sonde, or run as root.");
    if (state == HOTSPOT_UNKNOWN)
        dict_warn(dict, "Java methods are not named, as %s is not one of HotSpot %d to %d.",
                  object_path(object), HOTSPOT_OLDEST, HOTSPOT_NEWEST);
    return state == HOTSPOT_KNOWN;
}

/* Waits for the first sample in code made at run time, by when the library is initialised. */
static bool start(struct java *java) {
    if (!java->has_looked)
        java->is_known = look(java);
    java->has_looked = true;
    java->code.vm = &java->vm;
    if (java->call_stub || !java->is_known || !hotspot_code_start(&java->code))
        return java->call_stub;
    struct dict *dict = java->host->dict;
    image_id image = source_frame_image(dict, JAVA_IMAGE);
    java->methods = (struct hotspot_methods){&java->vm, dict, image};
    java->places = (struct hotspot_places){&java->code, &java->methods, java->host->arch,
                                           hotspot_has_flag(&java->vm, "DebugNonSafepoints")};
    java->call_stub_return = hotspot_read(&java->vm, 0, VM_CALL_STUB_RETURN);
    java->call_stub = source_frame(dict, image, "call_stub", "", 0);
    java->unknown = dict_add_frame(dict, dict_add_unknown_symbol(dict, image), 0, 0);
    return true;
}

static struct blob *blob_at(struct java *java, uint64_t addr) {
    return hotspot_code_holds(&java->code, addr)
               ? hotspot_code_find(&java->code, addr, java->time_ns)
               : NULL;
}

static struct unwind_window window_at(const struct java *java, const struct blob *blob,
                                      uint64_t addr) {
    struct unwind_window window = {0};
    hotspot_code_read(&java->code, blob, addr - UNWIND_REACH, window.bytes, sizeof window.bytes);
    return window;
}

/* Deoptimising a frame makes it return to a handler among its method's stubs. */
static bool is_deoptimised(const struct blob *blob, uint64_t return_addr) {
    return blob->kind == BLOB_COMPILED && return_addr >= blob->stubs;
}

static enum return_kind return_kind(struct java *java, uint64_t addr) {
    if (addr == java->call_stub_return)
        return RETURN_COMPILED;
    const struct blob *blob = blob_at(java, addr);
    if (!blob || addr < blob->code)
        return RETURN_NONE;
    if (blob->kind == BLOB_INTERPRETER)
        return RETURN_INTERPRETED;
    if (blob->kind == BLOB_COMPILED &&
        (is_deoptimised(blob, addr) || blob_next_point(&java->vm, blob, addr).addr == addr))
        return RETURN_COMPILED;
    struct unwind_window window = window_at(java, blob, addr);
    int64_t distance;
    if (!unwind_call_before(java->host->arch, &window, &distance))
        return RETURN_NONE;
    return blob->kind == BLOB_NATIVE_WRAPPER ? RETURN_WRAPPER : RETURN_OTHER;
}

static uint64_t value_of(const struct unwind_frame *frame, unsigned number) {
    return unwind_knows(&frame->registers, number) ? frame->registers.value[number] : 0;
}

/* 0 if it is not in the copy. */
static uint64_t stack_word(const struct java *java, uint64_t addr, int words) {
    uint64_t word;
    return unwind_read(&java->unwinder->stack, addr + (uint64_t)(words * UNWIND_WORD), &word) ? word
                                                                                              : 0;
}

/* The caller of a frame that ends at `end` with the return address, and below it the caller's
 * frame pointer unless `fp` is given. */
static enum unwind_status caller_at(const struct java *java, uint64_t end, const uint64_t *fp,
                                    struct caller *ret) {
    *ret = (struct caller){.sp = end, .slot = end - UNWIND_WORD};
    ret->fp = fp ? *fp : stack_word(java, end, -2);
    return unwind_read(&java->unwinder->stack, ret->slot, &ret->pc) ? UNWIND_OK : UNWIND_OFF_COPY;
}

static enum unwind_status caller_by_record(const struct java *java,
                                           const struct unwind_frame *frame, struct caller *ret) {
    uint64_t fp = value_of(frame, java->abi->fp), sp = value_of(frame, java->abi->sp);
    return fp < sp || fp % UNWIND_WORD || fp - sp > UINT32_MAX
               ? UNWIND_BAD
               : caller_at(java, fp + RECORD_BYTES, NULL, ret);
}

/* A stub may return to any call, and a method only to a call of a method. */
static enum unwind_status check(struct java *java, enum unwind_status status, bool is_method,
                                const struct caller *caller) {
    if (status != UNWIND_OK)
        return status;
    enum return_kind kind = return_kind(java, caller->pc);
    if (kind != RETURN_NONE)
        return kind != RETURN_OTHER || !is_method ? UNWIND_OK : UNWIND_BAD;
    const struct unwind_site *site = unwind_return_site(java->unwinder, caller->pc);
    return !is_method && site && site->arrival == ARRIVAL_CALL ? UNWIND_OK : UNWIND_BAD;
}

struct blob_text {
    const struct java *java;
    const struct blob *blob;
};

static void read_text(void *context, uint64_t addr, uint8_t *ret, size_t size) {
    const struct blob_text *text = context;
    hotspot_code_read(&text->java->code, text->blob, addr, ret, size);
}

static struct unwind_rule derive(struct java *java, struct blob *blob, uint64_t pc, bool exact) {
    struct blob_site *site = map_put(&blob->sites, (uint32_t)(pc - blob->start), exact);
    struct unwind_question question = {pc, exact, .is_scattered = true};
    if (blob->role)
        question = (struct unwind_question){pc, exact, blob->code, blob->end, true, true};
    if (!site->has_derived)
        site->derived = unwind_derive(
            java->abi, (struct unwind_text){read_text, &(struct blob_text){java, blob}}, &question,
            &java->rows);
    site->has_derived = true;
    return site->derived;
}

/* By the machine code. Looks the blob up, as checking a caller may have replaced it. */
static enum unwind_status caller_by_code(struct java *java, const struct unwind_frame *frame,
                                         struct caller *ret) {
    uint64_t pc = value_of(frame, java->abi->pc), sp = value_of(frame, java->abi->sp),
             fp = value_of(frame, java->abi->fp);
    struct blob *blob = blob_at(java, pc);
    struct unwind_rule rule = blob ? derive(java, blob, pc, frame->exact) : (struct unwind_rule){0};
    uint64_t end = (rule.kind == RULE_SP ? sp : fp) + (uint64_t)rule.cfa_offset;
    if ((rule.kind != RULE_SP && rule.kind != RULE_FP) || end <= sp || end - sp > UINT32_MAX)
        return UNWIND_BAD;
    if (rule.fp_offset && end + (uint64_t)rule.fp_offset >= sp)
        fp = stack_word(java, end + (uint64_t)rule.fp_offset, 0);
    return caller_at(java, end - (blob->role == EXCEPTION_DISPATCHES ? UNWIND_WORD : 0), &fp, ret);
}

/* Compiled code keeps no frame pointer, so a record may be that of a frame further out. */
static bool record_is_innermost(struct java *java, const struct unwind_frame *frame) {
    uint64_t fp = value_of(frame, java->abi->fp), sp = value_of(frame, java->abi->sp);
    if (fp - sp > (uint64_t)SEARCHED_WORDS * UNWIND_WORD)
        return false;
    for (uint64_t slot = sp; slot < fp; slot += UNWIND_WORD)
        if (return_kind(java, stack_word(java, slot, 0)) == RETURN_COMPILED)
            return false;
    return true;
}

/* While the interpreter builds a frame or takes it down, registers hold the way back. */
static bool caller_in_transit(struct java *java, const struct unwind_frame *frame,
                              struct caller *ret) {
    uint64_t fp = value_of(frame, java->abi->fp), sp = value_of(frame, java->abi->sp);
    for (size_t i = 0; i < java->arch->transit_count; i++) {
        struct hotspot_transit transit = java->arch->transits[i];
        *ret = (struct caller){transit.pc == UNWIND_NO_REGISTER ? stack_word(java, sp, 0)
                                                                : value_of(frame, transit.pc),
                               value_of(frame, transit.sp), fp};
        if (ret->sp - sp > ARGUMENT_BYTES_LIMIT || ret->sp % UNWIND_WORD ||
            check(java, UNWIND_OK, true, ret) != UNWIND_OK)
            continue;
        if (fp >= sp && fp < ret->sp) /* the new frame has its record */
            ret->fp = stack_word(java, fp, 0);
        return true;
    }
    return false;
}

static enum unwind_status leave_interpreted(struct java *java, const struct unwind_frame *frame,
                                            struct caller *ret) {
    const struct hotspot_frames *arch = java->arch;
    uint64_t fp = value_of(frame, java->abi->fp), sp = value_of(frame, java->abi->sp);
    enum unwind_status status = caller_by_record(java, frame, ret);
    bool is_built =
        status != UNWIND_BAD && fp + (uint64_t)(arch->bytecode_slot * UNWIND_WORD) >= sp;
    struct java_method *method =
        is_built ? hotspot_methods_find(&java->methods, stack_word(java, fp, arch->method_slot),
                                        java->time_ns)
                 : NULL;
    uint64_t at = frame->exact ? value_of(frame, arch->bytecode_register) : 0;
    if (!method || at - method->code >= method->code_size) {
        struct caller transit;
        if (frame->exact && caller_in_transit(java, frame, &transit)) {
            *ret = transit;
            return UNWIND_OK;
        }
        if (status == UNWIND_BAD || (frame->exact && !record_is_innermost(java, frame)))
            return UNWIND_BAD;
        at = stack_word(java, fp, arch->bytecode_slot);
    }
    if (method && at - method->code < method->code_size)
        vec_push(&java->frames,
                 hotspot_methods_frame(&java->methods, method, (uint32_t)(at - method->code)));
    else if (method && (!method->code_size || !frame->exact))
        vec_push(&java->frames, hotspot_methods_frame(&java->methods, method, BYTECODE_UNKNOWN));
    else if (is_built && !method && status == UNWIND_OK)
        vec_push(&java->frames, java->unknown);
    /* A compiled caller's frame was extended for the arguments. */
    if (status == UNWIND_OK)
        ret->sp = stack_word(java, fp, arch->caller_sp_slot);
    return status == UNWIND_OK && ret->sp - fp > UINT32_MAX ? UNWIND_BAD
                                                            : check(java, status, true, ret);
}

static enum unwind_status leave_compiled(struct java *java, const struct blob *blob,
                                         const struct unwind_frame *frame, struct caller *ret) {
    uint64_t pc = value_of(frame, java->abi->pc), fp = value_of(frame, java->abi->fp);
    uint32_t size = blob->frame_bytes;
    if (frame->exact) {
        struct unwind_window window = window_at(java, blob, pc);
        uint32_t left = java->arch->frame_left(&window);
        size = pc < blob->frame_complete || blob->kind == BLOB_NATIVE_WRAPPER ? 0
               : left                                                         ? left
                                                                              : size;
    }
    enum unwind_status status = UNWIND_BAD;
    if (size)
        status = check(java,
                       caller_at(java, value_of(frame, java->abi->sp) + size,
                                 size < RECORD_BYTES ? &fp : NULL, ret),
                       true, ret);
    return status == UNWIND_BAD ? check(java, caller_by_code(java, frame, ret), true, ret) : status;
}

static enum unwind_status leave_stub(struct java *java, const struct blob *blob,
                                     const struct unwind_frame *frame, struct caller *ret) {
    uint64_t fp = value_of(frame, java->abi->fp), sp = value_of(frame, java->abi->sp);
    if (!frame->exact && blob->frame_bytes >= RECORD_BYTES &&
        check(java, caller_at(java, sp + blob->frame_bytes, NULL, ret), false, ret) == UNWIND_OK)
        return UNWIND_OK;
    if (check(java, caller_by_code(java, frame, ret), false, ret) == UNWIND_OK)
        return UNWIND_OK;
    /* Those that dispatch or adapt a call end in a jump, which proves nothing about the frame. */
    if (frame->exact &&
        (caller_in_transit(java, frame, ret) ||
         check(java, caller_at(java, sp + UNWIND_WORD, &fp, ret), true, ret) == UNWIND_OK))
        return UNWIND_OK;
    enum unwind_status status = check(java, caller_by_record(java, frame, ret), false, ret);
    return status == UNWIND_OK && record_is_innermost(java, frame) ? UNWIND_OK : UNWIND_BAD;
}

static bool is_at_last_jump(const struct java *java, const struct blob *blob, uint64_t pc) {
    uint8_t bytes[UNWIND_INSTRUCTION_BYTES] = {0};
    struct unwind_instruction instruction = {0};
    hotspot_code_read(&java->code, blob, pc, bytes, sizeof bytes);
    unwind_arch_of(java->host->arch)->decode(bytes, &instruction);
    return instruction.flow == NEXT_INDIRECT_JUMP;
}

/* The stack beyond such a stub is full of the frames that the exception has left, so nothing is
 * tried but what its code proves. */
static enum unwind_status leave_exception(struct java *java, const struct blob *blob,
                                          const struct unwind_frame *frame, struct caller *ret) {
    uint64_t pc = value_of(frame, java->abi->pc), sp = value_of(frame, java->abi->sp);
    enum exception_role role = blob->role;
    bool has_left = frame->exact && is_at_last_jump(java, blob, pc);
    enum unwind_status status = has_left ? UNWIND_OK
                                : !frame->exact && blob->frame_bytes >= RECORD_BYTES
                                    ? caller_at(java, sp + blob->frame_bytes, NULL, ret)
                                    : caller_by_code(java, frame, ret);
    if (has_left || (status != UNWIND_BAD && ret->sp == sp)) {
        *ret = (struct caller){value_of(frame, java->arch->exception_pc_register), sp,
                               value_of(frame, java->abi->fp)};
        status = UNWIND_OK;
    }
    const struct blob *method =
        status == UNWIND_OK && role == EXCEPTION_HANDLES ? blob_at(java, ret->pc) : NULL;
    ret->exact = method && method->kind == BLOB_COMPILED &&
                 blob_next_point(&java->vm, method, ret->pc).addr != ret->pc;
    return ret->exact ? UNWIND_OK : check(java, status, true, ret);
}

static bool name_blob(struct java *java, uint64_t pc, bool exact) {
    struct blob *blob = blob_at(java, pc);
    return blob &&
           hotspot_places_find(&java->places, blob, pc, exact, java->time_ns, &java->frames);
}

/* Appends the frame's names, and finds its caller. */
static enum unwind_status leave(struct java *java, const struct unwind_frame *frame,
                                struct caller *ret) {
    uint64_t pc = value_of(frame, java->abi->pc);
    if (pc == java->call_stub_return) {
        vec_push(&java->frames, java->call_stub);
        return check(java, caller_by_record(java, frame, ret), false, ret);
    }
    size_t before = java->frames.count;
    const struct blob *blob = blob_at(java, pc);
    enum unwind_status status = UNWIND_BAD;
    if (blob && blob->kind == BLOB_INTERPRETER) {
        status = leave_interpreted(java, frame, ret);
    } else if (blob && blob->kind >= BLOB_COMPILED && blob->frame_bytes) {
        if (!frame->exact && is_deoptimised(blob, pc)) {
            pc = stack_word(java, value_of(frame, java->abi->sp) + blob->original_pc_place, 0);
            pc = pc >= blob->code && pc < blob->stubs ? pc : 0;
        }
        status = leave_compiled(java, blob, frame, ret);
    } else if (blob) {
        status = (blob->role ? leave_exception : leave_stub)(java, blob, frame, ret);
    }
    if (java->frames.count == before && !name_blob(java, pc, frame->exact))
        vec_push(&java->frames, java->unknown);
    return status;
}

static enum unwind_status step(void *process, const struct runtime_sample *sample,
                               struct unwind_frame *frame, struct unwind_entry *entry,
                               uint64_t *slot) {
    struct java *java = process;
    if (!start(java) || !hotspot_code_holds(&java->code, entry->addr))
        return UNWIND_NO_RULE;
    java->unwinder = sample->unwinder;
    java->time_ns = sample->record->time_ns;
    vec_push(&java->frames, 0);
    entry->tag = (uint32_t)java->frames.count;
    struct caller caller = {0};
    enum unwind_status status = leave(java, frame, &caller);
    if (status != UNWIND_OK)
        return status;
    const struct unwind_code *code = &java->unwinder->code;
    const struct unwind_site *site = caller.exact ? code->find(code->context, caller.pc, true)
                                                  : unwind_return_site(java->unwinder, caller.pc);
    if (!site)
        return UNWIND_BAD;
    *frame = (struct unwind_frame){.site = *site, .exact = caller.exact};
    unwind_set(&frame->registers, java->abi->pc, caller.pc);
    unwind_set(&frame->registers, java->abi->sp, caller.sp);
    if (caller.fp)
        unwind_set(&frame->registers, java->abi->fp, caller.fp);
    *slot = caller.slot;
    return UNWIND_OK;
}

/* For an address that no step has seen: from a chain, or a sample without registers. */
static uint32_t name_alone(struct java *java, const struct unwind_entry *entry) {
    vec_push(&java->frames, 0);
    uint32_t tag = (uint32_t)java->frames.count;
    return name_blob(java, entry->addr, entry->exact) ? tag : 0;
}

static bool is_anonymous(const struct space *space, uint64_t addr) {
    const struct mapping *mapping = space_find(space, addr);
    return mapping && mapped_image_is_anonymous(mapping->image);
}

static void merge(void *process, const struct runtime_sample *sample,
                  const runtime_frame_list *frames, struct runtime_stack *ret) {
    struct java *java = process;
    struct dict *dict = java->host->dict;
    java->time_ns = sample->record->time_ns;
    vec_each (frame, frames) {
        const struct unwind_entry *entry = frame->entry;
        if (entry && !java->call_stub && is_anonymous(sample->space, entry->addr))
            start(java);
        bool is_own = entry && hotspot_code_holds(&java->code, entry->addr);
        uint32_t tag = !is_own ? 0 : entry->tag ? entry->tag : name_alone(java, entry);
        if (!tag)
            vec_push(&ret->frames, *frame);
        for (size_t i = tag; tag && i < java->frames.count && java->frames.at[i]; i++) {
            frame_id id = java->frames.at[i];
            vec_push(&ret->frames,
                     (struct runtime_frame){entry->guessed ? source_frame_guessed(dict, id) : id});
        }
    }
    java->frames.count = 0;
    ret->wants_haste |= java->is_known;
}

const struct runtime runtime_java = {
    .is_in = hotspot_is_in,
    .attach = attach,
    .detach = detach,
    .step = step,
    .merge = merge,
};
