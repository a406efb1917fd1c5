#include "object/gopclntab.h"

#define MAGIC_1_18 0xfffffff0u
#define MAGIC_1_20 0xfffffff1u

enum {
    WORD = 8,
    INDEX_ENTRY_BYTES = 8,
    FLAG_TOP_FRAME = 1,
    FLAG_SP_WRITE = 2,
    FLAG_ASSEMBLY = 4,
    PCDATA_INLINE_INDEX = 2,
    FUNCDATA_INLINE_TREE = 3,
    INLINE_DEPTH_LIMIT = 256,

    /* Words of runtime.moduledata. Releases add some before the base of the functions' data. */
    MODULE_NAMES = 1,
    MODULE_TEXT = 22,
    MODULE_FIRST_DATA_BASE = 38,
    MODULE_WORDS = 48,
    TREES_CHECKED = 32,
};

struct gopclntab {
    uint32_t magic;
    uint8_t quantum; /* the unit of distances in code */
    uint64_t count, text;
    struct cursor names, units, files, values, functions;
    struct cursor data; /* holds the trees of inlined calls; empty if it was not found */
    bool lacks_trees;
};

/* runtime._func. The tables of values are offsets into `values`, and 0 for none. */
struct entry {
    uint64_t start, limit;
    uint32_t name, sizes, files, lines, inlines, unit;
    uint32_t tree; /* an offset into `data`, or UINT32_MAX */
    uint8_t flags;
};

/* A value, and the addresses for which it holds. */
struct run {
    int32_t value;
    uint64_t start, end;
};

struct inlined_call {
    const char *name;
    uint64_t parent_addr; /* an instruction that has the call's own line */
};

static struct cursor from(struct cursor bytes, uint64_t offset) {
    cursor_bytes(&bytes, offset);
    return bytes;
}

static uint32_t u32_at(struct cursor bytes, uint64_t offset) {
    bytes = from(bytes, offset);
    uint32_t value = cursor_u32(&bytes);
    return bytes.failed ? UINT32_MAX : value;
}

static const char *text_at(struct cursor bytes, uint64_t offset) {
    bytes = from(bytes, offset);
    return cursor_string(&bytes);
}

static uint64_t start_of(const struct gopclntab *table, uint64_t index) {
    return table->text + u32_at(table->functions, index * INDEX_ENTRY_BYTES);
}

/* False also for C functions and the linker's markers, which have no frame sizes. */
static bool read_entry(const struct gopclntab *table, uint64_t index, struct entry *ret) {
    struct cursor at =
        from(table->functions, u32_at(table->functions, index * INDEX_ENTRY_BYTES + 4));
    *ret = (struct entry){table->text + cursor_u32(&at), start_of(table, index + 1)};
    ret->name = cursor_u32(&at);
    cursor_u64(&at); /* the arguments' size, and where deferred calls run */
    ret->sizes = cursor_u32(&at);
    ret->files = cursor_u32(&at);
    ret->lines = cursor_u32(&at);
    uint32_t value_tables = cursor_u32(&at);
    ret->unit = cursor_u32(&at);
    cursor_bytes(&at, table->magic == MAGIC_1_20 ? 5 : 1); /* the first line, and an id */
    ret->flags = cursor_u8(&at);
    cursor_u8(&at);
    uint8_t data_count = cursor_u8(&at);
    struct cursor values = cursor_split(&at, value_tables, 4);
    ret->inlines =
        value_tables > PCDATA_INLINE_INDEX ? u32_at(values, 4UL * PCDATA_INLINE_INDEX) : 0;
    ret->tree = u32_at(cursor_split(&at, data_count, 4), 4UL * FUNCDATA_INLINE_TREE);
    return !at.failed && ret->sizes && ret->start == start_of(table, index) &&
           ret->start < ret->limit;
}

static bool find_entry(const struct gopclntab *table, uint64_t addr, struct entry *ret) {
    uint64_t low = 0, high = table->count;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        *(start_of(table, middle) <= addr ? &low : &high) = middle;
    }
    return read_entry(table, low, ret) && addr >= ret->start && addr < ret->limit;
}

/* A table of values is pairs of steps, in the value and in the address. Past its last, the value
 * is -1 and `start` is where the table ended. */
