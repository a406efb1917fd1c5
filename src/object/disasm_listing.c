#include "object/disasm_listing.h"

#include <ctype.h>

#include "base/text.h"

static bool is_x86_prefix(const char *word) {
    return text_starts_with(word, "rex") || word[0] == '{' ||
           text_is_among(word,
                         " lock rep repe repz repne repnz bnd notrack data16 data32 addr16 addr32"
                         " cs ds es fs gs ss xacquire xrelease ");
}

static enum flow x86_flow(const char *mnemonic, const char *operands) {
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

static enum flow aarch64_flow(const char *mnemonic) {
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

/* Cuts the first word off `*text`. */
static char *next_word(char **text) {
    char *word = *text + strspn(*text, " \t");
    char *end = word + strcspn(word, " \t");
    *text = *end ? end + 1 : end;
    *end = '\0';
    return word;
}

/* Cuts off the comment, and returns the address that an x86 comment gives, or 0. */
static uint64_t cut_comment(enum arch arch, char *text) {
    char *comment = strstr(text, arch == ARCH_AARCH64 ? "//" : "#");
    if (!comment)
        return 0;
    *comment = '\0';
    return strstr(text, "(%rip)") ? strtoull(comment + 1, NULL, 16) : 0;
}

static bool has_direct_target(const struct instruction *instruction) {
    if (instruction->flow == FLOW_CALL)
        return instruction->operands[0] != '*' && !text_starts_with(instruction->mnemonic, "blr");
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}

/* `prefixes` holds those of the lines before, if llvm-objdump gave them lines of their own.
 * False if this is one more such line. */
static bool parse_instruction(enum arch arch, char *text, struct buffer *prefixes,
                              struct strtab *strings, struct instruction *ret) {
    bool is_invalid = strstr(text, "(bad)") || strstr(text, "<unknown>");
    ret->target = cut_comment(arch, text);
    text[strcspn(text, "<")] = '\0';

    char *mnemonic = next_word(&text);
    for (; arch != ARCH_AARCH64 && is_x86_prefix(mnemonic); mnemonic = next_word(&text))
        buffer_printf(prefixes, "%s%s", prefixes->count ? " " : "", mnemonic);
    if (!mnemonic[0] && !is_invalid)
        return false;
    mnemonic[strcspn(mnemonic, ",")] = '\0'; /* a branch hint */

    ret->prefixes = strtab_keep(strings, buffer_string(prefixes));
    ret->mnemonic = strtab_keep(strings, mnemonic[0] ? mnemonic : "(bad)");
    ret->operands = strtab_keep(strings, text_trim(text));
    if (is_invalid || mnemonic[0] == '.')
        ret->flow = FLOW_INVALID;
    else
        ret->flow =
            arch == ARCH_AARCH64 ? aarch64_flow(mnemonic) : x86_flow(mnemonic, ret->operands);
    if (has_direct_target(ret)) {
        const char *comma = strrchr(ret->operands, ',');
        ret->target = strtoull(comma ? comma + 1 : ret->operands, NULL, 16);
    }
    return true;
}

static void add_line(enum arch arch, char *line, struct disasm_piece *piece,
                     struct buffer *prefixes, struct strtab *strings) {
    char *rest;
    uint64_t addr = strtoull(line, &rest, 16);
    if (rest == line || rest[0] != ':' || !isspace((unsigned char)rest[1]))
        return;
    instruction_list *list = &piece->instructions;
    if (addr - piece->addr >= piece->size || (list->count && addr <= vec_last(list)->addr))
        return;
    if (!prefixes->count || !list->count)
        vec_push(list, (struct instruction){.addr = addr,
                                            .prefixes = "",
                                            .mnemonic = "(bad)",
                                            .operands = "",
                                            .flow = FLOW_INVALID});
    if (parse_instruction(arch, rest + 1, prefixes, strings, vec_last(list)))
        prefixes->count = 0;
}

static bool set_sizes(struct disasm_piece *piece) {
    uint64_t end = piece->addr + piece->size;
    for (size_t i = piece->instructions.count; i-- > 0;) {
        struct instruction *instruction = &piece->instructions.at[i];
        instruction->size = (uint32_t)(end - instruction->addr);
        end = instruction->addr;
    }
    return end == piece->addr;
}

bool disasm_listing_parse(enum arch arch, char *listing, struct disasm_piece *pieces, size_t count,
                          struct strtab *strings) {
    static const char heading[] = "Disassembly of section " DISASM_SECTION_PREFIX;
    for (size_t i = 0; i < count; i++)
        pieces[i].instructions.count = 0;

    AUTO(buffer_deinit) struct buffer prefixes = {0};
    size_t current = count;
    for (char *line; (line = strsep(&listing, "\n"));) {
        if (text_starts_with(line, heading)) {
            current = strtoull(line + strlen(heading), NULL, 10);
            prefixes.count = 0;
        } else if (current < count) {
            add_line(arch, line, &pieces[current], &prefixes, strings);
        }
    }

    bool covered = true;
    for (size_t i = 0; i < count; i++)
        covered &= set_sizes(&pieces[i]);
    return covered;
}
