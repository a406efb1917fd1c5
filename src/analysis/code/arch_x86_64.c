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

enum {
    X86_AX = OPERAND_GENERAL,
    X86_DX = OPERAND_GENERAL + 2,
    X86_MOST_OPERANDS = 4,
};

/* An instruction's registers and memory in the order that they are written, and its constant. */
struct x86_operands {
    uint8_t at[X86_MOST_OPERANDS];
    size_t count;
    uint32_t general_bytes, vector_bytes; /* of the last general register, and the widest vector */
    bool has_constant;
    int64_t constant;
};

/* `name` follows a percent sign. */
static uint8_t x86_operand(const char *name) {
    if (name[0] && text_starts_with(name + 1, "mm"))
        return OPERAND_VECTOR + strtoul(name + 3, NULL, 10) % 32;
    uint32_t bit = x86_register(name);
    return bit ? OPERAND_GENERAL + __builtin_ctz(bit) : OPERAND_NONE;
}

static uint32_t x86_general_bytes(const char *name) {
    char last = name[strcspn(name, ",{ ") - 1];
    if (name[0] == 'r')
        return !isdigit((unsigned char)name[1]) ? 8
               : last == 'd'                    ? 4
               : last == 'w'                    ? 2
               : last == 'b'                    ? 1
                                                : 8;
    return name[0] == 'e' ? 4 : last == 'l' || last == 'h' ? 1 : 2;
}

/* `text` is "displacement(base,index,scale)", less any parts. Returns its end. */
static const char *read_x86_address(const char *text, uint64_t target, struct operation *ret) {
    char *rest;
    ret->displacement = (int64_t)strtoull(text, &rest, 0);
    if (*rest != '(')
        return rest;
    const char *end = rest + strcspn(rest, ")"), *comma = rest + strcspn(rest, ",)");
    if (text_starts_with(rest, "(%rip"))
        ret->displacement = (int64_t)target;
    else if (rest[1] == '%')
        ret->base = x86_operand(rest + 2);
    if (text_starts_with(comma, ",%")) {
        ret->index = x86_operand(comma + 2);
        ret->scale = end[-2] == ',' ? end[-1] - '0' : 1;
    }
    return end;
}

static struct x86_operands read_x86_operands(const struct instruction *instruction,
                                             struct operation *ret) {
    struct x86_operands operands = {0};
    for (const char *at = instruction->operands; *at; at += strcspn(at, ",")) {
        at += strspn(at, ", *");
        if (at[0] == '%' && at[1] && text_starts_with(at + 2, "s:"))
            at += 4;
        uint8_t operand = OPERAND_NONE;
        if (*at == '$') {
            operands.has_constant = true;
            operands.constant = (int64_t)strtoull(at + 1, NULL, 0);
        } else if (*at == '%') {
            operand = x86_operand(at + 1);
            if (operand >= OPERAND_VECTOR)
                operands.vector_bytes = MAX(operands.vector_bytes, at[1] == 'z'   ? 64u
                                                                   : at[1] == 'y' ? 32u
                                                                                  : 16u);
            else if (operand)
                operands.general_bytes = x86_general_bytes(at + 1);
        } else if (*at && *at != '{') {
            operand = OPERAND_MEMORY;
            at = read_x86_address(at, instruction->target, ret);
        }
        if (operand && operands.count < X86_MOST_OPERANDS)
            operands.at[operands.count++] = operand;
    }
    /* objdump shows a negative constant as an unsigned one of the instruction's width. */
    if (operands.constant >> 31 == 1 && operands.general_bytes != 8)
        operands.constant = (int32_t)operands.constant;
    return operands;
}

/* In the names of vector instructions, d is four bytes. In the others, l is. */
static uint32_t x86_letter_bytes(char letter) {
    return letter == 'b' ? 1 : letter == 'w' ? 2 : letter == 'd' || letter == 'l' ? 4 : 8;
}

/* Whether `name` is among `stems`, with or without a letter for its size. */
static bool x86_is(const char *name, const char *stems) {
    for (const char *stem = stems + 1, *end; (end = strchr(stem, ' ')); stem = end + 1) {
        size_t length = (size_t)(end - stem);
        if (*name == *stem && !strncmp(name, stem, length) &&
            (!name[length] || (!name[length + 1] && strchr("bwlq", name[length]))))
            return true;
    }
    return false;
}

