#include "object/ifunc.h"

#include "object/aarch64_code.h"

enum {
    RESOLVER_LIMIT = 2048
};

struct resolver {
    const struct function *symbol;
    const function_list *ranges;
    function_list *implementations;
};

/* Bytes that only look like an instruction will not give the very start of a function. */
static void consider(const struct resolver *resolver, uint64_t addr) {
    const struct function *range = function_list_find(resolver->ranges, addr);
    if (!range || range->start != addr || addr == resolver->symbol->start)
        return;
    struct function implementation = *range;
    implementation.name = resolver->symbol->name;
    implementation.obscurity = resolver->symbol->obscurity;
    vec_push(resolver->implementations, implementation);
}

/* An address in %rdi or %rsi may be a callback for a function that the resolver calls. */
static bool may_be_argument(uint8_t rex, uint8_t operands) {
    unsigned number = (rex & 4) << 1 | (operands >> 3 & 7);
    return number == 6 || number == 7;
}

/* lea distance(%rip),%register */
static void scan_x86_64(const struct resolver *resolver, struct cursor code) {
    for (uint64_t addr = resolver->symbol->start; code.left; cursor_u8(&code), addr++) {
        struct cursor at = code;
        uint8_t rex = cursor_u8(&at), opcode = cursor_u8(&at), operands = cursor_u8(&at);
        int32_t distance = (int32_t)cursor_u32(&at);
        if (!at.failed && (rex & 0xfb) == 0x48 && opcode == 0x8d && (operands & 0xc7) == 5 &&
            !may_be_argument(rex, operands))
            consider(resolver, addr + (code.left - at.left) + (uint64_t)distance);
    }
}

/* lea distance(%got),%register */
static void scan_x86(const struct resolver *resolver, struct cursor code, uint64_t got) {
    for (; code.left; cursor_u8(&code)) {
        struct cursor at = code;
        uint8_t opcode = cursor_u8(&at), operands = cursor_u8(&at);
        uint32_t distance = cursor_u32(&at);
        if (!at.failed && opcode == 0x8d && (operands & 0xc0) == 0x80)
            consider(resolver, (uint32_t)(got + distance));
    }
}

/* adr, or adrp and later add */
static void scan_aarch64(const struct resolver *resolver, struct cursor code) {
    uint64_t pages[AARCH64_REGISTERS];
    memset(pages, 0xff, sizeof pages);
    for (uint64_t addr = resolver->symbol->start; code.left; addr += 4) {
        uint32_t instruction = cursor_u32(&code);
        uint64_t page = pages[aarch64_source(instruction)];
        if (aarch64_is_adr(instruction))
            consider(resolver, aarch64_address(instruction, addr));
        if (aarch64_is_adrp(instruction))
            pages[aarch64_destination(instruction)] = aarch64_address(instruction, addr);
        if (aarch64_is_add(instruction) && page != UINT64_MAX)
            consider(resolver, page + aarch64_immediate(instruction));
    }
}

void ifunc_read(struct object *object, const function_list *symbols, const function_list *ranges,
                function_list *ret) {
    vec_each (symbol, symbols) {
        uint8_t bytes[RESOLVER_LIMIT];
        struct cursor code = cursor_over(bytes, MIN(symbol->size, sizeof bytes));
        if (!symbol->is_ifunc || !object_read(object, symbol->start, bytes, code.left))
            continue;
        struct resolver resolver = {symbol, ranges, ret};
        if (object_arch(object) == ARCH_X86_64)
            scan_x86_64(&resolver, code);
        else if (object_arch(object) == ARCH_AARCH64)
            scan_aarch64(&resolver, code);
        else if (object_arch(object) == ARCH_X86)
            scan_x86(&resolver, code, object_dynamic(object, DT_PLTGOT));
    }
    if (!object_is_intact(object))
        ret->count = 0;
    function_list_sort(ret);
}
