/* Every shared library that some runs loaded, and how much of each run was sampled in it. */
#pragma once
#include "analysis/categories/category_rules.h"
#include "analysis/query/run.h"

struct library_use {
    bool loaded;
    bool sampled;    /* by any chosen event, in the library's own code */
    uint64_t weight; /* of the run's cpu_time_event */
    double percent;
};

struct loaded_library {
    const char *path, *name; /* borrowed from a run */
    enum category category;
    struct library_use *runs; /* one for each */
    double most_percent;
};

struct libraries {
    VEC(struct loaded_library) list; /* the most sampled first, then by path */
};

/* Deinitialise also on failure. */
MUST_CHECK struct error *libraries_init(struct libraries *libraries, struct run *const *runs,
                                        size_t run_count, const struct category_rules *rules);
void libraries_deinit(struct libraries *libraries);
