/* From what a reader of Python's frames sends (agent/python/reading.h) to frames of the dictionary.
 */
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "model/dict.h"

/* A list of these, innermost first, is what runtime_python is given beside a sample. */
struct python_call {
    frame_id frame;    /* 0 ends a stack that was too deep to read */
    uint32_t is_entry; /* the outermost that one call of the interpreter's C function runs */
    uint64_t c_addr;   /* for an entry: within that call's C frame; 0 before 3.11 */
};

typedef VEC(struct python_call) python_call_list;

struct python_function {
    uint64_t key; /* the fingerprint */
    uint32_t name, file, minor, first_line;
    size_t lines_start, lines_size;
};

/* All zeroes is empty. */
struct python_decoder {
    MAP(struct python_function) functions;
    struct strtab strings;
    struct buffer lines;
    MAP(struct python_place {
        struct {
            uint32_t function;
            int32_t offset;
        } key;
        frame_id frame;
    }) places;
};

void python_decoder_deinit(struct python_decoder *decoder);
/* Call it before another dictionary is used. */
void python_decoder_forget_frames(struct python_decoder *decoder);

void python_decoder_add_code(struct python_decoder *decoder, struct cursor message);
/* False if the message is malformed, or names code that was never described. */
bool python_decoder_read_stack(struct python_decoder *decoder, struct dict *dict,
                               struct cursor message, python_call_list *ret);
