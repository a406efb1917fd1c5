#include "object/variables.h"

uint64_t variables_find(const struct object *object, const char *name) {
    GElf_Shdr header;
    Elf_Data *entries = elf_getdata(object_section(object, ".dynsym", &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(entries, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *text = elf_strptr(object_elf(object), header.sh_link, symbol.st_name);
        if (text && !strcmp(text, name))
            return symbol.st_value;
    }
    return 0;
}
