#include "resolve/stacks/skid.h"

#include "base/text.h"
#include "object/functions.h"

enum {
    MAX_CODE_BYTES = 64 << 10,
    MAX_HELPER_BYTES = 1024, /* of a function that returned as well */
};

struct code_place {
    struct mapped_image *image; /* NULL if nothing is mapped */
    uint64_t bias, elf_addr;
    struct function function; /* all zeroes if it is not known */
};

/* From the frame at `depth`: its call, and the one in the helper that this entered, if any. */
struct way {
    size_t depth;
    uint64_t helper;
    uint64_t return_addr, helper_return_addr;
};

void skid_deinit(struct skid *skid) {
    map_free(&skid->functions);
    vec_free(&skid->calls);
}

static struct function function_at(struct mapped_image *image, uint64_t elf_addr) {
    struct functions *functions = mapped_image_functions(image);
    struct function function;
    return functions && functions_find(functions, elf_addr, &function) ? function
                                                                       : (struct function){0};
}

static struct code_place place_of(const struct space *space, const struct unwind_entry *entry) {
    uint64_t addr = entry->addr - !entry->exact;
    const struct mapping *mapping = space_find(space, addr);
    if (!mapping)
        return (struct code_place){0};
    addr -= mapping->bias;
    return (struct code_place){mapping->image, mapping->bias, addr,
                               function_at(mapping->image, addr)};
}

/* Bytes that only look like a call hardly ever lead to a function's start. */
static void read_calls(struct skid *skid, struct mapped_image *image, uint64_t start,
                       uint64_t size) {
    for (uint64_t addr = start + 1; addr <= start + MIN(size, MAX_CODE_BYTES); addr++) {
        struct unwind_window window;
        int64_t distance;
        if (!sites_read_window(mapped_image_object(image), addr, &window) ||
            unwind_call_before(skid->arch, &window, &distance) != CALL_DIRECT)
            continue;
        struct function target = function_at(image, addr + (uint64_t)distance);
        bool is_stub = target.name && text_ends_with(target.name, "@plt");
        if (target.size && target.start == addr + (uint64_t)distance)
            vec_push(&skid->calls, (struct skid_call){addr, target.start, target.size,
                                                      is_stub ? target.name : NULL});
    }
}

static struct skid_function calls_of(struct skid *skid, struct mapped_image *image, uint64_t start,
                                     uint64_t size) {
    size_t count = skid->functions.count;
    struct skid_function *function = map_put(&skid->functions, image, start);
    if (skid->functions.count > count) {
        function->first = skid->calls.count;
        read_calls(skid, image, start, size);
        function->end = skid->calls.count;
    }
    return *function;
}

static bool enters(const struct mapped_image *image, const struct skid_call *call,
                   const struct code_place *leaf) {
    if (image == leaf->image && call->target == leaf->function.start)
        return true;
    const char *name = leaf->function.name;
    return call->stub && name && text_starts_with(call->stub, name) &&
           call->stub[strlen(name)] == '@';
}

/* The return address of a call of `leaf` in the target of `call`, or 0. */
static uint64_t call_in_helper(struct skid *skid, struct mapped_image *image, struct skid_call call,
                               const struct code_place *leaf) {
    if (call.target_size > MAX_HELPER_BYTES)
        return 0;
    struct skid_function helper = calls_of(skid, image, call.target, call.target_size);
    for (size_t i = helper.end; i-- > helper.first;)
        if (enters(image, &skid->calls.at[i], leaf))
            return skid->calls.at[i].return_addr;
    return 0;
}

/* Notes in `found` how the frame at `depth` leads to `leaf`. False if that makes two ways. Of
 * several calls of one function, the last before the frame's own address is the likely one. */
static bool find_way(struct skid *skid, const struct code_place *frame, size_t depth,
                     const struct code_place *leaf, struct way *found) {
    struct skid_function calls =
        calls_of(skid, frame->image, frame->function.start, frame->function.size);
    for (size_t i = calls.first; i < calls.end; i++) {
        struct skid_call call = skid->calls.at[i];
        struct way way = {depth, .return_addr = call.return_addr + frame->bias};
        if (!enters(frame->image, &call, leaf)) {
            uint64_t inner = call_in_helper(skid, frame->image, call, leaf);
            if (!inner)
                continue;
            way.helper = call.target;
            way.helper_return_addr = inner + frame->bias;
        }
        /* A way through the frame below is one that was found already. */
        if (found->return_addr && found->depth + 1 == depth &&
            call.return_addr == frame->elf_addr + 1)
            continue;
        if (found->return_addr && (found->depth != depth || found->helper != way.helper))
            return false;
        if (!found->return_addr || call.return_addr <= frame->elf_addr)
            *found = way;
    }
    return true;
}

/* Puts `count` entries in place of the first `replaced`. */
static bool replace_top(struct unwind_result *walked, size_t replaced,
                        const struct unwind_entry *entries, size_t count) {
    size_t kept = walked->count - replaced;
    if (count + kept > UNWIND_MAX_FRAMES)
        return false;
    memmove(walked->entries + count, walked->entries + replaced, kept * sizeof *entries);
    memcpy(walked->entries, entries, count * sizeof *entries);
    walked->count = count + kept;
    return true;
}

bool skid_rewind(struct skid *skid, const struct space *space, uint64_t ip,
                 struct unwind_result *walked) {
    struct unwind_entry top[3] = {{ip, .exact = true}};
    struct code_place leaf = place_of(space, top), frames[SKID_MAX_CALLS];
    size_t count = MIN(walked->count, SKID_MAX_CALLS);
    for (size_t depth = 0; depth < count; depth++) {
        frames[depth] = place_of(space, &walked->entries[depth]);
        if (frames[depth].image != leaf.image ||
            frames[depth].function.start != leaf.function.start)
            continue;
        /* Where functions are not known, nothing proves that it is the same one. */
        if (!leaf.function.size && depth + 1 < walked->count)
            walked->entries[depth + 1].guessed = true;
        return replace_top(walked, depth + 1, top, 1);
    }

    struct way way = {0};
    for (size_t depth = 0; leaf.function.size && depth < count; depth++)
        if (frames[depth].function.size && !find_way(skid, &frames[depth], depth, &leaf, &way))
            return false;
    if (!way.return_addr)
        return false;
    size_t length = 1;
    if (way.helper_return_addr)
        top[length++] = (struct unwind_entry){way.helper_return_addr, .guessed = true};
    top[length++] = (struct unwind_entry){way.return_addr, .guessed = true};
    return replace_top(walked, way.depth + 1, top, length);
}
