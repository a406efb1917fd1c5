/* The records of a perf.data stream, one by one, with compression undone. All the compressed
 * records together hold one zstd stream, and a record within it may lie across two of them. */
#pragma once
#include <zstd.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "import/stream.h"

/* Types that perf adds to the kernel's. */
enum {
    USER_RECORD_ATTR = 64,
    USER_RECORD_TRACING_DATA = 66,
    USER_RECORD_BUILD_ID = 67,
    USER_RECORD_FINISHED_ROUND = 68,
    USER_RECORD_AUXTRACE = 71,
    USER_RECORD_EVENT_UPDATE = 78,
    USER_RECORD_FEATURE = 80,
    USER_RECORD_COMPRESSED = 81,
    USER_RECORD_COMPRESSED2 = 83,
    USER_RECORD_END = 128, /* no perf writes a type this high */
};

enum perf_ending {
    ENDING_CLEAN,
    ENDING_CUT,
    ENDING_DAMAGED,
};

/* Borrowed until the next call. */
struct perf_raw {
    uint32_t type;
    /* With the header. Of TRACING_DATA, instead what follows it, outside its stated size. */
    const char *at;
    size_t size;
};

/* Set the first two members and zero the rest. */
struct perf_reader {
    struct stream *stream;
    uint64_t end_offset; /* UINT64_MAX to read all */

    enum perf_ending ending;
    uint64_t record_offset; /* of the last record that was tried */
    uint64_t aux_bytes;     /* of hardware traces, which are skipped */
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    bool may_hold_more; /* zstd had no room for all that it has */
    struct buffer unpacked;
    size_t unpacked_taken;
};

void perf_reader_deinit(struct perf_reader *reader);
/* False at the end, whose kind is then in `ending`. */
bool perf_reader_next(struct perf_reader *reader, struct perf_raw *ret);
