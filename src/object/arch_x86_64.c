#include "object/arch_x86_64.h"

#include "base/text.h"

enum {
    STUB_STEP = 8,
    STUB_LIMIT = 16,
    GENERAL_REGISTERS = 16,
    SWITCH_REACH = 32, /* bytes between the steps of a switch */
};

/* Steps over `size` bytes if they start with `opcode`. */
static bool skip(struct cursor *code, const char *opcode, size_t size) {
    return code->left >= size && !memcmp(code->at, opcode, strlen(opcode)) &&
           cursor_bytes(code, size);
}

/* The slot that a stub at `addr` jumps through, or 0. */
static uint64_t slot_of(struct object *object, struct cursor code, uint64_t addr) {
    uint64_t end = addr + code.left;
    skip(&code, "\xf3\x0f\x1e", 4); /* endbr */
    skip(&code, "\x41\xbb", 6);     /* mov $index,%r11d, from mold */
    skip(&code, "\xf2", 1);         /* bnd */
    if (skip(&code, "\xff\xa3", 2)) /* jmp *offset(%ebx) */
        return (uint32_t)(object_dynamic(object, DT_PLTGOT) + cursor_u32(&code));
    if (!skip(&code, "\xff\x25", 2)) /* jmp *address, which x86-64 counts from the next byte */
        return 0;
    uint32_t operand = cursor_u32(&code);
    return object_arch(object) == ARCH_X86 ? operand : end - code.left + (uint64_t)(int32_t)operand;
}

void x86_find_stubs(struct object *object, struct cursor code, uint64_t addr, stub_list *ret) {
    for (; code.left; cursor_bytes(&code, STUB_STEP), addr += STUB_STEP)
        vec_push(ret, (struct stub){addr, MIN(code.left, STUB_LIMIT), slot_of(object, code, addr)});
}

/* An address in %rdi or %rsi may be a callback for a function that the resolver calls. */
static bool may_be_argument(uint8_t rex, uint8_t operands) {
    unsigned number = (rex & 4) << 1 | (operands >> 3 & 7);
    return number == 6 || number == 7;
}

/* lea distance(%rip),%register */
static void find_addresses(struct object *object, struct cursor code, uint64_t addr,
                           u64_list *ret) {
    (void)object;
    for (; code.left; cursor_u8(&code), addr++) {
        struct cursor at = code;
        uint8_t rex = cursor_u8(&at), opcode = cursor_u8(&at), operands = cursor_u8(&at);
        int32_t distance = (int32_t)cursor_u32(&at);
        if (!at.failed && (rex & 0xfb) == 0x48 && opcode == 0x8d && (operands & 0xc7) == 5 &&
            !may_be_argument(rex, operands))
            vec_push(ret, addr + (code.left - at.left) + (uint64_t)distance);
    }
}

static struct cursor code_from(struct cursor code, size_t offset) {
    cursor_bytes(&code, offset);
    return code;
}

/* The number of cases that `cmp $last,OPERAND; ja` at `code` lets through, or 0. */
static uint32_t checked_bound(struct cursor code) {
    uint8_t opcode = cursor_u8(&code);
    if (opcode == 0x80 || opcode == 0x81 || opcode == 0x83) {
        uint8_t operands = cursor_u8(&code), mode = operands >> 6;
        if ((operands & 0x38) != 0x38)
            return 0;
        cursor_bytes(&code, (mode < 3 && (operands & 7) == 4) + (mode == 2 ? 4 : mode == 1));
    } else if (opcode != 0x3c && opcode != 0x3d) {
        return 0;
    }
    uint32_t last = opcode == 0x81 || opcode == 0x3d ? cursor_u32(&code) : cursor_u8(&code);
    return skip(&code, "\x77", 2) || skip(&code, "\x0f\x87", 6) ? last + 1 : 0;
}

static uint32_t bound_before(struct cursor code, size_t offset) {
    uint32_t count = 0;
    for (size_t back = 1; !count && back <= MIN(offset, SWITCH_REACH); back++)
        count = checked_bound(code_from(code, offset - back));
    return count;
}

/* The offset of the first `jmp *%register` soon after `offset`, or 0. */
static size_t jump_after(struct cursor code, size_t offset, unsigned number) {
    for (size_t at = offset; at < offset + SWITCH_REACH && at + 1 < code.left; at++)
        if (code.at[at] == 0xff && code.at[at + 1] == (0xe0 | (number & 7)))
            return at;
    return 0;
}

/* `jmp *table(,%index,8)`; or `lea table(%rip),%base`, and later `movslq (%base,%index,4),%to`
 * and `jmp *%to`; or, from GCC at -O0, `cltq; lea table(%rip),%rdx; add %rdx,%rax; jmp *%rax`. */
