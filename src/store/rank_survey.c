#include "store/rank_survey.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/text.h"
#include "model/summary.h"
#include "store/job_folder.h"
#include "store/pool.h"
#include "store/rank_file.h"

enum {
    NAMES_SHOWN = 8,
};

struct job {
    struct {
        string_id id;
        uint32_t rank_count, is_summary;
    } key;
    size_t found;
    uint64_t start_realtime_ns;
};

struct candidate {
    const char *name;
    uint64_t size;
    uint32_t job;   /* an index */
    u32_list ranks; /* a merged file has several; a file of no job has none */
};

struct surveyor {
    int folder;
    owned_text_list names;
    struct strtab job_ids;
    MAP(struct job) jobs;
    VEC(struct candidate) candidates;
};

static void surveyor_deinit(struct surveyor *surveyor) {
    text_list_free(&surveyor->names);
    strtab_deinit(&surveyor->job_ids);
    map_free(&surveyor->jobs);
    vec_each (candidate, &surveyor->candidates)
        vec_free(&candidate->ranks);
    vec_free(&surveyor->candidates);
}

void rank_survey_deinit(struct rank_survey *survey) {
    text_list_free(&survey->names);
    for (enum rank_trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
        text_list_free(&survey->troubles[trouble]);
}

void rank_survey_note(struct rank_survey *survey, enum rank_trouble trouble, const char *name,
                      struct error *cause) {
    vec_push(&survey->troubles[trouble],
             cause ? xasprintf("%s (%s)", name, cause->message) : xstrdup(name));
    error_destroy(cause);
}

static char *list_names(const owned_text_list *names) {
    AUTO(buffer_deinit) struct buffer list = {0};
    for (size_t i = 0; i < MIN(names->count, NAMES_SHOWN); i++)
        buffer_printf(&list, "%s%s", i ? ", " : "", names->at[i]);
    if (names->count > NAMES_SHOWN)
        buffer_printf(&list, " and %zu more", names->count - NAMES_SHOWN);
    return xstrdup(buffer_string(&list));
}

void rank_survey_warn(const struct rank_survey *survey, struct dict *dict) {
    static const char *const words[TROUBLE_COUNT] = {
        [TROUBLE_UNREADABLE] = "left out as unreadable",
        [TROUBLE_OTHER_RUN] = "left out as from another run",
        [TROUBLE_OTHER_JOB] = "left out as other jobs, each in its own subfolder",
        [TROUBLE_DUPLICATE] = "left out as a duplicate of another file's rank",
        [TROUBLE_CUT_OFF] = "cut off by a kill, a full disk or a bad copy, and counted up to there",
        [TROUBLE_DAMAGED] = "damaged, so that records may be missing and names unknown",
    };
    for (enum rank_trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
        AUTO_FREE char *list = list_names(&survey->troubles[trouble]);
        if (*list)
            dict_warn(dict, "%s: %s", words[trouble], list);
    }
}

static int is_listed(const struct dirent *entry) {
    return entry->d_name[0] != '.' && !text_ends_with(entry->d_name, ".old");
}

static int is_named_as_recording(const struct dirent *entry) {
    return is_listed(entry) && text_ends_with(entry->d_name, RECORDING_SUFFIX);
}

static struct error *list_folder(int folder, struct folder_share share, owned_text_list *ret,
                                 size_t *total) {
    struct dirent **entries;
    int count = scandirat(folder, ".", &entries, share.count ? is_named_as_recording : is_listed,
                          versionsort);
    if (count < 0)
        return error_errno("cannot list it");
    *total = (size_t)count;
    for (size_t i = 0; i < *total; i++) {
        if (i * share.count / *total == share.index)
            vec_push(ret, xstrdup(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return NULL;
}

bool rank_survey_is_spare(const char *path, struct folder_share share) {
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO(text_list_free) owned_text_list names = {0};
    size_t total = 0;
    error_destroy(list_folder(folder, share, &names, &total));
    return total && !names.count;
}

struct peeked {
    struct recording_loader loader;
    struct recording recording;
    struct error *error;
};

static void peeked_deinit(void *result) {
    struct peeked *file = result;
    recording_loader_deinit(&file->loader);
    recording_deinit(&file->recording);
    error_destroy(file->error);
}

static void peek(void *context, size_t index, void *result) {
    const struct surveyor *surveyor = context;
    struct peeked *file = result;
    error_destroy(file->error);
    file->error = rank_file_load(&file->loader, surveyor->folder, surveyor->names.at[index],
                                 DICT_ORIGINS, &file->recording);
}

static void add_candidate(struct surveyor *surveyor, const char *name,
                          const struct recording *recording) {
    const struct dict *dict = recording->dict;
    const struct origin *first = &dict->origins.at[0];
    struct candidate candidate = {.name = name, .size = recording->index.file_size};
    vec_each (origin, &dict->origins)
        if (origin->rank >= 0)
            vec_push(&candidate.ranks, (uint32_t)origin->rank);
    candidate.job =
        map_intern(&surveyor->jobs, strtab_add(&surveyor->job_ids, dict_text(dict, first->job)),
                   first->rank_count, summary_is(dict));
    struct job *job = &surveyor->jobs.at[candidate.job];
    job->found += candidate.ranks.count;
    job->start_realtime_ns = MAX(job->start_realtime_ns, first->start_realtime_ns);
    vec_push(&surveyor->candidates, candidate);
}

/* Logs and the like may lie there too, so only a file named as a recording is expected to be one.
 */
static void find_candidates(struct surveyor *surveyor, progress_fn progress,
                            struct rank_survey *survey) {
    struct pool *pool = pool_create((struct pool_work){surveyor->names.count, sizeof(struct peeked),
                                                       peek, peeked_deinit, surveyor});
    vec_each (name, &surveyor->names) {
        struct peeked *file = pool_next(pool);
        if (!file->error) {
            add_candidate(surveyor, *name, &file->recording);
        } else if (text_ends_with(*name, RECORDING_SUFFIX)) {
            rank_survey_note(survey, TROUBLE_UNREADABLE, *name, file->error);
            file->error = NULL;
        } else if (job_folder_is_displaced(surveyor->folder, *name)) {
            rank_survey_note(survey, TROUBLE_OTHER_JOB, *name, NULL);
        }
        progress_tell(progress, "finding ranks", (uint64_t)(name - surveyor->names.at),
                      surveyor->names.count);
    }
    pool_destroy(pool);
}

static double share_found(const struct job *job) {
    return job->found ? (double)job->found / (double)MAX(job->key.rank_count, job->found) : 0;
}

static const struct job *choose_job(const struct surveyor *surveyor) {
    const struct job *best = surveyor->jobs.at;
    vec_each (job, &surveyor->jobs) {
        int order = COMPARE(share_found(job), share_found(best));
        order = order ? order : COMPARE(job->found, best->found);
        if (order ? order > 0 : job->start_realtime_ns > best->start_realtime_ns)
            best = job;
    }
    return best;
}

/* By rank; among duplicates the fullest comes first, and then the one not named as a copy. */
static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    int order = COMPARE(a->ranks.count ? a->ranks.at[0] : 0, b->ranks.count ? b->ranks.at[0] : 0);
    order = order ? order : COMPARE(b->size, a->size);
    order = order ? order
                  : COMPARE(text_starts_with(b->name, "rank-"), text_starts_with(a->name, "rank-"));
    order = order ? order : COMPARE(strlen(a->name), strlen(b->name));
    return order ? order : strcmp(a->name, b->name);
}

struct taken_rank {
    uint32_t key;
};

static void choose_files(struct surveyor *surveyor, uint32_t job, struct rank_survey *survey) {
    AUTO(map_free) MAP(struct taken_rank) taken = {0};
    vec_sort(&surveyor->candidates, compare_candidates);
    vec_each (candidate, &surveyor->candidates) {
        bool is_duplicate = false;
        vec_each (rank, &candidate->ranks)
            is_duplicate |= map_get(&taken, *rank) != NULL;
        if (candidate->job != job || !candidate->ranks.count) {
            rank_survey_note(survey, TROUBLE_OTHER_RUN, candidate->name, NULL);
        } else if (is_duplicate) {
            rank_survey_note(survey, TROUBLE_DUPLICATE, candidate->name, NULL);
        } else {
            vec_push(&survey->names, xstrdup(candidate->name));
            vec_each (rank, &candidate->ranks)
                map_put(&taken, *rank);
        }
    }
}

struct error *rank_survey_take(int folder, struct folder_share share, progress_fn progress,
                               struct rank_survey *ret) {
    AUTO(surveyor_deinit) struct surveyor surveyor = {.folder = folder};
    TRY(list_folder(folder, share, &surveyor.names, &(size_t){0}));
    find_candidates(&surveyor, progress, ret);
    if (!surveyor.candidates.count) {
        AUTO_FREE char *unreadable = list_names(&ret->troubles[TROUBLE_UNREADABLE]);
        return *unreadable ? error_new("no recording in this folder can be read: %s", unreadable)
                           : error_new("this folder holds no recordings");
    }
    const struct job *job = choose_job(&surveyor);
    if (job->found)
        choose_files(&surveyor, map_index(&surveyor.jobs, job), ret);
    else if (surveyor.candidates.count == 1)
        vec_push(&ret->names, xstrdup(surveyor.candidates.at[0].name));
    else
        return error_new("this folder holds separate recordings, not the ranks of one job: name "
                         "those that you want, such as %s",
                         surveyor.candidates.at[0].name);
    return NULL;
}
