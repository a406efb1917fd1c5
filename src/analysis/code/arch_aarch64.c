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

enum {
    AARCH64_FRAME_POINTER = OPERAND_GENERAL + 29,
    AARCH64_STACK_POINTER = OPERAND_GENERAL + 31,
    AARCH64_MOST_OPERANDS = 6,
    LEAST_SCALABLE_BYTES = 16, /* SVE code is read as if its vectors were this wide */
};

/* The registers outside an instruction's brackets, where the zero register is none. */
struct aarch64_operands {
    uint8_t at[AARCH64_MOST_OPERANDS];
    size_t count;
    uint32_t bytes, element_bytes; /* of the first */
    uint32_t last_element_bytes;
    bool is_vector, has_lane, has_constant, is_shifted_right;
    int64_t constant;
    uint32_t multiple; /* of an SVE count, less one */
    uint32_t shift;    /* to the left, of the last register or the constant */
};

struct aarch64_register {
    bool is_register, is_vector, has_lane;
    uint8_t operand;
    uint32_t bytes, element_bytes;
};

static uint32_t aarch64_letter_bytes(char letter) {
    static const char letters[] = "bhswdxq";
    static const uint32_t sizes[] = {1, 2, 4, 4, 8, 8, 16};
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? sizes[found - letters] : 0;
}

static struct aarch64_register read_aarch64_register(const char *text) {
    uint32_t bytes = aarch64_letter_bytes(*text);
    if (text_starts_with(text, "sp"))
        return (struct aarch64_register){true, .operand = AARCH64_STACK_POINTER, 8, 8};
    if (starts_with_any(text, "xzr wzr "))
        return (struct aarch64_register){true, .bytes = bytes, bytes};
    if (!*text || !strchr("bhswdxqvz", *text) || !isdigit((unsigned char)text[1]))
        return (struct aarch64_register){0};
    char *rest;
    uint8_t number = strtoul(text + 1, &rest, 10) % 32;
    if (*text == 'x' || *text == 'w')
        return (struct aarch64_register){true, .operand = OPERAND_GENERAL + number, bytes, bytes};
    struct aarch64_register found = {true, !bytes, false, OPERAND_VECTOR + number, bytes, bytes};
    if (*rest == '.') {
        uint32_t lanes = (uint32_t)strtoul(rest + 1, &rest, 10) % 32;
        found.element_bytes = aarch64_letter_bytes(*rest);
        found.has_lane = *text == 'v' && !lanes;
        found.bytes = MAX(lanes, 1) * found.element_bytes;
    }
    found.bytes = *text == 'z' ? LEAST_SCALABLE_BYTES : found.bytes;
    return found;
}

static uint32_t aarch64_shift(const char *text) {
    text += strcspn(text, "#,]");
    return *text == '#' ? (uint32_t)strtoul(text + 1, NULL, 0) % 64 : 0;
}

/* `text` follows the bracket of "[base, offset]", and what advances the base may follow that. */
static void read_aarch64_address(const char *text, struct operation *ret) {
    ret->base = read_aarch64_register(text).operand;
    const char *end = text + strcspn(text, "]"), *at = text + strcspn(text, ",]");
    if (text_starts_with(at, ", #")) {
        ret->displacement = (int32_t)strtoull(at + 3, NULL, 0);
        ret->displacement *= strstr(at, "mul vl") ? LEAST_SCALABLE_BYTES : 1;
    } else if (text_starts_with(at, ", ")) {
        ret->index = read_aarch64_register(at + 2).operand;
        at += 1 + strcspn(at + 1, ",]");
        ret->scale = INT64_C(1) << (*at == ',' ? aarch64_shift(at + 1) % 8 : 0);
    }
    if (text_starts_with(end, "]!"))
        ret->advance = ret->displacement;
    else if (text_starts_with(end, "], #"))
        ret->advance = (int64_t)strtoull(end + 4, NULL, 0);
    else if (text_starts_with(end, "], "))
        ret->advance_by = read_aarch64_register(end + 3).operand;
}

