/* An ELF file. Reading never faults, even if the file is malformed or is cut while open.
 * Not thread-safe. */
#pragma once
#include <gelf.h>
#include <sys/stat.h>

#include "base/arch.h"
#include "base/cursor.h"
#include "base/error.h"

struct object;

/* Takes `fd`, also on failure. `path` is for messages and for finding a separate debug file. */
MUST_CHECK struct error *object_open(int fd, const char *path, struct object **ret);
/* Takes `bytes`, which are from malloc, also on failure. */
MUST_CHECK struct error *object_open_memory(void *bytes, size_t size, const char *path,
                                            struct object **ret);
/* NULL unless `path` is a regular ELF file with this build id. A NULL `build_id` accepts any. */
struct object *object_try(const char *path, const char *build_id);
/* Accepts NULL. */
void object_destroy(struct object *object);

/* A descriptor for reading `path`, or -1. Never opens a device or a pipe, whoever chose the path.
 * `folder` and `flags` are as for openat. */
int object_open_regular(int folder, const char *path, int flags, struct stat *ret);

const char *object_path(const struct object *object);
enum arch object_arch(const struct object *object);
/* Lower-case hexadecimal; NULL if it has none. */
const char *object_build_id(const struct object *object);
/* NULL if it has none. */
const char *object_soname(const struct object *object);
/* Whether it was linked as a program, not as a library. */
bool object_is_program(const struct object *object);
time_t object_modified(const struct object *object);
/* For a file without a build id: a number that changes whenever the file is written. Else 0. */
uint64_t object_stamp(const struct object *object);
/* False for a separate debug file. */
bool object_has_code(const struct object *object);
/* Parts of the file are read on first use. This is false once it has been overwritten or cut, and
 * then whatever was read since the last true answer is not to be believed. */
bool object_is_intact(struct object *object);
bool object_is_deleted(const struct object *object);
/* Once `object` has let go of its file, that must also be unchanged since. */
bool object_is_same_file(const struct object *object, const struct object *other);

/* An open file keeps its disk space and its mount in use, so an object can let go of it. */
enum object_source {
    OBJECT_FROM_FILE,
    OBJECT_FROM_COPY, /* in memory */
    OBJECT_RELEASED,  /* what has been read stays; asking for more makes it not intact */
};

enum object_source object_source(const struct object *object);
uint64_t object_size(const struct object *object);
/* The file's descriptor, borrowed; -1 unless it is read from its file. */
int object_fd(const struct object *object);
/* Reads from a copy from now on. Does nothing if none can be made. */
void object_copy(struct object *object);
void object_release(struct object *object);
/* Reads through the descriptor of `other` from now on, if that is the same file. */
bool object_reattach(struct object *object, const struct object *other);

Elf *object_elf(const struct object *object);
/* The debug file is also looked for below `root`: a container's root, or a copy of a machine's. */
void object_set_root(struct object *object, const char *root);
/* NULL unless it was set. */
const char *object_root(const struct object *object);

/* What other modules work out on first use, and keep for as long as the object lives. A part may
 * borrow from those before it. */
enum object_part_kind {
    OBJECT_DEBUG_FILE,
    OBJECT_GOPCLNTAB,
    OBJECT_LINES,
    OBJECT_PART_COUNT,
};

struct object_part {
    void *value;
    void (*destroy)(void *value); /* NULL until the part has been looked for */
};

struct object_part *object_part(struct object *object, enum object_part_kind kind);

/* The first section of this name, or NULL. */
Elf_Scn *object_section(const struct object *object, const char *name, GElf_Shdr *ret);
/* A section's bytes as they are in the file, kept as long as the object. Accepts NULL. */
struct cursor object_section_bytes(Elf_Scn *section);
/* The first program header of this type. */
bool object_segment(const struct object *object, uint32_t type, GElf_Phdr *ret);
/* The bytes from `elf_addr` to the end of its segment, all of which is read and kept. */
struct cursor object_bytes_from(const struct object *object, uint64_t elf_addr);
/* The value of an entry of the dynamic section, or 0. */
uint64_t object_dynamic(const struct object *object, int64_t tag);

/* Between offsets in the file and addresses in its loadable segments. */
bool object_addr_of_offset(const struct object *object, uint64_t file_offset, uint64_t *ret);
bool object_offset_of_addr(const struct object *object, uint64_t elf_addr, uint64_t *ret);
/* What to add to a file offset to get its address, in an executable mapping of these bytes.
 * Mappings are whole pages, so they may begin in the segment before. */
bool object_shift_of_mapping(const struct object *object, uint64_t file_offset, uint64_t size,
                             uint64_t *ret);
/* Copies bytes of a loadable segment; false unless the file has all of them. */
bool object_read(struct object *object, uint64_t elf_addr, void *ret, size_t size);
