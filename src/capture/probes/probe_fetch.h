/* The fetches that operands come to, in the kernel's syntax. */
#pragma once
#include "perfabi/probe_site.h"

/* What operands that name a variable need. */
struct operand_place {
    enum arch arch;
    uint64_t elf_addr, file_offset;                                      /* of the probe */
    bool (*find_symbol)(void *context, const char *name, uint64_t *ret); /* may be NULL */
    void *context;
};

extern const struct fetch fetch_unavailable;

PRINTF_LIKE(2, 3) struct fetch fetch_from(enum fetch_kind kind, const char *format, ...);
/* Evaluates numbers and symbols joined by + and -. */
bool fetch_evaluate(const struct operand_place *place, const char *text, uint64_t *ret,
                    bool *has_symbol);
struct fetch fetch_constant(const struct operand_place *place, const char *text);
struct fetch fetch_memory_at(struct fetch base, uint64_t distance);
struct fetch fetch_variable_at(const struct operand_place *place, uint64_t elf_addr);
