#include "object/disasm_listing.h"

#include <ctype.h>

#include "base/text.h"
#include "object/arch.h"

/* Cuts the first word off `*text`. */
static char *next_word(char **text) {
    char *word = *text + strspn(*text, " \t");
    char *end = word + strcspn(word, " \t");
    *text = *end ? end + 1 : end;
    *end = '\0';
    return word;
}

/* Cuts off the comment, and returns the address that it gives, or 0. */
static uint64_t cut_comment(const struct assembly *assembly, char *text) {
    char *comment = strstr(text, assembly->comment);
    if (!comment)
        return 0;
    *comment = '\0';
    bool is_relative = assembly->pc_relative && strstr(text, assembly->pc_relative);
    return is_relative ? strtoull(comment + 1, NULL, 16) : 0;
}

static bool has_direct_target(const struct assembly *assembly,
                              const struct instruction *instruction) {
    if (instruction->flow == FLOW_CALL)
        return assembly->is_direct_call(instruction);
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}

/* `prefixes` holds those of the lines before, if llvm-objdump gave them lines of their own.
 * False if this is one more such line. */
static bool parse_instruction(const struct assembly *assembly, char *text, struct buffer *prefixes,
                              struct strtab *strings, struct instruction *ret) {
    bool is_invalid = strstr(text, "(bad)") || strstr(text, "<unknown>");
    ret->target = cut_comment(assembly, text);
    text[strcspn(text, "<")] = '\0';

    char *mnemonic = next_word(&text);
    for (; assembly->is_prefix && assembly->is_prefix(mnemonic); mnemonic = next_word(&text))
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
        ret->flow = assembly->flow(mnemonic, ret->operands);
    if (has_direct_target(assembly, ret)) {
        const char *comma = strrchr(ret->operands, ',');
        ret->target = strtoull(comma ? comma + 1 : ret->operands, NULL, 16);
    }
    return true;
}

static void add_line(const struct assembly *assembly, char *line, struct disasm_piece *piece,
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
    if (parse_instruction(assembly, rest + 1, prefixes, strings, vec_last(list)))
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
    const struct assembly *assembly = object_arch_of(arch)->assembly;
    for (size_t i = 0; i < count; i++)
        pieces[i].instructions.count = 0;

    AUTO(buffer_deinit) struct buffer prefixes = {0};
    size_t current = count;
    for (char *line; (line = strsep(&listing, "\n"));) {
        if (text_starts_with(line, heading)) {
            current = strtoull(line + strlen(heading), NULL, 10);
            prefixes.count = 0;
        } else if (current < count) {
            add_line(assembly, line, &pieces[current], &prefixes, strings);
        }
    }

    bool covered = true;
    for (size_t i = 0; i < count; i++)
        covered &= set_sizes(&pieces[i]);
    return covered;
}
