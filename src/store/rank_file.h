/* One file of a folder. */
#pragma once
#include "store/recording.h"

/* Does not wait if the name is that of a pipe. */
MUST_CHECK struct error *rank_file_open(int folder, const char *name, int *ret);
/* As recording_load_part. The descriptor is not kept. */
MUST_CHECK struct error *rank_file_load(struct recording_loader *loader, int folder,
                                        const char *name, enum dict_part part,
                                        struct recording *ret);
