#include "cli/list_events.h"

#include <fnmatch.h>

#include "base/text.h"
#include "capture/events/event_lookup.h"
#include "capture/events/event_names.h"
#include "capture/events/kernel.h"
#include "capture/events/pfm.h"

struct listing {
    struct table *table;
    const char *pattern;
    size_t unlisted;
};

static void add_row(struct listing *listing, const char *name, const char *kind,
                    const char *description, const char *masks) {
    if (listing->pattern && fnmatch(listing->pattern, name, FNM_CASEFOLD) &&
        !strcasestr(name, listing->pattern))
        return;
    table_row(listing->table, 0);
    table_text(listing->table, name);
    table_text(listing->table, kind);
    table_text(listing->table, description);
    if (listing->pattern)
        table_text(listing->table, masks);
}

/* Only the kernel knows which generic events a processor has, and it says so by opening them. */
static void add_generic(struct listing *listing, const char *name, bool may_open) {
    struct event_request event = {.attr.exclude_kernel = 1};
    event_names_find(name, &event);
    const char *kind = event.attr.type == PERF_TYPE_SOFTWARE   ? "software"
                       : event.attr.type == PERF_TYPE_HARDWARE ? "hardware"
                                                               : "cache";
    if (!may_open || kernel_accepts(event.attr))
        add_row(listing, name, kind, event.description, NULL);
    free(event.description);
}

static void add_pmu_events(struct listing *listing, const struct pmu *pmu) {
    AUTO(text_list_free) owned_text_list names = {0};
    pmu_events(pmu, &names);
    vec_each (name, &names) {
        AUTO_FREE char *spelling = xasprintf("%s/%s/", pmu->name, *name);
        AUTO_FREE char *terms = pmu_event_terms(pmu, *name);
        add_row(listing, spelling, "pmu", terms, NULL);
    }
}

static void add_native(void *context, const char *name, const char *masks,
                       const char *description) {
    struct listing *listing = context;
    if (listing->pattern)
        add_row(listing, name, "native", description, masks);
    else
        listing->unlisted++;
}

void list_events(struct report *report, const char *pattern) {
    struct listing listing = {report_add_table(report, "rows", NULL), pattern};
    table_column(listing.table, "name");
    table_column(listing.table, "kind");
    table_column(listing.table, "description", .flags = COLUMN_QUIET);
    if (pattern)
        table_column(listing.table, "masks", .flags = COLUMN_QUIET);

    struct kernel_support support;
    struct error *denied = kernel_probe(&support);
    if (denied)
        report_warn(report,
                    "these names are unchecked, as no event can be opened; see 'sonde doctor'");
    AUTO(text_list_free) owned_text_list caches = {0};
    AUTO(pmu_list_free) pmu_list pmus = {0};
    event_names_of_caches(&caches);
    pmu_list_load(PMU_ROOT, &pmus);
    for (const struct event_name *event = event_names; event->name; event++)
        add_generic(&listing, event->name, !denied);
    vec_each (name, &caches)
        add_generic(&listing, *name, !denied);
    vec_each (pmu, &pmus)
        add_pmu_events(&listing, pmu);
    error_destroy(denied);

    if (pmu_list_cores(&pmus))
        pfm_each_event(add_native, &listing);
    else
        report_note(report, "This machine has no hardware counters (no PMU), so cycles, "
                            "cache-misses and the like are not listed.");
    if (listing.unlisted)
        report_note(report, "The processor has %zu more events of its own: sonde list events '*'",
                    listing.unlisted);
    report_note(report, "'sonde list tracepoints' and 'sonde list FILE' show what can be traced.");
}
