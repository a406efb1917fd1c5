/* Where a value lies, from an assembler's operand or the calling convention to what the kernel
 * can fetch: a general register, or memory at a fixed distance from one or from the probe. */
#pragma once
#include "object/sdt.h"
#include "perfabi/probe_site.h"

typedef VEC(struct fetch) fetch_list;

/* What operands that name a variable need. */
struct operand_place {
    enum arch arch;
    uint64_t elf_addr, file_offset;                                      /* of the probe */
    bool (*find_symbol)(void *context, const char *name, uint64_t *ret); /* may be NULL */
    void *context;
};

/* An unsigned 64-bit value; FETCH_UNAVAILABLE if the kernel cannot get at it. */
struct fetch operand_parse(const struct operand_place *place, const char *text);
/* Appends the arguments of an SDT note, unnamed, with the sizes and signs that it gives. */
void operand_parse_sdt(const struct operand_place *place, const char *arguments, fetch_list *ret);
/* The same for a site of a file. */
void operand_parse_site(struct object *object, const struct sdt_site *site, fetch_list *ret);
/* The integer or pointer argument with this number, from 1, at a function's entry; 0 is the
 * return value. */
struct fetch operand_of_call(enum arch arch, unsigned argument);
struct fetch operand_of_flags(enum arch arch);
/* At a function's entry, and at its exits. */
struct fetch operand_of_return_address(enum arch arch);
