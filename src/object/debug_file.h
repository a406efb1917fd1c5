/* Separate debug files. They are looked for by build id in the debug folders, then by the name in
 * .gnu_debuglink, and last in the object itself, as MiniDebugInfo. The debug folders are those of
 * SONDE_DEBUG_PATH, a list with colons, or /usr/lib/debug if that is not set.
 *
 * `root`, unless NULL, is a folder that stands for another machine's or a container's root, and is
 * searched as well. NULL means that nothing matches. */
#pragma once
#include "object/object.h"

/* Looked for on first use, below the object's root too. The object owns it. */
struct object *debug_file_of(struct object *object);
/* Gives `debug_file` to the object, in place of any that it has. Call it before anything reads one.
 */
void debug_file_set(struct object *object, struct object *debug_file);
/* The result is the caller's. */
struct object *debug_file_by_build_id(const char *build_id, const char *root);
