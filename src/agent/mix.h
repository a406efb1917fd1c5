/* A hash of one word, for the agents' tables and random numbers. */
#pragma once
#include <stdint.h>

static inline uint64_t agent_mix(uint64_t value) {
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 29) * 0xd6e8feb86659fd93;
    return value ^ value >> 32;
}
