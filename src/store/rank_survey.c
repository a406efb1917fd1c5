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
    bool is_ours;     /* in the share */
    bool is_in_place; /* only in a share: it is named as sonde named it */
    uint32_t job;     /* an index */
    u32_list ranks;   /* a merged file has several; a file of no job has none */
};

struct surveyor {
    int folder;
    owned_text_list names;
    size_t first, end; /* of the share, among the names */
    bool is_share;
    size_t first_peeked;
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

static struct error *list_folder(struct surveyor *surveyor, struct folder_share share) {
    struct dirent **entries;
    int count = scandirat(surveyor->folder, ".", &entries,
                          share.count ? is_named_as_recording : is_listed, versionsort);
    if (count < 0)
        return error_errno("cannot list it");
    for (int i = 0; i < count; i++) {
        vec_push(&surveyor->names, xstrdup(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    size_t total = surveyor->names.count, shares = MAX(share.count, 1);
    surveyor->first = howmany(share.index * total, shares);
    surveyor->end = howmany(((size_t)share.index + 1) * total, shares);
    return NULL;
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
    file->error = rank_file_load(&file->loader, surveyor->folder,
                                 surveyor->names.at[surveyor->first_peeked + index], DICT_ORIGINS,
                                 &file->recording);
}

static bool is_in_place(const char *name, const struct origin *first) {
    AUTO_FREE char *path = job_folder_rank_path("", first->rank);
    return !strcmp(name, path + 1) || text_matches("part-*[0-9]" RECORDING_SUFFIX, name);
}

static void add_candidate(struct surveyor *surveyor, const char *name, bool is_ours,
                          const struct recording *recording) {
    const struct dict *dict = recording->dict;
    const struct origin *first = &dict->origins.at[0];
    struct candidate candidate = {name, recording->index.file_size, is_ours,
                                  surveyor->is_share && is_in_place(name, first)};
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
static void find_candidates(struct surveyor *surveyor, size_t first, size_t end,
                            progress_fn progress, struct rank_survey *survey) {
    surveyor->first_peeked = first;
    struct pool *pool = pool_create(
        (struct pool_work){end - first, sizeof(struct peeked), peek, peeked_deinit, surveyor});
    for (size_t i = first; i < end; i++) {
        const char *name = surveyor->names.at[i];
        bool is_ours = i >= surveyor->first && i < surveyor->end;
        struct peeked *file = pool_next(pool);
        if (!file->error) {
            add_candidate(surveyor, name, is_ours, &file->recording);
        } else if (is_ours && text_ends_with(name, RECORDING_SUFFIX)) {
            rank_survey_note(survey, TROUBLE_UNREADABLE, name, file->error);
            file->error = NULL;
        } else if (job_folder_is_displaced(surveyor->folder, name)) {
            rank_survey_note(survey, TROUBLE_OTHER_JOB, name, NULL);
        }
        progress_tell(progress, "finding ranks", i - first, end - first);
    }
    pool_destroy(pool);
}

/* Which of several jobs is the run, and whether a stray file is a copy, only the whole folder
 * tells. */
static bool can_judge_alone(const struct surveyor *surveyor) {
    bool can = surveyor->jobs.count <= 1;
    vec_each (candidate, &surveyor->candidates)
        can &= candidate->is_in_place;
    return can;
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

/* By rank; among duplicates the fullest comes first, and then the one not named as a copy. But a
 * file that is in place wins, as the task whose share it is takes it unasked. */
static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    int order = COMPARE(a->ranks.count ? a->ranks.at[0] : 0, b->ranks.count ? b->ranks.at[0] : 0);
    order = order ? order : COMPARE(b->is_in_place, a->is_in_place);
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
        bool is_other_run = candidate->job != job || !candidate->ranks.count;
        if (!is_other_run && !is_duplicate)
            vec_each (rank, &candidate->ranks)
                map_put(&taken, *rank);
        if (!candidate->is_ours)
            continue;
        if (is_other_run || is_duplicate)
            rank_survey_note(survey, is_other_run ? TROUBLE_OTHER_RUN : TROUBLE_DUPLICATE,
                             candidate->name, NULL);
        else
            vec_push(&survey->names, xstrdup(candidate->name));
    }
}

struct error *rank_survey_take(int folder, struct folder_share share, progress_fn progress,
                               struct rank_survey *ret) {
    AUTO(surveyor_deinit) struct surveyor surveyor = {.folder = folder, .is_share = share.count};
    TRY(list_folder(&surveyor, share));
    find_candidates(&surveyor, surveyor.first, surveyor.end, progress, ret);
    if (surveyor.is_share && surveyor.names.count && !surveyor.candidates.count)
        return NULL;
    if (surveyor.is_share && !can_judge_alone(&surveyor)) {
        find_candidates(&surveyor, 0, surveyor.first, progress, ret);
        find_candidates(&surveyor, surveyor.end, surveyor.names.count, progress, ret);
    }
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
