#include "object/sdt.h"

#include "object/arch.h"
#include "object/debug_file.h"

#define SDT_OWNER "stapsdt"

enum {
    SDT_NOTE_TYPE = 3,
};

/* A note also says where .stapsdt.base was when it was linked. If the section has moved since, as
 * prelinking does it, so has everything else. */
static void add_site(struct cursor note, size_t addr_size, uint64_t base_now, sdt_site_list *ret) {
    struct sdt_site site = {.elf_addr = cursor_uint(&note, addr_size)};
    uint64_t base_then = cursor_uint(&note, addr_size);
    site.semaphore_addr = cursor_uint(&note, addr_size);
    site.provider = cursor_string(&note);
    site.name = cursor_string(&note);
    site.arguments = note.left ? cursor_string(&note) : "";
    /* The linker leaves 0 in the notes of code that it discarded. */
    if (note.failed || !site.elf_addr)
        return;
    uint64_t moved = base_now && base_then ? base_now - base_then : 0;
    site.elf_addr += moved;
    site.semaphore_addr += site.semaphore_addr ? moved : 0;
    vec_push(ret, site);
}

void sdt_read(const struct object *object, sdt_site_list *ret) {
    Elf *elf = object_elf(object);
    GElf_Shdr header;
    uint64_t base = object_section(object, ".stapsdt.base", &header) ? header.sh_addr : 0;
    Elf_Data *data = elf_getdata(object_section(object, ".note.stapsdt", &header), NULL);
    if (!data || !data->d_buf)
        return;
    size_t addr_size = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;
    const char *bytes = data->d_buf;
    GElf_Nhdr note;
    for (size_t at = 0, owner, body; (at = gelf_getnote(data, at, &note, &owner, &body));)
        if (note.n_type == SDT_NOTE_TYPE && note.n_namesz == sizeof SDT_OWNER &&
            !memcmp(bytes + owner, SDT_OWNER, sizeof SDT_OWNER))
            add_site(cursor_over(bytes + body, note.n_descsz), addr_size, base, ret);
}

bool sdt_is_no_op(struct object *object, const struct sdt_site *site) {
    uint8_t bytes[8];
    size_t size = sizeof bytes;
    while (size && !object_read(object, site->elf_addr, bytes, size))
        size--;
    const struct object_arch *arch = object_arch_of(object_arch(object));
    return arch->is_no_op && arch->is_no_op(cursor_over(bytes, size));
}

/* Counts the different addresses that have the name, in one file's symbol tables. */
static void find_in(Elf *elf, const char *name, unsigned *count, uint64_t *addr) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
            const char *text = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (!text || symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) == STT_TLS ||
                strcmp(text, name) != 0)
                continue;
            *count += !*count || symbol.st_value != *addr;
            *addr = symbol.st_value;
        }
    }
}

bool sdt_find_variable(struct object *object, const char *name, uint64_t *ret) {
    unsigned count = 0;
    find_in(object_elf(object), name, &count, ret);
    if (!count)
        find_in(debug_file_of(object) ? object_elf(debug_file_of(object)) : NULL, name, &count,
                ret);
    return count == 1;
}
