#include "store/rank_members.h"

#include <errno.h>
#include <stdatomic.h>

#include "store/pool.h"
#include "store/rank_file.h"
#include "store/temp_file.h"

enum {
    MOST_GROUP_FILES = 1024, /* progress is told between groups */
};

struct loading {
    struct rank_members *members;
    const owned_text_list *names;
    size_t group_count;
    atomic_uint_least64_t guides_size;
};

/* A row of files, as one thread combines them. */
struct group {
    struct combination combination;
    VEC(struct rank_member) members;
    struct rank_survey troubles;
    struct error *error;
};

static void group_deinit(void *result) {
    struct group *group = result;
    combination_deinit(&group->combination);
    vec_free(&group->members);
    rank_survey_deinit(&group->troubles);
    error_destroy(group->error);
    *group = (struct group){0};
}

static void encode_guide(const struct recording *recording, struct buffer *out) {
    const chunk_list *chunks = &recording->index.chunks;
    buffer_varint(out, chunks->count);
    buffer_bytes(out, chunks->at, chunks->count * sizeof *chunks->at);
    for (size_t i = 0; i < COUNT_OF(record_tables); i++) {
        const u32_list *ids = &recording->ids.tables[record_tables[i]];
        buffer_varint(out, ids->count);
        buffer_bytes(out, ids->at, ids->count * sizeof *ids->at);
    }
}

static void decode_guide(const struct id_map *group_ids, struct slice_storage *storage) {
    struct cursor in = cursor_over(storage->bytes.at, storage->bytes.count);
    storage->chunks.count = 0;
    vec_extend(&storage->chunks, cursor_varint(&in));
    vec_each (chunk, &storage->chunks)
        memcpy(chunk, cursor_bytes(&in, sizeof *chunk), sizeof *chunk);
    for (size_t i = 0; i < COUNT_OF(record_tables); i++) {
        u32_list *ids = &storage->ids.tables[record_tables[i]];
        ids->count = 0;
        vec_extend(ids, cursor_varint(&in));
        vec_each (id, ids)
            *id = id_map_get(group_ids, record_tables[i], cursor_u32(&in));
    }
}

static struct error *write_guide(struct loading *loading, const struct recording *recording,
                                 struct rank_member *member) {
    AUTO(buffer_deinit) struct buffer guide = {0};
    encode_guide(recording, &guide);
    member->guide_size = guide.count;
    member->guide_offset = atomic_fetch_add(&loading->guides_size, guide.count);
    errno = ENOSPC; /* if only a part is written */
    if (pwrite(loading->members->guides, guide.at, guide.count, (off_t)member->guide_offset) !=
        (ssize_t)guide.count)
        return temp_file_explain(error_errno("cannot write"));
    return NULL;
}

/* Straight into the group's dictionary, where most of it is already. */
static struct error *add_code(struct recording_loader *loader, struct combination *combination,
                              struct recording *recording) {
    AUTO(id_map_deinit) struct id_map combined;
    id_map_init(&combined);
    combination_add_images(combination, recording->dict, &combined);
    vec_each (id, &recording->ids.tables[TABLE_IMAGES])
        *id = id_map_get(&combined, TABLE_IMAGES, *id);
    return dict_decoder_read(loader->decoder, DICT_SHARED_CODE, combination->dict, &recording->ids);
}

/* Afterwards all the ids that records use lead to the group's dictionary. */
static void add_the_rest(struct combination *combination, struct recording *recording) {
    static const enum table_kind tables[] = {TABLE_THREADS, TABLE_EVENTS, TABLE_POINTS};
    AUTO(id_map_deinit) struct id_map combined;
    id_map_init(&combined);
    combination_add(combination, recording->dict, &combined);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        vec_each (id, &recording->ids.tables[tables[i]])
            *id = id_map_get(&combined, tables[i], *id);
    vec_each (id, &recording->ids.tables[TABLE_COMMS])
        if (*id != NO_ID)
            *id = dict_add_string(combination->dict, dict_text(recording->dict, *id));
}

