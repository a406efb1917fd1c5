#pragma once
#include "base/buffer.h"

/* Appends any bytes as printable text that is safe in an element or a quoted attribute. */
void html_escape(struct buffer *out, const char *text);
