#include "store/merge.h"

#include "store/combine.h"
#include "store/spool.h"
#include "store/writer.h"

/* The common clock is known only after the last source, so the records wait in a spool. */
struct merge {
    struct combination combination;
    struct spool *spool;
    struct source *spooled; /* once set, it owns the dictionary */
    u64_list record_ends;   /* for each part, the number of records up to its end */
    u64_list stack_samples;
    uint64_t record_count;
    struct batch batch;
    progress_fn progress;
};

static const struct query query_everything = {.kinds = KINDS_ALL, .to_ns = UINT64_MAX};

struct error *merge_create(progress_fn progress, struct merge **ret) {
    struct merge *merge = xmalloc(sizeof *merge);
    *merge = (struct merge){.combination = {dict_create()}, .progress = progress};
    struct error *error = spool_create(merge->combination.dict, &merge->spool);
    if (error)
        merge_destroy(merge);
    else
        *ret = merge;
    return error;
}

void merge_destroy(struct merge *merge) {
    if (!merge)
        return;
    if (merge->spooled) {
        merge->spooled->destroy(merge->spooled);
        merge->combination.dict = NULL;
    }
    spool_destroy(merge->spool);
    combination_deinit(&merge->combination);
    vec_free(&merge->record_ends);
    vec_free(&merge->stack_samples);
    vec_free(&merge->batch.records);
    free(merge);
}

struct dict *merge_dict(struct merge *merge) {
    return merge->combination.dict;
}

/* Fetches a batch whose records may be changed; its values stay borrowed. NULL at the end. */
static struct error *next_copy(struct merge *merge, struct source *source, struct batch **ret) {
    const struct batch *batch;
    *ret = NULL;
    TRY(source->next(source, &batch));
    if (!batch)
        return NULL;
    *ret = &merge->batch;
    merge->batch.values = batch->values;
    merge->batch.texts = batch->texts;
    merge->batch.records.count = 0;
    vec_each (record, &batch->records)
        vec_push(&merge->batch.records, *record);
    return NULL;
}

struct error *merge_add(struct merge *merge, struct source *source) {
    AUTO(id_map_deinit) struct id_map ids;
    id_map_init(&ids);
    combination_add(&merge->combination, source->dict, &ids);
    struct sink *sink = spool_sink(merge->spool);
    TRY(source->start(source, &query_everything));
    for (struct batch *batch;;) {
        TRY(next_copy(merge, source, &batch));
        if (!batch)
            break;
        vec_each (record, &batch->records)
            combination_translate(&merge->combination, source->dict, &ids, record);
        dict_count_stacks(merge->combination.dict, batch, &merge->stack_samples);
        merge->record_count += batch->records.count;
        TRY(sink->add(sink, batch));
    }
    vec_push(&merge->record_ends, merge->record_count);
    return NULL;
}

const u64_list *merge_stack_samples(const struct merge *merge) {
    return &merge->stack_samples;
}

static struct error *write_records(struct merge *merge, struct sink *sink) {
    TRY(merge->spooled->start(merge->spooled, &query_everything));
    size_t part = 0;
    for (uint64_t done = 0;;) {
        struct batch *batch;
        TRY(next_copy(merge, merge->spooled, &batch));
        if (!batch)
            return NULL;
        vec_each (record, &batch->records) {
            while (done == merge->record_ends.at[part])
                part++;
            record->time_ns += merge->combination.parts.at[part].shift_ns;
            done++;
        }
        TRY(sink->add(sink, batch));
        progress_tell(merge->progress, "writing", done, merge->record_count);
    }
}

struct error *merge_write(struct merge *merge, int fd) {
    combination_align(&merge->combination);
    TRY(spool_into_source(merge->spool, &merge->spooled));
    struct store_writer *writer = NULL;
    TRY(store_writer_create(fd, merge->combination.dict, &writer));
    struct error *error = write_records(merge, store_writer_sink(writer));
    error = error ? error : store_writer_finish(writer);
    store_writer_destroy(writer);
    return error;
}
