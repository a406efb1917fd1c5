/* The checked reader for bytes from outside. Numbers are little-endian and need no alignment.
 * A read past the end gives zero and sets `failed`, which stays set: check it once, after a group
 * of reads and before acting on them. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "sonde needs a little-endian machine");

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size) {
    return (struct cursor){.at = bytes, .left = size};
}

static inline void cursor_fail(struct cursor *cursor) {
    cursor->left = 0;
    cursor->failed = true;
}

/* Steps over `size` bytes and returns the first, or NULL if there are too few. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size) {
    if (size > cursor->left) {
        cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    if (size)
        cursor->at += size;
    cursor->left -= size;
    return bytes;
}

/* A cursor over the next `count` elements, which this one steps over. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t count, size_t size) {
    uint64_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = UINT64_MAX;
    const uint8_t *bytes = cursor_bytes(cursor, total);
    return cursor->failed ? (struct cursor){.failed = true} : cursor_over(bytes, total);
}

/* An unsigned number of one to eight bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    const uint8_t *bytes = cursor_bytes(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor) {
    return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor) {
    return cursor_uint(cursor, 8);
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

/* A varint whose lowest bit is the sign. */
static inline int64_t cursor_zigzag(struct cursor *cursor) {
    uint64_t value = cursor_varint(cursor);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

/* A terminated string, borrowed from the bytes; "" if it has no end. */
static inline const char *cursor_string(struct cursor *cursor) {
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const uint8_t *text = cursor_bytes(cursor, length + 1);
    return text ? (const char *)text : "";
}
