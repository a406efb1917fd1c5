#include "capture/probes/probe_operand.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"

static const struct fetch unavailable = {.kind = FETCH_UNAVAILABLE, .size = 8};

PRINTF_LIKE(2, 3) static struct fetch fetch_from(enum fetch_kind kind, const char *format, ...) {
    struct fetch fetch = {.kind = kind, .size = 8};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(fetch.source, sizeof fetch.source, format, arguments);
    va_end(arguments);
    return fetch;
}

/* Evaluates numbers and symbols joined by + and -. */
static bool evaluate(const struct operand_place *place, const char *text, uint64_t *ret,
                     bool *has_symbol) {
    *ret = 0;
    *has_symbol = false;
    while (*text) {
        bool is_negative = *text == '-';
        text += is_negative || *text == '+';
        AUTO_FREE char *term = xstrndup(text, strcspn(text, "+-"));
        text += strlen(term);
        uint64_t value;
        if (!text_to_u64(term, &value)) {
            if (!term[0] || !place->find_symbol ||
                !place->find_symbol(place->context, term, &value))
                return false;
            *has_symbol = true;
        }
        *ret += is_negative ? -value : value;
    }
    return true;
}

static struct fetch constant(const struct operand_place *place, const char *text) {
    struct fetch fetch = {.kind = FETCH_CONSTANT, .size = 8};
    bool has_symbol;
    return text[0] && evaluate(place, text, &fetch.constant, &has_symbol) ? fetch : unavailable;
}

static struct fetch memory_at(struct fetch base, uint64_t distance) {
    if (base.kind != FETCH_REGISTER)
        return unavailable;
    return fetch_from(FETCH_MEMORY, "%+" PRId64 "(%s)", (int64_t)distance, base.source);
}

/* The kernel adds this "file offset" to the probe's address less the probe's own file offset. */
static struct fetch variable_at(const struct operand_place *place, uint64_t elf_addr) {
    return fetch_from(FETCH_MEMORY, "@+%" PRId64,
                      (int64_t)(elf_addr - place->elf_addr + place->file_offset));
}

static struct fetch x86_register(const char *text) {
    static const char *const names[][5] = {
        {"ax", "rax", "eax", "al", "ah"}, {"bx", "rbx", "ebx", "bl", "bh"},
        {"cx", "rcx", "ecx", "cl", "ch"}, {"dx", "rdx", "edx", "dl", "dh"},
        {"si", "rsi", "esi", "sil", ""},  {"di", "rdi", "edi", "dil", ""},
        {"bp", "rbp", "ebp", "bpl", ""},  {"sp", "rsp", "esp", "spl", ""},
    };
    if (*text++ != '%' || !*text)
        return unavailable;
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
        return unavailable;
    return fetch_from(FETCH_REGISTER, "%%r%lu", number);
}

/* $CONSTANT, %REGISTER, DISTANCE(%REGISTER), SYMBOL(%rip) or SYMBOL. The kernel cannot add two
 * registers, and does not know the segment bases. */
static struct fetch x86_operand(const struct operand_place *place, char *text) {
    if (text[0] == '$')
        return constant(place, text + 1);
    if (strpbrk(text, ",:") || !text[0])
        return unavailable;
    if (text[0] == '%')
        return x86_register(text);
    const char *distance = strsep(&text, "(");
    const char *base = strsep(&text, ")");
    uint64_t value;
    bool has_symbol;
    if (!evaluate(place, distance, &value, &has_symbol))
        return unavailable;
    if (!base)
        return has_symbol ? variable_at(place, value) : unavailable;
    if (!strcmp(base, "%rip"))
        return has_symbol ? variable_at(place, value) : unavailable;
    return memory_at(x86_register(base), value);
}

static struct fetch aarch64_register(const char *text) {
    uint64_t number;
    if (!strcmp(text, "sp"))
        return fetch_from(FETCH_REGISTER, "%%sp");
    if (text[0] != 'x' && text[0] != 'w')
        return unavailable;
    if (!strcmp(text + 1, "zr"))
        return (struct fetch){.kind = FETCH_CONSTANT, .size = 8};
    if (!text_to_u64(text + 1, &number) || number > 30)
        return unavailable;
    return fetch_from(FETCH_REGISTER, "%%x%" PRIu64, number);
}

