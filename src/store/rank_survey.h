/* Decides which files of a folder make up its run. A folder that was used before also holds files
 * of earlier runs, so the run is the job that has the largest share of its ranks there. */
#pragma once
#include "base/error.h"
#include "base/progress.h"
#include "model/dict.h"

enum rank_trouble {
    TROUBLE_UNREADABLE,
    TROUBLE_OTHER_RUN,
    TROUBLE_OTHER_JOB,
    TROUBLE_DUPLICATE,
    TROUBLE_CUT_OFF,
    TROUBLE_DAMAGED,
    TROUBLE_COUNT,
};

struct rank_survey {
    owned_text_list names; /* the files of the run, by rank */
    owned_text_list troubles[TROUBLE_COUNT];
};

/* One of so many equal rows of a folder's recordings, in the order of their names. With a count of
 * 0, the whole folder. */
struct folder_share {
    uint32_t index, count;
};

/* Fails if the folder holds no run, but a share may have none of its files. Deinit `ret`, which
 * starts as zero, also on failure. */
MUST_CHECK struct error *rank_survey_take(int folder, struct folder_share share,
                                          progress_fn progress, struct rank_survey *ret);
void rank_survey_deinit(struct rank_survey *survey);

/* `cause` may be NULL, and is destroyed. */
void rank_survey_note(struct rank_survey *survey, enum rank_trouble trouble, const char *name,
                      struct error *cause);
/* Adds one warning for each kind of trouble, which names the files. */
void rank_survey_warn(const struct rank_survey *survey, struct dict *dict);
