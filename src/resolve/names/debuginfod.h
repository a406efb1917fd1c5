/* Binaries and debug files from the servers in DEBUGINFOD_URLS, through libdebuginfod, which keeps
 * them in its own cache. Only `sonde symbolize` asks: a download must never hold up a job. */
#pragma once
#include "base/console.h"
#include "object/object.h"

struct debuginfod;

enum fetch_kind {
    FETCH_DEBUG_FILE,
    FETCH_EXECUTABLE,
};

/* Whether the library is there. */
MUST_CHECK struct error *debuginfod_check(void);
/* `seconds` is for all downloads together. NULL if it is 0, if no server is named, or, with a
 * warning, if the library is missing. */
struct debuginfod *debuginfod_create(double seconds, const struct console *console);
/* Says what could not be fetched. Accepts NULL. */
void debuginfod_destroy(struct debuginfod *debuginfod);

/* The caller's, and of that build id whatever a server sent; or NULL. `path` is for messages. */
struct object *debuginfod_fetch(struct debuginfod *debuginfod, enum fetch_kind kind,
                                const char *path, const char *build_id);
