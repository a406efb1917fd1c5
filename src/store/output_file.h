/* The files and folders that commands create. Files are private (0600), and under sudo they belong
 * to the user who called it. A recording is never overwritten, and root follows no link that
 * another user planted. */
#pragma once
#include "base/error.h"
#include "store/chunk.h"

#define RUNS_FOLDER "sonde-runs"
#define LATEST_RUN RUNS_FOLDER "/latest"

/* What becomes of a regular file that is in the way. A recording or a perf.data file is always
 * renamed PATH.old. */
enum output_policy {
    OUTPUT_KEEP_OLD, /* so is any other: for recordings */
    OUTPUT_REPLACE,  /* any other is replaced: for exports */
};

struct output_file {
    int fd;          /* the caller closes it */
    bool is_regular; /* not a pipe or a device, which are written to as they are */
    bool kept_old;   /* a file was renamed PATH.old */
};

MUST_CHECK struct error *output_file_create(const char *path, enum output_policy policy,
                                            struct output_file *ret);
/* Creates sonde-runs/DATE-TIME-COMMAND.sonde and points sonde-runs/latest at it.
 * `*path` is to be freed. */
MUST_CHECK struct error *output_file_create_default(const char *command, char **path,
                                                    struct output_file *ret);

/* Creates the folder and its parents, unless they are there. Many ranks may do so at once. */
MUST_CHECK struct error *output_folder_create(const char *path);
/* Points sonde-runs/latest at `name`, which is in that folder. */
MUST_CHECK struct error *output_link_latest(const char *name);
