#include "store/rank_folder.h"

#include <fcntl.h>

#include "store/combine.h"
#include "store/pool.h"
#include "store/rank_file.h"
#include "store/rank_survey.h"
#include "store/ranks.h"
#include "store/record_decoder.h"
#include "store/temp_file.h"

/* Folding only bounds the memory of a pass, and costs more time than it saves. */
enum {
    UNFOLDED_RECORDS = 1 << 15,
};

/* A file of the run. Members and the combination's parts go in step. */
struct member_file {
    const char *name;
    struct chunk guide; /* in `guides`: its list of chunks and its id map */
};

/* A pass over one file. */
struct reading {
    int fd;
    chunk_list chunks;
    struct id_map ids;
    struct record_decoder *decoder;
};

struct folded {
    struct batch batch;
    struct error *error;
};

struct rank_folder {
    struct source source;
    char *path;
    int fd;
    progress_fn progress;
    struct rank_survey survey;
    struct combination combination;
    VEC(struct member_file) members;
    struct chunk_writer guides;

    /* The current pass: by the pool if it folds, else by `reading`. */
    struct query query;
    size_t next_member;
    struct pool *pool;
    struct folded *folded;
    struct reading *reading;
};

static struct error *write_guide(struct chunk_writer *out, const struct recording *recording,
                                 struct chunk *ret) {
    const chunk_list *chunks = &recording->index.chunks;
    buffer_varint(&out->contents, chunks->count);
    buffer_bytes(&out->contents, chunks->at, chunks->count * sizeof *chunks->at);
    for (size_t i = 0; i < COUNT_OF(record_tables); i++) {
        const u32_list *ids = &recording->ids.tables[record_tables[i]];
        buffer_varint(&out->contents, ids->count);
        int64_t previous = 0;
        vec_each (id, ids) {
            buffer_zigzag(&out->contents, *id - previous);
            previous = *id;
        }
    }
    return temp_file_explain(chunk_write(out, CHUNK_FAST_LEVEL, ret));
}

static struct error *read_guide(int fd, const struct chunk *guide, struct reading *ret) {
    AUTO(chunk_reader_deinit) struct chunk_reader reader = {.fd = fd};
    TRY(temp_file_explain(chunk_read(&reader, guide)));
    struct cursor in = cursor_over(reader.contents.at, reader.contents.count);
    vec_extend(&ret->chunks, cursor_varint(&in));
    vec_each (chunk, &ret->chunks)
        memcpy(chunk, cursor_bytes(&in, sizeof *chunk), sizeof *chunk);
    for (size_t i = 0; i < COUNT_OF(record_tables); i++) {
        u32_list *ids = &ret->ids.tables[record_tables[i]];
        vec_extend(ids, cursor_varint(&in));
        int64_t previous = 0;
        vec_each (id, ids)
            *id = (uint32_t)(previous += cursor_zigzag(&in));
    }
    return NULL;
}

static void reading_destroy(struct reading *reading) {
    if (!reading)
        return;
    alloc_close(&reading->fd);
    vec_free(&reading->chunks);
    id_map_deinit(&reading->ids);
    record_decoder_destroy(reading->decoder);
    free(reading);
}

/* Destroy `*ret` also on failure. */
static struct error *reading_create(const struct rank_folder *folder, size_t index,
                                    struct reading **ret) {
    struct reading *reading = *ret = xcalloc(1, sizeof *reading);
    TRY(rank_file_open(folder->fd, folder->members.at[index].name, &reading->fd));
    TRY(read_guide(folder->guides.fd, &folder->members.at[index].guide, reading));
    struct record_file file = {reading->fd, &reading->chunks, &reading->ids, folder->source.dict,
                               folder->combination.parts.at[index].shift_ns};
    reading->decoder = record_decoder_create();
    record_decoder_start(reading->decoder, &file, &folder->query);
    return NULL;
}

struct fold_entry {
    struct {
        uint32_t thread, comm, event, stack;
    } key;
    uint32_t record; /* its index, plus 1 */
};

static struct error *fold_samples(struct record_decoder *decoder, struct batch *ret) {
    AUTO(map_free) MAP(struct fold_entry) entries = {0};
    for (const struct batch *batch;;) {
        TRY(record_decoder_next(decoder, &batch));
        if (!batch)
            return NULL;
        bool is_worth_it = ret->records.count >= UNFOLDED_RECORDS;
        vec_each (sample, &batch->records) {
            if (!is_worth_it) {
                vec_push(&ret->records, *sample);
                continue;
            }
            struct fold_entry *entry =
                map_put(&entries, sample->thread, sample->comm, sample->event, sample->stack);
            struct record *sum = entry->record ? &ret->records.at[entry->record - 1] : NULL;
            if (sum && sample->count <= UINT32_MAX - sum->count) {
                sum->count += sample->count;
                sum->weight += sample->weight;
                sum->cpu = NO_CPU;
            } else {
                vec_push(&ret->records, *sample);
                entry->record = (uint32_t)ret->records.count;
            }
        }
    }
}

static void *fold_member(void *context, size_t index) {
    struct folded *folded = xcalloc(1, sizeof *folded);
    struct reading *reading;
    folded->error = reading_create(context, index, &reading);
    if (!folded->error)
        folded->error = fold_samples(reading->decoder, &folded->batch);
    reading_destroy(reading);
    return folded;
}

static void folded_destroy(void *result) {
    struct folded *folded = result;
    if (!folded)
        return;
    batch_deinit(&folded->batch);
    error_destroy(folded->error);
    free(folded);
}

