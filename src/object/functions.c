#include "object/functions.h"

#include "object/ifunc.h"
#include "object/plt.h"
#include "object/ranges.h"

/* Hand-written code nests a few symbols in another, such as a second entry point. */
enum {
    NESTING_LIMIT = 16
};

struct functions {
    struct object *object;
    struct symbols symbols;
    function_list ranges, stub_sections, stubs, implementations;
    bool has_symbols, has_ranges, has_stub_sections, has_stubs, has_implementations;
};

struct functions *functions_create(struct object *object) {
    struct functions *functions = xcalloc(1, sizeof *functions);
    functions->object = object;
    return functions;
}

void functions_destroy(struct functions *functions) {
    if (!functions)
        return;
    symbols_deinit(&functions->symbols);
    vec_free(&functions->ranges);
    vec_free(&functions->stub_sections);
    vec_free(&functions->stubs);
    vec_free(&functions->implementations);
    free(functions);
}

static bool first_use(bool *done) {
    bool first = !*done;
    *done = true;
    return first;
}

const function_list *functions_symbols(struct functions *functions) {
    if (first_use(&functions->has_symbols))
        symbols_init(&functions->symbols, functions->object);
    return &functions->symbols.functions;
}

static const function_list *ranges_of(struct functions *functions) {
    if (first_use(&functions->has_ranges))
        ranges_read(functions->object, &functions->ranges);
    return &functions->ranges;
}

const function_list *functions_implementations(struct functions *functions) {
    if (first_use(&functions->has_implementations))
        ifunc_read(functions->object, functions_symbols(functions), ranges_of(functions),
                   &functions->implementations);
    return &functions->implementations;
}

/* The best-named of the innermost symbols that cover `addr`. */
static const struct function *find_symbol(struct functions *functions, uint64_t addr) {
    const function_list *symbols = functions_symbols(functions);
    size_t end = function_list_count_upto(symbols, addr);
    for (int depth = 0; end && depth < NESTING_LIMIT; depth++) {
        size_t first = end - 1;
        while (first && symbols->at[first - 1].start == symbols->at[first].start)
            first--;
        for (size_t alias = first; alias < end; alias++)
            if (function_covers(&symbols->at[alias], addr))
                return &symbols->at[alias];
        end = first;
    }
    return NULL;
}

static bool find_stub(struct functions *functions, uint64_t addr, struct function *ret) {
    if (first_use(&functions->has_stub_sections))
        plt_read_sections(functions->object, &functions->stub_sections);
    /* Reading the stubs means reading every relocation, so it waits until one is sampled. */
    if (function_list_find(&functions->stub_sections, addr) && first_use(&functions->has_stubs))
        plt_read(functions->object, &functions->symbols, &functions->stubs);
    const struct function *stub = function_list_find(&functions->stubs, addr);
    if (!stub)
        return false;
    AUTO_FREE char *name = stub->name ? xasprintf("%s@plt", stub->name) : NULL;
    *ret = *stub;
    ret->name = name ? strtab_keep(&functions->symbols.names, name) : NULL;
    return true;
}

static const char *name_starting_at(const function_list *list, uint64_t start) {
    const struct function *function = function_list_before(list, start);
    return function && function->start == start ? function->name : NULL;
}

static bool find_range(struct functions *functions, uint64_t addr, struct function *ret) {
    const struct function *range = function_list_find(ranges_of(functions), addr);
    if (!range)
        return false;
    *ret = *range;
    ret->name = name_starting_at(&functions->symbols.labels, range->start);
    if (!ret->name)
        ret->name = name_starting_at(functions_implementations(functions), range->start);
    return true;
}

/* Ends `label` where the next of `others` starts. */
static void end_before_next(struct function *label, const function_list *others) {
    size_t next = function_list_count_upto(others, label->start);
    if (next < others->count)
        label->size = MIN(label->size, others->at[next].start - label->start);
}

static bool find_label(struct functions *functions, uint64_t addr, struct function *ret) {
    const struct symbols *symbols = &functions->symbols;
    const struct function *label = function_list_find(&symbols->labels, addr);
    if (!label || !symbols->has_locals || find_symbol(functions, label->start) ||
        function_list_find(ranges_of(functions), label->start))
        return false;
    *ret = *label;
    end_before_next(ret, &symbols->labels);
    end_before_next(ret, &symbols->functions);
    end_before_next(ret, ranges_of(functions));
    return function_covers(ret, addr);
}

bool functions_find(struct functions *functions, uint64_t elf_addr, struct function *ret) {
    const struct function *found = find_symbol(functions, elf_addr);
    if (found)
        *ret = *found;
    return found || find_stub(functions, elf_addr, ret) || find_range(functions, elf_addr, ret) ||
           find_label(functions, elf_addr, ret);
}
