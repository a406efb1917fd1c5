#include "capture/probes/arch_x86_64.h"

#include "base/text.h"

static struct fetch parse_register(const char *text) {
    static const char *const names[][5] = {
        {"ax", "rax", "eax", "al", "ah"}, {"bx", "rbx", "ebx", "bl", "bh"},
        {"cx", "rcx", "ecx", "cl", "ch"}, {"dx", "rdx", "edx", "dl", "dh"},
        {"si", "rsi", "esi", "sil", ""},  {"di", "rdi", "edi", "dil", ""},
        {"bp", "rbp", "ebp", "bpl", ""},  {"sp", "rsp", "esp", "spl", ""},
    };
    if (*text++ != '%' || !*text)
        return fetch_unavailable;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (size_t form = 0; form < COUNT_OF(names[i]); form++)
            if (!strcmp(text, names[i][form])) {
                struct fetch fetch = fetch_from(FETCH_REGISTER, "%%%s", names[i][0]);
                fetch.shift = form == 4 ? 8 : 0;
                return fetch;
            }
    char *suffix;
    unsigned long number = strtoul(text + 1, &suffix, 10);
    if (text[0] != 'r' || number < 8 || number > 15 || strlen(suffix) > 1)
        return fetch_unavailable;
    return fetch_from(FETCH_REGISTER, "%%r%lu", number);
}

/* $CONSTANT, %REGISTER, DISTANCE(%REGISTER), SYMBOL(%rip) or SYMBOL. The kernel cannot add two
 * registers, and does not know the segment bases. */
struct fetch x86_parse_operand(const struct operand_place *place, char *text) {
    if (text[0] == '$')
        return fetch_constant(place, text + 1);
    if (strpbrk(text, ",:") || !text[0])
        return fetch_unavailable;
    if (text[0] == '%')
        return parse_register(text);
    const char *distance = strsep(&text, "(");
    const char *base = strsep(&text, ")");
    uint64_t value;
    bool has_symbol;
    if (!fetch_evaluate(place, distance, &value, &has_symbol))
        return fetch_unavailable;
    if (!base)
        return has_symbol ? fetch_variable_at(place, value) : fetch_unavailable;
    if (!strcmp(base, "%rip"))
        return has_symbol ? fetch_variable_at(place, value) : fetch_unavailable;
    return fetch_memory_at(parse_register(base), value);
}

static struct fetch argument(unsigned number) {
    static const char *const registers[] = {"ax", "di", "si", "dx", "cx", "r8", "r9"};
    return number <= 6 ? fetch_from(FETCH_REGISTER, "%%%s", registers[number])
                       : fetch_from(FETCH_MEMORY, "+%u(%%sp)", 8 * (number - 6));
}

/* The kernel refuses lock and most segment prefixes, notrack among them. It does not refuse VEX and
 * EVEX, but takes some of their opcodes for jumps. */
static bool is_steppable(struct cursor bytes) {
    static const uint8_t harmless_prefixes[] = {0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    static const uint8_t refused[] = {0x26, 0x2e, 0x36, 0x3e, 0xf0, 0x62,
                                      0xc4, 0xc5, 0xd5, 0xcc, 0xcd, 0xf4};
    static const uint8_t refused_after_0f[] = {0x05, 0x0b, 0x34}; /* syscall, ud2, sysenter */
    uint8_t byte = cursor_u8(&bytes);
    while (memchr(harmless_prefixes, byte, sizeof harmless_prefixes))
        byte = cursor_u8(&bytes);
    if (byte == 0x0f)
        return !memchr(refused_after_0f, cursor_u8(&bytes), sizeof refused_after_0f);
    return !bytes.failed && !memchr(refused, byte, sizeof refused);
}

static enum entry_effect entry_effect(const struct instruction *at) {
    const char *comma = strrchr(at->operands, ',');
    const char *written = comma ? comma : at->operands;
    if (text_ends_with(written, "%rsp"))
        return ENTRY_MOVES_STACK;
    return strstr(written, "mm") ? ENTRY_KEEPS_ARGUMENTS : ENTRY_LOSES_ARGUMENTS;
}

static bool branch_guard(const struct instruction *branch, struct cursor bytes, struct guard *ret) {
    (void)branch;
    enum {
        BND_PREFIX = 0xf2,
        SHORT_JCC = 0x70,
        NEAR_JCC = 0x80, /* after 0x0f */
    };
    uint8_t opcode = cursor_u8(&bytes);
    if (opcode == BND_PREFIX)
        opcode = cursor_u8(&bytes);
    unsigned family = opcode == 0x0f ? NEAR_JCC : SHORT_JCC;
    if (opcode == 0x0f)
        opcode = cursor_u8(&bytes);
    *ret = (struct guard){GUARD_FLAGS, opcode & 0xf, fetch_from(FETCH_REGISTER, "%%flags"),
                          .arch = ARCH_X86_64};
    return (opcode & 0xf0) == family;
}

static bool is_table_jump(const instruction_list *list, const struct instruction *jump,
                          struct cursor bytes, bool has_frame) {
    enum {
        NOTRACK_PREFIX = 0x3e,
    };
    (void)list;
    (void)jump;
    return cursor_u8(&bytes) == NOTRACK_PREFIX || has_frame;
}

/* A table is indexed by `*TABLE(,%reg,8)`. */
static struct indirect_jump read_jump(const struct instruction *jump) {
    AUTO_FREE char *operand = xstrdup(jump->operands + (jump->operands[0] == '*'));
    char *rest;
    uint64_t table_addr = strtoull(operand, &rest, 0);
    struct indirect_jump read = {.is_through_slot = strstr(operand, "%rip"),
                                 .table_addr = text_starts_with(rest, "(,") ? table_addr : 0};
    read.target = x86_parse_operand(&(struct operand_place){ARCH_X86_64}, operand);
    return read;
}

const struct probe_arch probe_arch_x86_64 = {
    .parse_operand = x86_parse_operand,
    .argument = argument,
    .return_address = {.kind = FETCH_MEMORY, .size = 8, .source = "+0(%sp)"},
    .goroutine = {.kind = FETCH_REGISTER, .size = 8, .source = "%r14"},
    .is_steppable = is_steppable,
    .slow_entry = "endbr64", /* costs three times what the push after it does */
    .padding_operands = "%ax,%ax",
    .entry_effect = entry_effect,
    .branch_guard = branch_guard,
    .is_table_jump = is_table_jump,
    .read_jump = read_jump,
};