static void end_pass(struct rank_folder *folder) {
    pool_destroy(folder->pool);
    folded_destroy(folder->folded);
    reading_destroy(folder->reading);
    folder->pool = NULL;
    folder->folded = NULL;
    folder->reading = NULL;
}

static struct error *start(struct source *source, const struct query *query) {
    struct rank_folder *folder = (struct rank_folder *)source;
    end_pass(folder);
    folder->query = *query;
    folder->next_member = 0;
    if (query->fold && query->kinds == KIND(RECORD_SAMPLE))
        folder->pool = pool_create(
            (struct pool_work){folder->members.count, fold_member, folded_destroy, folder});
    return NULL;
}

static struct error *next_folded(struct rank_folder *folder, const struct batch **ret) {
    folded_destroy(folder->folded);
    folder->folded = pool_next(folder->pool);
    if (!folder->folded)
        return NULL;
    folder->next_member++;
    *ret = &folder->folded->batch;
    struct error *error = folder->folded->error;
    folder->folded->error = NULL;
    return error;
}

static struct error *next_in_order(struct rank_folder *folder, const struct batch **ret) {
    for (;;) {
        if (folder->reading)
            TRY(record_decoder_next(folder->reading->decoder, ret));
        if (*ret || folder->next_member == folder->members.count)
            return NULL;
        reading_destroy(folder->reading);
        TRY(reading_create(folder, folder->next_member++, &folder->reading));
    }
}

static struct error *next(struct source *source, const struct batch **ret) {
    struct rank_folder *folder = (struct rank_folder *)source;
    progress_tell(folder->progress, "reading ranks", folder->next_member, folder->members.count);
    *ret = NULL;
    struct error *error = folder->pool ? next_folded(folder, ret) : next_in_order(folder, ret);
    return error ? error_wrap(error, "%s/%s", folder->path,
                              folder->members.at[folder->next_member - 1].name)
                 : NULL;
}

static void destroy(struct source *source) {
    struct rank_folder *folder = (struct rank_folder *)source;
    end_pass(folder);
    alloc_close(&folder->fd);
    alloc_close(&folder->guides.fd);
    chunk_writer_deinit(&folder->guides);
    rank_survey_deinit(&folder->survey);
    combination_deinit(&folder->combination);
    vec_free(&folder->members);
    free(folder->path);
    free(folder);
}

/* Makes the recording's ids lead from its file straight to the combined dictionary. */
static void combine(struct combination *combination, struct recording *recording) {
    AUTO(id_map_deinit) struct id_map combined;
    id_map_init(&combined);
    combination_add(combination, recording->dict, &combined);
    for (size_t i = 0; i < COUNT_OF(record_tables); i++) {
        enum table_kind table = record_tables[i];
        vec_each (id, &recording->ids.tables[table]) {
            if (table != TABLE_COMMS)
                *id = id_map_get(&combined, table, *id);
            else if (*id != NO_ID)
                *id = dict_add_string(combination->dict, dict_text(recording->dict, *id));
        }
    }
}

static struct error *add_member(struct rank_folder *folder, const char *name,
                                struct rank_file *file) {
    if (file->error) {
        rank_survey_note(&folder->survey, TROUBLE_UNREADABLE, name, file->error);
        file->error = NULL;
        return NULL;
    }
    if (!file->recording.is_closed)
        rank_survey_note(&folder->survey, TROUBLE_CUT_OFF, name, NULL);
    if (recording_is_damaged(&file->recording))
        rank_survey_note(&folder->survey, TROUBLE_DAMAGED, name, NULL);
    combine(&folder->combination, &file->recording);
    vec_push(&folder->members, (struct member_file){.name = name});
    return write_guide(&folder->guides, &file->recording, &vec_last(&folder->members)->guide);
}

static void *load_member(void *context, size_t index) {
    const struct rank_folder *folder = context;
    return rank_file_load(folder->fd, folder->survey.names.at[index], recording_load);
}

static struct error *load(struct rank_folder *folder) {
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        return error_errno("cannot open it");
    TRY(rank_survey_take(folder->fd, folder->progress, &folder->survey));
    TRY(temp_file_create(&folder->guides.fd));
    const owned_text_list *names = &folder->survey.names;
    struct pool *pool =
        pool_create((struct pool_work){names->count, load_member, rank_file_destroy, folder});
    struct error *error = NULL;
    for (size_t i = 0; i < names->count && !error; i++) {
        progress_tell(folder->progress, "reading names", i, names->count);
        struct rank_file *file = pool_next(pool);
        error = add_member(folder, names->at[i], file);
        rank_file_destroy(file);
    }
    pool_destroy(pool);
    TRY(error);
    if (!folder->members.count)
        return error_new("no file of its run can be read, such as %s",
                         *vec_last(&folder->survey.troubles[TROUBLE_UNREADABLE]));
    combination_align(&folder->combination);
    ranks_warn_of_missing(folder->source.dict);
    rank_survey_warn(&folder->survey, folder->source.dict);
    return NULL;
}

struct error *rank_folder_open(const char *path, progress_fn progress, struct source **ret) {
    struct rank_folder *folder = xmalloc(sizeof *folder);
    struct dict *dict = dict_create();
    *folder = (struct rank_folder){.source = {dict, start, next, destroy},
                                   .path = xstrdup(path),
                                   .progress = progress,
                                   .combination = {dict},
                                   .guides = {.fd = -1}};
    struct error *error = error_wrap(load(folder), "%s", path);
    if (error)
        destroy(&folder->source);
    else
        *ret = &folder->source;
    return error;
}