static struct run run_at(const struct gopclntab *table, const struct entry *entry, uint32_t offset,
                         uint64_t addr) {
    struct cursor steps = from(table->values, offset);
    struct run run = {-1, entry->start, entry->start};
    for (bool is_first = true; offset && run.end < entry->limit; is_first = false) {
        int64_t change = cursor_zigzag(&steps);
        uint64_t length = (uint64_t)(uint32_t)cursor_varint(&steps) * table->quantum;
        if ((!change && !is_first) || !length || steps.failed)
            break;
        run = (struct run){(int32_t)((uint32_t)run.value + (uint32_t)change), run.end,
                           MIN(run.end + length, entry->limit)};
        if (addr < run.end)
            return run;
    }
    return (struct run){-1, run.end, entry->limit};
}

static struct function function_of(const struct gopclntab *table, const struct entry *entry) {
    uint64_t end = run_at(table, entry, entry->sizes, UINT64_MAX).start; /* before the padding */
    return (struct function){entry->start, end - entry->start, text_at(table->names, entry->name)};
}

void gopclntab_list(const struct gopclntab *table, function_list *ret) {
    struct entry entry;
    for (uint64_t i = 0; i < table->count; i++)
        if (read_entry(table, i, &entry) && *text_at(table->names, entry.name))
            vec_push(ret, function_of(table, &entry));
}

bool gopclntab_frame(const struct gopclntab *table, uint64_t elf_addr, struct go_frame *ret) {
    struct entry entry;
    if (!find_entry(table, elf_addr, &entry))
        return false;
    struct run run = run_at(table, &entry, entry.sizes, elf_addr);
    *ret = (struct go_frame){function_of(table, &entry),
                             entry.flags & FLAG_ASSEMBLY,
                             entry.flags & FLAG_TOP_FRAME,
                             entry.flags & FLAG_SP_WRITE,
                             (uint32_t)run.value,
                             run.start,
                             run.end};
    return run.value >= 0;
}

static bool read_call(const struct gopclntab *table, const struct entry *entry, uint32_t index,
                      struct inlined_call *ret) {
    uint64_t size = table->magic == MAGIC_1_20 ? 16 : 20, skipped = size == 16 ? 4 : 12;
    uint64_t offset = entry->tree + index * size + skipped;
    uint32_t name = u32_at(table->data, offset);
    *ret = (struct inlined_call){text_at(table->names, name),
                                 entry->start + u32_at(table->data, offset + 4)};
    return *ret->name && (!name || !*text_at(table->names, name - 1)) &&
           ret->parent_addr < entry->limit;
}

uint64_t gopclntab_places(const struct gopclntab *table, uint64_t elf_addr, place_list *ret) {
    struct entry entry;
    if (!find_entry(table, elf_addr, &entry))
        return 0;
    uint64_t end = 0;
    size_t before = ret->count;
    for (uint64_t addr = elf_addr; ret->count - before < INLINE_DEPTH_LIMIT;) {
        struct run file = run_at(table, &entry, entry.files, addr),
                   line = run_at(table, &entry, entry.lines, addr),
                   index = run_at(table, &entry, entry.inlines, addr);
        end = end ? end : MIN(index.end, MIN(file.end, line.end));
        struct inlined_call call = {0};
        if (file.value < 0 || line.value < 0 ||
            (index.value >= 0 && !read_call(table, &entry, (uint32_t)index.value, &call)))
            break;
        uint32_t path = u32_at(table->units, 4 * ((uint64_t)entry.unit + (uint32_t)file.value));
        vec_push(ret, (struct place){call.name, text_at(table->files, path), (uint32_t)line.value});
        if (!call.name)
            return end;
        addr = call.parent_addr;
    }
    ret->count = before;
    return end;
}

/* Finding the table: */

static bool read_header(struct cursor bytes, struct gopclntab *ret) {
    struct cursor at = bytes;
    ret->magic = cursor_u32(&at);
    bool is_padded = !cursor_u16(&at);
    ret->quantum = cursor_u8(&at);
    if ((ret->magic != MAGIC_1_18 && ret->magic != MAGIC_1_20) || !is_padded ||
        cursor_u8(&at) != WORD)
        return false;
    ret->count = cursor_u64(&at);
    cursor_bytes(&at, 2UL * WORD); /* the number of files; the text's start, until Go 1.26 */
    ret->names = from(bytes, cursor_u64(&at));
    ret->units = from(bytes, cursor_u64(&at));
    ret->files = from(bytes, cursor_u64(&at));
    ret->values = from(bytes, cursor_u64(&at));
    ret->functions = from(bytes, cursor_u64(&at));
    return !at.failed && ret->names.left && ret->count &&
           ret->count < ret->functions.left / INDEX_ENTRY_BYTES;
}

