/* Separate debug files. They are looked for by build id in the debug folders, then by the name in
 * .gnu_debuglink, and last in the object itself, as MiniDebugInfo. The debug folders are those of
 * SONDE_DEBUG_PATH, a list with colons, or /usr/lib/debug if that is not set.
 *
 * `root`, unless NULL, is a folder that stands for another machine's or a container's root, and is
 * searched as well. Results are the caller's; NULL means that nothing matches. */
#pragma once
#include "object/object.h"

struct object *debug_file_find(const struct object *object, const char *root);
struct object *debug_file_by_build_id(const char *build_id, const char *root);
