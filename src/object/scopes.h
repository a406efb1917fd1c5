/* Which inlined call each address of one compilation unit belongs to. The unit's tree is walked
 * once into a sorted table, as dwarf_getscopes would walk it for every address. */
#pragma once
#include "object/split_unit.h"

/* One inlined call. */
struct scope {
    Dwarf_Die die;
    uint32_t outer; /* the call that this one was inlined into; 0 for a real function's own code */
};

struct scopes {
    VEC(struct scope) calls; /* entry 0 is unused */
    u64_list starts;         /* sorted; where the innermost call changes */
    u32_list innermost;      /* for each start */
};

/* Reads `split` in place of `unit`, unless it is NULL. */
void scopes_init(struct scopes *scopes, Dwarf_Die *unit, struct split_unit *split);
void scopes_deinit(struct scopes *scopes);
/* The innermost call at `addr`, or 0. Lowers `*end` to where that stops holding. */
uint32_t scopes_find(const struct scopes *scopes, uint64_t addr, uint64_t *end);
