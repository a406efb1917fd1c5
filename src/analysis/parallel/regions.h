/* OpenMP regions as phases, in each process that ran them.
 *
 * A region is known by the function that the compiler made of it, or else by the call that opens
 * it. Its team are the threads that were sampled in it; of those that come and go, the most that
 * lived at once. */
#pragma once
#include "analysis/parallel/omp_stacks.h"
#include "analysis/parallel/stalls.h"

struct region {
    struct region_key {
        uint64_t addr;    /* of the call; 0 for a region that is known by its body */
        symbol_id symbol; /* the body, or the function with the call */
        uint32_t unused;
    } key;
    stack_id site;
    symbol_id body;
    bool has_call_line;
};

/* One process's runs of a region. */
struct region_use {
    struct {
        process_id process;
        uint32_t region;
        uint32_t is_nested;
    } key;
    member_works works;
    VEC(member_works) stretches; /* the same between each two barriers */
    double lead_seconds;         /* of the process's leading thread, working or not */
    /* The most that the region can have lasted: the lead's time in it, in MPI too, and all its time
     * off the CPU. 0 if that is not known. */
    double most_seconds;
};

struct regions {
    MAP(struct region) list; /* entry 0 stands for none */
    uint32_t *innermost;     /* by stack id: a region */
    uint32_t *outermost;
    MAP(struct region_use) uses;
    phase_list phases; /* one for each use. The runtime's cost is left to the caller */
    struct omp_place *places;
};

/* Only looks at the dictionary. */
void regions_init(struct regions *regions, const struct dict *dict,
                  const struct category_rules *rules);
void regions_deinit(struct regions *regions);
/* Fills in the uses and their phases. `is_lead` is by thread id. */
MUST_CHECK struct error *regions_measure(struct regions *regions,
                                         const struct phase_samples *samples, const bool *is_lead,
                                         const struct stalls *stalls);
