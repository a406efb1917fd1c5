#include "html/html_escape.h"

#include "base/text.h"

void html_escape(struct buffer *out, const char *text) {
    AUTO(buffer_deinit) struct buffer clean = {0};
    text_append_printable(&clean, text);
    for (const char *at = buffer_string(&clean); *at; at++) {
        if (strchr("<>&\"", *at))
            buffer_printf(out, "&#%d;", *at);
        else
            buffer_char(out, *at);
    }
}
