#include "object/split_unit.h"

#include <dwarf.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "object/die.h"

enum part {
    PART_INFO,
    PART_ABBREV,
    PART_STR_OFFSETS,
    PART_RNGLISTS,
    PART_STR,
    PART_COUNT,
};

enum {
    DWO_SIZE_LIMIT = 1 << 30,
};

static const struct {
    const char *name;
    uint32_t column; /* DW_SECT_*, in a package's index; 0 if all units share the section */
} parts[PART_COUNT] = {
    [PART_INFO] = {".debug_info.dwo", 1},
    [PART_ABBREV] = {".debug_abbrev.dwo", 3},
    [PART_STR_OFFSETS] = {".debug_str_offsets.dwo", 6},
    [PART_RNGLISTS] = {".debug_rnglists.dwo", 8},
    [PART_STR] = {".debug_str.dwo", 0},
};

struct split_unit {
    uint64_t id, base_addr;
    Dwarf_Half version;
    uint8_t address_size, offset_size;
    struct cursor addresses, ranges; /* from this unit's first on */
    struct object *file;             /* NULL if it is in the package */
    struct cursor parts[PART_COUNT];
    struct buffer section_names;
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_Die root;
};

static struct cursor from_offset(struct cursor bytes, uint64_t offset) {
    cursor_bytes(&bytes, offset);
    return bytes;
}

static uint64_t element(struct cursor table, uint64_t index, size_t size) {
    cursor_split(&table, index, size);
    return cursor_uint(&table, size);
}

