#include "object/ranges.h"

#include <dwarf.h>

#include "base/map.h"

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70
};

struct section {
    struct cursor bytes;
    uint64_t addr;
    size_t word_size;
};

/* A common entry says how the entries that refer to it encode addresses. */
struct common_entry {
    uint64_t key; /* its offset */
    uint8_t encoding;
};

static uint64_t offset_of(const struct section *section, const struct cursor *at) {
    return (uint64_t)(at->at - section->bytes.at);
}

static uint64_t read_number(const struct section *section, struct cursor *at, uint8_t encoding) {
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return cursor_uint(at, section->word_size);
    case DW_EH_PE_uleb128:
        return cursor_varint(at);
    case DW_EH_PE_udata4:
        return cursor_u32(at);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(at);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(at);
    default:
        cursor_fail(at);
        return 0;
    }
}

static uint64_t read_address(const struct section *section, struct cursor *at, uint8_t encoding) {
    uint64_t here = section->addr + offset_of(section, at);
    uint64_t value = read_number(section, at, encoding);
    if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
        return here + value;
    if (encoding & BASE_MASK)
        cursor_fail(at);
    return value;
}

static uint8_t read_encoding(const struct section *section, struct cursor entry) {
    uint8_t version = cursor_u8(&entry);
    const char *augmentation = cursor_string(&entry);
    if (*augmentation != 'z')
        return DW_EH_PE_absptr;
    cursor_varint(&entry); /* code alignment */
    cursor_varint(&entry); /* data alignment */
    if (version == 1)      /* the return address's register */
        cursor_u8(&entry);
    else
        cursor_varint(&entry);
    cursor_varint(&entry); /* the augmentation's size */
    for (const char *letter = augmentation; *letter; letter++) {
        if (*letter == 'R')
            return entry.left ? cursor_u8(&entry) : DW_EH_PE_omit;
        if (*letter == 'L')
            cursor_u8(&entry);
        if (*letter == 'P')
            read_number(section, &entry, cursor_u8(&entry));
    }
    return DW_EH_PE_absptr;
}

static struct section find_section(const struct object *object) {
    struct section section = {.word_size =
                                  gelf_fsize(object_elf(object), ELF_T_ADDR, 1, EV_CURRENT)};
    GElf_Shdr header;
    GElf_Phdr index;
    Elf_Scn *found = object_section(object, ".eh_frame", &header);
    if (found) {
        section.bytes = object_section_bytes(found);
        section.addr = header.sh_addr;
    } else if (object_segment(object, PT_GNU_EH_FRAME, &index)) {
        /* The section headers were stripped, but .eh_frame_hdr points to the entries. */
        section.bytes = object_bytes_from(object, index.p_vaddr);
        section.addr = index.p_vaddr;
        struct cursor at = section.bytes;
        uint8_t encoding = (uint8_t)(cursor_u32(&at) >> 8);
        section.addr = at.failed ? 0 : read_address(&section, &at, encoding);
        section.bytes = at.failed ? at : object_bytes_from(object, section.addr);
    }
    return section;
}

void ranges_read(struct object *object, function_list *ret) {
    struct section section = find_section(object);
    if (!object_is_intact(object))
        return;
    AUTO(map_free) MAP(struct common_entry) commons = {0};
    for (struct cursor rest = section.bytes; rest.left;) {
        uint64_t offset = offset_of(&section, &rest);
        struct cursor entry = cursor_split(&rest, cursor_u32(&rest), 1);
        uint32_t back = cursor_u32(&entry);
        if (entry.failed)
            break;
        if (!back) {
            map_put(&commons, offset)->encoding = read_encoding(&section, entry);
            continue;
        }
        const struct common_entry *common = map_get(&commons, offset + sizeof back - back);
        if (!common)
            continue;
        struct function range = {.start = read_address(&section, &entry, common->encoding)};
        range.size = read_number(&section, &entry, common->encoding);
        if (!entry.failed && range.start && range.size)
            vec_push(ret, range);
    }
    function_list_sort(ret);
}
