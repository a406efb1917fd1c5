/* The files of a folder's run under one dictionary. Groups of files are combined on all CPUs, and
 * then the groups. What each file's ids mean waits in a temporary file. */
#pragma once
#include "store/combine.h"
#include "store/rank_survey.h"
#include "store/record_pass.h"

struct rank_member {
    const char *name; /* borrowed from the survey */
    uint32_t group;
    uint32_t record_kinds, slice_count;
    uint64_t guide_offset, guide_size; /* of its list of chunks and its ids in its group */
};

struct rank_members {
    int folder; /* borrowed */
    struct combination combination;
    VEC(struct rank_member) list; /* in step with the combination's parts */
    VEC(struct id_map) group_ids; /* what each group's ids have become */
    int guides;
};

/* Loads the files that the survey chose, and notes their troubles there. Deinitialise also on
 * failure. */
MUST_CHECK struct error *rank_members_init(struct rank_members *members, int folder,
                                           struct rank_survey *survey, progress_fn progress);
void rank_members_deinit(struct rank_members *members);

/* On any thread. */
MUST_CHECK struct error *rank_members_open(const struct rank_members *members, size_t index,
                                           struct slice_storage *storage, struct record_file *ret);