static struct error *add_file(struct loading *loading, struct recording_loader *loader,
                              struct group *group, const char *name) {
    AUTO(recording_deinit) struct recording recording = {0};
    struct error *error =
        rank_file_load(loader, loading->members->folder, name, DICT_WITHOUT_CODE, &recording);
    error = error ? error : add_code(loader, &group->combination, &recording);
    if (error) {
        rank_survey_note(&group->troubles, TROUBLE_UNREADABLE, name, error);
        return NULL;
    }
    if (!recording.is_closed)
        rank_survey_note(&group->troubles, TROUBLE_CUT_OFF, name, NULL);
    if (recording_is_damaged(&recording))
        rank_survey_note(&group->troubles, TROUBLE_DAMAGED, name, NULL);
    add_the_rest(&group->combination, &recording);
    struct rank_member member = {name};
    TRY(write_guide(loading, &recording, &member));
    vec_each (chunk, &recording.index.chunks)
        member.record_kinds |= chunk->record_kinds;
    member.slice_count = record_pass_slice_count(&recording.index.chunks, member.guide_size);
    vec_push(&group->members, member);
    return NULL;
}

static void load_group(void *context, size_t index, void *result) {
    struct loading *loading = context;
    struct group *group = result;
    size_t count = loading->names->count, end = count * (index + 1) / loading->group_count;
    group->combination.dict = dict_create();
    AUTO(recording_loader_deinit) struct recording_loader loader = {0};
    for (size_t i = count * index / loading->group_count; i < end && !group->error; i++)
        group->error = add_file(loading, &loader, group, loading->names->at[i]);
}

/* Leaves the group empty. A guide's thread names are ids of its group's strings. */
static struct error *take_group(struct rank_members *members, struct group *group,
                                struct rank_survey *survey) {
    struct id_map ids;
    id_map_init(&ids);
    combination_absorb(&members->combination, &group->combination, &ids);
    const struct dict *dict = group->combination.dict;
    for (string_id string = 0; string < strtab_count(&dict->strings); string++)
        id_map_set(&ids, TABLE_COMMS, string,
                   dict_add_string(members->combination.dict, dict_text(dict, string)));
    vec_each (member, &group->members) {
        member->group = (uint32_t)members->group_ids.count;
        vec_push(&members->list, *member);
    }
    vec_push(&members->group_ids, ids);
    for (enum rank_trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
        vec_each (name, &group->troubles.troubles[trouble])
            rank_survey_note(survey, trouble, *name, NULL);
    struct error *error = group->error;
    group->error = NULL;
    group_deinit(group);
    return error;
}

struct error *rank_members_init(struct rank_members *members, int folder,
                                struct rank_survey *survey, progress_fn progress) {
    *members = (struct rank_members){folder, {dict_create()}, .guides = -1};
    TRY(temp_file_create(&members->guides));
    size_t count = survey->names.count;
    struct loading loading = {members, &survey->names,
                              MIN(count, roundup(howmany(count, MOST_GROUP_FILES), pool_width()))};
    struct pool *pool = pool_create((struct pool_work){loading.group_count, sizeof(struct group),
                                                       load_group, group_deinit, &loading});
    struct error *error = NULL;
    for (size_t i = 0; i < loading.group_count && !error; i++) {
        progress_tell(progress, "reading names", members->list.count, count);
        error = take_group(members, pool_next(pool), survey);
    }
    pool_destroy(pool);
    TRY(error);
    if (!members->list.count)
        return error_new("no file of its run can be read, such as %s",
                         *vec_last(&survey->troubles[TROUBLE_UNREADABLE]));
    combination_align(&members->combination);
    return NULL;
}

void rank_members_deinit(struct rank_members *members) {
    combination_deinit(&members->combination);
    vec_free(&members->list);
    vec_each (ids, &members->group_ids)
        id_map_deinit(ids);
    vec_free(&members->group_ids);
    alloc_close(&members->guides);
}

struct error *rank_members_open(const struct rank_members *members, size_t index,
                                struct slice_storage *storage, struct record_file *ret) {
    const struct rank_member *member = &members->list.at[index];
    TRY(rank_file_open(members->folder, member->name, &storage->fd));
    storage->bytes.count = 0;
    if (pread(members->guides, buffer_claim(&storage->bytes, member->guide_size),
              member->guide_size, (off_t)member->guide_offset) != (ssize_t)member->guide_size)
        return temp_file_explain(error_errno("cannot read"));
    decode_guide(&members->group_ids.at[member->group], storage);
    *ret = (struct record_file){
        storage->fd,   storage->chunks.at,        storage->chunks.count,
        &storage->ids, members->combination.dict, members->combination.parts.at[index].shift_ns};
    return NULL;
}
