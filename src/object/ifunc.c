#include "object/ifunc.h"

#include "object/arch.h"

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

void ifunc_read(struct object *object, const function_list *symbols, const function_list *ranges,
                function_list *ret) {
    const struct object_arch *arch = object_arch_of(object_arch(object));
    if (!arch->find_addresses)
        return;
    vec_each (symbol, symbols) {
        uint8_t bytes[RESOLVER_LIMIT];
        struct cursor code = cursor_over(bytes, MIN(symbol->size, sizeof bytes));
        if (!symbol->is_ifunc || !object_read(object, symbol->start, bytes, code.left))
            continue;
        struct resolver resolver = {symbol, ranges, ret};
        AUTO(vec_free) u64_list addresses = {0};
        arch->find_addresses(object, code, symbol->start, &addresses);
        vec_each (addr, &addresses)
            consider(&resolver, *addr);
    }
    if (!object_is_intact(object))
        ret->count = 0;
    function_list_sort(ret);
}
