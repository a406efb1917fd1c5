#include "base/text.h"
#include "object/arch.h"

enum {
    AARCH64_REGISTERS = 32,
    AARCH64_STUB_LIMIT = 24,
    AARCH64_SWITCH_REACH = 10, /* instructions between the steps of a switch */
};

static unsigned aarch64_destination(uint32_t instruction) {
    return instruction & 31;
}

static unsigned aarch64_source(uint32_t instruction) {
    return instruction >> 5 & 31;
}

/* The unscaled 12-bit operand of ADD and LDR. */
static uint64_t aarch64_immediate(uint32_t instruction) {
    return instruction >> 10 & 0xfff;
}

static bool aarch64_is_adr(uint32_t instruction) {
    return (instruction & 0x9f000000) == 0x10000000;
}

static bool aarch64_is_adrp(uint32_t instruction) {
    return (instruction & 0x9f000000) == 0x90000000;
}

static bool aarch64_is_add(uint32_t instruction) {
    return (instruction & 0xffc00000) == 0x91000000;
}

static bool aarch64_is_ldr(uint32_t instruction) {
    return (instruction & 0xffc00000) == 0xf9400000;
}

/* What an ADR or ADRP at `addr` gives. */
static uint64_t aarch64_address(uint32_t instruction, uint64_t addr) {
    uint64_t bits = (instruction >> 5 & 0x7ffff) << 2 | (instruction >> 29 & 3);
    uint64_t distance = (bits ^ 1 << 20) - (1 << 20);
    return aarch64_is_adrp(instruction) ? (addr & ~UINT64_C(0xfff)) + (distance << 12)
                                        : addr + distance;
}

/* [bti c]; adrp x16, page; ldr x17, [x16, offset]; add; [autia1716]; br x17 */
static void find_stubs(struct object *object, struct cursor code, uint64_t addr, stub_list *ret) {
    (void)object;
    const uint32_t bti_c = 0xd503245f;
    uint64_t end = addr + code.left;
    for (uint32_t before = 0, first = cursor_u32(&code); code.left; addr += 4) {
        uint32_t second = cursor_u32(&code);
        uint64_t start = before == bti_c ? addr - 4 : addr;
        if (aarch64_is_adrp(first) && aarch64_is_ldr(second))
            vec_push(ret,
                     (struct stub){start, MIN(end - start, AARCH64_STUB_LIMIT),
                                   aarch64_address(first, addr) + 8 * aarch64_immediate(second)});
        before = first;
        first = second;
    }
}

/* adr, or adrp and later add */
static void find_addresses(struct object *object, struct cursor code, uint64_t addr,
                           u64_list *ret) {
    (void)object;
    uint64_t pages[AARCH64_REGISTERS];
    memset(pages, 0xff, sizeof pages);
    for (; code.left; addr += 4) {
        uint32_t instruction = cursor_u32(&code);
        uint64_t page = pages[aarch64_source(instruction)];
        if (aarch64_is_adr(instruction))
            vec_push(ret, aarch64_address(instruction, addr));
        if (aarch64_is_adrp(instruction))
            pages[aarch64_destination(instruction)] = aarch64_address(instruction, addr);
        if (aarch64_is_add(instruction) && page != UINT64_MAX)
            vec_push(ret, page + aarch64_immediate(instruction));
    }
}

static uint32_t word_at(struct cursor code, size_t index) {
    cursor_bytes(&code, 4 * index);
    return cursor_u32(&code);
}

/* The number of cases that `cmp #last` shortly before this branch lets through, or 0. */
static uint32_t compared_bound(struct cursor code, size_t branch) {
    for (size_t back = 1; back <= MIN(branch, 3); back++)
        if ((word_at(code, branch - back) & 0x7fc0001f) == 0x7100001f)
            return (uint32_t)aarch64_immediate(word_at(code, branch - back)) + 1;
    return 0;
}

/* The index is masked, or passes a b.hi, or comes by a b.ls from elsewhere. */
static uint32_t bound_before(struct cursor code, size_t load) {
    size_t first = load;
    for (; first && load - first < AARCH64_SWITCH_REACH; first--) {
        uint32_t word = word_at(code, first - 1);
        if ((word & 0xff00001f) == 0x54000008)
            return compared_bound(code, first - 1);
        if ((word & 0x7fbf0000) == 0x12000000 && (word >> 10 & 63) < 7 &&
            aarch64_destination(word) == (word_at(code, load) >> 16 & 31))
            return 2u << (word >> 10 & 63);
        if ((word & 0xfc000000) == 0x14000000 || (word & 0xff9ffc1f) == 0xd61f0000)
            break;
    }
    for (size_t at = 0; at < code.left / 4; at++) {
        uint32_t word = word_at(code, at);
        size_t target = at + ((word >> 5 & 0x7ffff) ^ 1 << 18) - (1 << 18);
        if ((word & 0xff00001f) == 0x54000009 && target >= first && target <= load)
            return compared_bound(code, at);
    }
    return 0;
}