static void add_aarch64_register(struct aarch64_operands *operands, struct aarch64_register found) {
    if (!operands->count) {
        operands->bytes = found.bytes;
        operands->element_bytes = found.element_bytes;
        operands->is_vector = found.is_vector;
        operands->has_lane = found.has_lane;
    }
    operands->last_element_bytes = found.element_bytes;
    if (operands->count < AARCH64_MOST_OPERANDS)
        operands->at[operands->count++] = found.operand;
}

static struct aarch64_operands split_aarch64_operands(const char *text, struct operation *ret) {
    struct aarch64_operands operands = {0};
    for (const char *at = text; *at; at += strcspn(at, ",")) {
        at += strspn(at, ", {");
        struct aarch64_register found = read_aarch64_register(at);
        if (*at == '[') {
            read_aarch64_address(at + 1, ret);
            break;
        }
        if (found.is_register) {
            add_aarch64_register(&operands, found);
            const char *dash = at + strcspn(at, ",-");
            uint8_t last = *dash == '-' ? read_aarch64_register(dash + 1).operand : 0;
            while (found.operand++ < last)
                add_aarch64_register(&operands, found);
        } else if (*at == '#' && !operands.has_constant) {
            operands.has_constant = true;
            operands.constant = (int64_t)strtoull(at + 1, NULL, 0);
        } else if (text_starts_with(at, "mul #")) {
            operands.multiple = (uint32_t)strtoul(at + 5, NULL, 0) - 1;
        } else if (starts_with_any(at, "lsl uxt sxt ")) {
            operands.shift = aarch64_shift(at);
        } else {
            operands.is_shifted_right |= starts_with_any(at, "lsr asr ror ");
        }
    }
    if (operands.constant >> 31 == 1 && operands.bytes == 4)
        operands.constant = (int32_t)operands.constant;
    return operands;
}

static void describe_aarch64_transfer(const struct instruction *instruction,
                                      const struct aarch64_operands *operands,
                                      struct operation *ret) {
    const char *name = instruction->mnemonic;
    char last = name[strlen(name) - 1];
    uint32_t each = operands->bytes, named = aarch64_letter_bytes(last);
    ret->is_scalable = strchr(instruction->operands, 'z') && operands->is_vector;
    if (last == 'r' && isdigit((unsigned char)name[2]))
        each = operands->element_bytes;
    else if (named && ret->is_scalable)
        each = strlen(name) > 3 && name[3] == 'r'
                   ? named
                   : each * named / MAX(operands->element_bytes, named);
    else if (named && !operands->is_vector)
        each = named;
    ret->bytes = each * (uint32_t)operands->count;
    ret->element_bytes =
        (uint8_t)(named && ret->is_scalable ? named : MIN(operands->element_bytes, each));
    ret->is_pair = operands->count > 1;
    if (name[0] == 'l') {
        operation_set_linear(ret, OPERAND_MEMORY, 1, 0, 0, 0);
        memcpy(ret->targets, operands->at, sizeof ret->targets);
    } else {
        operation_set_linear(ret, operands->at[0], 1, 0, 0, 0);
        ret->sources[1] = operands->at[1];
        ret->factors[1] = 0;
        ret->targets[0] = OPERAND_MEMORY;
    }
}

/* False if it is no sum of its operands. */
static bool describe_aarch64_sum(const char *name, const struct aarch64_operands *operands,
                                 struct operation *ret) {
    const uint8_t *at = operands->at;
    uint64_t scale = UINT64_C(1) << operands->shift;
    uint64_t constant = (uint64_t)operands->constant * scale;
    uint64_t sign = starts_with_any(name, "sub neg dec ") ? UINT64_MAX : 1;
    uint32_t lane_bytes = strlen(name) == 4 ? aarch64_letter_bytes(name[3]) : 0;
    uint64_t lanes = lane_bytes ? LEAST_SCALABLE_BYTES / lane_bytes * (operands->multiple + 1) : 0;
    if (operands->is_shifted_right)
        return false;
    if (text_is_among(name, " mov sxtw uxtw "))
        operation_set_linear(ret, at[1], 1, 0, 0, (int64_t)constant);
    else if (text_is_among(name, " add adds sub subs ") ||
             (!strcmp(name, "orr") && operands->constant > 0))
        operation_set_linear(ret, at[1], 1, at[2], (int64_t)(sign * scale),
                             (int64_t)(sign * constant));
    else if (!strcmp(name, "neg"))
        operation_set_linear(ret, at[1], (int64_t)(sign * scale), 0, 0, 0);
    else if (text_is_among(name, " lsl sbfiz ubfiz ") && operands->has_constant && constant < 32)
        operation_set_linear(ret, at[1], INT64_C(1) << constant, 0, 0, 0);
    else if (lanes && starts_with_any(name, "inc dec cnt "))
        operation_set_linear(ret, name[0] == 'c' ? 0 : at[0], 1, 0, 0, (int64_t)(sign * lanes));
    else if (text_is_among(name, " addvl rdvl "))
        operation_set_linear(ret, at[1], 1, 0, 0, (int64_t)(constant * LEAST_SCALABLE_BYTES));
    return ret->action == ACTION_LINEAR;
}

