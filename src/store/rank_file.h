/* One file of a folder, as a worker thread reads it. Its descriptor is not kept. */
#pragma once
#include "store/recording.h"

struct rank_file {
    struct recording recording;
    struct error *error;
};

/* Does not wait if the name is that of a pipe. */
MUST_CHECK struct error *rank_file_open(int folder, const char *name, int *ret);
/* `load` is recording_load or recording_peek. */
struct rank_file *rank_file_load(int folder, const char *name,
                                 struct error *(*load)(int fd, struct recording *ret));
/* Suits a pool's `discard`. */
void rank_file_destroy(void *file);
