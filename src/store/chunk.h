/* The outer layer of a recording: a file header, then chunks, each one checksummed zstd frame
 * behind a checksummed header. Chunks are only ever appended, and a reader finds the next one
 * after any damage. docs/format.md has the bytes. */
#pragma once
#include <zstd.h>

#include "base/buffer.h"
#include "base/error.h"

#define RECORDING_SUFFIX ".sonde"

enum {
    FILE_MAGIC_SIZE = 8,
    FILE_HEADER_SIZE = 12,
    CHUNK_HEADER_SIZE = 44,
    CHUNK_TARGET_SIZE = 1 << 20, /* writers end a chunk once it holds this much */
    CHUNK_FAST_LEVEL = -5,       /* of zstd, for temporary files */
    CHUNK_SIZE_LIMIT = 16 << 20, /* packed or not */
};

/* A file has the lowest version whose readers take it rightly. */
enum format_version {
    FORMAT_RECORDING = 1,
    FORMAT_SUMMARY, /* a reader of version 1 would take a pool for one thread */
};

enum chunk_kind {
    CHUNK_DEFINITIONS = 1,
    CHUNK_RECORDS,
    CHUNK_END, /* no records follow: without it, a cut between chunks would go unnoticed */
};

struct chunk {
    uint64_t offset; /* of its header */
    uint32_t kind, packed_size, size, checksum;
    uint32_t record_kinds;
    uint64_t first_ns, last_ns;
};

typedef VEC(struct chunk) chunk_list;

/* Whether a file that starts with these bytes is a recording, of any version. */
bool chunk_has_file_magic(const void *start, size_t size);

struct chunk_writer {
    int fd;
    uint64_t offset;
    int failure; /* the errno of a failed write; nothing is written after one */
    ZSTD_CCtx *compressor;
    struct buffer contents, packed;
    u32_list breaks; /* where the contents change their nature, and compression starts afresh */
};

void chunk_writer_deinit(struct chunk_writer *writer);
MUST_CHECK struct error *chunk_write_file_header(struct chunk_writer *writer,
                                                 enum format_version version);
/* Writes `contents` and empties it. The caller gives the kinds and times; the rest is filled in. */
MUST_CHECK struct error *chunk_write(struct chunk_writer *writer, int zstd_level,
                                     struct chunk *chunk);

/* Start from `{.fd = fd}`. */
struct chunk_reader {
    int fd;
    ZSTD_DCtx *decompressor;
    struct buffer packed, contents;
};

void chunk_reader_deinit(struct chunk_reader *reader);
/* Unpacks a chunk into `contents`. */
MUST_CHECK struct error *chunk_read(struct chunk_reader *reader, const struct chunk *chunk);

struct chunk_index {
    chunk_list chunks; /* the sound ones */
    uint64_t file_size;
    uint64_t sound_size; /* where the last sound chunk ends */
    uint64_t bad_chunks, bad_bytes;
};

/* Checks the file up to so many sound chunks. Damage is counted and is no error. */
MUST_CHECK struct error *chunk_read_index(struct chunk_reader *reader, size_t most_chunks,
                                          struct chunk_index *ret);