/* Gives the table's address. A C linker that makes a PIE merges its section into another. */
static uint64_t find_header(const struct object *object, struct gopclntab *ret) {
    static const char *const names[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        GElf_Shdr header;
        struct cursor bytes = object_section_bytes(object_section(object, names[i], &header));
        for (uint64_t offset = 0; offset < bytes.left; offset += WORD)
            if (read_header(from(bytes, offset), ret))
                return header.sh_addr + offset;
    }
    return 0;
}

/* A section's words, as they would be if the file were loaded at its own addresses. */
static void read_words(const struct object *object, const char *name, u64_list *ret) {
    GElf_Shdr header, other;
    struct cursor bytes = object_section_bytes(object_section(object, name, &header));
    while (bytes.left >= WORD)
        vec_push(ret, cursor_u64(&bytes));
    for (Elf_Scn *section = NULL;
         ret->count && (section = elf_nextscn(object_elf(object), section));) {
        if (!gelf_getshdr(section, &other) || other.sh_type != SHT_RELA)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela change;
        for (int i = 0; gelf_getrela(data, i, &change); i++)
            if (!GELF_R_SYM(change.r_info) &&
                (change.r_offset - header.sh_addr) / WORD < ret->count)
                ret->at[(change.r_offset - header.sh_addr) / WORD] = (uint64_t)change.r_addend;
    }
}

static struct cursor section_bytes_from(const struct object *object, uint64_t addr) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object_elf(object), section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
            header.sh_type == SHT_PROGBITS && addr - header.sh_addr < header.sh_size)
            return from(object_section_bytes(section), addr - header.sh_addr);
    return (struct cursor){0};
}

/* Zeroes would read as calls of the first function. */
static bool trees_make_sense(const struct gopclntab *table) {
    struct entry entry;
    struct inlined_call call;
    uint64_t checked = 0, zeroes = 0;
    for (uint64_t i = 0; i < table->count && checked < TREES_CHECKED; i++) {
        if (!read_entry(table, i, &entry) || !entry.inlines || entry.tree == UINT32_MAX)
            continue;
        if (!read_call(table, &entry, 0, &call))
            return false;
        checked++;
        zeroes += call.name == text_at(table->names, 0);
    }
    return zeroes <= checked / 2;
}

/* runtime.moduledata has no symbol after stripping, but starts with pointers into the table. */
static bool read_module(const struct object *object, const char *section, uint64_t table_addr,
                        struct gopclntab *table) {
    AUTO(vec_free) u64_list words = {0};
    read_words(object, section, &words);
    for (size_t i = 0; i + MODULE_WORDS <= words.count; i++) {
        const uint64_t *module = &words.at[i];
        if (module[0] != table_addr ||
            section_bytes_from(object, module[MODULE_NAMES]).at != table->names.at)
            continue;
        table->text = module[MODULE_TEXT];
        for (size_t word = MODULE_FIRST_DATA_BASE; word < MODULE_WORDS; word++) {
            table->data = section_bytes_from(object, module[word]);
            if (trees_make_sense(table))
                return true;
        }
        table->data = (struct cursor){0};
        table->lacks_trees = true;
        return true;
    }
    return false;
}

bool gopclntab_is_expected(const struct object *object) {
    GElf_Shdr header;
    return object_section(object, ".gopclntab", &header) ||
           object_section(object, ".go.buildinfo", &header);
}

bool gopclntab_lacks_inlines(const struct gopclntab *table) {
    return table->lacks_trees;
}

const struct gopclntab *gopclntab_of(struct object *object) {
    struct object_part *part = object_part(object, OBJECT_GOPCLNTAB);
    if (part->destroy)
        return part->value;
    part->destroy = free;
    struct gopclntab table = {0};
    uint64_t addr = gopclntab_is_expected(object) ? find_header(object, &table) : 0;
    if (addr &&
        (read_module(object, ".go.module", addr, &table) ||
         read_module(object, ".noptrdata", addr, &table)) &&
        object_is_intact(object))
        part->value = xmemdup(&table, sizeof table);
    return part->value;
}
