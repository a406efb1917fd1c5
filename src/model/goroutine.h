/* A goroutine's stack moves and changes threads, so a hit in Go code has a stand-in for its stack
 * pointer. That tells the goroutine and the depth in its stack, and falls as calls nest. */
#pragma once
#include <stdint.h>

/* `goroutine` is the address of its runtime.g, which is larger than 256 bytes. No real stack
 * pointer has the top bit. */
static inline uint64_t goroutine_stack_pointer(uint64_t goroutine, uint64_t depth_bytes) {
    return UINT64_C(1) << 63 | goroutine >> 8 << 32 | (uint32_t)~depth_bytes;
}

/* A number for the goroutine within its process, or 0 for a real stack pointer. */
static inline uint32_t goroutine_of(uint64_t stack_pointer) {
    return stack_pointer >> 63 ? (uint32_t)(stack_pointer >> 32) : 0;
}
