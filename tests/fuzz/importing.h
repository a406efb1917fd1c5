/* Runs an importer over bytes, and checks that each record refers only to what is defined. */
#pragma once
#include <assert.h>
#include <sys/mman.h>

#include "base/file.h"
#include "import/import.h"

struct checking_sink {
    struct sink sink;
    const struct dict *dict;
};

static struct error *check_batch(struct sink *sink, const struct batch *batch) {
    const struct dict *dict = ((struct checking_sink *)sink)->dict;
    vec_each (record, &batch->records) {
        assert(record->thread < dict->threads.count && record->stack < dict->stacks.count);
        assert(record->comm < strtab_count(&dict->strings));
        if (record->kind == RECORD_SAMPLE)
            assert(record->event < dict->events.count);
        if (record->kind == RECORD_HIT)
            assert(record->point < dict->points.count &&
                   record->first_value + dict->points.at[record->point].fields.count <=
                       batch->values.count);
    }
    return NULL;
}

static void import_bytes(struct error *(*importer)(const struct import *), const uint8_t *bytes,
                         size_t size) {
    AUTO_CLOSE int fd = memfd_create("input", 0);
    if (!file_write_all(fd, bytes, size) || lseek(fd, 0, SEEK_SET))
        abort();
    AUTO(stream_deinit) struct stream stream;
    stream_init(&stream, fd, NULL);
    struct dict *dict = dict_create();
    struct checking_sink sink = {{check_batch}, dict};
    error_destroy(importer(&(struct import){&stream, dict, &sink.sink}));
    dict_destroy(dict);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
