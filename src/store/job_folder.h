/* Gives a rank its place in the folder that -o names, so that it replaces no rank that still runs.
 *
 * Ranks cannot talk, and may be on different nodes, so they agree through locks on a hidden file in
 * the folder. It holds the id of the job that came first, and goes with that job's last rank. Any
 * other job that comes meanwhile takes the subfolder job-ID. */
#pragma once
#include "base/error.h"

enum job_clash {
    CLASH_NONE,
    CLASH_OTHER_JOB,
    CLASH_SAME_RANK, /* a rank with this number and job id runs already */
};

/* All zeroes is empty. */
struct job_folder {
    char *path; /* where this rank's file belongs */
    enum job_clash clash;
    int folder, claim; /* descriptors */
};

/* Creates the folders. `job` is a short id that suits a file name, or empty. */
MUST_CHECK struct error *job_folder_join(const char *path, const char *job, int32_t rank,
                                         struct job_folder *ret);
/* Call it once the rank's file is written. */
void job_folder_leave(struct job_folder *place);

/* Whether `name` in `folder` is the subfolder of a job that found it in use. */
bool job_folder_is_displaced(int folder, const char *name);
/* The name of a rank's file in the folder `path`, to be freed. */
char *job_folder_rank_path(const char *path, int32_t rank);
