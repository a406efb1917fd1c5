#include "store/chunk.h"

#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/file.h"

enum {
    MARKER_SIZE = 4,
    SEARCH_STEP = 1 << 16,
};

/* As in PNG, the first and last bytes show a transfer that was made in text mode. */
static const char file_magic[FILE_MAGIC_SIZE] = "\x89SONDE\r\n";
static const char marker[MARKER_SIZE] = "\xf5SCK";

bool chunk_has_file_magic(const void *start, size_t size) {
    return size >= FILE_MAGIC_SIZE && !memcmp(start, file_magic, FILE_MAGIC_SIZE);
}

static uint32_t checksum(uint32_t seed, const void *bytes, size_t size) {
    return size ? (uint32_t)crc32_z(seed, bytes, size) : seed;
}

/* It covers the chunk's place too, so that a chunk of another file is never taken for ours. */
static uint32_t header_checksum(uint64_t offset, const void *header) {
    return checksum(checksum(0, &offset, sizeof offset), header, CHUNK_HEADER_SIZE - 4);
}

void chunk_writer_deinit(struct chunk_writer *writer) {
    ZSTD_freeCCtx(writer->compressor);
    buffer_deinit(&writer->contents);
    buffer_deinit(&writer->packed);
    vec_free(&writer->breaks);
}

static struct error *write_packed(struct chunk_writer *writer) {
    if (!writer->failure && !file_write_all(writer->fd, writer->packed.at, writer->packed.count))
        writer->failure = errno;
    writer->offset += writer->packed.count;
    errno = writer->failure;
    return writer->failure ? error_errno("cannot write the recording") : NULL;
}

static void put_uint(struct buffer *out, uint64_t value, size_t size) {
    buffer_bytes(out, &value, size);
}

struct error *chunk_write_file_header(struct chunk_writer *writer, enum format_version version) {
    buffer_bytes(&writer->packed, file_magic, FILE_MAGIC_SIZE);
    put_uint(&writer->packed, version, 4);
    return write_packed(writer);
}

/* Appends the contents to `packed` as one frame, with a block boundary at each break. */
static struct error *pack(struct chunk_writer *writer, int level) {
    if (!writer->compressor && !(writer->compressor = ZSTD_createCCtx()))
        alloc_failed();
    ZSTD_CCtx_reset(writer->compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setPledgedSrcSize(writer->compressor, writer->contents.count);
    ZSTD_inBuffer in = {.src = writer->contents.at};
    for (size_t i = 0; i <= writer->breaks.count; i++) {
        bool is_last = i == writer->breaks.count;
        in.size = is_last ? writer->contents.count : writer->breaks.at[i];
        for (size_t pending = 1; pending;) {
            size_t room = ZSTD_compressBound(in.size - in.pos);
            ZSTD_outBuffer out = {.dst = buffer_claim(&writer->packed, room), .size = room};
            pending = ZSTD_compressStream2(writer->compressor, &out, &in,
                                           is_last ? ZSTD_e_end : ZSTD_e_flush);
            writer->packed.count -= room - out.pos;
            if (ZSTD_isError(pending))
                return error_new("cannot compress the recording: %s", ZSTD_getErrorName(pending));
        }
    }
    return NULL;
}

struct error *chunk_write(struct chunk_writer *writer, int zstd_level, struct chunk *chunk) {
    struct buffer *packed = &writer->packed;
    packed->count = 0;
    buffer_claim(packed, CHUNK_HEADER_SIZE);
    struct error *error = writer->contents.count ? pack(writer, zstd_level) : NULL;
    chunk->size = (uint32_t)writer->contents.count;
    writer->contents.count = writer->breaks.count = 0;
    TRY(error);
    chunk->offset = writer->offset;
    chunk->packed_size = (uint32_t)(packed->count - CHUNK_HEADER_SIZE);
    chunk->checksum = checksum(0, packed->at + CHUNK_HEADER_SIZE, chunk->packed_size);

    AUTO(buffer_deinit) struct buffer header = {0};
    buffer_bytes(&header, marker, MARKER_SIZE);
    put_uint(&header, chunk->kind, 4);
    put_uint(&header, chunk->packed_size, 4);
    put_uint(&header, chunk->size, 4);
    put_uint(&header, chunk->record_kinds, 4);
    put_uint(&header, chunk->first_ns, 8);
    put_uint(&header, chunk->last_ns, 8);
    put_uint(&header, chunk->checksum, 4);
    put_uint(&header, header_checksum(chunk->offset, header.at), 4);
    memcpy(packed->at, header.at, CHUNK_HEADER_SIZE);
    return write_packed(writer);
}

void chunk_reader_deinit(struct chunk_reader *reader) {
    ZSTD_freeDCtx(reader->decompressor);
    buffer_deinit(&reader->packed);
    buffer_deinit(&reader->contents);
}

/* Fills `packed`, with fewer bytes than `size` if the file ends first. */
static struct error *read_at(struct chunk_reader *reader, uint64_t offset, size_t size) {
    struct buffer *packed = &reader->packed;
    packed->count = 0;
    vec_reserve(packed, size + 1);
    while (packed->count < size) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(reader->fd, packed->at + packed->count, size - packed->count,
                                     (off_t)(offset + packed->count)));
        if (got <= 0)
            return got ? error_errno("cannot read") : NULL;
        packed->count += (size_t)got;
    }
    return NULL;
}

