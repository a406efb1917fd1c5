#include "base/buffer.h"

void buffer_deinit(struct buffer *buffer) {
    free(buffer->at);
    *buffer = (struct buffer){0};
}

void buffer_decimal(struct buffer *buffer, uint64_t value) {
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    buffer_bytes(buffer, digits + first, sizeof digits - first);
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
