#include "store/rank_folder.h"

#include <fcntl.h>

#include "store/rank_members.h"
#include "store/ranks.h"

struct slice {
    uint32_t member, number;
};

struct rank_folder {
    struct source source;
    char *path;
    int fd;
    progress_fn progress;
    struct rank_survey survey;
    struct rank_members members;

    VEC(struct slice) slices; /* of the current pass */
    struct record_pass *pass;
};

static struct error *open_slice(const void *context, size_t index, struct slice_storage *storage,
                                struct record_file *ret) {
    const struct rank_folder *folder = context;
    struct slice slice = folder->slices.at[index];
    TRY(rank_members_open(&folder->members, slice.member, storage, ret));
    record_pass_narrow(ret, slice.number, folder->members.list.at[slice.member].slice_count);
    return NULL;
}

static struct error *start(struct source *source, const struct query *query) {
    struct rank_folder *folder = (struct rank_folder *)source;
    record_pass_destroy(folder->pass);
    folder->slices.count = 0;
    for (uint32_t index = 0; index < folder->members.list.count; index++) {
        const struct rank_member *member = &folder->members.list.at[index];
        for (uint32_t i = 0; member->record_kinds & query->kinds && i < member->slice_count; i++)
            vec_push(&folder->slices, (struct slice){index, i});
    }
    folder->pass =
        record_pass_create((struct slicing){folder->slices.count, open_slice, folder}, query);
    return NULL;
}

static struct error *next(struct source *source, const struct batch **ret) {
    struct rank_folder *folder = (struct rank_folder *)source;
    struct error *error = record_pass_next(folder->pass, ret);
    if (!error && !*ret)
        return NULL;
    uint32_t member = folder->slices.at[record_pass_slice(folder->pass)].member;
    progress_tell(folder->progress, "reading ranks", member, folder->members.list.count);
    return error_wrap(error, "%s/%s", folder->path, folder->members.list.at[member].name);
}

static void destroy(struct source *source) {
    struct rank_folder *folder = (struct rank_folder *)source;
    record_pass_destroy(folder->pass);
    vec_free(&folder->slices);
    rank_members_deinit(&folder->members);
    rank_survey_deinit(&folder->survey);
    alloc_close(&folder->fd);
    free(folder->path);
    free(folder);
}

static struct error *load(struct rank_folder *folder, struct folder_share share) {
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        return error_errno("cannot open it");
    TRY(rank_survey_take(folder->fd, share, folder->progress, &folder->survey));
    TRY(rank_members_init(&folder->members, folder->fd, &folder->survey, folder->progress));
    folder->source.dict = folder->members.combination.dict;
    ranks_warn_of_missing(folder->source.dict);
    rank_survey_warn(&folder->survey, folder->source.dict);
    return NULL;
}

struct error *rank_folder_open(const char *path, struct folder_share share, progress_fn progress,
                               struct source **ret) {
    struct rank_folder *folder = xmalloc(sizeof *folder);
    *folder = (struct rank_folder){.source = {NULL, start, next, destroy},
                                   .path = xstrdup(path),
                                   .progress = progress,
                                   .members.guides = -1};
    struct error *error = error_wrap(load(folder, share), "%s", path);
    if (error)
        destroy(&folder->source);
    else
        *ret = &folder->source;
    return error;
}

struct error *rank_folder_list(const char *path, struct folder_share share, progress_fn progress,
                               struct dict *troubles, owned_text_list *ret) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot open %s", path);
    AUTO(rank_survey_deinit) struct rank_survey survey = {0};
    TRY(error_wrap(rank_survey_take(fd, share, progress, &survey), "%s", path));
    vec_each (name, &survey.names)
        vec_push(ret, xasprintf("%s/%s", path, *name));
    rank_survey_warn(&survey, troubles);
    return NULL;
}
