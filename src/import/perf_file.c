#include "import/perf_file.h"

#include "import/import.h"

enum {
    EXTENT_SIZE = 16,
    HEADER_SIZE = 104,
};

struct file {
    int fd;
    uint64_t size;
};

static struct perf_extent read_extent(struct cursor *bytes) {
    uint64_t offset = cursor_u64(bytes);
    return (struct perf_extent){offset, cursor_u64(bytes)};
}

/* The cursor borrows from `storage`. It has failed if the file does not hold the section. */
static struct cursor load(struct file file, struct perf_extent extent, struct buffer *storage) {
    storage->count = 0;
    if (extent.offset > file.size || extent.size > file.size - extent.offset ||
        extent.size > PERF_SECTION_LIMIT)
        return (struct cursor){.failed = true};
    char *bytes = buffer_claim(storage, extent.size);
    if (pread(file.fd, bytes, extent.size, (off_t)extent.offset) != (ssize_t)extent.size)
        return (struct cursor){.failed = true};
    return cursor_over(bytes, extent.size);
}

static struct error *read_attrs(struct file file, struct perf_extent extent, uint64_t entry_size,
                                struct perf_meta *meta) {
    AUTO(buffer_deinit) struct buffer storage = {0}, id_storage = {0};
    struct cursor entries = load(file, extent, &storage);
    if (!entries.left || entry_size < PERF_ATTR_SIZE_VER0 + EXTENT_SIZE ||
        entries.left % entry_size)
        return error_new("the list of events in this perf.data file is damaged or cut off");
    if (entries.left / entry_size > IMPORT_EVENT_LIMIT)
        return error_new("has more than the limit of %d events", IMPORT_EVENT_LIMIT);
    uint64_t id_bytes = 0;
    while (entries.left) {
        struct cursor attr = cursor_split(&entries, entry_size - EXTENT_SIZE, 1);
        struct cursor ids = load(file, read_extent(&entries), &id_storage);
        id_bytes += ids.left;
        if (ids.failed || id_bytes > file.size || !perf_meta_add_attr(meta, attr, ids))
            return error_new("the event ids in this perf.data file are damaged or cut off");
    }
    return NULL;
}

/* A table of extents follows the records, with one entry for each bit that is set. */
static void read_features(struct file file, uint64_t table_offset, uint64_t bits,
                          struct perf_meta *meta) {
    AUTO(buffer_deinit) struct buffer storage = {0};
    bool intact = true;
    for (; bits; bits &= bits - 1, table_offset += EXTENT_SIZE) {
        unsigned feature = (unsigned)__builtin_ctzll(bits);
        if (!perf_meta_uses_feature(feature))
            continue;
        struct cursor entry = load(file, (struct perf_extent){table_offset, EXTENT_SIZE}, &storage);
        struct cursor bytes = load(file, read_extent(&entry), &storage);
        /* perf leaves a section empty when it has nothing to say. */
        bool is_flag = feature == FEATURE_STAT;
        intact &= !entry.failed && !bytes.failed &&
                  ((!bytes.left && !is_flag) || perf_meta_add_feature(meta, feature, bytes));
    }
    if (!intact)
        dict_warn(meta->dict, "the end of the file is damaged or cut off: event names, build ids "
                              "and tracepoint formats may be missing");
}

struct error *perf_file_read(int fd, uint64_t file_size, struct perf_meta *meta,
                             struct perf_extent *ret) {
    struct file file = {fd, file_size};
    AUTO(buffer_deinit) struct buffer storage = {0};
    struct cursor header = load(file, (struct perf_extent){0, HEADER_SIZE}, &storage);
    cursor_u64(&header); /* the magic */
    uint64_t header_size = cursor_u64(&header), entry_size = cursor_u64(&header);
    struct perf_extent attrs = read_extent(&header);
    *ret = read_extent(&header);
    read_extent(&header); /* the names of tracepoints, which their formats have too */
    uint64_t features = header_size >= HEADER_SIZE ? cursor_u64(&header) : 0;
    if (header.failed || ret->offset < PERF_PIPE_HEADER_SIZE || ret->offset > file_size ||
        ret->size > INT64_MAX)
        return error_new("the header of this perf.data file is damaged or cut off");
    TRY(read_attrs(file, attrs, entry_size, meta));
    if (ret->size)
        read_features(file, ret->offset + ret->size, features, meta);
    return NULL;
}
