#include "import/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/extremes.h"

enum {
    READ_BYTES = 128 << 10, /* small enough to stay in the processor's cache */
};

static uint64_t ns_of(struct statx_timestamp time) {
    return (uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec;
}

void stream_init(struct stream *stream, int fd, progress_fn progress) {
    *stream = (struct stream){.fd = fd, .progress = progress, .capacity = READ_BYTES};
    stream->at = stream->storage = xmalloc(stream->capacity + 1);
    struct statx status;
    stream->is_file = !statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) &&
                      S_ISREG(status.stx_mode) && !lseek(fd, 0, SEEK_CUR);
    if (!stream->is_file)
        return;
    stream->size = status.stx_size;
    stream->modified_ns = ns_of(status.stx_mtime);
    stream->created_ns = status.stx_mask & STATX_BTIME ? ns_of(status.stx_btime) : 0;
}

void stream_deinit(struct stream *stream) {
    free(stream->storage);
    *stream = (struct stream){.fd = -1};
}

static void make_room(struct stream *stream, size_t size) {
    if (stream->at != stream->storage)
        memmove(stream->storage, stream->at, stream->left);
    if (size > stream->capacity) {
        stream->capacity = MAX(size, 2 * stream->capacity);
        stream->storage = xreallocarray(stream->storage, stream->capacity + 1, 1);
    }
    stream->at = stream->storage;
}

bool stream_fetch(struct stream *stream, size_t size) {
    make_room(stream, size);
    while (stream->left < size && !stream->ended) {
        ssize_t got = read(stream->fd, stream->at + stream->left, stream->capacity - stream->left);
        if (got > 0) {
            stream->left += (size_t)got;
            stream->fetched += (uint64_t)got;
        } else if (!got || errno != EINTR) {
            stream->ended = true;
            stream->read_errno = got ? errno : 0;
        }
    }
    progress_tell(stream->progress, "reading", stream->fetched, stream->size);
    return stream->left >= size;
}

bool stream_starts_with(struct stream *stream, const char *magic) {
    size_t length = strlen(magic);
    return stream_want(stream, length) && !memcmp(stream->at, magic, length);
}

bool stream_skip(struct stream *stream, uint64_t size) {
    while (size && stream_want(stream, 1)) {
        size_t step = MIN(size, stream->left);
        stream_consume(stream, step);
        size -= step;
    }
    return !size;
}

struct error *stream_error(const struct stream *stream) {
    if (!stream->read_errno)
        return NULL;
    errno = stream->read_errno;
    return error_errno("cannot be read");
}
