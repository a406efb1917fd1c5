/* The code cache of a running HotSpot. It is made of blobs: the interpreter, stubs, and compiled
 * methods, which come and go. Each is checked against the time of the sample. Not thread-safe. */
#pragma once
#include "base/map.h"
#include "resolve/runtimes/hotspot.h"
#include "resolve/runtimes/witness.h"
#include "unwind/row.h"

enum blob_kind {
    BLOB_STUB,
    BLOB_INTERPRETER,
    BLOB_COMPILED,
    BLOB_NATIVE_WRAPPER, /* calls a native method */
};

/* The stubs that pass an exception on end in a jump, and keep its place in a register or rewrite
 * it. */
enum exception_role {
    EXCEPTION_NONE,
    EXCEPTION_UNWINDS,    /* is entered as if called by the next frame to try */
    EXCEPTION_DISPATCHES, /* is entered with the place of the throw in a register alone */
    EXCEPTION_HANDLES,    /* is called by a method, and returns to its handler */
};

/* What the blob's user has worked out for an address. */
struct blob_site {
    struct {
        uint32_t offset, exact;
    } key;
    uint32_t first_frame, frame_count; /* in the blob's `frames` */
    bool has_derived;
    struct unwind_rule derived;
};

typedef VEC(uint8_t) blob_bytes;

struct blob {
    uint64_t start, end;
    enum blob_kind kind;
    enum exception_role role; /* of a stub */
    char name[48];
    struct witness witness;
    uint64_t code;
    uint64_t frame_complete; /* the address from which the frame has its size */
    uint32_t frame_bytes;    /* with the return address; 0 if it has no fixed size */

    /* Of a method. Its copies serve the last samples of a process that has ended. */
    uint64_t method;
    uint64_t stubs;             /* where its own code ends */
    uint32_t original_pc_place; /* where a deoptimised frame keeps its pc, from its sp */
    blob_bytes copy, points, scopes;
    uint64_t metadata_addr;

    MAP(struct blob_site) sites;
    u32_list frames;
};

struct code_heap {
    uint64_t start, end, map;
    unsigned shift;
};

/* All zeroes but for `vm` is empty. */
struct hotspot_code {
    const struct hotspot *vm;
    VEC(struct code_heap) heaps;
    VEC(struct blob *) blobs; /* sorted and apart */
};

void hotspot_code_deinit(struct hotspot_code *cache);

/* Looks for the heaps, until it has found them. */
bool hotspot_code_start(struct hotspot_code *cache);
bool hotspot_code_holds(const struct hotspot_code *cache, uint64_t addr);
/* NULL unless a blob is known to have held `addr`. Borrowed until the next call. */
struct blob *hotspot_code_find(struct hotspot_code *cache, uint64_t addr, uint64_t time_ns);
/* Leaves what cannot be read as it is. */
void hotspot_code_read(const struct hotspot_code *cache, const struct blob *blob, uint64_t addr,
                       uint8_t *ret, size_t size);

/* A compiled method describes its inlined calls at some points only: calls and safepoints. */
struct blob_point {
    uint64_t addr;
    uint32_t scope; /* 0 if there is no such point */
};

struct blob_scope {
    uint64_t method;
    uint32_t bytecode; /* UINT32_MAX at the method's entry */
    uint32_t outer;    /* 0 unless it is inlined */
};

/* The first point at or after `addr`, and the last before it. */
struct blob_point blob_next_point(const struct hotspot *vm, const struct blob *blob, uint64_t addr);
struct blob_point blob_previous_point(const struct hotspot *vm, const struct blob *blob,
                                      uint64_t addr);
bool blob_scope(const struct hotspot *vm, const struct blob *blob, uint32_t scope,
                struct blob_scope *ret);
