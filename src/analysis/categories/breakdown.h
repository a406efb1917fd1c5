/* A run's time by category, as the tree run > node > process > thread. A parent's time is that of
 * its slowest child, and its weights are the sums of its children's. Threads without time are left
 * out. Memory is threads times columns. */
#pragma once
#include "analysis/categories/categories.h"
#include "analysis/categories/cpu_time.h"

/* Also a row's depth. */
enum breakdown_level {
    LEVEL_RUN,
    LEVEL_NODE,
    LEVEL_PROCESS,
    LEVEL_THREAD,
};

struct breakdown_row {
    enum breakdown_level level;
    thread_id thread; /* itself, or its slowest */
    uint32_t parent;  /* a row's index */
    uint32_t end;     /* the index after its last descendant */
    struct tally tally;
    uint64_t unseen_ns;
    double seconds;
    double work_seconds;   /* the most that a thread spent outside the parallel runtimes */
    double serial_seconds; /* of a thread: work outside any OpenMP or TBB region */
    bool in_regions;       /* it ran under OpenMP or TBB */
};

struct breakdown {
    const struct run *run;
    const struct owner *owners; /* by stack id; borrowed from the categories */
    size_t column_count;
    /* Parents before children; nodes by their lowest rank, then processes by rank and pid, then
     * threads by tid. The first is the run's, and is always there. */
    VEC(struct breakdown_row) rows;
    u64_list weights; /* see breakdown_weights */
    struct cpu_time time;
};

/* `run_index` is the run's place in `categories`. Deinitialise also on failure. */
MUST_CHECK struct error *breakdown_init(struct breakdown *breakdown, struct run *run,
                                        const struct categories *categories, size_t run_index);
/* The same, with a row also for each thread without time that `is_kept` names by its id. */
MUST_CHECK struct error *breakdown_init_keeping(struct breakdown *breakdown, struct run *run,
                                                const struct categories *categories,
                                                size_t run_index, const bool *is_kept);
void breakdown_deinit(struct breakdown *breakdown);

/* Of the levels down to `finest`. */
size_t breakdown_count_rows(const struct breakdown *breakdown, enum breakdown_level finest);
/* "Rank 3, process 1234 name" and the like. To be freed. */
char *breakdown_label(const struct breakdown *breakdown, const struct breakdown_row *row);

/* By column. Stacks that --image or --symbol hide are in the row's tally but in no column. */
static inline uint64_t *breakdown_weights(const struct breakdown *breakdown,
                                          const struct breakdown_row *row) {
    return breakdown->weights.at + (size_t)(row - breakdown->rows.at) * breakdown->column_count;
}

/* Declares `child` as a pointer to each row directly below `row`. */
#define breakdown_each_child(child, breakdown, row)                                                \
    for (const struct breakdown_row *child = (row) + 1;                                            \
         (child) < (breakdown)->rows.at + (row)->end;                                              \
         (child) = (breakdown)->rows.at + (child)->end)
