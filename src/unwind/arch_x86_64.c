#include "unwind/arch_x86_64.h"

#include "base/alloc.h"

static const struct unwind_abi abi = {
    .arch = ARCH_X86_64,
    .sp = 7,
    .fp = 6,
    .pc = 16,
    .link = UNWIND_NO_REGISTER,
    .count = 17,
    .preserved = 0xf048, /* rbx, rbp, r12 to r15 */
    .chain_has_probed_caller = true,
    .pc_overshoots = true,
    .signal_offset = 40, /* sp points at a ucontext_t */
    .signal_order = (const uint8_t[]){8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16},
};

static const struct unwind_pattern patterns[] = {
    /* mov $15,%rax; syscall */
    {IDIOM_SIGRETURN, "|48c7c00f000000|0f05|"},
    {IDIOM_SIGRETURN, "|b80f000000|0f05|"},
    /* glibc's __start_context, without and with endbr64; Go's runtime.goexit */
    {IDIOM_PLANTED, "|4889dc488b3c244885ff"},
    {IDIOM_PLANTED, "|f30f1efa4889dc488b3c244885ff"},
    {IDIOM_PLANTED, "90|e8........90"},
    /* Boost.Context: push %rbp; jmp *%rbx; then xor %rdi,%rdi; call _exit */
    {IDIOM_PLANTED, "55ffe3|4831ffe8"},
    {IDIOM_PLANTED, "55ffe3|f30f1efa4831ffe8"},
    /* mov to %rsp from %rbx, %rbp, or %r12 to %r15; pop %rsp */
    {IDIOM_SWITCH_BACK, "|4889dc"},
    {IDIOM_SWITCH_BACK, "|4889ec"},
    {IDIOM_SWITCH_BACK, "|4c89e4"},
    {IDIOM_SWITCH_BACK, "|4c89ec"},
    {IDIOM_SWITCH_BACK, "|4c89f4"},
    {IDIOM_SWITCH_BACK, "|4c89fc"},
    {IDIOM_SWITCH_BACK, "|5c"},
    /* musl: xor %ebp,%ebp; pop %rdi; call *%r9 */
    {IDIOM_THREAD, "31ed5f41ffd1|"},
    /* __start_context again, where it calls setcontext */
    {IDIOM_THREAD, "89dc488b3c244885ff74..e8........|"},
    /* glibc's clone and clone3: syscall; test %rax,%rax; jl; jz; ret */
    {IDIOM_CLONE, "|0f05|4885c0|7c..|7401c3"},
    /* jmp *slot(%rip), in its variants; a lazy stub's push and jmp; ret */
    {IDIOM_FRAMELESS, "|ff25"},
    {IDIOM_FRAMELESS, "|f2ff25"},
    {IDIOM_FRAMELESS, "|f30f1efaff25"},
    {IDIOM_FRAMELESS, "|f30f1efaf2ff25"},
    {IDIOM_FRAMELESS, "ff25........|68........e9"},
    {IDIOM_FRAMELESS, "|c3"},
};

enum {
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_SHORT_JUMP = 0xeb,
    X86_INDIRECT = 0xff, /* the middle of the next byte says what it does: */
    X86_INDIRECT_CALL = 2,
    X86_INDIRECT_JUMP = 4,
    X86_DIRECT_LENGTH = 5,
};

static bool is_indirect(const uint8_t *code, unsigned operation) {
    return code[0] == X86_INDIRECT && (code[1] >> 3 & 7) == operation;
}