/* `ldr entry, [table, index]`, `adr base, label`, `add to, base, entry` and `br to`. Entries of a
 * byte or two all lead somewhere in the function, so a table needs its bound. */
static void find_jump_tables(struct cursor code, uint64_t addr, jump_table_list *ret) {
    const uint64_t unknown = UINT64_MAX;
    uint64_t formed[AARCH64_REGISTERS];
    memset(formed, 0xff, sizeof formed);
    struct jump_table table = {0};
    size_t load = 0;
    for (size_t at = 0; at < code.left / 4; at++) {
        uint32_t word = word_at(code, at);
        uint64_t source = formed[aarch64_source(word)];
        bool is_extended = (word & 0xffe00000) == 0x8b200000;
        if (aarch64_is_adr(word) || aarch64_is_adrp(word)) {
            formed[aarch64_destination(word)] = aarch64_address(word, addr + 4 * at);
        } else if (aarch64_is_add(word)) {
            formed[aarch64_destination(word)] =
                source == unknown ? unknown : source + aarch64_immediate(word);
        } else if ((word & 0x3f200c00) == 0x38200800 && word >> 30 < 3 && source != unknown) {
            table = (struct jump_table){.addr = source, .entry_size = 1u << (word >> 30)};
            load = at;
        } else if (is_extended || (word & 0xffe00000) == 0x8b000000) {
            table.base = source == unknown ? 0 : source;
            table.shift = word >> 10 & 7;
            table.is_signed = table.entry_size == 4 || (is_extended && word >> 15 & 1);
        } else if ((word & 0xfffffc1f) == 0xd61f0000 && table.addr && table.base &&
                   at - load < AARCH64_SWITCH_REACH) {
            table.jump_addr = addr + 4 * at;
            table.count = bound_before(code, load);
            if (table.count)
                vec_push(ret, table);
        }
    }
}

static bool is_no_op(struct cursor code) {
    return cursor_u32(&code) == 0xd503201f;
}

static bool is_of_binder(const struct unwind_abi *abi, const struct unwind_row *row) {
    struct unwind_place pc = row->registers[abi->pc], sp = row->registers[abi->sp];
    return pc.kind == PLACE_AT_CFA && pc.value == UNWIND_WORD && sp.kind == PLACE_CFA_PLUS &&
           !sp.value;
}

/* glibc 2.36's lazy binder leaves out of its CFA the two words that the PLT pushed. Its
 * data mentions them only from its second instruction, and still does after they are popped. */
static void mend_binder(const struct row_source *source, uint64_t elf_addr,
                        struct unwind_row *row) {
    const struct unwind_abi *abi = source->abi;
    struct unwind_row next;
    if (row->registers[abi->pc].kind == PLACE_REGISTER_PLUS && !row->cfa.value &&
        source->find(source->context, elf_addr + 4, &next) && is_of_binder(abi, &next) &&
        !next.cfa.value)
        *row = next;
    if (!is_of_binder(abi, row))
        return;
    if (row->cfa.value < 0)
        *row = unwind_entry_row(abi);
    else
        row->registers[abi->sp].value = 2 * UNWIND_WORD;
}

static enum flow flow_of(const char *mnemonic, const char *operands) {
    (void)operands;
    if (text_is_among(mnemonic, " ret retaa retab eret "))
        return FLOW_RETURN;
    if (text_is_among(mnemonic, " b b.al b.nv "))
        return FLOW_JUMP;
    if (text_starts_with(mnemonic, "b.") || text_starts_with(mnemonic, "bc.") ||
        text_is_among(mnemonic, " cbz cbnz tbz tbnz "))
        return FLOW_BRANCH;
    if (text_is_among(mnemonic, " br braa brab braaz brabz "))
        return FLOW_INDIRECT_JUMP;
    if (text_is_among(mnemonic, " bl blr blraa blrab blraaz blrabz "))
        return FLOW_CALL;
    return text_is_among(mnemonic, " brk udf hlt ") ? FLOW_TRAP : FLOW_NEXT;
}

static bool is_direct_call(const struct instruction *call) {
    return !text_starts_with(call->mnemonic, "blr");
}

static const struct assembly assembly = {
    .elf_class = ELFCLASS64,
    .cross_tool = "aarch64-linux-gnu-objdump",
    .cross_package = "binutils-aarch64-linux-gnu",
    .llvm_option = "--mattr=+v8.6a,+sve2,+crypto,+fullfp16",
    .comment = "//",
    .flow = flow_of,
    .is_direct_call = is_direct_call,
};

const struct object_arch object_arch_aarch64 = {
    .assembly = &assembly,
    .lazy_slot = R_AARCH64_JUMP_SLOT,
    .eager_slot = R_AARCH64_GLOB_DAT,
    .ifunc_slot = R_AARCH64_IRELATIVE,
    .find_stubs = find_stubs,
    .find_addresses = find_addresses,
    .find_jump_tables = find_jump_tables,
    .is_no_op = is_no_op,
    .mend_row = mend_binder,
};
