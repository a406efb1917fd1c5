/* A tracepoint's format, and the same bytes as its payload. */
#include "perfabi/tracefmt.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO(tracefmt_deinit) struct trace_format format = {0};
    error_destroy(tracefmt_parse("group", (const char *)data, size, &format));
    vec_each (field, &format.fields)
        for (struct cursor bytes = tracefmt_bytes(field, cursor_over(data, size)); bytes.left;)
            tracefmt_next_number(field, &bytes);
    return 0;
}