static void find_jump_tables(struct cursor code, uint64_t addr, jump_table_list *ret) {
    uint64_t formed[GENERAL_REGISTERS] = {0};
    for (size_t offset = 0; offset < code.left; offset++) {
        struct cursor at = code_from(code, offset);
        uint8_t rex = cursor_u8(&at), opcode = cursor_u8(&at), operands = cursor_u8(&at);
        unsigned number = (rex & 4) << 1 | (operands >> 3 & 7);
        if (rex == 0xff && opcode == 0x24 && (operands & 0xc7) == 0xc5) {
            vec_push(ret, (struct jump_table){addr + offset, cursor_u32(&at), .entry_size = 8,
                                              .count = bound_before(code, offset)});
        } else if ((rex & 0xfb) == 0x48 && opcode == 0x8d && (operands & 0xc7) == 5) {
            formed[number] = addr + offset + 7 + (uint64_t)(int32_t)cursor_u32(&at);
        } else if (rex == 0x48 && opcode == 0x98 && operands == 0x48 && skip(&at, "\x8d\x15", 2)) {
            uint64_t table = addr + offset + 9 + (uint64_t)(int32_t)cursor_u32(&at);
            size_t jump = skip(&at, "\x48\x01\xd0", 3) ? jump_after(code, offset + 12, 0) : 0;
            if (jump)
                vec_push(ret, (struct jump_table){addr + jump, table, table,
                                                  bound_before(code, offset), 4, 0, true});
        } else if ((rex & 0xf8) == 0x48 && opcode == 0x63 && (operands & 0x87) == 4) {
            uint8_t indexing = cursor_u8(&at);
            uint64_t table = formed[(rex & 1) << 3 | (indexing & 7)];
            size_t jump = table && indexing >> 6 == 2 ? jump_after(code, offset, number) : 0;
            if (jump)
                vec_push(ret, (struct jump_table){addr + jump, table, table,
                                                  bound_before(code, offset), 4, 0, true});
        }
    }
}

bool x86_is_no_op(struct cursor code) {
    uint8_t byte = cursor_u8(&code);
    while (byte == 0x66)
        byte = cursor_u8(&code);
    return byte == 0x90 || (byte == 0x0f && cursor_u8(&code) == 0x1f);
}

static bool is_prefix(const char *word) {
    return text_starts_with(word, "rex") || word[0] == '{' ||
           text_is_among(word,
                         " lock rep repe repz repne repnz bnd notrack data16 data32 addr16 addr32"
                         " cs ds es fs gs ss xacquire xrelease ");
}

static enum flow flow_of(const char *mnemonic, const char *operands) {
    if (text_is_among(mnemonic, " ret retq retl retw lret lretq lretl iret iretq iretl "))
        return FLOW_RETURN;
    if (text_is_among(mnemonic, " jmp jmpq jmpl jmpw ljmp ljmpq ljmpl "))
        return operands[0] == '*' ? FLOW_INDIRECT_JUMP : FLOW_JUMP;
    if (mnemonic[0] == 'j' || text_is_among(mnemonic, " loop loope loopne xbegin "))
        return FLOW_BRANCH;
    if (text_starts_with(mnemonic, "call"))
        return FLOW_CALL;
    return text_is_among(mnemonic, " ud0 ud1 ud1l ud2 hlt int3 ") ? FLOW_TRAP : FLOW_NEXT;
}

static bool is_direct_call(const struct instruction *call) {
    return call->operands[0] != '*';
}

#define ASSEMBLY(class)                                                                            \
    {                                                                                              \
        .elf_class = (class), .cross_tool = "x86_64-linux-gnu-objdump",                            \
        .cross_package = "binutils-x86-64-linux-gnu", .llvm_option = "--x86-asm-syntax=att",       \
        .comment = "#", .pc_relative = "(%rip)", .is_prefix = is_prefix, .flow = flow_of,          \
        .is_direct_call = is_direct_call,                                                          \
    }

const struct assembly x86_assembly_32 = ASSEMBLY(ELFCLASS32);
static const struct assembly assembly = ASSEMBLY(ELFCLASS64);

const struct object_arch object_arch_x86_64 = {
    .assembly = &assembly,
    .lazy_slot = R_X86_64_JUMP_SLOT,
    .eager_slot = R_X86_64_GLOB_DAT,
    .ifunc_slot = R_X86_64_IRELATIVE,
    .find_stubs = x86_find_stubs,
    .find_addresses = find_addresses,
    .find_jump_tables = find_jump_tables,
    .is_no_op = x86_is_no_op,
};
