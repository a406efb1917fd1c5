/* From specs to sites: every instruction to probe, what to fetch there, and what a hit means.
 * Nothing here touches the kernel. */
#pragma once
#include "base/strtab.h"
#include "capture/probes/probe_files.h"
#include "capture/probes/probe_spec.h"

enum {
    PROBE_FUNCTION_LIMIT = 5000,
    PROBE_SITE_LIMIT = 20000,
};

/* The kernel allows one semaphore for an instruction, and promises no order among the probes on
 * it. So there is one site for each, whatever asked for it. */
struct site_place {
    struct {
        const struct probe_file *file;
        uint64_t file_offset;
        uint64_t is_kernel_return;
    } key;
    uint64_t semaphore_offset; /* in the file; or 0 */
};

struct probe_id {
    struct {
        uint32_t group, name;
    } key;
};

/* All zeroes is empty. */
struct probe_plan {
    struct probe_table table;
    MAP(struct site_place) places;  /* one for each site of the table */
    MAP(struct probe_id) probe_ids; /* one for each probe of the table */
    struct strtab strings;
    owned_text_list warnings;
};

void probe_plan_deinit(struct probe_plan *plan);

/* The plan borrows from `files`. Fails if a spec matches nothing that can be probed. */
MUST_CHECK struct error *probe_plan_make(struct probe_plan *plan, const probe_spec_list *specs,
                                         struct probe_files *files);

/* For the two halves of the planner: */

MUST_CHECK struct error *probe_plan_functions(struct probe_plan *plan, const probe_spec_list *specs,
                                              struct probe_files *files);
MUST_CHECK struct error *probe_plan_sdts(struct probe_plan *plan, const probe_spec_list *specs,
                                         struct probe_files *files);

/* The files that a spec is about. */
MUST_CHECK struct error *probe_plan_files(const struct probe_spec *spec, struct probe_files *files,
                                          probe_file_list *ret);
/* The error for a spec that matches no `what` in those files. */
struct error *probe_plan_no_match(const struct probe_spec *spec, const char *what,
                                  const probe_file_list *searched, const char *hint);
/* The index of the probe with this name, added if it is new. */
uint32_t probe_plan_probe(struct probe_plan *plan, const char *group, const char *name);
/* Takes what `action` owns, also on failure. `semaphore_addr` may be 0. */
MUST_CHECK struct error *probe_plan_add(struct probe_plan *plan, const struct probe_file *file,
                                        const struct probe_site *where, uint64_t semaphore_addr,
                                        struct probe_action action);
/* Gives a fetch the name and the type that the user chose. */
struct fetch probe_plan_value(struct probe_plan *plan, struct fetch fetch,
                              const struct value_spec *value);
/* Warns "WHAT: a, b and c", unless there are no names. */
void probe_plan_warn(struct probe_plan *plan, const char *what, const text_list *names);
