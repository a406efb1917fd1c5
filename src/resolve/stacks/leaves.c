#include "resolve/stacks/leaves.h"

enum {
    SET_BITS = 13,
    WAYS = 3,
    NEAR_BITS = 9,
    NEAR_SHIFT = 17,   /* addresses this near are mostly in one mapping */
    GRAIN_BYTES = 256, /* when only functions matter, addresses this near share a set */
};

/* All of `size` bytes from `addr` give this stack. A file's addresses are its own, so that all
 * processes share a slot. */
struct slot {
    const struct mapped_image *image; /* NULL for the kernel */
    uint64_t addr;
    uint32_t size;
    stack_id stack;
};

struct near_mapping {
    struct mapping mapping;
    uint32_t version; /* of the space, which vouches only for files */
    uint32_t place;
    bool is_anonymous;
};

struct leaves {
    struct dict *dict;
    struct images *images;
    bool live;
    u32_list function_stacks; /* by symbol, when only functions matter; 0 if none is made */
    struct near_mapping near[1 << NEAR_BITS];
    struct slot sets[1 << SET_BITS][WAYS];
};

struct leaves *leaves_create(struct dict *dict, struct images *images, bool live) {
    struct leaves *leaves = xcalloc(1, sizeof *leaves);
    leaves->dict = dict;
    leaves->images = images;
    leaves->live = live;
    return leaves;
}

void leaves_destroy(struct leaves *leaves) {
    if (leaves)
        vec_free(&leaves->function_stacks);
    free(leaves);
}

static const struct mapping *mapping_of(struct leaves *leaves, const struct space *space,
                                        uint64_t addr, bool *is_in_jit) {
    uint64_t place = (addr >> NEAR_SHIFT) + ((uint64_t)space_version(space) << 32);
    struct near_mapping *near = &leaves->near[(place * 0x9e3779b97f4a7c15) >> (64 - NEAR_BITS)];
    if (addr - near->mapping.start >= near->mapping.end - near->mapping.start ||
        near->version != space_version(space) ||
        (near->is_anonymous && !space_still_has(space, near->place, &near->mapping))) {
        const struct mapping *mapping = space_find(space, addr);
        if (!mapping)
            return NULL;
        *near =
            (struct near_mapping){*mapping, space_version(space), space_place_of(space, mapping),
                                  mapped_image_is_anonymous(mapping->image)};
    }
    *is_in_jit = near->is_anonymous;
    return &near->mapping;
}

/* `mapping` is NULL for the kernel. */
static frame_id frame_at(struct leaves *leaves, const struct mapping *mapping, int32_t pid,
                         uint64_t addr) {
    return mapping ? images_frame(leaves->images, mapping->image, pid, mapping->bias, addr, 0)
                   : images_kernel_frame(leaves->images, addr, 0);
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

/* Stretches the slot of one address over as much of its grain as its function covers. */
static void widen(struct leaves *leaves, const struct mapping *mapping, int32_t pid,
                  struct frame frame, struct slot *slot) {
    struct symbol symbol = leaves->dict->symbols.at[frame.symbol];
    uint64_t offset = frame.key.addr - symbol.key.start, within = slot->addr % GRAIN_BYTES;
    if (frame.key.flags & FRAME_OFFSET || offset >= symbol.size)
        return;
    uint64_t first = slot->addr - MIN(offset, within);
    uint64_t last = slot->addr + MIN(symbol.size - offset, GRAIN_BYTES - within) - 1;
    /* Unwind data may cover several functions at once, as it does the stubs of a PLT. */
    if (symbol.kind == SYMBOL_RANGE) {
        frame_id other = frame_at(leaves, mapping, pid, last);
        if (leaves->dict->frames.at[other].symbol != frame.symbol)
            return;
    }
    slot->addr = first;
    slot->size = (uint32_t)(last - first + 1);
}

static stack_id stack_of_function(struct leaves *leaves, symbol_id symbol) {
    vec_extend(&leaves->function_stacks, (size_t)symbol + 1);
    stack_id *stack = &leaves->function_stacks.at[symbol];
    if (!*stack)
        *stack = dict_add_stack(leaves->dict, STACK_TRUNCATED,
                                dict_add_frame(leaves->dict, symbol, 0, 0));
    return *stack;
}

stack_id leaves_resolve(struct leaves *leaves, const struct space *space,
                        const struct perf_record *record, bool *is_in_jit) {
    *is_in_jit = false;
    struct dict *dict = leaves->dict;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    const struct mapping *mapping = mode == PERF_RECORD_MISC_USER
                                        ? mapping_of(leaves, space, record->sample.ip, is_in_jit)
                                        : NULL;
    if (!mapping && mode != PERF_RECORD_MISC_KERNEL) /* unmapped, a guest's or a hypervisor's */
        return dict_add_stack(dict, STACK_TRUNCATED, 0);
    if (*is_in_jit) {
        frame_id frame = frame_at(leaves, mapping, record->pid, record->sample.ip);
        return record->sample.function_only
                   ? stack_of_function(leaves, dict->frames.at[frame].symbol)
                   : dict_add_stack(dict, STACK_TRUNCATED, frame);
    }
    const struct mapped_image *image = mapping ? mapping->image : NULL;
    uint64_t addr = record->sample.ip - (mapping ? mapping->bias : 0);
    uint64_t grain = record->sample.function_only ? addr / GRAIN_BYTES : addr;
    uint64_t mixed = (grain + ((uint64_t)(uintptr_t)image << 24)) * 0x9e3779b97f4a7c15;
    struct slot *set = leaves->sets[mixed >> (64 - SET_BITS)];
    for (int way = 0; way < WAYS; way++)
        if (addr - set[way].addr < set[way].size && set[way].image == image)
            return set[way].stack;

    frame_id frame = frame_at(leaves, mapping, record->pid, addr);
    struct slot slot = {image, addr, 1};
    bool is_kept = stays(leaves, frame);
    if (record->sample.function_only) {
        widen(leaves, mapping, record->pid, dict->frames.at[frame], &slot);
        slot.stack = stack_of_function(leaves, dict->frames.at[frame].symbol);
    } else {
        slot.stack = dict_add_stack(dict, STACK_TRUNCATED, frame);
    }
    if (is_kept) {
        memmove(set + 1, set, (WAYS - 1) * sizeof *set);
        set[0] = slot;
    }
    return slot.stack;
}