static struct error *read_packed(struct chunk_reader *reader, const struct chunk *chunk,
                                 bool *is_sound) {
    TRY(read_at(reader, chunk->offset + CHUNK_HEADER_SIZE, chunk->packed_size));
    *is_sound = reader->packed.count == chunk->packed_size &&
                checksum(0, reader->packed.at, reader->packed.count) == chunk->checksum;
    return NULL;
}

struct error *chunk_read(struct chunk_reader *reader, const struct chunk *chunk) {
    bool is_sound;
    TRY(read_packed(reader, chunk, &is_sound));
    if (!is_sound)
        return error_new("the file changed while it was being read");
    if (!reader->decompressor && !(reader->decompressor = ZSTD_createDCtx()))
        alloc_failed();
    reader->contents.count = 0;
    char *contents = buffer_claim(&reader->contents, chunk->size);
    if (ZSTD_decompressDCtx(reader->decompressor, contents, chunk->size, reader->packed.at,
                            chunk->packed_size) != chunk->size)
        return error_new("a chunk cannot be unpacked, though its checksum is right");
    return NULL;
}

static bool parse_header(const char *bytes, size_t size, uint64_t offset, struct chunk *ret) {
    if (size < CHUNK_HEADER_SIZE || memcmp(bytes, marker, MARKER_SIZE) != 0)
        return false;
    struct cursor in = cursor_over(bytes + MARKER_SIZE, size - MARKER_SIZE);
    ret->offset = offset;
    ret->kind = cursor_u32(&in);
    ret->packed_size = cursor_u32(&in);
    ret->size = cursor_u32(&in);
    ret->record_kinds = cursor_u32(&in);
    ret->first_ns = cursor_u64(&in);
    ret->last_ns = cursor_u64(&in);
    ret->checksum = cursor_u32(&in);
    return cursor_u32(&in) == header_checksum(offset, bytes) && ret->size <= CHUNK_SIZE_LIMIT &&
           ret->packed_size <= CHUNK_SIZE_LIMIT;
}

/* Finds the first sound header at or after `offset`. If there is none, `ret->offset` is `end`. */
static struct error *find_header(struct chunk_reader *reader, uint64_t offset, uint64_t end,
                                 struct chunk *ret) {
    for (size_t step = 1; offset < end; offset += step, step = MIN(step * 16, SEARCH_STEP)) {
        TRY(read_at(reader, offset, MIN(step - 1 + CHUNK_HEADER_SIZE, end - offset)));
        const struct buffer *bytes = &reader->packed;
        for (size_t at = 0; at < step && at < bytes->count; at++)
            if (parse_header(bytes->at + at, bytes->count - at, offset + at, ret))
                return NULL;
    }
    ret->offset = end;
    return NULL;
}

static struct error *check_file_header(struct chunk_reader *reader) {
    TRY(read_at(reader, 0, FILE_HEADER_SIZE));
    if (!chunk_has_file_magic(reader->packed.at, reader->packed.count))
        return error_new(reader->packed.count ? "not a sonde recording" : "the file is empty");
    struct cursor in = cursor_over(reader->packed.at, reader->packed.count);
    cursor_bytes(&in, FILE_MAGIC_SIZE);
    uint32_t version = cursor_u32(&in);
    if (in.failed)
        return error_new("the recording is cut off inside its header");
    if (version < FORMAT_RECORDING || version > FORMAT_SUMMARY)
        return error_new("the recording has format version %u, and this sonde reads up to %d: "
                         "use a newer sonde",
                         version, FORMAT_SUMMARY);
    return NULL;
}

static void count_damage(struct chunk_index *index, uint64_t bytes) {
    index->bad_chunks += bytes > 0;
    index->bad_bytes += bytes;
}

struct error *chunk_read_index(struct chunk_reader *reader, size_t most_chunks,
                               struct chunk_index *ret) {
    struct stat status;
    if (fstat(reader->fd, &status))
        return error_errno("cannot read");
    TRY(check_file_header(reader));
    uint64_t end = ret->file_size = (uint64_t)status.st_size;
    ret->sound_size = FILE_HEADER_SIZE;
    for (uint64_t offset = FILE_HEADER_SIZE; offset < end && ret->chunks.count < most_chunks;) {
        struct chunk chunk;
        TRY(find_header(reader, offset, end, &chunk));
        count_damage(ret, chunk.offset - offset);
        if (chunk.offset == end)
            break;
        bool is_sound;
        TRY(read_packed(reader, &chunk, &is_sound));
        offset = chunk.offset + CHUNK_HEADER_SIZE + chunk.packed_size;
        if (is_sound) {
            vec_push(&ret->chunks, chunk);
            ret->sound_size = offset;
        } else {
            count_damage(ret, MIN(offset, end) - chunk.offset);
        }
    }
    return NULL;
}