/* CONSTANT, REGISTER, [REGISTER], [REGISTER, DISTANCE] or [REGISTER, :lo12:SYMBOL]. */
static struct fetch aarch64_operand(const struct operand_place *place, char *text) {
    if (text[0] == '#' || text[0] == '-' || isdigit((unsigned char)text[0]))
        return constant(place, text + (text[0] == '#'));
    if (*text++ != '[')
        return aarch64_register(text - 1);
    char *distance = strsep(&text, "]");
    struct fetch base = aarch64_register(text_trim(strsep(&distance, ",")));
    if (!distance)
        return memory_at(base, 0);
    distance += strspn(distance, " #");
    bool is_low_part = text_starts_with(distance, ":lo12:");
    uint64_t value;
    bool has_symbol;
    if (!evaluate(place, distance + (is_low_part ? strlen(":lo12:") : 0), &value, &has_symbol) ||
        has_symbol != is_low_part)
        return unavailable;
    return memory_at(base, is_low_part ? value & 0xfff : value);
}

struct fetch operand_parse(const struct operand_place *place, const char *text) {
    AUTO_FREE char *copy = xstrdup(text);
    return place->arch == ARCH_AARCH64 ? aarch64_operand(place, copy) : x86_operand(place, copy);
}

/* [-]SIZE[f]@OPERAND, where the minus means signed and the f floating-point. Old notes have only
 * the operand. */
static struct fetch sdt_argument(const struct operand_place *place, const char *text) {
    char *end;
    long size = strtol(text, &end, 10);
    bool is_real = *end == 'f';
    if (end == text || end[is_real] != '@')
        return operand_parse(place, text);
    struct fetch fetch = operand_parse(place, end + is_real + 1);
    unsigned long bytes = size < 0 ? -(unsigned long)size : (unsigned long)size;
    if (bytes != 8 && bytes != 4 && (is_real || (bytes != 2 && bytes != 1)))
        return unavailable;
    fetch.size = (unsigned)bytes;
    fetch.type = is_real ? VALUE_REAL : size < 0 ? VALUE_SIGNED : VALUE_UNSIGNED;
    return fetch;
}

void operand_parse_sdt(const struct operand_place *place, const char *arguments, fetch_list *ret) {
    while (*(arguments += strspn(arguments, " "))) {
        /* Spaces part the arguments, but not inside brackets. */
        size_t length = 0;
        for (int depth = 0; arguments[length]; length++) {
            char next = arguments[length];
            depth += (next == '[' || next == '(') - (next == ']' || next == ')');
            if (next == ' ' && depth <= 0)
                break;
        }
        AUTO_FREE char *text = xstrndup(arguments, length);
        vec_push(ret, sdt_argument(place, text));
        arguments += length;
    }
}

static bool find_variable(void *object, const char *name, uint64_t *ret) {
    return sdt_find_variable(object, name, ret);
}

void operand_parse_site(struct object *object, const struct sdt_site *site, fetch_list *ret) {
    struct operand_place place = {object_arch(object), site->elf_addr, 0, find_variable, object};
    object_offset_of_addr(object, site->elf_addr, &place.file_offset);
    operand_parse_sdt(&place, site->arguments, ret);
}

struct fetch operand_of_call(enum arch arch, unsigned argument) {
    static const char *const x86_registers[] = {"ax", "di", "si", "dx", "cx", "r8", "r9"};
    if (arch == ARCH_AARCH64)
        return argument <= 8 ? fetch_from(FETCH_REGISTER, "%%x%u", argument ? argument - 1 : 0)
                             : fetch_from(FETCH_MEMORY, "+%u(%%sp)", 8 * (argument - 9));
    return argument <= 6 ? fetch_from(FETCH_REGISTER, "%%%s", x86_registers[argument])
                         : fetch_from(FETCH_MEMORY, "+%u(%%sp)", 8 * (argument - 6));
}

struct fetch operand_of_flags(enum arch arch) {
    return fetch_from(FETCH_REGISTER, arch == ARCH_AARCH64 ? "%%pstate" : "%%flags");
}

struct fetch operand_of_return_address(enum arch arch) {
    return arch == ARCH_AARCH64 ? fetch_from(FETCH_REGISTER, "%%x30")
                                : fetch_from(FETCH_MEMORY, "+0(%%sp)");
}
