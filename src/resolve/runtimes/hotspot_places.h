/* Which Java methods an address in a blob stands for. */
#pragma once
#include "resolve/runtimes/hotspot_code.h"
#include "resolve/runtimes/hotspot_methods.h"

struct hotspot_places {
    struct hotspot_code *code;
    struct hotspot_methods *methods;
    enum arch arch;
    bool describes_all_code; /* the compilers have points between safepoints too */
};

/* Appends the frames, innermost first. False, with none, if some method cannot be read. */
bool hotspot_places_find(const struct hotspot_places *places, struct blob *blob, uint64_t addr,
                         bool exact, uint64_t time_ns, u32_list *ret);
