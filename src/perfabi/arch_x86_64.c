#include "perfabi/arch.h"

/* The lowest bit of a condition's code negates it. */
static bool condition_holds(uint64_t code, uint64_t flags) {
    bool carry = flags & 0x1, parity = flags & 0x4, zero = flags & 0x40, sign = flags & 0x80;
    bool overflow = flags & 0x800;
    bool less = sign != overflow;
    const bool results[] = {overflow, carry, zero, carry || zero, sign, parity, less, less || zero};
    return results[code >> 1 & 7] != (code & 1);
}

static bool is_perfs_mask(uint64_t mask) {
    return (uint32_t)mask >> 16 == 0xff;
}

const struct perf_arch perf_arch_x86_64 = {
    .sp = 7,
    .pc = 8,
    .call_register = 5,
    .return_pops = true,
    .general_registers = 0xff01ff, /* without the flags and the segment registers */
    .dwarf_numbers =
        (const uint8_t[]){0, 3, 2, 1, 4, 5, 6, 7, 16, [16] = 8, 9, 10, 11, 12, 13, 14, 15},
    .is_perfs_mask = is_perfs_mask,
    .condition_holds = condition_holds,
};
