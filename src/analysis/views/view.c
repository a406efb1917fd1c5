#include "analysis/views/view.h"

#include "analysis/categories/owned_time.h"
#include "analysis/query/heading.h"
#include "analysis/views/side_by_side.h"
#include "model/summary.h"

#define X(name) extern const struct view view_##name;
#include "view_list.inc"
#undef X

const struct view *const view_list[] = {
#define X(name) &view_##name,
#include "view_list.inc"
#undef X
    NULL};

struct error *view_find(const char *name, const struct view **ret) {
    AUTO(buffer_deinit) struct buffer names = {0};
    for (const struct view *const *view = view_list; *view; view++) {
        if (!strcasecmp((*view)->name, name)) {
            *ret = *view;
            return NULL;
        }
        buffer_printf(&names, "%s%s", names.count ? ", " : "", (*view)->name);
    }
    return error_usage("there is no view '%s'; choose from %s", name, buffer_string(&names));
}

bool view_suits(const struct view *view, const struct run *run) {
    return !view->needs_all_records || !summary_is(run->dict);
}

struct error *view_expect_categories(struct run *run, const struct view_options *options) {
    if (run->profile)
        return NULL;
    AUTO(category_rules_deinit) struct category_rules rules = {0};
    TRY(category_rules_load(&rules, &options->rule_files));
    const struct owned_time *owned;
    return owned_time_of(run, &rules, options->attribution, &owned);
}

static struct error *fill(const struct view *view, struct run *const *runs, size_t run_count,
                          const struct view_options *options, struct report *report) {
    for (size_t i = 0; i < run_count; i++) {
        if (!view_suits(view, runs[i]))
            return error_new(
                "%s is a summary, which lacks what the view '%s' needs: give the folder "
                "of ranks, or some of its files",
                runs[i]->label, view->name);
        if (view->has_categories)
            TRY(view_expect_categories(runs[i], options));
        TRY(heading_describe_run(report, runs[i], run_count > 1));
    }
    if (view->build_across)
        return view->build_across(runs, run_count, options, report);
    return side_by_side(view->build, runs, run_count, options, report);
}

struct error *view_build(const struct view *view, struct run *const *runs, size_t run_count,
                         const struct view_options *options, struct report **ret) {
    struct report *report = report_create(view->name);
    report->ignores_samples = view->ignores_samples;
    struct error *error = fill(view, runs, run_count, options, report);
    if (error) {
        report_destroy(report);
        return error;
    }
    view_apply_limit(options, report);
    const struct table *rows = report_find_table(report, "rows");
    if (options->threshold > 0 && rows && !table_row_count(rows))
        report_warn(report, "no row reaches --threshold %g", options->threshold);
    *ret = report;
    return NULL;
}
