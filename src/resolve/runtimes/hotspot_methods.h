/* The names and line tables of a running HotSpot's methods. A class may be unloaded and its memory
 * used again, so each is checked against the time of the sample. Not thread-safe. */
#pragma once
#include "model/dict.h"
#include "resolve/runtimes/hotspot.h"
#include "resolve/runtimes/witness.h"

#define BYTECODE_ENTRY UINT32_MAX /* HotSpot's index for what comes before the first */
#define BYTECODE_UNKNOWN (UINT32_MAX - 1)

struct java_line {
    uint32_t start, line; /* `start` is an index into the bytecodes */
    frame_id frame;       /* 0 until it is needed */
};

struct java_method {
    uint64_t key; /* the address of HotSpot's Method */
    struct witness witness;
    uint64_t code, code_size; /* of its bytecodes; a native method has none */
    char *name, *file;
    VEC(struct java_line) lines;
    struct java_line no_line;
};

/* All zeroes but for the first three is empty. */
struct hotspot_methods {
    const struct hotspot *vm;
    struct dict *dict;
    image_id image;
    MAP(struct java_method) known;
};

void hotspot_methods_deinit(struct hotspot_methods *methods);

/* NULL unless a method is known to have been at `addr`. Borrowed until the next call. */
struct java_method *hotspot_methods_find(struct hotspot_methods *methods, uint64_t addr,
                                         uint64_t time_ns);
/* The frame of a method at a bytecode's index. */
frame_id hotspot_methods_frame(struct hotspot_methods *methods, struct java_method *method,
                               uint32_t index);
