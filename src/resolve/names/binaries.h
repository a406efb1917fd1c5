/* Finding the very file that a mapping shows. Whatever is found has been checked, by build id or
 * else by inode, and is the caller's. */
#pragma once
#include "object/object.h"
#include "perfabi/record.h"

enum binary_problem {
    BINARY_FOUND,
    BINARY_MISSING,
    BINARY_DIFFERENT,  /* another build is at its path */
    BINARY_UNPROVEN,   /* a file is at its path, but nothing shows that it is the same */
    BINARY_NOT_ELF,    /* as when a JIT compiler maps a temporary file */
    BINARY_NO_ROOM,    /* descriptors are running out */
    BINARY_OVERWRITTEN /* found, but changed before its names were read */
};

struct binary_query {
    const char *path;
    const char *build_id;         /* may be NULL */
    const struct perf_mmap *mmap; /* may be NULL */
    uint64_t mapped_realtime_ns;  /* a file written later is another; 0 if not known */
    const char *symfs;            /* may be NULL */
};

/* Each sets `*ret` when it returns BINARY_FOUND. */

/* For a process of this machine: through its mapping, below its root, and at the path. */
enum binary_problem binary_pin(const struct binary_query *query, int32_t pid, struct object **ret);
/* For an earlier recording: below symfs, in perf's cache, at the path and in the debug folders.
 * In the last case there are names and lines but no code. */
enum binary_problem binary_find(const struct binary_query *query, struct object **ret);

/* The path of a file in perf's cache, ~/.debug, to be freed; NULL if there is no cache. */
char *binary_cache_path(const char *build_id, const char *name);
/* What a warning says about a file with this problem, after its name. */
const char *binary_problem_text(enum binary_problem problem);
