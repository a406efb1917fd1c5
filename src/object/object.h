/* An ELF file. Reading never faults, even if the file is malformed or is cut while open.
 * Not thread-safe. */
#pragma once
#include <libelf.h>

#include "base/arch.h"
#include "base/error.h"

struct object;

/* Takes `fd`, also on failure. `path` is for messages and for finding a separate debug file. */
MUST_CHECK struct error *object_open(int fd, const char *path, struct object **ret);
/* Accepts NULL. */
void object_destroy(struct object *object);

enum arch object_arch(const struct object *object);
/* Lower-case hexadecimal; NULL if it has none. */
const char *object_build_id(const struct object *object);
Elf *object_elf(const struct object *object);
/* Its separate debug file, looked for on first use; NULL if there is none. */
Elf *object_debug_elf(struct object *object);

/* Between offsets in the file and addresses in its loadable segments. */
bool object_addr_of_offset(const struct object *object, uint64_t file_offset, uint64_t *ret);
bool object_offset_of_addr(const struct object *object, uint64_t elf_addr, uint64_t *ret);
/* Copies bytes of a loadable segment; false unless the file has all of them. */
bool object_read(struct object *object, uint64_t elf_addr, void *ret, size_t size);
