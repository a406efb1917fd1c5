/* Protocol buffer fields, appended to a buffer. */
#pragma once
#include "base/buffer.h"

void protobuf_uint(struct buffer *out, unsigned field, uint64_t value);
void protobuf_fixed64(struct buffer *out, unsigned field, uint64_t value);
/* Readers demand UTF-8, so the text is made printable. */
void protobuf_string(struct buffer *out, unsigned field, const char *text);

/* Opens a nested message or a packed list; pass the result to protobuf_end.
 * The buffer must not be drained in between. */
size_t protobuf_begin(struct buffer *out, unsigned field);
void protobuf_end(struct buffer *out, size_t begun);