static uint64_t id_of(Dwarf_Die *root) {
    uint64_t id = 0;
    dwarf_cu_info(root->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return die_number(root, DW_AT_GNU_dwo_id, id);
}

/* Reading one unit */

static struct cursor inflated_bytes(Elf_Scn *section) {
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header) ||
        (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
        return (struct cursor){0};
    return object_section_bytes(section);
}

static void take_sections(struct split_unit *unit, const struct object *file) {
    GElf_Shdr header;
    for (size_t i = 0; i < PART_COUNT; i++)
        unit->parts[i] = inflated_bytes(object_section(file, parts[i].name, &header));
}

static bool add_section(Elf *elf, GElf_Shdr header, const void *bytes) {
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = section ? elf_newdata(section) : NULL;
    if (!data)
        return false;
    data->d_buf = (void *)bytes;
    data->d_size = header.sh_size;
    return gelf_update_shdr(section, &header);
}

/* An ELF file in memory that borrows the unit's parts. Its first section has the names. */
static bool make_elf(struct split_unit *unit, Elf *model) {
    GElf_Ehdr header;
    unit->elf = elf_clone(model, ELF_C_EMPTY);
    if (!unit->elf || !gelf_getehdr(model, &header) ||
        !gelf_newehdr(unit->elf, gelf_getclass(model)))
        return false;
    header.e_shstrndx = 1;
    struct buffer *names = &unit->section_names;
    uint32_t offsets[PART_COUNT];
    buffer_char(names, '\0');
    for (size_t i = 0; i < PART_COUNT; i++) {
        offsets[i] = (uint32_t)names->count;
        buffer_bytes(names, parts[i].name, strlen(parts[i].name) + 1);
    }
    bool ok = gelf_update_ehdr(unit->elf, &header) &&
              add_section(unit->elf, (GElf_Shdr){.sh_type = SHT_STRTAB, .sh_size = names->count},
                          names->at);
    for (size_t i = 0; ok && i < PART_COUNT; i++)
        ok = !unit->parts[i].left ||
             add_section(unit->elf,
                         (GElf_Shdr){offsets[i], SHT_PROGBITS, .sh_size = unit->parts[i].left},
                         unit->parts[i].at);
    return ok;
}

static void close_parts(struct split_unit *unit) {
    dwarf_end(unit->dwarf);
    elf_end(unit->elf);
    buffer_deinit(&unit->section_names);
    unit->dwarf = NULL;
    unit->elf = NULL;
}

static bool find_root(struct split_unit *unit, const struct object *file) {
    if (make_elf(unit, object_elf(file)))
        unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
    for (Dwarf_CU *next = NULL;
         unit->dwarf && !dwarf_get_units(unit->dwarf, next, &next, NULL, NULL, &unit->root, NULL);)
        if (unit->root.addr && dwarf_tag(&unit->root) == DW_TAG_compile_unit &&
            id_of(&unit->root) == unit->id)
            return true;
    close_parts(unit);
    return false;
}

/* Packages */

/* The row of a unit in the index's tables, counted from 1; 0 if it has none. */
static uint64_t find_row(struct cursor ids, struct cursor rows, uint64_t slots, uint64_t id) {
    uint64_t mask = slots - 1, slot = id & mask, step = (id >> 32 & mask) | 1;
    for (uint64_t tries = 0; tries < slots; tries++, slot = (slot + step) & mask) {
        uint64_t row = element(rows, slot, sizeof(uint32_t));
        if (!row || element(ids, slot, sizeof id) == id)
            return row;
    }
    return 0;
}

static bool open_in_package(struct split_unit *unit, const struct object *package) {
    const size_t cell = sizeof(uint32_t);
    GElf_Shdr header;
    struct cursor index = inflated_bytes(object_section(package, ".debug_cu_index", &header));
    cursor_u32(&index); /* versions 2 and 5 differ only in columns that are not read */
    uint64_t columns = cursor_u32(&index), units = cursor_u32(&index), slots = cursor_u32(&index);
    struct cursor ids = cursor_split(&index, slots, sizeof unit->id);
    struct cursor rows = cursor_split(&index, slots, cell);
    struct cursor offsets = cursor_split(&index, (units + 1) * columns, cell); /* under a heading */
    struct cursor sizes = cursor_split(&index, units * columns, cell);
    uint64_t row = index.failed ? 0 : find_row(ids, rows, slots, unit->id);
    if (!row || row > units)
        return false;
    take_sections(unit, package);
    for (uint64_t column = 0; column < columns; column++) {
        for (size_t i = 0; i < PART_COUNT; i++) {
            if (!parts[i].column || parts[i].column != element(offsets, column, cell))
                continue;
            struct cursor rest =
                from_offset(unit->parts[i], element(offsets, row * columns + column, cell));
            unit->parts[i] =
                cursor_split(&rest, element(sizes, (row - 1) * columns + column, cell), 1);
        }
    }
    return find_root(unit, package);
}

/* Finding the files */

/* Each path is tried below the binary's root first. */
static void add_path(const struct split_source *source, char *path, owned_text_list *ret) {
    const char *root = object_root(source->binary);
    if (root)
        vec_push(ret, xasprintf("%s/%s", root, path));
    vec_push(ret, path);
}

static bool seek_package(struct split_source *source, struct split_unit *unit) {
    if (source->package_was_sought)
        return source->package && open_in_package(unit, source->package);
    source->package_was_sought = true;
    AUTO(text_list_free) owned_text_list paths = {0};
    add_path(source, xasprintf("%s.dwp", object_path(source->binary)), &paths);
    add_path(source, xasprintf("%s.dwp", object_path(source->holder)), &paths);
    for (size_t i = 0; i < paths.count && !source->package; i++)
        source->package = object_try(paths.at[i], NULL);
    return source->package && open_in_package(unit, source->package);
}

/* Read whole, as a large program has more of these files than a process may hold open. */
static struct object *read_dwo(const char *path) {
    struct stat status;
    AUTO_CLOSE int fd = object_open_regular(AT_FDCWD, path, 0, &status);
    if (fd < 0 || status.st_size > DWO_SIZE_LIMIT)
        return NULL;
    struct buffer bytes = {0};
    struct object *file = NULL;
    error_destroy(file_read_fd(fd, DWO_SIZE_LIMIT, &bytes));
    error_destroy(object_open_memory(bytes.at, bytes.count, path, &file));
    return file;
}

/* With -fdebug-types-section, each type has a .debug_info.dwo of its own. */
static bool open_in_dwo(struct split_unit *unit, const struct object *file) {
    GElf_Shdr first, header;
    take_sections(unit, file);
    for (Elf_Scn *section = object_section(file, parts[PART_INFO].name, &first); section;
         section = elf_nextscn(object_elf(file), section)) {
        if (!gelf_getshdr(section, &header) || header.sh_name != first.sh_name)
            continue;
        unit->parts[PART_INFO] = inflated_bytes(section);
        if (find_root(unit, file))
            return true;
    }
    return false;
}

static bool seek_dwo(const struct split_source *source, struct split_unit *unit,
                     Dwarf_Die *skeleton) {
    const char *name = split_unit_file(skeleton), *folder = die_text(skeleton, DW_AT_comp_dir);
    const char *binary = object_path(source->binary);
    int home = (int)(text_base_name(binary) - binary);
    AUTO(text_list_free) owned_text_list paths = {0};
    add_path(source, *name == '/' || !folder ? xstrdup(name) : xasprintf("%s/%s", folder, name),
             &paths);
    add_path(source, xasprintf("%.*s%s", home, binary, name), &paths);
    add_path(source, xasprintf("%.*s%s", home, binary, text_base_name(name)), &paths);
    vec_each (path, &paths) {
        struct object *file = read_dwo(*path);
        if (file && open_in_dwo(unit, file)) {
            unit->file = file;
            return true;
        }
        object_destroy(file);
    }
    return false;
}

void split_source_deinit(struct split_source *source) {
    object_destroy(source->package);
}

const char *split_unit_file(Dwarf_Die *skeleton) {
    const char *name = die_text(skeleton, DW_AT_dwo_name);
    return name ? name : die_text(skeleton, DW_AT_GNU_dwo_name);
}

struct split_unit *split_unit_open(struct split_source *source, Dwarf_Die *skeleton) {
    struct split_unit *unit = xcalloc(1, sizeof *unit);
    Dwarf_Attribute low_pc;
    unit->id = id_of(skeleton);
    dwarf_formaddr(dwarf_attr(skeleton, DW_AT_low_pc, &low_pc), &unit->base_addr);
    unit->addresses =
        from_offset(source->addresses, die_number(skeleton, DW_AT_addr_base,
                                                  die_number(skeleton, DW_AT_GNU_addr_base, 0)));
    unit->ranges = from_offset(source->ranges, die_number(skeleton, DW_AT_GNU_ranges_base, 0));
    if (!dwarf_cu_info(skeleton->cu, &unit->version, NULL, NULL, NULL, NULL, &unit->address_size,
                       &unit->offset_size) &&
        (seek_package(source, unit) || seek_dwo(source, unit, skeleton)))
        return unit;
    split_unit_destroy(unit);
    return NULL;
}

void split_unit_destroy(struct split_unit *unit) {
    if (!unit)
        return;
    close_parts(unit);
    object_destroy(unit->file);
    free(unit);
}

Dwarf_Die *split_unit_root(struct split_unit *unit) {
    return &unit->root;
}

/* Addresses */

static uint64_t indexed_address(const struct split_unit *unit, uint64_t index) {
    return element(unit->addresses, index, unit->address_size);
}

static struct cursor value_of(const struct split_unit *unit, const Dwarf_Attribute *attribute) {
    struct cursor info = unit->parts[PART_INFO];
    return from_offset(info, (uint64_t)(attribute->valp - info.at));
}

/* False if the attribute is not an address. */
static bool read_address(const struct split_unit *unit, const Dwarf_Attribute *attribute,
                         uint64_t *ret) {
    struct cursor value = value_of(unit, attribute);
    unsigned form = attribute->form;
    if (form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index)
        *ret = indexed_address(unit, cursor_varint(&value));
    else if (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4)
        *ret = indexed_address(unit, cursor_uint(&value, form - DW_FORM_addrx1 + 1));
    else
        return false;
    return true;
}

static void read_dwarf4_ranges(const struct split_unit *unit, struct cursor list,
                               code_range_list *ret) {
    uint64_t base = unit->base_addr, sets_base = unit->address_size == 4 ? UINT32_MAX : UINT64_MAX;
    for (;;) {
        uint64_t start = cursor_uint(&list, unit->address_size);
        uint64_t end = cursor_uint(&list, unit->address_size);
        if (list.failed || (!start && !end))
            return;
        if (start == sets_base)
            base = end;
        else
            vec_push(ret, (struct code_range){base + start, base + end});
    }
}

/* A .dwo file is never relocated, so its lists hold no plain addresses. */
static void read_dwarf5_ranges(const struct split_unit *unit, struct cursor list,
                               code_range_list *ret) {
    for (uint64_t base = unit->base_addr;;) {
        uint8_t kind = cursor_u8(&list);
        uint64_t first = cursor_varint(&list);
        if (kind == DW_RLE_base_addressx) {
            base = indexed_address(unit, first);
            continue;
        }
        uint64_t second = cursor_varint(&list), start = indexed_address(unit, first);
        if (list.failed)
            return;
        if (kind == DW_RLE_offset_pair)
            vec_push(ret, (struct code_range){base + first, base + second});
        else if (kind == DW_RLE_startx_length)
            vec_push(ret, (struct code_range){start, start + second});
        else if (kind == DW_RLE_startx_endx)
            vec_push(ret, (struct code_range){start, indexed_address(unit, second)});
        else
            return;
    }
}

static void read_ranges(const struct split_unit *unit, const Dwarf_Attribute *attribute,
                        code_range_list *ret) {
    struct cursor value = value_of(unit, attribute), lists = unit->parts[PART_RNGLISTS];
    if (attribute->form == DW_FORM_rnglistx) {
        struct cursor table = from_offset(lists, unit->offset_size == 4 ? 12 : 20);
        uint64_t offset = element(table, cursor_varint(&value), unit->offset_size);
        read_dwarf5_ranges(unit, from_offset(table, offset), ret);
    } else if (unit->version >= 5) {
        read_dwarf5_ranges(unit, from_offset(lists, cursor_uint(&value, unit->offset_size)), ret);
    } else {
        read_dwarf4_ranges(unit, from_offset(unit->ranges, cursor_uint(&value, unit->offset_size)),
                           ret);
    }
}

void split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, code_range_list *ret) {
    Dwarf_Attribute low, high, ranges;
    struct code_range range;
    if (dwarf_attr(die, DW_AT_ranges, &ranges)) {
        read_ranges(unit, &ranges, ret);
    } else if (dwarf_attr(die, DW_AT_low_pc, &low) && dwarf_attr(die, DW_AT_high_pc, &high) &&
               read_address(unit, &low, &range.start)) {
        if (!read_address(unit, &high, &range.end))
            range.end = range.start + die_number(die, DW_AT_high_pc, 0);
        vec_push(ret, range);
    }
}
