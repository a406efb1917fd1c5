#include <sys/prctl.h>

#include "base/alloc.h"
#include "perfabi/arch.h"

/* The lowest bit of a condition's code negates it. */
static bool condition_holds(uint64_t code, uint64_t flags) {
    bool negative = flags >> 31 & 1, zero = flags >> 30 & 1, carry = flags >> 29 & 1;
    bool overflow = flags >> 28 & 1;
    bool not_less = negative == overflow;
    const bool results[] = {zero,           carry,    negative,         overflow,
                            carry && !zero, not_less, not_less && !zero};
    return code >> 1 >= COUNT_OF(results) || results[code >> 1] != (code & 1);
}

static bool is_perfs_mask(uint64_t mask) {
    return mask >> 32 & 1 && mask >> 12 & 1;
}

static uint64_t own_vector_granules(void) {
    int length = prctl(PR_SVE_GET_VL);
    return length > 0 ? (length & PR_SVE_VL_LEN_MASK) / 8 : 0;
}

const struct perf_arch perf_arch_aarch64 = {
    .sp = 31,
    .pc = 32,
    .general_registers = (UINT64_C(1) << 33) - 1, /* x0 to x30, sp and pc */
    .vector_granules_bit = UINT64_C(1) << 46,
    .own_vector_granules = own_vector_granules,
    .is_perfs_mask = is_perfs_mask,
    .condition_holds = condition_holds,
};
