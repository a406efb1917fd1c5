#include "analysis/code/vector_use.h"

#include <ctype.h>

#include "base/text.h"

enum work {
    WORK_OTHER,
    WORK_LOAD, /* into a general register */
    WORK_STEP, /* adds a constant to one */
    WORK_INTEGER,
    WORK_FLOAT,
    WORK_VECTOR,
    WORK_VECTOR_TRANSFER, /* to or from memory */
    WORK_WAIT,
};

struct reading {
    enum work work;
    const char *isa;
    uint32_t bits;
    bool feeds_address;
    uint32_t written, sources, addressing; /* general registers, a bit for each */
};

typedef VEC(struct reading) reading_list;

/* Whether `word` starts with one of `prefixes`, each of which is followed by a space. */
static bool starts_with_any(const char *word, const char *prefixes) {
    for (size_t length; *prefixes; prefixes += length + 1) {
        length = strcspn(prefixes, " ");
        if (!strncmp(word, prefixes, length))
            return true;
    }
    return false;
}

/* ---- x86, in AT&T syntax: the destination comes last ---- */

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

static struct reading read_x86(const struct instruction *instruction) {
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

/* ---- aarch64: the destination comes first ---- */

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

/* ---- both ---- */

/* A width that the processor chooses counts as the widest. */
static void widen(struct reading *widest, const struct reading *reading) {
    bool is_wider = widest->bits && (!reading->bits || reading->bits > widest->bits);
    if (!widest->isa || is_wider ||
        (reading->bits == widest->bits && !strcmp(reading->isa, "AVX-512")))
        *widest = *reading;
}

/* Follows addresses back to what computed them. The second pass does so across turns of the loop.
 */
static void trace_addresses(reading_list *readings) {
    uint32_t wanted = 0;
    for (size_t step = 2 * readings->count; step--;) {
        struct reading *reading = &readings->at[step % readings->count];
        if (reading->written & wanted) {
            reading->feeds_address = true;
            wanted = (wanted & ~reading->written) | reading->sources;
        }
        wanted |= reading->addressing;
    }
}

struct vector_use vector_use_of(enum arch arch, const instruction_list *instructions,
                                const u32_list *body) {
    AUTO(vec_free) reading_list readings = {0};
    uint32_t loaded = 0;
    vec_each (index, body) {
        vec_push(&readings,
                 (arch == ARCH_AARCH64 ? read_aarch64 : read_x86)(&instructions->at[*index]));
        loaded |= vec_last(&readings)->work == WORK_LOAD ? vec_last(&readings)->written : 0;
    }
    trace_addresses(&readings);

    uint32_t frame = arch == ARCH_AARCH64 ? 1u << 29 : x86_register("rsp") | x86_register("rbp");
    struct vector_use use = {0};
    struct reading computing = {0}, moving = {0};
    vec_each (reading, &readings) {
        bool is_integer = reading->work == WORK_INTEGER ||
                          (reading->work == WORK_STEP && reading->written & loaded);
        use.scalar_integer += is_integer && !reading->feeds_address;
        use.scalar_float += reading->work == WORK_FLOAT;
        use.vector += reading->work == WORK_VECTOR;
        use.uses_pointers |= !!(reading->addressing & ~frame);
        use.waits |= reading->work == WORK_WAIT;
        if (reading->work == WORK_VECTOR || reading->work == WORK_VECTOR_TRANSFER)
            widen(reading->work == WORK_VECTOR ? &computing : &moving, reading);
    }
    const struct reading *widest = vector_use_arithmetic(&use) ? &computing : &moving;
    use.isa = widest->isa;
    use.bits = widest->bits;
    return use;
}

char *vector_use_text(const struct vector_use *use) {
    return use->bits ? xasprintf("%s %u", use->isa, use->bits)
                     : xstrdup(use->isa                ? use->isa
                               : vector_use_spins(use) ? "spins"
                                                       : "scalar");
}
