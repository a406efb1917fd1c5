#include "resolve/stacks.h"

struct stacks {
    struct dict *dict;
    struct images *images;
    u32_list frames; /* of the current sample, innermost first */
};

struct stacks *stacks_create(struct dict *dict, struct images *images, enum arch arch, bool live) {
    (void)arch, (void)live;
    return xmemdup(&(struct stacks){dict, images}, sizeof(struct stacks));
}

void stacks_destroy(struct stacks *stacks) {
    if (stacks)
        vec_free(&stacks->frames);
    free(stacks);
}

uint64_t stacks_register_mask(enum arch arch) {
    return arch == ARCH_AARCH64 ? 0x1ffffffff : 0xff01ff;
}

static frame_id frame_at(struct stacks *stacks, struct space *space, int32_t pid, uint64_t context,
                         uint64_t addr, uint32_t flags) {
    if (context == PERF_CONTEXT_KERNEL)
        return images_kernel_frame(stacks->images, addr, flags);
    const struct mapping *mapping = context == PERF_CONTEXT_USER ? space_find(space, addr) : NULL;
    if (!mapping)
        return 0;
    return images_frame(stacks->images, mapping->image, pid, mapping->bias, addr - mapping->bias,
                        flags);
}

struct resolved_stack stacks_resolve(struct stacks *stacks, struct space *space,
                                     const struct perf_record *record) {
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    uint64_t context = mode == PERF_RECORD_MISC_KERNEL ? PERF_CONTEXT_KERNEL
                       : mode == PERF_RECORD_MISC_USER ? PERF_CONTEXT_USER
                                                       : PERF_CONTEXT_HV;
    stacks->frames.count = 0;
    vec_push(&stacks->frames, frame_at(stacks, space, record->pid, context, record->sample.ip, 0));
    uint32_t flags = 0;
    bool first = true;
    for (struct cursor chain = record->sample.callchain; chain.left;) {
        uint64_t addr = cursor_u64(&chain);
        if (addr >= PERF_CONTEXT_MAX) {
            context = addr;
            flags = 0;
            continue;
        }
        if (!first)
            vec_push(&stacks->frames, frame_at(stacks, space, record->pid, context, addr, flags));
        first = false;
        flags = FRAME_RETURN;
    }
    stack_id id = STACK_TRUNCATED;
    for (size_t i = stacks->frames.count; i--;)
        id = dict_add_stack(stacks->dict, id, stacks->frames.at[i]);
    return (struct resolved_stack){id,
                                   first ? COUNTER_CUT_NOT_RECORDED : COUNTER_CUT_FRAME_POINTER};
}
