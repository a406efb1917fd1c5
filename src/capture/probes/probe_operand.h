/* Where a value lies, from an assembler's operand or the calling convention to what the kernel
 * can fetch: a general register, or memory at a fixed distance from one or from the probe. */
#pragma once
#include "capture/probes/probe_fetch.h"
#include "object/sdt.h"

typedef VEC(struct fetch) fetch_list;

/* An unsigned 64-bit value; FETCH_UNAVAILABLE if the kernel cannot get at it. */
struct fetch operand_parse(const struct operand_place *place, const char *text);
/* Appends the arguments of an SDT note, unnamed, with the sizes and signs that it gives. */
void operand_parse_sdt(const struct operand_place *place, const char *arguments, fetch_list *ret);
/* The same for a site of a file. */
void operand_parse_site(struct object *object, const struct sdt_site *site, fetch_list *ret);
/* The integer or pointer argument with this number, from 1, at a function's entry; 0 is the
 * return value. */
struct fetch operand_of_call(enum arch arch, unsigned argument);
/* At a function's entry, and at its exits. */
struct fetch operand_of_return_address(enum arch arch);
