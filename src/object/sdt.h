/* Statically defined probes (SDT, USDT): the notes that <sys/sdt.h> leaves in a file. Each marks
 * one no-op instruction and says where the arguments lie at that moment. */
#pragma once
#include "base/vec.h"
#include "object/object.h"

/* The strings are borrowed from the object. */
struct sdt_site {
    const char *provider, *name;
    const char *arguments; /* "SIZE@OPERAND ...", in the assembler's syntax */
    uint64_t elf_addr;
    uint64_t semaphore_addr; /* of a counter that the program tests first; or 0 */
};

typedef VEC(struct sdt_site) sdt_site_list;

/* Appends the well-formed ones. */
void sdt_read(const struct object *object, sdt_site_list *ret);
/* Whether the site is what it should be. If not, it may lie in the middle of an instruction. */
bool sdt_is_no_op(struct object *object, const struct sdt_site *site);
/* The address of a variable that an argument of the site names. Of several with the name, it is
 * that which the site's compilation unit defines; false if there is no DWARF to prove which. */
bool sdt_find_variable(struct object *object, const struct sdt_site *site, const char *name,
                       uint64_t *ret);