/* The length of an indirect call, less any prefix. Only `size` bytes may be read. */
static unsigned indirect_length(const uint8_t *code, unsigned size) {
    unsigned mode = code[1] >> 6, base = code[1] & 7, length = 2;
    if (mode == 3)
        return length;
    if (base == 4) {
        length++;
        base = size < length ? 0 : code[2] & 7;
    }
    return length + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static enum unwind_call call_before(const uint8_t *end, int64_t *distance) {
    bool indirect = false;
    for (unsigned length = 2; length <= 7; length++)
        indirect |= is_indirect(end - length, X86_INDIRECT_CALL) &&
                    indirect_length(end - length, length) == length;
    /* The same bytes can read both ways. A direct call seldom goes further than 16 MB. */
    *distance = unwind_code_word(end - 4);
    if (end[-X86_DIRECT_LENGTH] == X86_CALL && (!indirect || llabs(*distance) < 1 << 24))
        return CALL_DIRECT;
    return indirect ? CALL_INDIRECT : CALL_NONE;
}

static bool branches(const uint8_t *code, size_t size, uint8_t opcode, int64_t distance) {
    for (size_t end = X86_DIRECT_LENGTH; end <= size; end++)
        if (code[end - X86_DIRECT_LENGTH] == opcode &&
            (int64_t)end + unwind_code_word(code + end - 4) == distance)
            return true;
    return false;
}

bool unwind_x86_code_calls(const uint8_t *code, size_t size, int64_t distance) {
    return branches(code, size, X86_CALL, distance);
}

static bool code_jumps(const uint8_t *code, size_t size, int64_t distance) {
    for (size_t end = 2; end <= size; end++)
        if (code[end - 2] == X86_SHORT_JUMP && (int64_t)end + (int8_t)code[end - 1] == distance)
            return true;
    return branches(code, size, X86_JUMP, distance);
}

static bool code_jumps_indirectly(const uint8_t *code, size_t size) {
    for (size_t at = 0; at + 2 <= size; at++)
        if (is_indirect(code + at, X86_INDIRECT_JUMP))
            return true;
    return false;
}

/* What follows each opcode: m is a ModRM byte and its address, b, w and d are 1, 2 and 4 bytes,
 * z is 2 or 4 by the operand size, and v 2, 4 or 8. B and Z are m and then b or z; g is those or
 * m alone, by the operation; q is 8 bytes. p is a prefix, and x is not decoded. */
static const char one_byte_forms[] =
    "mmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxxmmmmbzpxmmmmbzpxmmmmbzpxmmmmbzpx"
    "pppppppppppppppp................xxxmppppzZbB....bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm..........x.....qqqq....bz......bbbbbbbbvvvvvvvv"
    "BBw.xxBZx.xxxbxxmmmmxxx.mmmmmmmmbbbbbbbbddxb....pxppx.gg......mm";
static const char two_byte_forms[] =
    "mmmmx.xx..xxxm.Bmmmmmmmmmmmmmmmmmmmmxxxxmmmmmmmm....xxx.xxxxxxxx"
    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
    "ddddddddddddddddmmmmmmmmmmmmmmmmxx.mBmmmxxxmBmmmmmmmmmmmmxBmmmmm"
    "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmx";

enum {
    RAX = 0,
    RDX = 1,
    RCX = 2,
    RBX = 3,
    RSI = 4,
    RDI = 5,
    RBP = 6,
    RSP = 7,
    X86_MAX_PREFIXES = 14,
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

/* An instruction's fields. Registers have their DWARF numbers. */
struct fields {
    const uint8_t *at;
    unsigned map, opcode, rex, operation;
    bool is_short, is_vector;
    unsigned reg;
    unsigned rm;   /* UNWIND_OTHER if the operand is in memory */
    unsigned base; /* UNWIND_OTHER unless its address is this + displacement */
    bool is_pc_relative;
    int64_t displacement, immediate;
};

static unsigned register_of(unsigned low_bits, bool extended) {
    static const uint8_t numbers[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI};
    return extended ? 8 + (low_bits & 7) : numbers[low_bits & 7];
}

/* Of an 8-byte number, only the low half is given. */
static int64_t take_number(struct fields *fields, unsigned size) {
    const uint8_t *at = fields->at;
    fields->at += size;
    if (size >= 4)
        return unwind_code_word(at);
    return size == 2 ? at[0] | at[1] << 8 : size ? (at[0] ^ 0x80) - 0x80 : 0;
}

/* Returns the form of what follows. */
static char take_opcode(struct fields *fields) {
    for (unsigned i = 0; i < X86_MAX_PREFIXES && one_byte_forms[*fields->at] == 'p'; i++) {
        unsigned prefix = *fields->at++;
        fields->is_short |= prefix == 0x66;
        fields->rex = prefix >> 4 == 4 ? prefix : 0;
    }
    const uint8_t *at = fields->at;
    fields->is_vector = at[0] == 0xc4 || at[0] == 0xc5 || at[0] == 0x62; /* VEX and EVEX */
    if (fields->is_vector) {
        fields->map = at[0] == 0xc5 ? 1 : at[1] & 7;
        fields->rex = ~(unsigned)at[1] >> 5 & (at[0] == 0xc5 ? REX_R : REX_R | REX_X | REX_B);
        fields->at += at[0] == 0xc5 ? 2 : at[0] == 0xc4 ? 3 : 4;
        if (fields->map == 0 || fields->map == 4)
            return 'x';
    } else if (at[0] == 0x0f) {
        fields->map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1;
        fields->at += fields->map == 1 ? 1 : 2;
    }
    fields->opcode = *fields->at++;
    if (fields->map <= 1)
        return (fields->map ? two_byte_forms : one_byte_forms)[fields->opcode];
    return fields->map == 3 ? 'B' : 'm';
}

static void take_operands(struct fields *fields) {
    unsigned byte = *fields->at++, mode = byte >> 6, base = byte & 7;
    fields->operation = byte >> 3 & 7;
    fields->reg = register_of(fields->operation, fields->rex & REX_R);
    if (mode == 3) {
        fields->rm = register_of(base, fields->rex & REX_B);
        return;
    }
    bool has_index = false;
    fields->is_pc_relative = mode == 0 && base == 5;
    if (base == 4) {
        has_index = register_of(*fields->at >> 3, fields->rex & REX_X) != RSP;
        base = *fields->at++ & 7;
    }
    bool has_base = mode || base != 5;
    fields->displacement = take_number(fields, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
    if (has_base && !has_index)
        fields->base = register_of(base, fields->rex & REX_B);
}

static unsigned immediate_size(const struct fields *fields, char form) {
    unsigned by_operand = fields->is_short && !(fields->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'd':
        return 4;
    case 'q':
        return 8;
    case 'z':
    case 'Z':
        return by_operand;
    case 'v':
        return fields->rex & REX_W ? 8 : by_operand;
    case 'g':
        return fields->operation > 1 ? 0 : fields->opcode & 1 ? by_operand : 1;
    default:
        return 0;
    }
}

static void push(struct unwind_instruction *ret, unsigned reg) {
    unwind_add_effect(ret, EFFECT_STORE, reg, RSP, -UNWIND_WORD);
    unwind_add_effect(ret, EFFECT_SET, RSP, RSP, -UNWIND_WORD);
}

static void pop(struct unwind_instruction *ret, unsigned reg) {
    unwind_add_effect(ret, EFFECT_SET, RSP, RSP, UNWIND_WORD);
    unwind_add_effect(ret, EFFECT_LOAD, reg, RSP, -UNWIND_WORD);
}

static enum unwind_flow flow_of(const struct fields *fields) {
    if (fields->map)
        return fields->map == 1 && fields->opcode >> 4 == 8 ? NEXT_BRANCH : NEXT_FOLLOWS;
    switch (fields->opcode) {
    case 0x00: /* two bytes of zeroes are rather the end of the code */
        return fields->base == RAX && fields->reg == RAX && !fields->displacement ? NEXT_NONE
                                                                                  : NEXT_FOLLOWS;
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return NEXT_BRANCH;
    case 0xc2:
    case 0xc3:
        return NEXT_RETURN;
    case X86_CALL:
        return NEXT_CALL;
    case X86_JUMP:
    case X86_SHORT_JUMP:
        return NEXT_JUMP;
    case X86_INDIRECT:
        if (fields->operation == X86_INDIRECT_JUMP)
            return fields->is_pc_relative ? NEXT_STUB_JUMP : NEXT_INDIRECT_JUMP;
        if (fields->operation == X86_INDIRECT_CALL)
            return NEXT_INDIRECT_CALL;
        return fields->operation > 2 && fields->operation != 6 ? NEXT_NONE : NEXT_FOLLOWS;
    default:
        return NEXT_FOLLOWS;
    }
}

/* Pushes and pops, and moves and sums of whole words. */
static void find_effects(const struct fields *fields, struct unwind_instruction *ret) {
    unsigned opcode = fields->opcode, reg = fields->reg, rm = fields->rm, base = fields->base;
    bool is_wide = fields->rex & REX_W, in_memory = rm == UNWIND_OTHER;
    if (opcode >> 4 == 5) {
        (opcode & 8 ? pop : push)(ret, register_of(opcode, fields->rex & REX_B));
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (opcode == X86_INDIRECT && fields->operation == 6)) {
        push(ret, UNWIND_OTHER);
    } else if (opcode == 0x8f || opcode == 0x9d) {
        pop(ret, rm);
    } else if (opcode == 0xc9) { /* leave */
        unwind_add_effect(ret, EFFECT_SET, RSP, RBP, 0);
        pop(ret, RBP);
    } else if (is_wide && (opcode == 0x81 || opcode == 0x83) && fields->operation % 5 == 0) {
        unwind_add_effect(ret, EFFECT_SET, rm, rm,
                          fields->operation ? -fields->immediate : fields->immediate);
    } else if (is_wide && (opcode == 0x89 || opcode == 0x8b) && !in_memory) {
        unwind_add_effect(ret, EFFECT_SET, opcode & 2 ? reg : rm, opcode & 2 ? rm : reg, 0);
    } else if (is_wide && (opcode == 0x89 || opcode == 0x8b || opcode == 0x8d)) {
        unwind_add_effect(ret,
                          opcode & 4   ? EFFECT_SET
                          : opcode & 2 ? EFFECT_LOAD
                                       : EFFECT_STORE,
                          reg, base, fields->displacement);
    }
}

/* Without a REX prefix, the numbers of sp to di stand for the second bytes of ax to bx. */
static uint64_t written(const struct fields *fields, unsigned reg, bool is_byte) {
    if (is_byte && !fields->rex && reg >= RSI && reg <= RSP)
        return unwind_bit(reg == RSP ? RAX : reg == RBP ? RCX : reg == RSI ? RDX : RBX);
    return reg == UNWIND_OTHER ? 0 : unwind_bit(reg);
}

static uint64_t one_byte_clobbers(const struct fields *fields) {
    unsigned opcode = fields->opcode;
    uint64_t reg = written(fields, fields->reg, !(opcode & 1));
    uint64_t rm = written(fields, fields->rm, !(opcode & 1));
    switch (opcode) {
    case 0x00 ... 0x37:
        return opcode & 4 ? unwind_bit(RAX) : opcode & 2 ? reg : rm;
    case 0x63 ... 0x6b:
    case 0x8a ... 0x8d:
        return reg;
    case 0x80 ... 0x83:
        return fields->operation == 7 ? 0 : rm;
    case 0x86 ... 0x87:
        return reg | rm;
    case 0x88 ... 0x89:
    case 0xc0 ... 0xc7:
    case 0xd0 ... 0xd3:
    case 0xfe ... 0xff:
        return rm;
    case 0x91 ... 0x97:
    case 0xb0 ... 0xbf:
        return unwind_bit(RAX) |
               written(fields, register_of(opcode, fields->rex & REX_B), opcode >> 3 == 0xb0 >> 3);
    case 0x98 ... 0xaf:
        return unwind_bit(RAX) | unwind_bit(RCX) | unwind_bit(RDX) | unwind_bit(RSI) |
               unwind_bit(RDI);
    case 0xf6 ... 0xf7:
        return fields->operation >= 4   ? unwind_bit(RAX) | unwind_bit(RDX)
               : fields->operation >= 2 ? rm
                                        : 0;
    default:
        return 0;
    }
}

/* Of the longer opcodes, only the plain integer ones count. No frame is built with the others. */
static uint64_t two_byte_clobbers(const struct fields *fields) {
    switch (fields->opcode) {
    case 0x40 ... 0x4f:
    case 0xaf:
    case 0xb6 ... 0xb8:
    case 0xbc ... 0xbf:
        return written(fields, fields->reg, false);
    case 0x90 ... 0x9f:
        return written(fields, fields->rm, true);
    default:
        return 0;
    }
}

static void decode(const uint8_t code[UNWIND_INSTRUCTION_BYTES], struct unwind_instruction *ret) {
    struct fields fields = {code, .reg = UNWIND_OTHER, .rm = UNWIND_OTHER, .base = UNWIND_OTHER};
    char form = take_opcode(&fields);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 'g')
        take_operands(&fields);
    fields.immediate = take_number(&fields, immediate_size(&fields, form));
    ret->length = (uint8_t)(fields.at - code);
    ret->flow = form == 'x' || form == 'p' ? NEXT_NONE : flow_of(&fields);
    ret->distance = ret->length + fields.immediate;
    ret->popped = ret->flow == NEXT_RETURN ? (uint16_t)fields.immediate : 0;
    ret->is_padding = fields.map ? fields.map == 1 && fields.opcode == 0x1f
                                 : fields.opcode == 0x90 || fields.opcode == 0xcc;
    if (ret->flow != NEXT_FOLLOWS || fields.is_vector || fields.map > 1)
        return;
    if (!fields.map)
        find_effects(&fields, ret);
    if (!ret->effect_count)
        ret->clobbered = fields.map ? two_byte_clobbers(&fields) : one_byte_clobbers(&fields);
}

const struct unwind_arch unwind_arch_x86_64 = {
    .abi = &abi,
    .patterns = patterns,
    .pattern_count = COUNT_OF(patterns),
    .decode = decode,
    .call_before = call_before,
    .code_calls = unwind_x86_code_calls,
    .code_jumps = code_jumps,
    .code_jumps_indirectly = code_jumps_indirectly,
};
