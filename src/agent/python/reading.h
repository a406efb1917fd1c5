/* What a reader of a thread's Python frames sends to the recorder.
 *
 * A code object may be freed, or its process gone, before the recorder hears of it. So a stack
 * names code by a fingerprint, and the reader describes each code when it first meets it. */
#pragma once
#include <stdint.h>

enum {
    PYTHON_ITEMS = 2048,
    PYTHON_TEXT_BYTES = 1024,
    PYTHON_LINES_BYTES = 32 << 10,
};

enum python_item_kind {
    PYTHON_FRAME,
    /* From 3.11 on, one call of the interpreter's C function runs many frames. This follows them.
     */
    PYTHON_ENTRY,
};

/* The items are innermost first, and as many are sent as there are. */
struct python_stack {
    uint32_t count;
    uint32_t is_cut;
    struct python_item {
        uint64_t value; /* a frame's fingerprint; for an entry, an address in that call's C frame */
        int32_t offset; /* of a frame's instruction, in bytes */
        uint32_t kind;
    } items[PYTHON_ITEMS];
};

struct python_text {
    uint32_t size, width; /* in bytes: of all, and of one character */
    uint8_t bytes[PYTHON_TEXT_BYTES];
};

/* As much of `lines` is sent as is used. */
struct python_code {
    uint64_t fingerprint;
    uint32_t minor, first_line;
    struct python_text name, file;
    uint8_t lines[PYTHON_LINES_BYTES];
};
