/* From an object's functions to a dictionary's symbols. */
#pragma once
#include "model/dict.h"
#include "object/functions.h"

/* An address within a frame's own instruction: a return address may lie in the next function. */
static inline uint64_t frame_code_addr(uint64_t addr, uint32_t flags) {
    return flags & FRAME_RETURN ? addr - 1 : addr;
}

/* The symbol of the function at `elf_addr`, or the image's unknown one. `functions` are those of
 * `object`. */
symbol_id naming_symbol(struct dict *dict, image_id image, const struct object *object,
                        struct functions *functions, uint64_t elf_addr);