/* The last operand gets the result. It is also a source if the instruction `updates` it. */
static void connect_x86(const struct x86_operands *operands, bool updates, struct operation *ret) {
    for (size_t i = 0; i + !updates < operands->count; i++)
        operation_add_source(ret, operands->at[i]);
    ret->targets[0] = operands->count ? operands->at[operands->count - 1] : OPERAND_NONE;
}

static uint32_t x86_simd_bytes(const char *name, const struct x86_operands *operands,
                               const struct operation *operation) {
    size_t length = strlen(name);
    char last = name[length - 1];
    if (starts_with_any(name, "pmovzx pmovsx ") && length == 8)
        return operands->vector_bytes * x86_letter_bytes(name[6]) / x86_letter_bytes(last);
    if (strstr(name, "128") || text_ends_with(name, "32x4") || text_ends_with(name, "64x2"))
        return 16;
    if (starts_with_any(name, "pinsr pextr pbroadcast cvtsi2 ") ||
        text_is_among(name, " movd movq "))
        return x86_letter_bytes(last);
    if (starts_with_any(name, "cvtss cvttss insertps extractps "))
        return 4;
    if (starts_with_any(name, "cvtsd cvttsd movlp movhp ") ||
        (!strcmp(name, "movddup") && operands->vector_bytes == 16))
        return 8;
    if (starts_with_any(name, "cvtps2pd cvtdq2pd cvtph2ps cvtps2ph "))
        return operands->vector_bytes / 2;
    if (starts_with_any(name, "cvtpd2 cvttpd2 ") && last == 'y')
        return 32;
    return operation->is_float && name[length - 2] == 's' ? operation->element_bytes
                                                          : operands->vector_bytes;
}

