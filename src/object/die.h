/* The attributes of a DWARF entry. */
#pragma once
#include <elfutils/libdw.h>

static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? otherwise : number;
}

/* NULL unless the entry itself has it. */
static inline const char *die_text(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}
