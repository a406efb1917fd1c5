#include "base/protobuf.h"

#include "base/text.h"

enum wire_type {
    WIRE_VARINT,
    WIRE_FIXED64,
    WIRE_SIZED,
};

static void tag(struct buffer *out, unsigned field, enum wire_type type) {
    buffer_varint(out, field << 3 | type);
}

void protobuf_uint(struct buffer *out, unsigned field, uint64_t value) {
    tag(out, field, WIRE_VARINT);
    buffer_varint(out, value);
}

void protobuf_fixed64(struct buffer *out, unsigned field, uint64_t value) {
    tag(out, field, WIRE_FIXED64);
    buffer_bytes(out, &value, sizeof value);
}

void protobuf_string(struct buffer *out, unsigned field, const char *text) {
    size_t begun = protobuf_begin(out, field);
    text_append_printable(out, text);
    protobuf_end(out, begun);
}

/* One byte is set aside for the length, which serves most messages; longer ones are moved up. */
size_t protobuf_begin(struct buffer *out, unsigned field) {
    tag(out, field, WIRE_SIZED);
    buffer_char(out, 0);
    return out->count;
}

void protobuf_end(struct buffer *out, size_t begun) {
    size_t size = out->count - begun, extra = 0;
    for (size_t rest = size >> 7; rest; rest >>= 7)
        extra++;
    if (extra) {
        buffer_claim(out, extra);
        memmove(out->at + begun + extra, out->at + begun, size);
    }
    for (size_t i = 0; i <= extra; i++, size >>= 7)
        out->at[begun - 1 + i] = (char)((size & 0x7f) | (i < extra ? 0x80 : 0));
}