static enum action aarch64_action(const char *name, const struct aarch64_operands *operands) {
    static const struct {
        const char *prefixes;
        enum action general, vector;
    } kinds[] = {
        {"fdiv sdiv udiv ", ACTION_DIVIDE, ACTION_DIVIDE},
        {"fsqrt ", ACTION_OTHER, ACTION_ROOT},
        {"fmad fmsb fmsub fnm fml mla mls ", ACTION_OTHER, ACTION_MULTIPLY_ADD},
        {"fadd fsub add sub ", ACTION_OTHER, ACTION_ADD},
        {"fmul mul madd smull umull smaddl umaddl ", ACTION_PRODUCT, ACTION_MULTIPLY},
        {"fmax fmin smax smin umax umin ", ACTION_OTHER, ACTION_EXTREME},
        {"fcvtz fcvta fcvtm fcvtp scvtf ucvtf ", ACTION_CONVERT, ACTION_CONVERT},
        {"zip uzp trn ext tbl rev ", ACTION_OTHER, ACTION_SHUFFLE},
        {"eor ror crc32 umulh ", ACTION_MIX, ACTION_OTHER},
        {"cs cinc cneg fcsel bsl bit bif sel ", ACTION_SELECT, ACTION_SELECT},
    };
    for (size_t i = 0; i < COUNT_OF(kinds) && strcmp(name, "fnmul") != 0; i++)
        if (starts_with_any(name, kinds[i].prefixes))
            return operands->at[0] >= OPERAND_VECTOR ? kinds[i].vector : kinds[i].general;
    if (text_starts_with(name, "fcvt") &&
        operands->element_bytes + operands->last_element_bytes == 12)
        return operands->element_bytes == 8 ? ACTION_WIDEN : ACTION_NARROW;
    return ACTION_OTHER;
}

static void describe_aarch64_arithmetic(const char *name, const struct aarch64_operands *operands,
                                        struct operation *ret) {
    ret->action = aarch64_action(name, operands);
    ret->adds_in_order = !strcmp(name, "fadda");
    for (size_t i = 1; i < operands->count; i++)
        operation_add_source(ret, operands->at[i]);
    if (text_is_among(name, " fmad fmsb fnmad fnmsb ")) {
        ret->sources[2] = ret->sources[1];
        ret->sources[1] = operands->at[0];
    } else if (operands->has_lane || starts_with_any(name, "fml fnml mla mls movk bfi bfx ins bsl "
                                                           "bit bif sdot udot smlal umlal ")) {
        operation_add_source(ret, operands->at[0]);
    } else if (ret->action == ACTION_DIVIDE && !text_ends_with(name, "r")) {
        ret->sources[0] = operands->at[2];
        ret->sources[1] = operands->at[1];
    } else if (text_is_among(name, " mov fmov movprfx ") && operands->count == 2) {
        operation_set_linear(ret, operands->at[1], 1, 0, 0, 0);
    } else if (text_is_among(name, " and ands ") && operands->constant > 0) {
        ret->action = ACTION_MASK;
        ret->constant = operands->constant;
    } else if (!strcmp(name, "lsr") && operands->constant > 8 && operands->constant < 64) {
        ret->action = ACTION_MASK;
        ret->constant =
            (int64_t)((operands->bytes == 8 ? UINT64_MAX : UINT32_MAX) >> operands->constant);
    }
    ret->has_no_vector_form = operands->at[0] < OPERAND_VECTOR &&
                              (starts_with_any(name, "sdiv udiv umulh smulh adc sbc crc32 ") ||
                               (operands->bytes == 8 && starts_with_any(name, "mul madd ")));
}

