#include "object/plt.h"

#include "object/arch.h"

static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"};

struct slot {
    uint64_t key;     /* its address */
    const char *name; /* NULL for an IFUNC that has none */
};

struct reader {
    struct object *object;
    const struct object_arch *arch;
    const struct symbols *symbols;
    MAP(struct slot) slots;
    function_list *stubs;
};

static const char *ifunc_name(const struct symbols *symbols, uint64_t resolver) {
    const function_list *list = &symbols->functions;
    for (size_t i = function_list_count_upto(list, resolver - 1);
         i < list->count && list->at[i].start == resolver; i++)
        if (list->at[i].is_ifunc)
            return list->at[i].name;
    return NULL;
}

static const char *symbol_name(Elf *elf, size_t table_index, uint32_t index) {
    Elf_Scn *table = elf_getscn(elf, table_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)index, &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static void add_slot(struct reader *reader, const GElf_Shdr *table, GElf_Rela relocation) {
    uint32_t type = GELF_R_TYPE(relocation.r_info);
    if (type == reader->arch->lazy_slot || type == reader->arch->eager_slot) {
        map_put(&reader->slots, relocation.r_offset)->name =
            symbol_name(object_elf(reader->object), table->sh_link, GELF_R_SYM(relocation.r_info));
    } else if (type == reader->arch->ifunc_slot) {
        if (table->sh_type == SHT_REL) /* the addend is in the slot */
            object_read(reader->object, relocation.r_offset, &relocation.r_addend, 4);
        map_put(&reader->slots, relocation.r_offset)->name =
            ifunc_name(reader->symbols, (uint64_t)relocation.r_addend);
    }
}

static void read_slots(struct reader *reader, const char *section_name) {
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(object_section(reader->object, section_name, &header), NULL);
    if (!data)
        return;
    GElf_Rela with_addend;
    for (int i = 0; header.sh_type == SHT_RELA && gelf_getrela(data, i, &with_addend); i++)
        add_slot(reader, &header, with_addend);
    GElf_Rel plain;
    for (int i = 0; header.sh_type == SHT_REL && gelf_getrel(data, i, &plain); i++)
        add_slot(reader, &header, (GElf_Rela){plain.r_offset, plain.r_info, 0});
}

static void add_stub(struct reader *reader, uint64_t start, uint64_t size, uint64_t slot_addr) {
    const struct slot *slot = map_get(&reader->slots, slot_addr);
    if (!slot)
        return;
    struct function *last = reader->stubs->count ? vec_last(reader->stubs) : NULL;
    if (last && function_covers(last, start))
        last->size = start - last->start;
    vec_push(reader->stubs,
             (struct function){start, size, slot->name && *slot->name ? slot->name : NULL});
}

void plt_read_sections(const struct object *object, function_list *ret) {
    GElf_Shdr header;
    for (size_t i = 0; i < COUNT_OF(stub_sections); i++)
        if (object_section(object, stub_sections[i], &header) && header.sh_size)
            vec_push(ret, (struct function){header.sh_addr, header.sh_size});
    function_list_sort(ret);
}

void plt_read(struct object *object, const struct symbols *symbols, function_list *ret) {
    static const char *const relocations[] = {".rela.plt", ".rela.dyn", ".rela.iplt",
                                              ".rel.plt",  ".rel.dyn",  ".rel.iplt"};
    const struct object_arch *arch = object_arch_of(object_arch(object));
    if (!arch->find_stubs)
        return;
    struct reader reader = {.object = object, .arch = arch, .symbols = symbols, .stubs = ret};
    for (size_t i = 0; i < COUNT_OF(relocations); i++)
        read_slots(&reader, relocations[i]);
    for (size_t i = 0; i < COUNT_OF(stub_sections); i++) {
        GElf_Shdr header = {0};
        struct cursor code =
            object_section_bytes(object_section(object, stub_sections[i], &header));
        AUTO(vec_free) stub_list found = {0};
        arch->find_stubs(object, code, header.sh_addr, &found);
        vec_each (stub, &found)
            add_stub(&reader, stub->start, stub->size_limit, stub->slot_addr);
    }
    map_free(&reader.slots);
    if (!object_is_intact(object))
        ret->count = 0;
    function_list_sort(ret);
}
