/* An input that is read once from front to back, whether it is a file or a pipe. The window
 * `at`..`at + left` holds the bytes that have been fetched and not yet consumed. */
#pragma once
#include <stdint.h>

#include "base/error.h"
#include "base/progress.h"

struct stream {
    char *at;
    size_t left;
    int fd; /* borrowed */
    bool is_file;
    uint64_t size, modified_ns; /* of a file; else 0 */
    uint64_t created_ns;        /* 0 if the file system does not say */
    uint64_t fetched;           /* the offset of the window's end */
    bool ended;
    int read_errno; /* why it ended early, or 0 */
    progress_fn progress;
    char *storage;
    size_t capacity;
};

/* `progress` may be NULL. */
void stream_init(struct stream *stream, int fd, progress_fn progress);
void stream_deinit(struct stream *stream);

bool stream_fetch(struct stream *stream, size_t size);

/* Makes the window at least `size` bytes long, which may move it. False if the input ends first.
 * One byte past the window may be written to. */
static inline bool stream_want(struct stream *stream, size_t size) {
    return stream->left >= size || stream_fetch(stream, size);
}

static inline void stream_consume(struct stream *stream, size_t size) {
    stream->at += size;
    stream->left -= size;
}

static inline uint64_t stream_offset(const struct stream *stream) {
    return stream->fetched - stream->left;
}

bool stream_starts_with(struct stream *stream, const char *magic);
/* Consumes any number of bytes. False if the input ends first. */
bool stream_skip(struct stream *stream, uint64_t size);
/* NULL unless a read has failed. */
MUST_CHECK struct error *stream_error(const struct stream *stream);
