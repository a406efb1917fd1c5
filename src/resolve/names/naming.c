#include "resolve/names/naming.h"

#include <inttypes.h>

bool naming_elf_addr(const struct object *object, uint64_t addr, uint32_t flags, uint64_t *ret) {
    *ret = addr;
    return !(flags & FRAME_OFFSET) || object_addr_of_offset(object, addr, ret);
}

symbol_id naming_symbol(struct dict *dict, image_id image, const struct object *object,
                        struct functions *functions, uint64_t addr, uint32_t flags) {
    uint64_t code_addr = frame_code_addr(addr, flags), elf_addr;
    struct function found;
    if (!naming_elf_addr(object, code_addr, flags, &elf_addr) ||
        !functions_find(functions, elf_addr, &found))
        return dict_add_unknown_symbol(dict, image);
    uint64_t start = found.start - elf_addr + code_addr;
    if (found.name)
        return dict_add_symbol(dict, image, found.name, start, found.size, SYMBOL_NAMED);
    const char *file = object_soname(object);
    if (!file || dict->images.at[image].kind == IMAGE_VDSO)
        file = dict_image_name(dict, image);
    AUTO_FREE char *name = xasprintf("%s+0x%" PRIx64, file, found.start);
    return dict_add_symbol(dict, image, name, start, found.size, SYMBOL_RANGE);
}
