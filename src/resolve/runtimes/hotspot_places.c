#include "resolve/runtimes/hotspot_places.h"

#include "resolve/runtimes/source_frame.h"
#include "unwind/arch.h"

enum {
    INLINE_DEPTH_LIMIT = 128,
    LOOKAHEAD_INSTRUCTIONS = 2048,
};

/* Innermost first. */
struct scopes {
    struct blob_scope at[INLINE_DEPTH_LIMIT];
    size_t count;
};

static bool read_scopes(const struct hotspot *vm, const struct blob *blob, uint32_t scope,
                        struct scopes *ret) {
    ret->at[0] = (struct blob_scope){blob->method, BYTECODE_UNKNOWN};
    ret->count = !scope;
    for (; scope; scope = ret->at[ret->count++].outer)
        if (ret->count == INLINE_DEPTH_LIMIT || !blob_scope(vm, blob, scope, &ret->at[ret->count]))
            return false;
    return true;
}

/* The scope of the first point that the code at `addr` comes to if it takes no branch, or 0. The
 * next by address may be a rare path's, which has nothing to do with it. */
static uint32_t scope_ahead(const struct hotspot_places *places, const struct blob *blob,
                            uint64_t addr) {
    const struct hotspot *vm = places->code->vm;
    struct blob_point next = blob_next_point(vm, blob, addr + 1);
    for (int i = 0; i < LOOKAHEAD_INSTRUCTIONS && addr >= blob->code && addr < blob->stubs; i++) {
        uint8_t bytes[UNWIND_INSTRUCTION_BYTES] = {0};
        struct unwind_instruction instruction = {0};
        hotspot_code_read(places->code, blob, addr, bytes, sizeof bytes);
        unwind_arch_of(places->arch)->decode(bytes, &instruction);
        if (instruction.flow == NEXT_JUMP) {
            addr += (uint64_t)instruction.distance;
            next = blob_next_point(vm, blob, addr);
        } else if (instruction.flow == NEXT_RETURN || instruction.flow == NEXT_NONE ||
                   instruction.flow == NEXT_INDIRECT_JUMP) {
            break;
        } else {
            addr += instruction.length;
        }
        if (next.scope && addr >= next.addr)
            return next.scope;
    }
    return 0;
}

/* How many of the outer methods are the same calls in both. */
static size_t count_shared(const struct scopes *a, const struct scopes *b) {
    size_t shared = 1;
    while (shared < MIN(a->count, b->count) &&
           a->at[a->count - shared].bytecode == b->at[b->count - shared].bytecode &&
           a->at[a->count - shared - 1].method == b->at[b->count - shared - 1].method)
        shared++;
    return shared;
}

/* Between two points, only the inlined calls that both are in are certain. */
static bool find_scopes(const struct hotspot_places *places, const struct blob *blob, uint64_t addr,
                        bool exact, struct scopes *ret, size_t *ret_certain) {
    const struct hotspot *vm = places->code->vm;
    if (blob->kind == BLOB_COMPILED && addr < blob->frame_complete) {
        ret->at[0] = (struct blob_scope){blob->method, BYTECODE_ENTRY};
        ret->count = *ret_certain = 1;
        return true;
    }
    struct blob_point point =
        blob_next_point(vm, blob, addr + (exact && places->describes_all_code));
    bool is_described = places->describes_all_code || point.addr == addr;
    struct scopes before;
    if (!read_scopes(vm, blob, is_described ? point.scope : scope_ahead(places, blob, addr), ret))
        return false;
    *ret_certain = ret->count;
    if (!is_described)
        *ret_certain = read_scopes(vm, blob, blob_previous_point(vm, blob, addr).scope, &before)
                           ? count_shared(ret, &before)
                           : 1;
    return true;
}

static bool add_methods(const struct hotspot_places *places, struct blob *blob, uint64_t addr,
                        bool exact, uint64_t time_ns) {
    struct hotspot_methods *methods = places->methods;
    struct scopes scopes;
    size_t certain;
    if (!find_scopes(places, blob, addr, exact, &scopes, &certain))
        return false;
    for (size_t i = 0; i < scopes.count; i++) {
        struct java_method *method = hotspot_methods_find(methods, scopes.at[i].method, time_ns);
        if (!method)
            return false;
        frame_id frame = hotspot_methods_frame(methods, method, scopes.at[i].bytecode);
        vec_push(&blob->frames,
                 i + certain < scopes.count ? source_frame_guessed(methods->dict, frame) : frame);
    }
    /* A class is unloaded only after its code, so a blob that is still there vouches for these. */
    return witness_holds(&blob->witness, places->code->vm->pid, UINT64_MAX);
}

bool hotspot_places_find(const struct hotspot_places *places, struct blob *blob, uint64_t addr,
                         bool exact, uint64_t time_ns, u32_list *ret) {
    struct blob_site *site = map_put(&blob->sites, (uint32_t)(addr - blob->start), exact);
    if (!site->frame_count) {
        site->first_frame = (uint32_t)blob->frames.count;
        if (blob->kind < BLOB_COMPILED)
            vec_push(&blob->frames, source_frame(places->methods->dict, places->methods->image,
                                                 blob->name, "", 0));
        else if (!add_methods(places, blob, addr, exact, time_ns))
            blob->frames.count = site->first_frame;
        site->frame_count = (uint32_t)blob->frames.count - site->first_frame;
    }
    for (uint32_t i = 0; i < site->frame_count; i++)
        vec_push(ret, blob->frames.at[site->first_frame + i]);
    return site->frame_count;
}
