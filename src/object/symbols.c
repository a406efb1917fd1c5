#include "object/symbols.h"

#include "base/text.h"
#include "object/arch.h"
#include "object/debug_file.h"
#include "object/gopclntab.h"

/* What makes one alias less likely to be the name that people use, the worst last. */
enum obscurity {
    WEAK = 1,         /* index for strchr */
    UNDERSCORE = 2,   /* for each leading one: __libc_malloc for malloc */
    OLD_VERSION = 16, /* cfree for free */
    LOCAL = 32,       /* __GI_open for open */
    SIZELESS = 64,
    UNTYPED = 128,
};

enum {
    VERSION_HIDDEN = 0x8000
};

struct table {
    Elf *elf;
    Elf_Data *entries, *versions;
    struct cursor strings;
    bool has_thumb; /* the lowest bit of an address chooses the instruction set */
};

/* The end of the symbol's section, or 0 if that holds no code. */
static uint64_t code_end(const struct table *table, const GElf_Sym *symbol) {
    GElf_Shdr header;
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE ||
        !gelf_getshdr(elf_getscn(table->elf, symbol->st_shndx), &header))
        return 0;
    return header.sh_flags & SHF_EXECINSTR ? header.sh_addr + header.sh_size : 0;
}

static uint32_t obscurity_of(const struct table *table, int index, const GElf_Sym *symbol,
                             const char *name) {
    GElf_Versym version = 0;
    gelf_getversym(table->versions, index, &version);
    /* In the vDSO the prefix is part of the public name. */
    uint32_t obscurity =
        text_starts_with(name, "__vdso_") ? 0 : UNDERSCORE * MIN(strspn(name, "_"), 3);
    obscurity += GELF_ST_BIND(symbol->st_info) == STB_WEAK ? WEAK : 0;
    obscurity += GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? LOCAL : 0;
    obscurity += GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE ? UNTYPED : 0;
    obscurity += symbol->st_size ? 0 : SIZELESS;
    return obscurity + (version & VERSION_HIDDEN ? OLD_VERSION : 0);
}

static void add_symbol(struct symbols *symbols, const struct table *table, int index,
                       const GElf_Sym *symbol) {
    int type = GELF_ST_TYPE(symbol->st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
        return;
    uint64_t end = code_end(table, symbol);
    if (symbol->st_value >= end || symbol->st_name >= table->strings.left)
        return;
    const char *name = (const char *)table->strings.at + symbol->st_name;
    /* Arm's $x and $d, and annobin's notes, mark places that are not functions. */
    if (!*name || (type == STT_NOTYPE && (*name == '$' || *name == '.')))
        return;
    struct function function = {
        .start = symbol->st_value & ~(uint64_t)table->has_thumb,
        .size = symbol->st_size,
        .name = name,
        .obscurity = obscurity_of(table, index, symbol, name),
        .is_ifunc = type == STT_GNU_IFUNC,
    };
    const char *version = strchr(name + 1, '@');
    if (version) {
        uint32_t stem = strtab_add_bytes(&symbols->names, name, (size_t)(version - name));
        function.name = strtab_text(&symbols->names, stem);
        function.obscurity |= version[1] == '@' ? 0 : OLD_VERSION;
    }
    if (type != STT_NOTYPE || function.size)
        vec_push(&symbols->functions, function);
    if (!function.size) {
        function.size = end - function.start;
        vec_push(&symbols->labels, function);
    }
}

static void add_table(struct symbols *symbols, struct object *object, Elf_Scn *section,
                      const GElf_Shdr *header) {
    struct table table = {
        .elf = object_elf(object),
        .entries = elf_getdata(section, NULL),
        .strings = object_section_bytes(elf_getscn(object_elf(object), header->sh_link)),
        .has_thumb = object_arch_of(object_arch(object))->has_thumb,
    };
    GElf_Shdr versions;
    if (header->sh_type == SHT_DYNSYM)
        table.versions = elf_getdata(object_section(object, ".gnu.version", &versions), NULL);
    if (!table.strings.left || table.strings.at[table.strings.left - 1] ||
        !object_is_intact(object))
        return;
    symbols->has_locals |= header->sh_type == SHT_SYMTAB;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table.entries, i, &symbol); i++)
        add_symbol(symbols, &table, i, &symbol);
}

static void add_table_of_type(struct symbols *symbols, struct object *object, uint32_t type) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object_elf(object), section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == type) {
            add_table(symbols, object, section, &header);
            return;
        }
    }
}

/* The tables repeat each other. */
static void drop_repeats(function_list *list) {
    size_t kept = 0;
    vec_each (function, list) {
        const struct function *last = kept ? &list->at[kept - 1] : NULL;
        if (!last || last->start != function->start || strcmp(last->name, function->name) != 0)
            list->at[kept++] = *function;
    }
    list->count = kept;
}

static uint64_t count_globals(const GElf_Shdr *table) {
    uint64_t count = table->sh_entsize ? table->sh_size / table->sh_entsize : 0;
    return count - MIN(count, table->sh_info);
}

/* The full table repeats the dynamic one, unless it was thinned or there are versions to learn. */
static bool needs_dynamic_table(const struct object *object) {
    GElf_Shdr full, dynamic, versions;
    return !object_section(object, ".symtab", &full) || full.sh_type != SHT_SYMTAB ||
           !object_section(object, ".dynsym", &dynamic) ||
           count_globals(&full) < count_globals(&dynamic) ||
           object_section(object, ".gnu.version_d", &versions);
}

void symbols_init(struct symbols *symbols, struct object *object) {
    *symbols = (struct symbols){0};
    if (needs_dynamic_table(object))
        add_table_of_type(symbols, object, SHT_DYNSYM);
    add_table_of_type(symbols, object, SHT_SYMTAB);
    if (debug_file_of(object))
        add_table_of_type(symbols, debug_file_of(object), SHT_SYMTAB);
    if (!symbols->has_locals && gopclntab_of(object))
        gopclntab_list(gopclntab_of(object), &symbols->functions);
    function_list_sort(&symbols->functions);
    function_list_sort(&symbols->labels);
    drop_repeats(&symbols->functions);
}

void symbols_deinit(struct symbols *symbols) {
    vec_free(&symbols->functions);
    vec_free(&symbols->labels);
    strtab_deinit(&symbols->names);
}
