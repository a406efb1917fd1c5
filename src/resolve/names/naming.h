/* From an object's functions to a dictionary's symbols. */
#pragma once
#include "model/dict.h"
#include "object/functions.h"

/* The ELF address for the address of a frame with these flags, or for its function's start. */
bool naming_elf_addr(const struct object *object, uint64_t addr, uint32_t flags, uint64_t *ret);

/* The symbol for a frame, or the image's unknown one. `functions` are those of `object`. Its start
 * counts as `addr` does: with FRAME_OFFSET it is a file offset. */
symbol_id naming_symbol(struct dict *dict, image_id image, const struct object *object,
                        struct functions *functions, uint64_t addr, uint32_t flags);
