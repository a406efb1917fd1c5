#include "resolve/leaves.h"

enum {
    SLOT_BITS = 16,
};

struct slot {
    uint64_t addr;
    uint32_t version; /* of the space; 0 for the kernel */
    stack_id stack;
};

struct leaves {
    struct dict *dict;
    struct images *images;
    bool live;
    struct slot slots[1 << SLOT_BITS];
};

struct leaves *leaves_create(struct dict *dict, struct images *images, bool live) {
    struct leaves *leaves = xcalloc(1, sizeof *leaves);
    leaves->dict = dict;
    leaves->images = images;
    leaves->live = live;
    return leaves;
}

void leaves_destroy(struct leaves *leaves) {
    free(leaves);
}

static frame_id user_frame(struct leaves *leaves, const struct space *space, int32_t pid,
                           uint64_t addr) {
    const struct mapping *mapping = space_find(space, addr);
    return mapping ? images_frame(leaves->images, mapping->image, pid, mapping->bias,
                                  addr - mapping->bias, 0)
                   : 0;
}

/* Code made at run time and modules come and go, and so may reuse an address. */
static bool stays(const struct leaves *leaves, frame_id id) {
    const struct dict *dict = leaves->dict;
    const struct frame *frame = &dict->frames.at[id];
    enum image_kind kind = dict->images.at[dict_symbol_image(dict, frame->symbol)].kind;
    if (kind == IMAGE_KERNEL)
        return !leaves->live || !(frame->key.flags & FRAME_OFFSET);
    return kind != IMAGE_UNKNOWN && kind != IMAGE_JIT && kind != IMAGE_MODULE;
}

stack_id leaves_resolve(struct leaves *leaves, const struct space *space,
                        const struct perf_record *record) {
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool in_kernel = mode == PERF_RECORD_MISC_KERNEL;
    if (!in_kernel && mode != PERF_RECORD_MISC_USER) /* a guest's or a hypervisor's address */
        return dict_add_stack(leaves->dict, STACK_TRUNCATED, 0);
    uint64_t addr = record->sample.ip;
    uint32_t version = in_kernel ? 0 : space_version(space);
    uint64_t mixed = (addr + ((uint64_t)version << 24)) * 0x9e3779b97f4a7c15;
    struct slot *slot = &leaves->slots[mixed >> (64 - SLOT_BITS)];
    if (slot->addr == addr && slot->version == version)
        return slot->stack;

    frame_id frame = in_kernel ? images_kernel_frame(leaves->images, addr, 0)
                               : user_frame(leaves, space, record->pid, addr);
    stack_id stack = dict_add_stack(leaves->dict, STACK_TRUNCATED, frame);
    if (stays(leaves, frame))
        *slot = (struct slot){addr, version, stack};
    return stack;
}
