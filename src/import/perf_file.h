/* The header and sections of a perf.data file that was not written to a pipe. */
#pragma once
#include "import/perf_meta.h"

enum {
    PERF_PIPE_HEADER_SIZE = 16,
    PERF_SECTION_LIMIT = 256 << 20,
};

struct perf_extent {
    uint64_t offset, size;
};

/* Reads all but the records, and says where they are. If perf did not finish the file, they run to
 * its end, and their size is given as 0. The descriptor's position stays as it was. */
MUST_CHECK struct error *perf_file_read(int fd, uint64_t file_size, struct perf_meta *meta,
                                        struct perf_extent *ret);
