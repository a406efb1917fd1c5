/* Asks for memory that will soon be needed. The address need not be valid. */
#pragma once

/* gcc takes a function that only prefetches to have no effect, and drops the calls to it. The empty
 * assembly is an effect. */
static inline void prefetch(const void *addr) {
    __builtin_prefetch(addr);
    __asm__ volatile("");
}
