#include "object/variables.h"

#include "object/debug_file.h"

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

static bool is_loaded(const struct object *object, uint64_t elf_addr) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(object_elf(object), i, &segment); i++)
        if (segment.p_type == PT_LOAD && elf_addr - segment.p_vaddr < segment.p_memsz)
            return true;
    return false;
}

static bool find_in(struct object *object, const char *table, uint64_t elf_addr,
                    struct variable *ret) {
    GElf_Shdr header;
    Elf_Scn *section = object ? object_section(object, table, &header) : NULL;
    if (!section)
        return false;
    Elf_Data *entries = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(entries, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
            elf_addr - symbol.st_value >= symbol.st_size)
            continue;
        *ret = (struct variable){elf_strptr(object_elf(object), header.sh_link, symbol.st_name),
                                 symbol.st_value, symbol.st_size};
        return ret->raw_name && *ret->raw_name && object_is_intact(object);
    }
    return false;
}

bool variables_at(struct object *object, uint64_t elf_addr, struct variable *ret) {
    return object_source(object) != OBJECT_RELEASED && is_loaded(object, elf_addr) &&
           (find_in(object, ".symtab", elf_addr, ret) ||
            find_in(object, ".dynsym", elf_addr, ret) ||
            find_in(debug_file_of(object), ".symtab", elf_addr, ret));
}
