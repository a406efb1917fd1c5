/* A named range of an object's code, and sorted lists of them. */
#pragma once
#include <stdbool.h>

#include "base/vec.h"

struct function {
    uint64_t start, size; /* `start` is an ELF address */
    const char *name;     /* as the linker spells it, less any @version; NULL if it has none */
    uint32_t obscurity; /* among the names of one address, the lowest is the one that people use */
    bool is_ifunc; /* the code here only chooses an implementation, when the object is loaded */
};

typedef VEC(struct function) function_list;

/* By start, and the best name of each address first. */
void function_list_sort(function_list *list);
/* How many functions of a sorted list start at or before `addr`. */
size_t function_list_count_upto(const function_list *list, uint64_t addr);
/* The best-named of those that start last at or before `addr`, or NULL. */
const struct function *function_list_before(const function_list *list, uint64_t addr);
/* The same, if it covers `addr`. */
const struct function *function_list_find(const function_list *list, uint64_t addr);

static inline bool function_covers(const struct function *function, uint64_t addr) {
    return addr >= function->start && addr - function->start < function->size;
}
