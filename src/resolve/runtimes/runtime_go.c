/* Go's frames are unwound by the sizes in its own table. Code that the runtime runs on a thread's
 * system stack, and C code, have their callers on the goroutine's stack, of which a sample has no
 * copy. The kernel's chain of frame pointers leads there, unless C code has broken it. */
#include "base/text.h"
#include "object/functions.h"
#include "object/gopclntab.h"
#include "resolve/runtimes/arch.h"
#include "resolve/runtimes/cgo_calls.h"
#include "resolve/runtimes/runtime.h"
#include "unwind/idiom.h"

enum {
    FRAME_SIZE_LIMIT = 1 << 30,
    LAST_INSTRUCTION_BYTES = 4, /* of the one that takes a frame down */
    CALLER_SIZE_LIMIT = 1 << 16,
};

enum role {
    ROLE_PLAIN,
    ROLE_ROOT,     /* of the scheduler's own work, which no goroutine waits for */
    ROLE_INJECTED, /* a signal handler makes it look as if the interrupted code had called it */
    ROLE_PLANTED,  /* is returned to, but calls nothing */
    ROLE_SWITCH,   /* calls on another stack */
};

struct switch_site {
    uint64_t key;
    bool hides_caller;
};

struct hidden_caller {
    struct {
        uint64_t callee, switcher, outer;
    } key;
    frame_id frame; /* 0 if it cannot be proven */
};

struct go_process {
    const struct runtime_host *host;
    int32_t pid;
    struct mapping mapping;
    struct object *object;
    const struct gopclntab *table;
    MAP(struct switch_site) switches;
    MAP(struct hidden_caller) callers;
    struct cgo_calls cgo;
};

