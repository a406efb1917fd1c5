/* The files and folders that commands create. Files are private (0600), and under sudo they belong
 * to the user who called it. A recording is never overwritten, and root follows no link that
 * another user planted.
 *
 * A file begins as a draft beside its path, and what is there stays as it is until the draft is
 * published. So a command that fails, or is killed, destroys nothing. */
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
    int fd;                     /* -1 once closed */
    bool is_regular;            /* not a pipe or a device, which are written to as they are */
    bool kept_old;              /* publishing renamed a file PATH.old */
    struct output_draft *draft; /* NULL once published */
};

/* Waits for a reader if `path` is a named pipe. */
MUST_CHECK struct error *output_file_create(const char *path, enum output_policy policy,
                                            struct output_file *ret);
/* Makes a draft outlast this process, as PATH.NUMBER.part. */
MUST_CHECK struct error *output_file_keep_draft(struct output_file *file);
/* Puts a draft at its path; writing may go on. Does nothing to any other file. */
MUST_CHECK struct error *output_file_publish(struct output_file *file);
/* Drops a draft that was neither published nor kept. */
MUST_CHECK struct error *output_file_close(struct output_file *file);
/* Publishes the file unless writing it gave an `error`, closes it, and returns the first error. */
MUST_CHECK struct error *output_file_finish(struct output_file *file, struct error *error);

/* Whether `name`, as openat finds it, is a recording or a perf.data file, or cannot be read. */
bool output_may_be_recording(int folder, const char *name);

/* Creates sonde-runs/DATE-TIME-COMMAND.sonde and points sonde-runs/latest at it.
 * `*path` is to be freed. */
MUST_CHECK struct error *output_file_create_default(const char *command, char **path,
                                                    struct output_file *ret);

/* Creates the folder and its parents, unless they are there. Many ranks may do so at once. */
MUST_CHECK struct error *output_folder_create(const char *path);
/* The same, and gives an O_PATH descriptor of it. */
MUST_CHECK struct error *output_folder_open(const char *path, int *ret);
/* Points sonde-runs/latest at `name`, which is in that folder. */
MUST_CHECK struct error *output_link_latest(const char *name);