static struct operation operation_of(const struct instruction *instruction) {
    const char *name = instruction->mnemonic;
    if (instruction->flow == FLOW_CALL)
        return (struct operation){.targets = {OPERAND_GENERAL, OPERAND_VECTOR}};
    if (text_is_among(name, " b.eq b.ne "))
        return (struct operation){name[2] == 'e' ? ACTION_IF_EQUAL : ACTION_IF_UNEQUAL};
    struct operation operation = {0};
    if (instruction->flow != FLOW_NEXT || text_starts_with(name, "prf"))
        return operation;
    struct aarch64_operands operands = split_aarch64_operands(instruction->operands, &operation);
    if (operation.base && starts_with_any(name, "ld st ")) {
        describe_aarch64_transfer(instruction, &operands, &operation);
        return operation;
    }
    operation = (struct operation){.element_bytes = (uint8_t)operands.element_bytes,
                                   .is_float = name[0] == 'f'};
    if (text_is_among(name, " cmp cmn tst ccmp ccmn fcmp fcmpe fccmp fccmpe ") ||
        instruction->operands[0] == 'p') {
        operation.action = !strcmp(name, "cmp") && !operands.shift ? ACTION_COMPARE : ACTION_OTHER;
        operation.constant = operands.constant;
        memcpy(operation.sources, operands.at, 2);
        return operation;
    }
    operation.targets[0] = operands.at[0];
    if (text_starts_with(name, "adr") && strchr(instruction->operands, ','))
        operation_set_linear(&operation, 0, 0, 0, 0,
                             (int64_t)strtoull(strchr(instruction->operands, ',') + 1, NULL, 16));
    else if (operands.at[0] >= OPERAND_VECTOR || !describe_aarch64_sum(name, &operands, &operation))
        describe_aarch64_arithmetic(name, &operands, &operation);
    return operation;
}

static bool needs_wide_vectors(const struct instruction *instruction) {
    const char *isa = read_aarch64(instruction).isa;
    return isa && !strcmp(isa, "SVE");
}

/* The Neoverse V1 has two units for SVE's 256 bits, and four for NEON's 128. */
static uint32_t useful_vector_bits(uint32_t bits) {
    return bits == 256 ? 128 : bits;
}

/* By implementer and part, as /proc/cpuinfo has them. */
static const struct processor_name processors[] = {
    {"0x41-0xd03", "cortex-a53"},   {"0x41-0xd05", "cortex-a55"},  {"0x41-0xd07", "cortex-a57"},
    {"0x41-0xd08", "cortex-a72"},   {"0x41-0xd0b", "cortex-a76"},  {"0x41-0xd0c", "neoverse-n1"},
    {"0x41-0xd40", "neoverse-v1"},  {"0x41-0xd41", "cortex-a78"},  {"0x41-0xd49", "neoverse-n2"},
    {"0x41-0xd4f", "neoverse-v2"},  {"0x41-0xd84", "neoverse-v3"}, {"0x41-0xd8e", "neoverse-n3"},
    {"0x43-0x0af", "thunderx2t99"}, {"0x46-0x001", "a64fx"},       {"0x48-0xd01", "tsv110"},
    {"0x6d-0xd49", "neoverse-n2"},  {"0xc0-0xac3", "ampere1"},     {NULL},
};

const struct code_arch code_arch_aarch64 = {
    .read = read_aarch64,
    .frame_registers = 1u << 29,
    .operation_of = operation_of,
    .stack_pointer = AARCH64_STACK_POINTER,
    .frame_pointer = AARCH64_FRAME_POINTER,
    .needs_wide_vectors = needs_wide_vectors,
    .useful_vector_bits = useful_vector_bits,
    .narrow_targets = " armv8-a armv8.1-a armv8.2-a generic ",
    .native_flag = "-mcpu=native",
    .triple = "aarch64-linux-gnu",
    .processors = processors,
};
