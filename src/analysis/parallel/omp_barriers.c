#include "analysis/parallel/omp_barriers.h"

#include "base/text.h"

/* A function's calls that lead to a barrier. */
struct divided {
    symbol_id key;
    u64_list addrs;
};

struct stretch {
    struct {
        symbol_id function;
        uint32_t barriers_before;
    } key;
};

typedef MAP(struct divided) divided_map;

static bool is_barrier(const struct dict *dict, stack_id stack) {
    const char *name = dict_symbol_name(dict, dict_stack_symbol(dict, stack));
    return strstr(name, "barrier") || text_matches("GOMP_*_end", name) ||
           !strcmp(name, "__kmpc_reduce") || omp_is_nameless_gomp(dict, stack);
}

static void add_call(divided_map *functions, const struct frame *frame) {
    u64_list *addrs = &map_put(functions, frame->symbol)->addrs;
    vec_each (addr, addrs)
        if (*addr == frame->key.addr)
            return;
    vec_push(addrs, frame->key.addr);
}

static void find_calls(const struct dict *dict, const struct omp_place *places, divided_map *ret) {
    AUTO_FREE bool *leads_to_barrier = xcalloc(dict->stacks.count, sizeof *leads_to_barrier);
    for (stack_id stack = (stack_id)dict->stacks.count; --stack;) {
        stack_id parent = dict_stack_parent(dict, stack);
        if (leads_to_barrier[stack])
            add_call(ret, dict_stack_frame(dict, stack));
        if (places[parent].stage == OMP_IN_CODE && places[parent].entry &&
            places[parent].site == places[stack].site)
            leads_to_barrier[parent] |=
                leads_to_barrier[stack] ||
                (places[stack].stage == OMP_IN_RUNTIME && is_barrier(dict, stack));
    }
}

uint32_t *omp_stretches_find(const struct dict *dict, const struct omp_place *places) {
    AUTO(map_free) divided_map functions = {0};
    find_calls(dict, places, &functions);
    AUTO(map_free) MAP(struct stretch) stretches = {0};
    uint32_t *found = xcalloc(dict->stacks.count, sizeof *found);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++) {
        const struct frame *frame = dict_stack_frame(dict, stack);
        const struct divided *function = map_get(&functions, frame->symbol);
        found[stack] = found[dict_stack_parent(dict, stack)];
        if (!function)
            continue;
        uint32_t before = 0;
        vec_each (addr, &function->addrs)
            before += *addr <= frame_code_addr(frame->key.addr, frame->key.flags);
        found[stack] = 1 + map_intern(&stretches, frame->symbol, before);
    }
    vec_each (function, &functions)
        vec_free(&function->addrs);
    return found;
}
