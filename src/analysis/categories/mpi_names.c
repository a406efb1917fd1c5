#include "analysis/categories/mpi_names.h"

#include <ctype.h>

#include "base/text.h"

/* The standard's name for a function of any binding; 0 if it is not named like a call. Open MPI's
 * Fortran binding is also known as ompi_allreduce_f, and its MPI_Finalize leaves no frame as it
 * jumps to ompi_mpi_finalize. */
static uint32_t call_name(struct strtab *names, const char *symbol) {
    static const char *const suffixes[] = {"_f08ts", "_f08", "_f"};
    if (!strcmp(symbol, "ompi_mpi_finalize"))
        symbol = "MPI_Finalize";
    bool is_binding = text_matches("ompi_*_f", symbol) || tolower((unsigned char)*symbol) == 'p';
    if (strncasecmp(symbol + is_binding, "mpi_", 4) != 0)
        return 0;
    const char *verb = symbol + is_binding + 4;
    AUTO_FREE char *name = xasprintf("MPI_%.*s", (int)strcspn(verb, "@.("), verb);
    size_t length = strlen(name);
    while (name[length - 1] == '_')
        name[--length] = '\0';
    for (size_t i = 4; i < length; i++)
        name[i] = (char)(i == 4 ? toupper : tolower)((unsigned char)name[i]);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (text_ends_with(name, suffixes[i]))
            return strtab_add_bytes(names, name, length - strlen(suffixes[i]));
    return strtab_add(names, name);
}

uint32_t *mpi_names_by_stack(struct strtab *names, const struct dict *dict,
                             const struct owner *owners) {
    AUTO_FREE uint32_t *symbol_calls = xcalloc(dict->symbols.count, sizeof *symbol_calls);
    for (symbol_id symbol = 0; symbol < dict->symbols.count; symbol++)
        symbol_calls[symbol] = call_name(names, dict_symbol_name(dict, symbol));
    uint32_t *calls = xcalloc(dict->stacks.count, sizeof *calls);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++) {
        calls[stack] = calls[dict_stack_parent(dict, stack)];
        if (!calls[stack] && owners[stack].category == CATEGORY_MPI)
            calls[stack] = symbol_calls[dict_stack_symbol(dict, stack)];
    }
    return calls;
}
