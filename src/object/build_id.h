/* Build ids: the linker's fingerprint of a file, as lower-case hexadecimal text. */
#pragma once
#include "base/cursor.h"

/* A new string; NULL if `size` is 0. */
char *build_id_text(const uint8_t *bytes, size_t size);
/* The build id among ELF notes, as a new string; NULL if there is none. */
char *build_id_in_notes(struct cursor notes);
/* Older perf.data files pad every id with zeroes to 20 bytes, and cut longer ones there.
 * NULL matches nothing. */
bool build_id_matches(const char *recorded, const char *actual);
