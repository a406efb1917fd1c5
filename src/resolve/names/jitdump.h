/* A jit-PID.dump file, in which a JIT compiler records each function as it is loaded or moved, with
 * the time. The compiler maps the file executable, so that profilers learn its path. Only names are
 * read, and not the code, lines or unwind data. */
#pragma once
#include "base/cursor.h"
#include "resolve/names/jit_map.h"

enum {
    JITDUMP_BLOCK_SIZE = 1 << 16,
};

/* All zeroes is a file of which nothing has been read. */
struct jitdump {
    struct jit_map map;
    uint64_t offset;  /* of the next record; past the file's end while the last one is written */
    uint64_t last_ns; /* of the last record read */
    bool is_untimed;  /* its clock is not CLOCK_MONOTONIC */
    bool is_damaged;  /* nothing more can be read */
};

bool jitdump_is_path(const char *path);
/* `bytes` are the file's from `offset` on: JITDUMP_BLOCK_SIZE of them, or all that there are.
 * False if they held nothing new. */
bool jitdump_parse(struct jitdump *dump, struct cursor bytes);
