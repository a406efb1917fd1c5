/* Bytes on their way out. All zeroes is an empty buffer that keeps all it is given.
 * With `stream` set, `buffer_drain` passes the bytes on, so that an export of any size takes
 * little memory. Write errors stay in the stream, for whoever closes it. */
#pragma once
#include <stdio.h>

#include "base/vec.h"

struct buffer {
    char *at;
    size_t count, capacity;
    FILE *stream;
};

void buffer_deinit(struct buffer *buffer);

/* Makes the buffer `size` bytes longer and returns the new bytes, to be filled in. */
static inline char *buffer_claim(struct buffer *buffer, size_t size) {
    vec_reserve(buffer, buffer->count + size + 1);
    buffer->count += size;
    return buffer->at + buffer->count - size;
}

static inline void buffer_bytes(struct buffer *buffer, const void *bytes, size_t size) {
    if (size)
        memcpy(buffer_claim(buffer, size), bytes, size);
}

static inline void buffer_char(struct buffer *buffer, char byte) {
    *buffer_claim(buffer, 1) = byte;
}

static inline void buffer_text(struct buffer *buffer, const char *text) {
    buffer_bytes(buffer, text, strlen(text));
}

/* The forms that cursor_varint and cursor_zigzag read. */
static inline void buffer_varint(struct buffer *buffer, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        buffer_char(buffer, (char)(value | 0x80));
    buffer_char(buffer, (char)value);
}

static inline void buffer_zigzag(struct buffer *buffer, int64_t value) {
    buffer_varint(buffer, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

void buffer_decimal(struct buffer *buffer, uint64_t value);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
/* The contents as a terminated string, valid until the next change. */
char *buffer_string(struct buffer *buffer);

/* Writes all to the stream, if there is one. */
void buffer_flush(struct buffer *buffer);

/* The same once enough has gathered. Call it between items. */
static inline void buffer_drain(struct buffer *buffer) {
    if (buffer->count >= 1 << 16)
        buffer_flush(buffer);
}
