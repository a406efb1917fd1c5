#include "object/plt.h"

#include "object/aarch64_code.h"

static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"};

enum {
    X86_STUB_STEP = 8,
    X86_STUB_LIMIT = 16,
    AARCH64_STUB_LIMIT = 24
};

struct slot {
    uint64_t key;     /* its address */
    const char *name; /* NULL for an IFUNC that has none */
};

struct reader {
    struct object *object;
    const struct symbols *symbols;
    MAP(struct slot) slots;
    function_list *stubs;
};

enum slot_kind {
    SLOT_OTHER,
    SLOT_SYMBOL,
    SLOT_IFUNC
};

static enum slot_kind slot_kind_of(enum arch arch, uint32_t type) {
    static const struct {
        enum arch arch;
        uint32_t lazy, eager, ifunc;
    } types[] = {
        {ARCH_X86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE},
        {ARCH_AARCH64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE},
        {ARCH_X86, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].arch == arch && type == types[i].ifunc)
            return SLOT_IFUNC;
        if (types[i].arch == arch && (type == types[i].lazy || type == types[i].eager))
            return SLOT_SYMBOL;
    }
    return SLOT_OTHER;
}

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
    enum slot_kind kind = slot_kind_of(object_arch(reader->object), GELF_R_TYPE(relocation.r_info));
    if (kind == SLOT_SYMBOL) {
        map_put(&reader->slots, relocation.r_offset)->name =
            symbol_name(object_elf(reader->object), table->sh_link, GELF_R_SYM(relocation.r_info));
    } else if (kind == SLOT_IFUNC) {
        if (table->sh_type == SHT_REL) /* i686 keeps the addend in the slot */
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

/* Steps over `size` bytes if they start with `opcode`. */
static bool skip(struct cursor *code, const char *opcode, size_t size) {
    return code->left >= size && !memcmp(code->at, opcode, strlen(opcode)) &&
           cursor_bytes(code, size);
}

/* The slot that a stub at `addr` jumps through, or 0. */
static uint64_t x86_slot(const struct reader *reader, struct cursor code, uint64_t addr) {
    uint64_t end = addr + code.left;
    skip(&code, "\xf3\x0f\x1e", 4); /* endbr */
    skip(&code, "\x41\xbb", 6);     /* mov $index,%r11d, from mold */
    skip(&code, "\xf2", 1);         /* bnd */
    if (skip(&code, "\xff\xa3", 2)) /* jmp *offset(%ebx) */
        return (uint32_t)(object_dynamic(reader->object, DT_PLTGOT) + cursor_u32(&code));
    if (!skip(&code, "\xff\x25", 2)) /* jmp *address, which x86-64 counts from the next byte */
        return 0;
    uint32_t operand = cursor_u32(&code);
    return object_arch(reader->object) == ARCH_X86 ? operand
                                                   : end - code.left + (uint64_t)(int32_t)operand;
}

static void read_x86_stubs(struct reader *reader, struct cursor code, uint64_t addr) {
    for (; code.left; cursor_bytes(&code, X86_STUB_STEP), addr += X86_STUB_STEP)
        add_stub(reader, addr, MIN(code.left, X86_STUB_LIMIT), x86_slot(reader, code, addr));
}

/* [bti c]; adrp x16, page; ldr x17, [x16, offset]; add; [autia1716]; br x17 */
static void read_aarch64_stubs(struct reader *reader, struct cursor code, uint64_t addr) {
    const uint32_t bti_c = 0xd503245f;
    uint64_t end = addr + code.left;
    for (uint32_t before = 0, first = cursor_u32(&code); code.left; addr += 4) {
        uint32_t second = cursor_u32(&code);
        uint64_t start = before == bti_c ? addr - 4 : addr;
        if (aarch64_is_adrp(first) && aarch64_is_ldr(second))
            add_stub(reader, start, MIN(end - start, AARCH64_STUB_LIMIT),
                     aarch64_address(first, addr) + 8 * aarch64_immediate(second));
        before = first;
        first = second;
    }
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
    struct reader reader = {.object = object, .symbols = symbols, .stubs = ret};
    for (size_t i = 0; i < COUNT_OF(relocations); i++)
        read_slots(&reader, relocations[i]);
    for (size_t i = 0; i < COUNT_OF(stub_sections); i++) {
        GElf_Shdr header = {0};
        struct cursor code =
            object_section_bytes(object_section(object, stub_sections[i], &header));
        if (object_arch(object) == ARCH_AARCH64)
            read_aarch64_stubs(&reader, code, header.sh_addr);
        else
            read_x86_stubs(&reader, code, header.sh_addr);
    }
    map_free(&reader.slots);
    if (!object_is_intact(object))
        ret->count = 0;
    function_list_sort(ret);
}
