/* Checksums would stop every mutation, so an input that is not itself a recording gives the
 * contents of chunks, each after a kind (one byte) and a size (two), and is packed here. */
#include <sys/mman.h>

#include "base/file.h"
#include "store/merge.h"
#include "store/recording.h"

static void require(bool holds) {
    if (!holds)
        abort();
}

static void pack(int fd, struct cursor in) {
    AUTO(chunk_writer_deinit) struct chunk_writer out = {.fd = fd};
    require(!chunk_write_file_header(&out, FORMAT_RECORDING));
    while (in.left) {
        struct chunk chunk = {.kind = cursor_u8(&in), .record_kinds = KINDS_ALL};
        size_t size = cursor_u16(&in);
        size = MIN(size, in.left);
        buffer_bytes(&out.contents, cursor_bytes(&in, size), size);
        require(!chunk_write(&out, CHUNK_FAST_LEVEL, &chunk));
    }
}

static void check_dict(const struct dict *dict) {
    require(dict->origins.count > 0);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++)
        require(dict_stack_parent(dict, stack) < stack &&
                dict_stack_symbol(dict, stack) < dict->symbols.count);
    for (location_id location = 1; location < dict->locations.count; location++)
        require(dict->locations.at[location].key.outer < location);
    vec_each (process, &dict->processes)
        require(process->origin < dict->origins.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int fd = memfd_create("recording", 0);
    if (chunk_has_file_magic(data, size))
        require(file_write_all(fd, data, size));
    else
        pack(fd, cursor_over(data, size));
    struct source *source = NULL;
    error_destroy(recording_open(fd, "input", &source));
    if (!source)
        return 0;
    check_dict(source->dict);
    /* A merge follows every id of the dictionary and of the records. */
    struct merge *merge;
    require(!merge_create(NULL, &merge));
    error_destroy(merge_add(merge, source));
    merge_destroy(merge);
    source->destroy(source);
    return 0;
}
