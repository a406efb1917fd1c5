#include "object/sdt.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "object/arch.h"
#include "object/debug_file.h"

#define SDT_OWNER "stapsdt"

enum {
    SDT_NOTE_TYPE = 3,
    SCOPE_DEPTH_LIMIT = 64,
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

static bool has_addr(const u64_list *addrs, uint64_t addr) {
    vec_each (other, addrs)
        if (*other == addr)
            return true;
    return false;
}

/* Appends the different addresses that have the name, in one file's symbol tables. */
static void find_in(Elf *elf, const char *name, u64_list *ret) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
            const char *text = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (text && symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) != STT_TLS &&
                !strcmp(text, name) && !has_addr(ret, symbol.st_value))
                vec_push(ret, symbol.st_value);
        }
    }
}

/* 0 unless it is a variable at a fixed address. */
static uint64_t variable_addr(Dwarf_Die *die) {
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    size_t count;
    Dwarf_Addr addr;
    if (dwarf_tag(die) != DW_TAG_variable || !dwarf_attr(die, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) || count != 1)
        return 0;
    if (operations->atom == DW_OP_addr)
        return operations->number;
    bool is_indexed = operations->atom == DW_OP_addrx &&
                      !dwarf_getlocation_attr(&location, operations, &indexed) &&
                      !dwarf_formaddr(&indexed, &addr);
    return is_indexed ? addr : 0;
}

static void find_defined(Dwarf_Die *scope, const u64_list *among, unsigned depth, u64_list *ret) {
    Dwarf_Die die;
    if (depth == SCOPE_DEPTH_LIMIT || dwarf_child(scope, &die))
        return;
    do {
        uint64_t addr = variable_addr(&die);
        if (addr && has_addr(among, addr) && !has_addr(ret, addr))
            vec_push(ret, addr);
        find_defined(&die, among, depth + 1, ret);
    } while (!dwarf_siblingof(&die, &die));
}

static void find_in_unit(Elf *elf, uint64_t code_addr, const u64_list *among, u64_list *ret) {
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL);)
        if (dwarf_tag(&die) == DW_TAG_compile_unit && dwarf_haspc(&die, code_addr) > 0)
            find_defined(&die, among, 0, ret);
    dwarf_end(dwarf);
}

static Elf *debug_elf_of(struct object *object) {
    return debug_file_of(object) ? object_elf(debug_file_of(object)) : NULL;
}

bool sdt_find_variable(struct object *object, const struct sdt_site *site, const char *name,
                       uint64_t *ret) {
    AUTO(vec_free) u64_list named = {0}, own = {0};
    find_in(object_elf(object), name, &named);
    GElf_Shdr header;
    /* What a stripped file exports may be a namesake of a static variable. */
    if (!named.count || !object_section(object, ".symtab", &header))
        find_in(debug_elf_of(object), name, &named);
    if (named.count > 1)
        find_in_unit(object_elf(object), site->elf_addr, &named, &own);
    if (named.count > 1 && !own.count)
        find_in_unit(debug_elf_of(object), site->elf_addr, &named, &own);
    const u64_list *found = named.count > 1 ? &own : &named;
    if (found->count == 1)
        *ret = found->at[0];
    return found->count == 1;
}
