#include "cli/runs.h"

#include "analysis/heap/heap_events.h"
#include "analysis/parallel/omp_join.h"
#include "analysis/wall/wall_event.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/run_label.h"
#include "model/summary.h"

const struct option_spec input_option_specs[] = {
    {"symfs", 0, OPTION_TEXT, offsetof(struct input_options, symfs), "DIR",
     "look for the binaries of a perf.data file under DIR"},
    {NULL},
};

struct error *runs_open_source(const char *path, const struct input_options *options,
                               const struct filter *filter, struct source **ret) {
    TRY(input_open(path, options, ret));
    if (summary_is((*ret)->dict))
        return NULL;
    struct error *error = heap_events_add(ret);
    if (!error)
        error = wall_event_add(filter, ret);
    if (!error)
        error = omp_join_stacks(ret);
    if (error)
        (*ret)->destroy(*ret);
    return error;
}

struct error *runs_open(const text_list *operands, const struct input_options *options,
                        const struct filter *filter, run_list *ret) {
    struct input_options shown = *options;
    shown.progress = message_progress;
    size_t count = MAX(operands->count, 1);
    AUTO(text_list_free) owned_text_list labels = {0};
    for (size_t i = 0; i < count; i++) {
        struct source *source = NULL;
        TRY(runs_open_source(operands->count ? operands->at[i] : NULL, &shown, filter, &source));
        vec_push(&labels, run_label_choose(source->dict, operands, i, &labels));
        struct run *run = NULL;
        TRY(run_create(source, labels.at[i], filter, &run));
        vec_push(ret, run);
    }
    return NULL;
}

void run_list_free(run_list *runs) {
    vec_each (run, runs)
        run_destroy(*run);
    vec_free(runs);
}
