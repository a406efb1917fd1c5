/* The few aarch64 instructions that stubs and IFUNC resolvers form addresses with. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum {
    AARCH64_REGISTERS = 32
};

static inline unsigned aarch64_destination(uint32_t instruction) {
    return instruction & 31;
}

static inline unsigned aarch64_source(uint32_t instruction) {
    return instruction >> 5 & 31;
}

/* The unscaled 12-bit operand of ADD and LDR. */
static inline uint64_t aarch64_immediate(uint32_t instruction) {
    return instruction >> 10 & 0xfff;
}

static inline bool aarch64_is_adr(uint32_t instruction) {
    return (instruction & 0x9f000000) == 0x10000000;
}

static inline bool aarch64_is_adrp(uint32_t instruction) {
    return (instruction & 0x9f000000) == 0x90000000;
}

static inline bool aarch64_is_add(uint32_t instruction) {
    return (instruction & 0xffc00000) == 0x91000000;
}

static inline bool aarch64_is_ldr(uint32_t instruction) {
    return (instruction & 0xffc00000) == 0xf9400000;
}

/* What an ADR or ADRP at `addr` gives. */
static inline uint64_t aarch64_address(uint32_t instruction, uint64_t addr) {
    uint64_t bits = (instruction >> 5 & 0x7ffff) << 2 | (instruction >> 29 & 3);
    uint64_t distance = (bits ^ 1 << 20) - (1 << 20);
    return aarch64_is_adrp(instruction) ? (addr & ~UINT64_C(0xfff)) + (distance << 12)
                                        : addr + distance;
}