static enum role role_of(const struct go_frame *frame) {
    static const struct {
        const char *name;
        enum role role;
    } roles[] = {
        {"runtime.mcall", ROLE_ROOT},
        {"runtime.morestack", ROLE_ROOT},
        {"runtime.clone", ROLE_ROOT},
        {"gogo", ROLE_ROOT},
        {"runtime.asyncPreempt", ROLE_INJECTED},
        {"runtime.sigpanic", ROLE_INJECTED},
        {"runtime.sigpanic0", ROLE_INJECTED},
        {"runtime.goexit", ROLE_PLANTED},
        {"runtime.systemstack_switch", ROLE_PLANTED},
        {"runtime.systemstack", ROLE_SWITCH},
        {"runtime.asmcgocall", ROLE_SWITCH},
        {"runtime.cgocallback", ROLE_PLAIN}, /* builds a like frame on the goroutine's stack */
        {"runtime.sigtramp", ROLE_PLAIN},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (!strcmp(frame->function.name, roles[i].name))
            return roles[i].role;
    return frame->is_outermost ? ROLE_ROOT : frame->writes_sp ? ROLE_SWITCH : ROLE_PLAIN;
}

/* Before Go 1.21, the functions that switch stacks keep no record. The frame pointer is then their
 * caller's, which the chain skips. */
static bool hides_caller(const struct go_frame *frame) {
    return role_of(frame) == ROLE_SWITCH && !frame->size &&
           frame->end - frame->start == frame->function.size;
}

static struct unwind_row record_row(const struct unwind_abi *abi, struct unwind_row row) {
    row.cfa = (struct unwind_place){PLACE_REGISTER_PLUS, abi->fp, 2 * UNWIND_WORD};
    row.registers[abi->fp] = (struct unwind_place){PLACE_AT_CFA, .value = -2 * UNWIND_WORD};
    return row;
}

static bool describe(struct object *object, uint64_t elf_addr, bool exact,
                     struct unwind_table *rows, struct unwind_site *site) {
    const struct gopclntab *table = gopclntab_of(object);
    const struct runtime_arch *arch = runtime_arch_of(object_arch(object));
    struct go_frame frame;
    if (!table || !arch->go_row || !gopclntab_frame(table, elf_addr, &frame))
        return false;
    bool is_planted = !exact && role_of(&frame) == ROLE_PLANTED;
    if (is_planted)
        site->arrival = ARRIVAL_PLANTED;
    else if (!exact && !gopclntab_frame(table, elf_addr - 1, &frame))
        return false;
    enum role role = role_of(&frame);
    if (role == ROLE_ROOT || (role == ROLE_PLANTED && frame.is_outermost)) {
        site->rule.kind = RULE_OUTERMOST;
        return true;
    }
    const struct unwind_abi *abi = unwind_abi(object_arch(object));
    struct go_frame before;
    bool is_fresh = exact && elf_addr == frame.start &&
                    gopclntab_frame(table, elf_addr - 1, &before) && !before.size;
    struct go_frame after;
    bool is_ending = exact && frame.end - elf_addr <= LAST_INSTRUCTION_BYTES &&
                     gopclntab_frame(table, frame.end, &after) && !after.size;
    bool may_have_switched =
        role == ROLE_SWITCH && (hides_caller(&frame) || (frame.size && !is_fresh && !is_ending));
    struct unwind_row row = unwind_entry_row(abi);
    if (may_have_switched && arch->go_keeps_records)
        row = record_row(abi, row);
    else
        arch->go_row(abi, MIN(frame.size, FRAME_SIZE_LIMIT), is_fresh, &row);
    row.is_signal = role == ROLE_INJECTED;
    site->rule = unwind_table_add_row(rows, abi, &row);
    site->switched_stack = may_have_switched && !arch->go_keeps_records;
    site->keeps_record = arch->go_keeps_records && !exact && frame.size && !is_planted;
    return true;
}

static bool is_in(struct object *object) {
    return gopclntab_is_expected(object);
}

static bool find_frame(const struct go_process *go, const struct unwind_entry *entry,
                       struct go_frame *ret) {
    return gopclntab_frame(go->table, entry->addr - go->mapping.bias - !entry->exact, ret);
}

static void *attach(const struct runtime_host *host, int32_t pid, const struct mapping *mapping) {
    struct object *object = mapped_image_object(mapping->image);
    struct go_process go = {host, pid, *mapping, object, gopclntab_of(object)};
    go.cgo = (struct cgo_calls){host, pid, *mapping, go.table};
    if (!go.table)
        dict_warn(host->dict,
                  "%s was built by a Go that sonde does not know (it reads 64-bit programs from "
                  "Go 1.18 on), so it is treated as any native code.",
                  object_path(object));
    else if (gopclntab_lacks_inlines(go.table))
        dict_warn(host->dict, "%s was built by a Go whose inlined calls sonde cannot read.",
                  object_path(object));
    return go.table && runtime_arch_of(host->arch)->go_keeps_records ? xmemdup(&go, sizeof go)
                                                                     : NULL;
}

static void detach(void *process) {
    struct go_process *go = process;
    map_free(&go->switches);
    map_free(&go->callers);
    cgo_calls_deinit(&go->cgo);
    free(go);
}

/* The target of the direct call that returns to `elf_addr`, or 0. */
static uint64_t call_target(const struct go_process *go, uint64_t elf_addr) {
    struct unwind_window window;
    int64_t distance;
    return object_read(go->object, elf_addr - UNWIND_REACH, &window, sizeof window) &&
                   unwind_call_before(go->host->arch, &window, &distance) == CALL_DIRECT
               ? elf_addr + (uint64_t)distance
               : 0;
}

/* The frame of `caller`, if it calls `switcher`. Where it does so twice, the line is its first. */
static frame_id frame_calling(const struct go_process *go, const struct function *caller,
                              uint64_t switcher) {
    size_t size = MIN(caller->size, CALLER_SIZE_LIMIT) + sizeof(struct unwind_window);
    AUTO_FREE uint8_t *code = xmalloc(size);
    if (!object_read(go->object, caller->start - UNWIND_REACH, code, size))
        return 0;
    uint64_t found = 0, count = 0;
    for (size_t at = 0; at + sizeof(struct unwind_window) <= size; at++) {
        struct unwind_window window;
        int64_t distance;
        memcpy(&window, code + at, sizeof window);
        if (unwind_call_before(go->host->arch, &window, &distance) == CALL_DIRECT &&
            caller->start + at + (uint64_t)distance == switcher) {
            found = caller->start + at;
            count++;
        }
    }
    return count ? images_frame(go->host->images, go->mapping.image, go->pid, go->mapping.bias,
                                count == 1 ? found : caller->start, count == 1 ? FRAME_RETURN : 0)
                 : 0;
}

/* What runs on the system stack is mostly a closure, named as its parent plus ".func1". */
static frame_id parent_calling(const struct go_process *go, const char *closure,
                               uint64_t switcher) {
    const char *suffix = strrchr(closure, '.');
    if (!suffix || !text_starts_with(suffix, ".func"))
        return 0;
    AUTO_FREE char *name = xasprintf("%.*s", (int)(suffix - closure), closure);
    frame_id frame = 0;
    vec_each (function, functions_symbols(mapped_image_functions(go->mapping.image)))
        if (!frame && !strcmp(function->name, name))
            frame = frame_calling(go, function, switcher);
    return frame;
}

/* The function between the switch at `at` and the next frame is the one that this frame calls. */
static frame_id find_hidden_caller(struct go_process *go, const struct runtime_frame *at,
                                   bool has_callee) {
    const struct unwind_entry *callee = has_callee ? at[-1].entry : NULL, *outer = at[1].entry;
    struct go_frame switcher, frame;
    uint64_t callee_addr = callee && find_frame(go, callee, &frame) ? frame.function.start : 0;
    size_t count = go->callers.count;
    struct hidden_caller *known = map_put(&go->callers, callee_addr, at->entry->addr, outer->addr);
    if (go->callers.count == count || !find_frame(go, at->entry, &switcher))
        return known->frame;
    if (gopclntab_frame(go->table, call_target(go, outer->addr - go->mapping.bias), &frame))
        known->frame = frame_calling(go, &frame.function, switcher.function.start);
    if (!known->frame && gopclntab_frame(go->table, callee_addr, &frame))
        known->frame = parent_calling(go, frame.function.name, switcher.function.start);
    return known->frame;
}

static bool is_hiding_switch(struct go_process *go, const struct unwind_entry *entry) {
    size_t count = go->switches.count;
    struct switch_site *known = map_put(&go->switches, entry->addr - !entry->exact);
    struct go_frame frame;
    if (go->switches.count > count)
        known->hides_caller = find_frame(go, entry, &frame) && hides_caller(&frame);
    return known->hides_caller;
}

static void merge(void *process, const struct runtime_sample *sample,
                  const runtime_frame_list *frames, struct runtime_stack *ret) {
    struct go_process *go = process;
    vec_each (frame, frames) {
        vec_push(&ret->frames, *frame);
        if (frame == vec_last(frames) || !frame->entry || !frame[1].entry ||
            !is_hiding_switch(go, frame->entry))
            continue;
        frame_id caller = find_hidden_caller(go, frame, frame > frames->at);
        if (!caller) {
            ret->outcome = COUNTER_CUT_OTHER_STACK;
            return;
        }
        vec_push(&ret->frames, (struct runtime_frame){caller});
    }
    if (go->host->live && ret->outcome != COUNTER_STACKS_WHOLE)
        cgo_calls_complete(&go->cgo, sample, ret);
}

const struct runtime runtime_go = {
    .is_in = is_in,
    .attach = attach,
    .detach = detach,
    .describe = describe,
    .merge = merge,
};
