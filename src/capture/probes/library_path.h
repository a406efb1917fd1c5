/* Where the dynamic loader would find a library, worked out without running anything. */
#pragma once
#include "base/buffer.h"
#include "object/object.h"

/* Whether a file's name is what `name` means: libz.so.1.2.13 for libz.so.1, libz.so, libz or z. */
bool library_is_named(const char *file_name, const char *name);

/* Appends the names that the object's dynamic section gives under `tag`, such as DT_NEEDED. */
void library_dynamic_texts(const struct object *object, int64_t tag, text_list *ret);

/* Appends the folders that are searched before the cache when `user` needs a library in `program`.
 * Both may be NULL. */
void library_folders(const struct object *user, const struct object *program, owned_text_list *ret);

/* Appends those that are searched after it. */
void library_system_folders(owned_text_list *ret);

/* Appends the paths that the bytes of ld.so.cache give for the libraries of this name. */
void library_cache_find(struct cursor cache, const char *name, owned_text_list *ret);
