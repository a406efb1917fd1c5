/* In AT&T syntax: the destination comes last. */
#include "analysis/code/arch_x86_64.h"

#include <ctype.h>

#include "base/text.h"

/* `name` follows a percent sign. */
static uint32_t x86_register(const char *name) {
    static const char *const names[] = {"ax al ah ", "cx cl ch ", "dx dl dh ", "bx bl bh ",
                                        "sp ",       "bp ",       "si ",       "di "};
    if (name[0] == 'r' && isdigit((unsigned char)name[1]))
        return 1u << strtoul(name + 1, NULL, 10) % 32;
    name += name[0] == 'r' || name[0] == 'e';
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with_any(name, names[i]))
            return 1u << i;
    return 0;
}

static void read_x86_registers(const char *operands, struct reading *reading) {
    bool in_address = false;
    for (const char *at = operands; *at; at++) {
        if (*at == '(' || *at == ')') {
            in_address = *at == '(';
            reading->written = 0;
        } else if (*at == '%' && in_address) {
            reading->addressing |= x86_register(at + 1);
        } else if (*at == '%') {
            reading->written = x86_register(at + 1);
            reading->sources |= strchr(at, ',') ? reading->written : 0;
        }
    }
}

/* As in `xor %eax,%eax`, which computes nothing. */
static bool repeats_operand(const char *operands) {
    size_t length = strcspn(operands, ",");
    if (!operands[length])
        return false;
    const char *second = operands + length + 1 + (operands[length + 1] == ' ');
    return strcspn(second, ",") == length && !strncmp(operands, second, length);
}

static bool needs_evex(const char *operands) {
    for (const char *at = operands; (at = strstr(at, "mm")); at++)
        if (strtoul(at + 2, NULL, 10) >= 16)
            return true;
    return strstr(operands, "%zmm") || strstr(operands, "%k") || strchr(operands, '{');
}

static enum work x86_simd_work(const char *name, const char *operands) {
    bool is_scalar = name[0] != 'p' && (text_ends_with(name, "ss") || text_ends_with(name, "sd") ||
                                        text_ends_with(name, "sh"));
    if (starts_with_any(name, "movap movup movdq movnt lddqu maskmov pmaskmov gather pgather "
                              "scatter pscatter "))
        return strchr(operands, '(') ? WORK_VECTOR_TRANSFER : WORK_OTHER;
    /* Scalar code does its signs and selections with the packed logic of floating point. */
    if (starts_with_any(name, "mov pmov broadcast pbroadcast shuf pshuf unpck punpck pack perm "
                              "insert extract pinsr pextr blend pblend align palignr compress "
                              "pcompress expand pexpand pslldq psrldq cvt comi ucomi test ptest "
                              "andp andnp orp xorp ") ||
        (is_scalar && text_starts_with(name, "cmp")) ||
        (starts_with_any(name, "pxor pcmpeq ") && repeats_operand(operands)))
        return WORK_OTHER;
    return is_scalar ? WORK_FLOAT : WORK_VECTOR;
}

static void read_x86_simd(const struct instruction *instruction, struct reading *reading) {
    const char *operands = instruction->operands;
    bool is_vex = instruction->mnemonic[0] == 'v';
    reading->work = x86_simd_work(instruction->mnemonic + is_vex, operands);
    reading->bits = strstr(operands, "%zmm")   ? 512
                    : strstr(operands, "%ymm") ? 256
                    : strstr(operands, "%xmm") ? 128
                    : strstr(operands, "%mm")  ? 64
                                               : 0;
    reading->isa = !reading->bits         ? "AMX"
                   : reading->bits == 64  ? "MMX"
                   : needs_evex(operands) ? "AVX-512"
                   : is_vex               ? "AVX"
                                          : "SSE";
    reading->isa_is_newer = !strcmp(reading->isa, "AVX-512");
    if (text_starts_with(instruction->mnemonic, "tile"))
        reading->work = WORK_VECTOR_TRANSFER;
}

static enum work x86_work(const struct instruction *instruction, uint32_t written) {
    const char *name = instruction->mnemonic, *operands = instruction->operands;
    if (strstr(instruction->prefixes, "lock") || text_is_among(name, " pause syscall "))
        return WORK_WAIT;
    if (starts_with_any(name, "fadd fiadd fsub fisub fmul fimul fdiv fidiv fsqrt fsin fcos fprem "))
        return WORK_FLOAT;
    if (text_starts_with(name, "mov"))
        return strchr(operands, '(') ? WORK_LOAD : WORK_OTHER;
    bool is_local = strstr(operands, "(%rbp)") || strstr(operands, "(%rsp)");
    if (starts_with_any(name, "inc dec ") ||
        (operands[0] == '$' && starts_with_any(name, "add sub ")))
        return written || is_local ? WORK_STEP : WORK_INTEGER;
    if (starts_with_any(name, "xor sub ") && repeats_operand(operands))
        return WORK_OTHER;
    return starts_with_any(name,
                           "add adc adox sub sbb mul imul div idiv neg not and or xor shl shr "
                           "sal sar rol ror popcnt lzcnt tzcnt bsf bsr crc32 pdep pext ")
               ? WORK_INTEGER
               : WORK_OTHER;
}

struct reading x86_read_instruction(const struct instruction *instruction) {
    struct reading reading = {0};
    read_x86_registers(instruction->operands, &reading);
    if (text_starts_with(instruction->mnemonic, "nop"))
        return (struct reading){0};
    if (text_starts_with(instruction->mnemonic, "lea"))
        return (struct reading){.written = reading.written, .sources = reading.addressing};
    if (!starts_with_any(instruction->mnemonic, "mov vmov cvt vcvt pop "))
        reading.sources |= reading.written;
    if (starts_with_any(instruction->mnemonic, "cmp test "))
        reading.written = 0;
    if (strstr(instruction->operands, "mm"))
        read_x86_simd(instruction, &reading);
    else
        reading.work = x86_work(instruction, reading.written);
    return reading;
}

const struct code_arch code_arch_x86_64 = {x86_read_instruction, X86_FRAME_REGISTERS};
