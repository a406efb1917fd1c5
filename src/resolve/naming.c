#include "resolve/naming.h"

#include <inttypes.h>

symbol_id naming_symbol(struct dict *dict, image_id image, const struct object *object,
                        struct functions *functions, uint64_t elf_addr) {
    struct function found;
    if (!functions_find(functions, elf_addr, &found))
        return dict_add_unknown_symbol(dict, image);
    if (found.name)
        return dict_add_symbol(dict, image, found.name, found.start, found.size, SYMBOL_NAMED);
    const char *file = object_soname(object);
    if (!file || dict->images.at[image].kind == IMAGE_VDSO)
        file = dict_image_name(dict, image);
    AUTO_FREE char *name = xasprintf("%s+0x%" PRIx64, file, found.start);
    return dict_add_symbol(dict, image, name, found.start, found.size, SYMBOL_RANGE);
}
