/* The destination comes first. */
#include <ctype.h>

#include "analysis/code/arch.h"
#include "base/text.h"

static void read_aarch64_operands(const char *operands, struct reading *reading) {
    bool in_address = false;
    for (const char *at = operands; *at; at++) {
        in_address = *at == '[' || (in_address && *at != ']');
        if ((at > operands && isalnum((unsigned char)at[-1])) || !isdigit((unsigned char)at[1]))
            continue;
        char *rest;
        uint32_t bit = 1u << strtoul(at + 1, &rest, 10) % 32;
        if (*at == 'x' || *at == 'w') {
            if (in_address)
                reading->addressing |= bit;
            else if (at == operands)
                reading->written = bit;
            else
                reading->sources |= bit;
        } else if (*at == 'z') {
            reading->isa = "SVE";
        } else if (*at == 'q') {
            reading->bits = 128;
        } else if (*at == 'v' && rest[0] == '.' && isdigit((unsigned char)rest[1])) {
            bool is_whole = starts_with_any(rest + 1, "16b 8h 4s 2d 1q ");
            reading->bits = MAX(reading->bits, is_whole ? 128 : 64);
        }
    }
    if (reading->isa)
        reading->bits = 0;
    else if (reading->bits)
        reading->isa = "NEON";
}

static enum work aarch64_work(const struct instruction *instruction,
                              const struct reading *reading) {
    const char *name = instruction->mnemonic;
    if (starts_with_any(name, "yield wfe isb svc ldx ldax cas swp ldadd "))
        return WORK_WAIT;
    if (starts_with_any(name, "ld st "))
        return reading->isa ? WORK_VECTOR_TRANSFER : name[0] == 'l' ? WORK_LOAD : WORK_OTHER;
    if (starts_with_any(name, "mov fmov umov smov mvni dup fdup cpy fcpy ins zip uzp trn ext tbl "
                              "tbx rev sel fcsel bsl bit bif splice compact last clast index prf "
                              "xtn uxt sxt uunpk sunpk fcvt bfcvt scvtf ucvtf fcmp fccmp "))
        return WORK_OTHER;
    if (reading->isa)
        return WORK_VECTOR;
    if (name[0] == 'f')
        return WORK_FLOAT;
    if (text_is_among(name, " add adds sub subs ") && strstr(instruction->operands, ", #"))
        return WORK_STEP;
    return text_is_among(name, " add adds adc adcs sub subs sbc sbcs neg mul madd msub mneg smull "
                               "umull smulh umulh smaddl umaddl smsubl umsubl sdiv udiv and ands "
                               "orr orn eor eon bic mvn lsl lsr asr ror ubfx sbfx clz ") ||
                   text_starts_with(name, "crc32")
               ? WORK_INTEGER
               : WORK_OTHER;
}

static struct reading read_aarch64(const struct instruction *instruction) {
    struct reading reading = {0};
    read_aarch64_operands(instruction->operands, &reading);
    if (starts_with_any(instruction->mnemonic, "st cmp cmn ccmp tst cb tbz tbnz inc dec movk "))
        reading.written = 0;
    reading.work = aarch64_work(instruction, &reading);
    return reading;
}

const struct code_arch code_arch_aarch64 = {read_aarch64, .frame_registers = 1u << 29};
