#include "base/buffer.h"

void buffer_deinit(struct buffer *buffer) {
    free(buffer->at);
    *buffer = (struct buffer){0};
}

void buffer_decimal(struct buffer *buffer, uint64_t value) {
    size_t length = 1;
    for (uint64_t limit = 10; length < 20 && value >= limit; limit *= 10)
        length++;
    char *first = buffer_claim(buffer, length), *digit = first + length;
    for (; value >= 100; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        *--digit = (char)('0' + pair % 10);
        *--digit = (char)('0' + pair / 10);
    }
    *--digit = (char)('0' + (unsigned)value % 10);
    if (digit > first)
        *first = (char)('0' + (unsigned)value / 10);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    buffer_text(buffer, text);
}

char *buffer_string(struct buffer *buffer) {
    *buffer_claim(buffer, 0) = '\0';
    return buffer->at;
}

void buffer_flush(struct buffer *buffer) {
    if (!buffer->stream || !buffer->count)
        return;
    fwrite(buffer->at, 1, buffer->count, buffer->stream);
    buffer->count = 0;
}
