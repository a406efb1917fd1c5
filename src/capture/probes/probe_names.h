/* The functions of a file that can be probed, under the names that a user may call them. */
#pragma once
#include "base/strtab.h"
#include "object/functions.h"

enum function_form {
    FORM_PLAIN,
    FORM_CLONE, /* .isra, .constprop: the compiler changed its parameters */
    FORM_PART,  /* .part: the rest of a function whose beginning is inlined into its callers */
    FORM_IFUNC, /* one of the implementations that an IFUNC chooses among */
};

struct named_function {
    uint64_t start, size; /* `size` is 0 if nothing says where it ends */
    enum function_form form;
    const char *symbol; /* as the linker spells it */
    const char *full;   /* demangled, with parameters; without the compiler's suffix */
    const char *bare;   /* the same without parameters */
    const char *span;   /* what its spans are called: `bare`, and a part's suffix */
};

/* Aliases have an entry each, the usual name first. Cold parts, PLT stubs and the resolvers of
 * IFUNCs have none. */
struct probe_names {
    VEC(struct named_function) functions;
    struct strtab strings;
};

void probe_names_init(struct probe_names *names, struct functions *functions);
void probe_names_deinit(struct probe_names *names);

/* A pattern without template arguments or an ABI tag matches a name with them. */
bool probe_names_match(const struct named_function *function, const char *pattern);
bool probe_names_is_cold(const char *symbol);
