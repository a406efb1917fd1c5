#include "cli/summarise.h"

#include "analysis/parallel/thread_totals.h"
#include "analysis/wall/wall_event.h"
#include "cli/runs.h"
#include "model/origins.h"
#include "model/summary.h"
#include "store/summary_maker.h"

static struct error *add_run(struct summary_maker *maker, struct run *run) {
    AUTO(batch_deinit) struct batch unseen = {0};
    if (!summary_is(run->dict))
        TRY(thread_totals_find(run, &unseen));
    if (origins_any_has(run->dict, ORIGIN_SWITCHES | ORIGIN_CPU_SWITCHES)) {
        char *names[] = {WALL_EVENT_NAME};
        TRY(wall_event_add(&(struct filter){.events = {names, 1}}, &run->source));
    }
    return summary_maker_add(maker, run->source, &unseen);
}

static struct error *add_file(struct summary_maker *maker, const char *path,
                              const struct input_options *options) {
    static const struct filter everything = {0};
    struct source *source = NULL;
    TRY(runs_open_source(path, options, &everything, &source));
    struct run *run = NULL;
    TRY(run_create(source, "", &everything, &run));
    struct error *error = add_run(maker, run);
    run_destroy(run);
    return error;
}

/* Each file of a folder is worked out alone, so that its estimates are the same in any company. */
static struct error *add_input(struct summary_maker *maker, const char *path,
                               const struct input_options *options, struct dict *troubles) {
    AUTO(text_list_free) owned_text_list files = {0};
    TRY(input_list_ranks(path, options, troubles, &files));
    if (!files.count)
        return add_file(maker, path, options);
    for (size_t i = 0; i < files.count; i++) {
        progress_tell(options->progress, "summing ranks", i, files.count);
        TRY(add_file(maker, files.at[i], &(struct input_options){0}));
    }
    return NULL;
}

struct error *summarise(const text_list *inputs, const struct input_options *options,
                        size_t kept_ranks, struct source **ret) {
    struct summary_maker *maker = summary_maker_create(kept_ranks);
    struct dict *troubles = dict_create();
    struct error *error = NULL;
    for (size_t i = 0; i < inputs->count && !error; i++)
        error = add_input(maker, inputs->at[i], options, troubles);
    if (!error) {
        *ret = summary_maker_finish(maker);
        vec_each (warning, &troubles->warnings)
            dict_warn((*ret)->dict, "%s", dict_text(troubles, *warning));
    }
    dict_destroy(troubles);
    summary_maker_destroy(maker);
    return error;
}
