#include "import/perf_reader.h"

#include "import/perf_file.h"

enum {
    UNPACK_BYTES = 128 << 10,
};

void perf_reader_deinit(struct perf_reader *reader) {
    ZSTD_freeDStream(reader->zstd);
    buffer_deinit(&reader->unpacked);
}

static bool stop(struct perf_reader *reader, enum perf_ending ending) {
    reader->ending = ending;
    return false;
}

/* The size of the record with this header; 0 if it cannot be one. */
static size_t read_header(const char *bytes, uint32_t *type) {
    struct cursor header = cursor_over(bytes, PERF_HEADER_SIZE);
    *type = cursor_u32(&header);
    size_t size = cursor_u32(&header) >> 16;
    return *type && *type < USER_RECORD_END && size >= PERF_HEADER_SIZE ? size : 0;
}

static bool unpack_more(struct perf_reader *reader) {
    struct buffer *unpacked = &reader->unpacked;
    if (reader->unpacked_taken) {
        unpacked->count -= reader->unpacked_taken;
        memmove(unpacked->at, unpacked->at + reader->unpacked_taken, unpacked->count);
        reader->unpacked_taken = 0;
    }
    ZSTD_outBuffer room = {buffer_claim(unpacked, UNPACK_BYTES), UNPACK_BYTES, 0};
    size_t result = ZSTD_decompressStream(reader->zstd, &room, &reader->packed);
    unpacked->count -= room.size - room.pos;
    reader->may_hold_more = room.pos == room.size;
    return !ZSTD_isError(result) || stop(reader, ENDING_DAMAGED);
}

static bool next_unpacked(struct perf_reader *reader, struct perf_raw *ret) {
    for (;;) {
        size_t left = reader->unpacked.count - reader->unpacked_taken;
        if (left >= PERF_HEADER_SIZE) {
            const char *bytes = reader->unpacked.at + reader->unpacked_taken;
            size_t size = read_header(bytes, &ret->type);
            if (!size)
                return stop(reader, ENDING_DAMAGED);
            if (size <= left) {
                ret->at = bytes;
                ret->size = size;
                reader->unpacked_taken += size;
                return true;
            }
        }
        if ((reader->packed.pos == reader->packed.size && !reader->may_hold_more) ||
            !unpack_more(reader))
            return false;
    }
}

static bool next_stored(struct perf_reader *reader, struct perf_raw *ret) {
    struct stream *stream = reader->stream;
    uint64_t offset = reader->record_offset = stream_offset(stream);
    if (offset >= reader->end_offset || !stream_want(stream, PERF_HEADER_SIZE)) {
        bool is_due =
            reader->end_offset == UINT64_MAX ? !stream->left : offset >= reader->end_offset;
        bool is_within_record = reader->unpacked_taken < reader->unpacked.count;
        return stop(reader, is_due && !is_within_record ? ENDING_CLEAN : ENDING_CUT);
    }
    size_t size = read_header(stream->at, &ret->type);
    if (!size || size > reader->end_offset - offset)
        return stop(reader, ENDING_DAMAGED);
    if (!stream_want(stream, size))
        return stop(reader, ENDING_CUT);
    ret->at = stream->at;
    ret->size = size;
    stream_consume(stream, size);
    return true;
}

static bool begin_unpacking(struct perf_reader *reader, uint32_t type, struct cursor body) {
    if (type == USER_RECORD_COMPRESSED2)
        body = cursor_split(&body, cursor_u64(&body), 1);
    if (!reader->zstd && !(reader->zstd = ZSTD_createDStream()))
        alloc_failed();
    reader->packed = (ZSTD_inBuffer){body.at, body.left, 0};
    return !body.failed || stop(reader, ENDING_DAMAGED);
}

static bool take_payload(struct perf_reader *reader, uint64_t size, struct perf_raw *ret) {
    if (size > PERF_SECTION_LIMIT)
        return stop(reader, ENDING_DAMAGED);
    if (!stream_want(reader->stream, size))
        return stop(reader, ENDING_CUT);
    ret->at = reader->stream->at;
    ret->size = size;
    stream_consume(reader->stream, size);
    return true;
}

bool perf_reader_next(struct perf_reader *reader, struct perf_raw *ret) {
    while (!reader->ending) {
        if (reader->zstd && next_unpacked(reader, ret))
            return true;
        if (reader->ending || !next_stored(reader, ret))
            return false;
        if (ret->type < USER_RECORD_ATTR)
            return true;
        struct cursor body = cursor_over(ret->at, ret->size);
        cursor_bytes(&body, PERF_HEADER_SIZE);
        if (ret->type == USER_RECORD_TRACING_DATA)
            return take_payload(reader, cursor_u32(&body), ret);
        if (ret->type == USER_RECORD_COMPRESSED || ret->type == USER_RECORD_COMPRESSED2) {
            begin_unpacking(reader, ret->type, body);
        } else if (ret->type == USER_RECORD_AUXTRACE) {
            uint64_t size = cursor_u64(&body);
            reader->aux_bytes += size;
            if (!stream_skip(reader->stream, size))
                stop(reader, ENDING_CUT);
        } else {
            return true;
        }
    }
    return false;
}
