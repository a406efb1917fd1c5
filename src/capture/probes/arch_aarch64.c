#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "capture/probes/arch.h"

static struct fetch parse_register(const char *text) {
    uint64_t number;
    if (!strcmp(text, "sp"))
        return fetch_from(FETCH_REGISTER, "%%sp");
    if (text[0] != 'x' && text[0] != 'w')
        return fetch_unavailable;
    if (!strcmp(text + 1, "zr"))
        return (struct fetch){.kind = FETCH_CONSTANT, .size = 8};
    if (!text_to_u64(text + 1, &number) || number > 30)
        return fetch_unavailable;
    return fetch_from(FETCH_REGISTER, "%%x%" PRIu64, number);
}

/* CONSTANT, REGISTER, [REGISTER], [REGISTER, DISTANCE] or [REGISTER, :lo12:SYMBOL]. */
static struct fetch parse_operand(const struct operand_place *place, char *text) {
    if (text[0] == '#' || text[0] == '-' || isdigit((unsigned char)text[0]))
        return fetch_constant(place, text + (text[0] == '#'));
    if (*text++ != '[')
        return parse_register(text - 1);
    char *distance = strsep(&text, "]");
    struct fetch base = parse_register(text_trim(strsep(&distance, ",")));
    if (!distance)
        return fetch_memory_at(base, 0);
    distance += strspn(distance, " #");
    bool is_low_part = text_starts_with(distance, ":lo12:");
    uint64_t value;
    bool has_symbol;
    if (!fetch_evaluate(place, distance + (is_low_part ? strlen(":lo12:") : 0), &value,
                        &has_symbol) ||
        has_symbol != is_low_part)
        return fetch_unavailable;
    return fetch_memory_at(base, is_low_part ? value & 0xfff : value);
}

static struct fetch argument(unsigned number) {
    return number <= 8 ? fetch_from(FETCH_REGISTER, "%%x%u", number ? number - 1 : 0)
                       : fetch_from(FETCH_MEMORY, "+%u(%%sp)", 8 * (number - 9));
}

static bool is_steppable(struct cursor bytes) {
    static const struct {
        uint32_t mask, bits;
    } refused[] = {
        {0x3f000000, 0x08000000}, /* exclusive and ordered loads and stores */
        {0x3b000000, 0x18000000}, /* loads from beside the code */
        {0xff000000, 0xd4000000}, /* svc, brk */
        {0xfe000800, 0xd6000800}, /* branches that authenticate: retaa, braa */
        {0xfff00000, 0xd5100000}, /* msr */
        {0x3b200c00, 0x19000400}, /* the copy and set instructions, which come in threes */
    };
    uint32_t word = cursor_u32(&bytes);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if ((word & refused[i].mask) == refused[i].bits)
            return false;
    return !bytes.failed;
}

static bool is_in_exclusive(const instruction_list *list, const struct instruction *at) {
    while (at > list->at) {
        const char *mnemonic = (--at)->mnemonic;
        if (text_starts_with(mnemonic, "stx") || text_starts_with(mnemonic, "stlx"))
            return false;
        if (text_starts_with(mnemonic, "ldx") || text_starts_with(mnemonic, "ldax"))
            return true;
    }
    return false;
}

static enum entry_effect entry_effect(const struct instruction *at) {
    (void)at;
    return ENTRY_LOSES_ARGUMENTS;
}

static struct fetch first_operand(const struct instruction *at) {
    AUTO_FREE char *first = xstrndup(at->operands, strcspn(at->operands, ","));
    return parse_operand(&(struct operand_place){ARCH_AARCH64}, first);
}

static bool branch_guard(const struct instruction *branch, struct cursor bytes, struct guard *ret) {
    uint32_t word = cursor_u32(&bytes);
    if (branch->mnemonic[0] == 'b') {
        *ret = (struct guard){GUARD_FLAGS, word & 0xf, fetch_from(FETCH_REGISTER, "%%pstate"),
                              .arch = ARCH_AARCH64};
        return true;
    }
    uint64_t tested_bit = UINT64_C(1) << ((word >> 31) << 5 | (word >> 19 & 31));
    uint64_t whole_register = branch->operands[0] == 'w' ? UINT32_MAX : UINT64_MAX;
    *ret = (struct guard){
        .kind = text_ends_with(branch->mnemonic, "nz") ? GUARD_NOT_ZERO : GUARD_ZERO,
        .operand = branch->mnemonic[0] == 't' ? tested_bit : whole_register,
        .fetch = first_operand(branch),
    };
    return true;
}

/* The frame alone does not prove it, as older clang describes no epilogues; the table's scaled add
 * does. */
static bool is_table_jump(const instruction_list *list, const struct instruction *jump,
                          struct cursor bytes, bool has_frame) {
    (void)bytes;
    return jump > list->at && !strcmp(jump[-1].mnemonic, "add") &&
           (strstr(jump[-1].operands, "xt") || strstr(jump[-1].operands, "lsl")) && has_frame;
}

static struct indirect_jump read_jump(const struct instruction *jump) {
    return (struct indirect_jump){.target = first_operand(jump)};
}

const struct probe_arch probe_arch_aarch64 = {
    .parse_operand = parse_operand,
    .argument = argument,
    .return_address = {.kind = FETCH_REGISTER, .size = 8, .source = "%x30"},
    .goroutine = {.kind = FETCH_REGISTER, .size = 8, .source = "%x28"},
    .is_steppable = is_steppable,
    .is_in_exclusive = is_in_exclusive,
    .entry_effect = entry_effect,
    .branch_guard = branch_guard,
    .is_table_jump = is_table_jump,
    .read_jump = read_jump,
};