static enum action x86_simd_action(const char *name) {
    static const struct {
        const char *prefixes;
        enum action action;
    } kinds[] = {
        {"div ", ACTION_DIVIDE},
        {"sqrt ", ACTION_ROOT},
        {"fmadd fmsub fnmadd fnmsub ", ACTION_MULTIPLY_ADD},
        {"add sub padd psub ", ACTION_ADD},
        {"mul pmul pmadd ", ACTION_MULTIPLY},
        {"min max pmin pmax ", ACTION_EXTREME},
        {"cvtss2sd cvtps2pd ", ACTION_WIDEN},
        {"cvtsd2ss cvtpd2ps ", ACTION_NARROW},
        {"cvt ", ACTION_CONVERT},
        {"comi ucomi ptest test ", ACTION_COMPARE},
        {"blendv pblendv ", ACTION_SELECT},
        {"shuf pshuf unpck punpck palignr perm movlh movhl blend pblend insertf inserti ",
         ACTION_SHUFFLE},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (starts_with_any(name, kinds[i].prefixes))
            return kinds[i].action;
    return ACTION_OTHER;
}

static void describe_x86_simd(const struct instruction *instruction,
                              const struct x86_operands *operands, struct operation *ret) {
    bool is_vex = instruction->mnemonic[0] == 'v';
    const char *name = instruction->mnemonic + is_vex;
    size_t length = strlen(name);
    if (length < 3)
        return;
    const uint8_t *at = operands->at;
    ret->is_float = name[0] != 'p' && text_is_among(name + length - 2, " ss sd ps pd ");
    ret->element_bytes = !ret->is_float ? 0 : name[length - 1] == 'd' ? 8 : 4;
    ret->bytes = strstr(instruction->operands, "{1to") ? MAX(ret->element_bytes, 4u)
                                                       : x86_simd_bytes(name, operands, ret);
    ret->action = x86_simd_action(name);
    bool is_fused = ret->action == ACTION_MULTIPLY_ADD;
    bool replaces = starts_with_any(name, "mov lddqu cvt sqrt rcp rsqrt round pshufd pshufl pshufh "
                                          "pmov pextr extract pabs ") &&
                    !starts_with_any(name, "movlp movhp movlh movhl ");
    connect_x86(operands, is_fused || ret->action == ACTION_COMPARE || !(is_vex || replaces), ret);
    if (ret->action == ACTION_COMPARE) {
        ret->targets[0] = OPERAND_NONE;
    } else if (is_fused && !strstr(name, "231")) {
        size_t addend = strstr(name, "132") ? 1 : 0;
        ret->sources[2] = at[addend];
        ret->sources[addend] = at[2];
    } else if (starts_with_any(name, "pxor xorp ") && at[0] == at[1]) {
        operation_set_linear(ret, 0, 0, 0, 0, 0);
    } else if (starts_with_any(name, "movap movup movdq movnt movss movsd movq broadcast ") ||
               !strcmp(name, "movd")) {
        operation_set_linear(ret, at[0], 1, 0, 0, 0);
    } else if (strstr(name, "gather")) {
        memset(ret->sources, 0, sizeof ret->sources);
        ret->sources[0] = OPERAND_MEMORY;
    } else if (replaces && at[0] != OPERAND_MEMORY) {
        ret->sources[1] = OPERAND_NONE; /* it only fills the upper lanes */
    } else if (operation_stores(ret) && !is_vex) {
        ret->sources[1] = OPERAND_NONE;
    }
}

/* False if it is no sum of its operands. */
static bool describe_x86_sum(const char *name, const struct x86_operands *operands,
                             struct operation *ret) {
    uint8_t to = ret->targets[0], from = operands->count > 1 ? operands->at[0] : OPERAND_NONE;
    int64_t constant = operands->constant, negated = (int64_t)(0 - (uint64_t)constant);
    if (x86_is(name, " lea "))
        operation_set_linear(ret, ret->base, 1, ret->index, ret->scale, ret->displacement);
    else if (x86_is(name, " xor sub ") && from == to)
        operation_set_linear(ret, 0, 0, 0, 0, 0);
    else if (text_starts_with(name, "mov"))
        operation_set_linear(ret, from, 1, 0, 0, constant);
    else if (x86_is(name, " add ") || (x86_is(name, " or ") && !from && constant > 0))
        operation_set_linear(ret, to, 1, from, 1, constant); /* clang adds to even numbers so */
    else if (x86_is(name, " sub "))
        operation_set_linear(ret, to, 1, from, -1, negated);
    else if (x86_is(name, " inc dec "))
        operation_set_linear(ret, to, 1, 0, 0, name[0] == 'i' ? 1 : -1);
    else if (x86_is(name, " neg not "))
        operation_set_linear(ret, to, -1, 0, 0, name[1] == 'o' ? -1 : 0);
    else if (x86_is(name, " shl sal ") && !from && (uint64_t)constant < 32)
        operation_set_linear(ret, to, INT64_C(1) << (operands->has_constant ? constant : 1), 0, 0,
                             0);
    else if (x86_is(name, " imul ") && operands->has_constant)
        operation_set_linear(ret, operands->at[0], constant, 0, 0, 0);
    return ret->action == ACTION_LINEAR;
}

static void describe_x86_integer(const char *name, const struct x86_operands *operands,
                                 struct operation *ret) {
    bool extends = starts_with_any(name, "movz movs ") && strlen(name) == 6;
    ret->bytes = extends                   ? x86_letter_bytes(name[4])
                 : operands->general_bytes ? operands->general_bytes
                                           : x86_letter_bytes(name[strlen(name) - 1]);
    ret->element_bytes = (uint8_t)ret->bytes;
    bool is_wide = ret->bytes == 8;
    ret->has_no_vector_form =
        starts_with_any(name, "div idiv mul adc sbb crc32 pdep pext popcnt lzcnt tzcnt bs xchg ") ||
        (is_wide && text_starts_with(name, "imul"));
    connect_x86(operands,
                !starts_with_any(name, "set pop lzcnt tzcnt bsf bsr shlx shrx sarx rorx andn bzhi "
                                       "bextr pdep pext mulx "),
                ret);
    if (text_starts_with(name, "movzb") && operands->at[0] != OPERAND_MEMORY) {
        *ret =
            (struct operation){ACTION_MASK, {operands->at[0]}, {ret->targets[0]}, .constant = 255};
    } else if (describe_x86_sum(name, operands, ret)) {
        return;
    } else if (x86_is(name, " cmp test bt ")) {
        ret->action = name[0] == 'c' ? ACTION_COMPARE : ACTION_OTHER;
        ret->constant = operands->constant;
        ret->targets[0] = OPERAND_NONE;
    } else if (x86_is(name, " div idiv mul imul ") && operands->count == 1) {
        ret->action = strstr(name, "div") ? ACTION_DIVIDE : ACTION_MIX;
        ret->sources[1] = ret->targets[0] = X86_AX;
        ret->targets[1] = X86_DX;
    } else if (x86_is(name, " imul ")) {
        ret->action = ACTION_PRODUCT;
    } else if (x86_is(name, " and ") && operands->constant > 0) {
        ret->action = ACTION_MASK;
        ret->constant = operands->constant;
    } else if (x86_is(name, " shr ") && operands->constant > 8 && operands->constant < 64) {
        ret->action = ACTION_MASK;
        ret->constant = (int64_t)((is_wide ? UINT64_MAX : UINT32_MAX) >> operands->constant);
    } else if (starts_with_any(name, "xor rol ror crc32 ")) {
        ret->action = ACTION_MIX;
    } else if (text_starts_with(name, "cmov")) {
        ret->action = ACTION_SELECT;
    } else if (text_starts_with(name, "xchg")) {
        ret->targets[0] = operands->at[1];
        ret->targets[1] = operands->at[0] == OPERAND_MEMORY ? OPERAND_NONE : operands->at[0];
    }
}

struct operation x86_operation_of(const struct instruction *instruction) {
    const char *name = instruction->mnemonic;
    struct operation operation = {0};
    if (instruction->flow == FLOW_CALL)
        return (struct operation){.targets = {X86_AX, OPERAND_VECTOR}};
    if (text_is_among(name, " je jne "))
        return (struct operation){name[1] == 'e' ? ACTION_IF_EQUAL : ACTION_IF_UNEQUAL};
    if (text_is_among(name, " cltd cqto "))
        return (struct operation){.sources = {X86_AX}, .targets = {X86_DX}};
    if (instruction->flow != FLOW_NEXT || starts_with_any(name, "nop push prefetch ") ||
        !strcmp(instruction->operands, "%ax,%ax") || !*name)
        return operation;
    if (name[0] == 'f' || text_starts_with(instruction->prefixes, "rep"))
        return (struct operation){.has_no_vector_form = true};
    struct x86_operands operands = read_x86_operands(instruction, &operation);
    if (operands.vector_bytes)
        describe_x86_simd(instruction, &operands, &operation);
    else if (operands.count)
        describe_x86_integer(name, &operands, &operation);
    return operation;
}

bool x86_needs_wide_vectors(const struct instruction *instruction) {
    return instruction->mnemonic[0] == 'v' && strstr(instruction->operands, "mm");
}

/* Compilers keep to 256 bits where there are 512. */
uint32_t x86_useful_vector_bits(uint32_t bits) {
    return MIN(bits, 256);
}

/* By vendor, family and model, as /proc/cpuinfo has them. */
static const struct processor_name processors[] = {
    {"AuthenticAMD-23-[0-9]", "znver1"},
    {"AuthenticAMD-23-[1-3][0-9]", "znver1"},
    {"AuthenticAMD-23-*", "znver2"},
    {"AuthenticAMD-25-17", "znver4"},
    {"AuthenticAMD-25-24", "znver4"},
    {"AuthenticAMD-25-97", "znver4"},
    {"AuthenticAMD-25-1[0-9][0-9]", "znver4"},
    {"AuthenticAMD-25-*", "znver3"},
    {"AuthenticAMD-26-*", "znver5"},
    {"GenuineIntel-6-4[25]", "sandybridge"},
    {"GenuineIntel-6-58", "ivybridge"},
    {"GenuineIntel-6-62", "ivybridge"},
    {"GenuineIntel-6-6[039]", "haswell"},
    {"GenuineIntel-6-70", "haswell"},
    {"GenuineIntel-6-61", "broadwell"},
    {"GenuineIntel-6-7[19]", "broadwell"},
    {"GenuineIntel-6-86", "broadwell"},
    {"GenuineIntel-6-78", "skylake"},
    {"GenuineIntel-6-94", "skylake"},
    {"GenuineIntel-6-142", "skylake"},
    {"GenuineIntel-6-158", "skylake"},
    {"GenuineIntel-6-16[56]", "skylake"},
    {"GenuineIntel-6-85", "skylake-avx512"},
    {"GenuineIntel-6-10[68]", "icelake-server"},
    {"GenuineIntel-6-12[56]", "icelake-client"},
    {"GenuineIntel-6-14[01]", "tigerlake"},
    {"GenuineIntel-6-167", "rocketlake"},
    {"GenuineIntel-6-15[14]", "alderlake"},
    {"GenuineIntel-6-18[36]", "alderlake"},
    {"GenuineIntel-6-191", "alderlake"},
    {"GenuineIntel-6-17[02]", "meteorlake"},
    {"GenuineIntel-6-143", "sapphirerapids"},
    {"GenuineIntel-6-207", "emeraldrapids"},
    {"GenuineIntel-6-17[34]", "graniterapids"},
    {NULL},
};

const struct code_arch code_arch_x86_64 = {
    X86_CODE_ARCH,
    .triple = "x86_64-linux-gnu",
    .processors = processors,
};
