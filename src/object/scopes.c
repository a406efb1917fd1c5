#include "object/scopes.h"

#include <dwarf.h>

#include "object/line_program.h"
#include "object/sorted.h"

enum {
    DEPTH_LIMIT = 512
};

struct extent {
    uint64_t start, end;
    uint32_t call;
};

struct walk {
    struct scopes *scopes;
    const struct split_unit *split;
    code_range_list ranges;     /* of the entry in hand */
    VEC(struct extent) extents; /* a call's come before those of the calls within it */
};

static void read_ranges(struct walk *walk, Dwarf_Die *die) {
    walk->ranges.count = 0;
    if (walk->split) {
        split_unit_ranges(walk->split, die, &walk->ranges);
        return;
    }
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        vec_push(&walk->ranges, (struct code_range){start, end});
}

static bool has_real_code(struct walk *walk, Dwarf_Die *function) {
    read_ranges(walk, function);
    return walk->ranges.count && !line_addr_is_discarded(walk->ranges.at[0].start);
}

static uint32_t add_call(struct walk *walk, Dwarf_Die *die, uint32_t outer) {
    uint32_t call = (uint32_t)walk->scopes->calls.count;
    vec_push(&walk->scopes->calls, (struct scope){*die, outer});
    read_ranges(walk, die);
    vec_each (range, &walk->ranges)
        if (range->start < range->end)
            vec_push(&walk->extents, (struct extent){range->start, range->end, call});
    return call;
}

/* Functions hide in namespaces, in other functions (OpenMP regions, Fortran's contained
 * procedures) and in classes that are local to a function (lambdas). */
static bool may_hold_code(int tag) {
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static void walk_children(struct walk *walk, Dwarf_Die *parent, uint32_t outer, bool in_code,
                          unsigned depth) {
    Dwarf_Die die;
    if (depth > DEPTH_LIMIT || dwarf_child(parent, &die))
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram) {
            if (!dwarf_hasattr(&die, DW_AT_declaration))
                walk_children(walk, &die, 0, has_real_code(walk, &die), depth + 1);
        } else if (tag == DW_TAG_inlined_subroutine && in_code) {
            walk_children(walk, &die, add_call(walk, &die, outer), true, depth + 1);
        } else if (may_hold_code(tag)) {
            walk_children(walk, &die, outer, in_code, depth + 1);
        }
    } while (!dwarf_siblingof(&die, &die));
}

static int compare_addresses(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void list_starts(const struct walk *walk, u64_list *ret) {
    vec_each (extent, &walk->extents) {
        vec_push(ret, extent->start);
        vec_push(ret, extent->end);
    }
    vec_sort(ret, compare_addresses);
    size_t kept = 0;
    vec_each (start, ret)
        if (!kept || ret->at[kept - 1] != *start)
            ret->at[kept++] = *start;
    ret->count = kept;
}

void scopes_init(struct scopes *scopes, Dwarf_Die *unit, struct split_unit *split) {
    *scopes = (struct scopes){0};
    vec_extend(&scopes->calls, 1);
    struct walk walk = {scopes, split};
    walk_children(&walk, split ? split_unit_root(split) : unit, 0, false, 0);
    list_starts(&walk, &scopes->starts);
    vec_extend(&scopes->innermost, scopes->starts.count);
    /* Inner calls come later, and so overwrite the outer ones. */
    vec_each (extent, &walk.extents)
        for (size_t i = sorted_count_upto(&scopes->starts, extent->start) - 1;
             scopes->starts.at[i] < extent->end; i++)
            scopes->innermost.at[i] = extent->call;
    vec_free(&walk.extents);
    vec_free(&walk.ranges);
}

void scopes_deinit(struct scopes *scopes) {
    vec_free(&scopes->calls);
    vec_free(&scopes->starts);
    vec_free(&scopes->innermost);
}

uint32_t scopes_find(const struct scopes *scopes, uint64_t addr, uint64_t *end) {
    size_t count = sorted_count_upto(&scopes->starts, addr);
    if (count < scopes->starts.count)
        *end = MIN(*end, scopes->starts.at[count]);
    return count ? scopes->innermost.at[count - 1] : 0;
}
