#include "analysis/query/heading.h"

#include <inttypes.h>

#include "analysis/query/near_names.h"
#include "analysis/query/profile.h"
#include "analysis/table/units.h"
#include "model/coverage.h"
#include "model/origins.h"
#include "model/summary.h"

#define SCALE_WORTH_SAYING 1.005

enum {
    TRACEPOINTS_LISTED = 3, /* more share one line */
};

/* Adds `text`, less the ", " that opens it, under a title; then empties it. */
static void add_line(struct report *report, const char *title, struct buffer *text) {
    if (text->count)
        report_say(report, &report->heading, "%-*s%s", HEADING_INDENT, title,
                   buffer_string(text) + 2);
    text->count = 0;
}

static void describe_run(const struct run *run, const char *label, struct buffer *text) {
    const struct dict *dict = run->dict;
    struct origin whole = origins_whole(dict);
    AUTO_FREE char *commands = origins_commands(dict);
    AUTO(map_free) MAP(struct { string_id key; }) hosts = {0};
    size_t ranks = 0;
    vec_each (origin, &dict->origins) {
        map_put(&hosts, origin->host);
        ranks += origin->rank != NO_RANK;
    }
    buffer_printf(text, ", %s", label ? label : run->label);
    if (run->end_ns > run->start_ns)
        buffer_printf(text, ", %s", units_ns((double)(run->end_ns - run->start_ns)).text);
    if (whole.scope == SCOPE_MACHINE && !strstr(commands, "whole machine"))
        buffer_text(text, ", whole machine");
    if (ranks > 1)
        buffer_printf(text, ", %zu ranks", ranks);
    if (hosts.count > 1)
        buffer_printf(text, " on %zu nodes", hosts.count);
    else if (whole.host)
        buffer_printf(text, " on %s", dict_text(dict, whole.host));
    if (*commands)
        buffer_printf(text, ": %s", commands);
}

static void describe_cpu(const struct dict *dict, struct buffer *text) {
    struct origin whole = origins_whole(dict);
    AUTO_FREE char *models = origins_cpu_models(dict);
    if (*models)
        buffer_printf(text, ", %s", models);
    if (whole.cpu_mhz)
        buffer_printf(text, ", %u MHz", whole.cpu_mhz);
    if (whole.cpus_online)
        buffer_printf(text, ", %u CPU%s", whole.cpus_online, plural(whole.cpus_online));
    if (whole.arch)
        buffer_printf(text, ", %s", arch_name(whole.arch));
}

static void describe_event(const struct run *run, event_id id, struct buffer *text) {
    const struct event *event = &run->dict->events.at[id];
    struct tally total = run->profile->totals[id], idle = run->profile->idle[id];
    buffer_printf(text, ", %s: %" PRIu64 " sample%s", dict_event_name(run->dict, id), total.samples,
                  plural(total.samples));
    if (event->frequency_hz)
        buffer_printf(text, " at %" PRIu64 " Hz", event->frequency_hz);
    else if (event->period > 1)
        buffer_printf(text, ", one per %s", units_weight(event, (double)event->period).text);
    if (total.weight != total.samples)
        buffer_printf(text, ", %s in all", units_weight(event, (double)total.weight).text);
    if (total.weight && event_scale(event) > SCALE_WORTH_SAYING)
        buffer_printf(text, " (%s when scaled)",
                      units_weight(event, (double)total.weight * event_scale(event)).text);
    if (event->flags & EVENT_NO_KERNEL)
        buffer_text(text, ", user code only");
    if (event->flags & EVENT_NO_USER)
        buffer_text(text, ", kernel only");
    if (idle.samples)
        buffer_printf(text, "; %.1f %% idle is left out (--idle)",
                      percent_of(idle.weight, idle.weight + total.weight));
}

static void list_patterns(const char *opening, const owned_text_list *patterns,
                          struct buffer *text) {
    vec_each (pattern, patterns)
        buffer_printf(text, "%s%s", pattern == patterns->at ? opening : " or ", *pattern);
}

static void describe_focus(const struct run *run, struct buffer *text) {
    const struct filter *filter = run->filter;
    list_patterns(", only stacks with ", &filter->focus, text);
    list_patterns(text->count ? " and without " : ", only stacks without ", &filter->excluded,
                  text);
    if (!text->count || !run->events.count)
        return;
    event_id event = profile_main_event(run, run->profile);
    uint64_t kept = run->profile->totals[event].weight;
    buffer_printf(text, ": %.1f %% of %s",
                  percent_of(kept, kept + run->profile->unfocused[event].weight),
                  dict_event_name(run->dict, event));
}

static bool is_tracepoint(const struct run *run, event_id event) {
    return run->dict->events.at[event].flags & EVENT_TRACEPOINT;
}

static void add_all_lines(struct report *report, const struct run *run, const char *label) {
    AUTO(buffer_deinit) struct buffer text = {0};
    describe_run(run, label, &text);
    add_line(report, "Run", &text);
    describe_cpu(run->dict, &text);
    add_line(report, "CPU", &text);
    size_t tracepoints = 0;
    uint64_t hits = 0;
    vec_each (event, &run->events) {
        if (is_tracepoint(run, *event)) {
            tracepoints++;
            hits += run->profile->totals[*event].samples;
        }
    }
    vec_each (event, &run->events) {
        if (tracepoints <= TRACEPOINTS_LISTED || !is_tracepoint(run, *event))
            describe_event(run, *event, &text);
        add_line(report, "Event", &text);
    }
    if (tracepoints > TRACEPOINTS_LISTED)
        buffer_printf(&text, ", %zu tracepoints: %" PRIu64 " samples", tracepoints, hits);
    add_line(report, "Event", &text);
    describe_focus(run, &text);
    add_line(report, "Focus", &text);
}

static void warn_of_loss(struct report *report, const struct dict *dict, const char *prefix) {
    for (enum counter counter = COUNTER_LOST_SAMPLES; counter <= COUNTER_BAD_CHUNKS; counter++)
        if (dict->counters[counter] && counter != COUNTER_LATE_RECORDS)
            report_warn(report, "%slost %" PRIu64 ": %s", prefix, dict->counters[counter],
                        counter_meaning(counter));
    AUTO_FREE char *gap = coverage_warning(dict);
    if (gap)
        report_warn(report, "%s%s", prefix, gap);
}

static void warn_of_event(struct report *report, const struct dict *dict, event_id id,
                          const char *prefix) {
    const struct event *event = &dict->events.at[id];
    const char *name = dict_event_name(dict, id);
    double scale = event_scale(event);
    if (scale > SCALE_WORTH_SAYING)
        report_warn(report,
                    "%s%s was multiplexed: it had a counter for %.1f %% of the time, so rates and "
                    "comparisons scale it by %.2f",
                    prefix, name, 100 / scale, scale);
    if (event->throttles)
        report_warn(report,
                    "%sthe kernel throttled %s %" PRIu64 " time%s, for %s, and took no samples "
                    "then; record at a lower rate",
                    prefix, name, event->throttles, plural(event->throttles),
                    units_ns((double)event->throttled_ns).text);
}

static bool any_thread_chosen(const struct run *run) {
    for (thread_id thread = 1; thread < run->dict->threads.count; thread++)
        if (run->thread_chosen[thread])
            return true;
    return false;
}

/* Why a run shows no samples, or NULL if it shows some or was never meant to have any. */
static const char *why_empty(const struct run *run, bool ignores_samples) {
    const struct filter *filter = run->filter;
    if ((filter->pids.count || filter->tids.count || filter->ranks.count) &&
        !any_thread_chosen(run))
        return summary_is(run->dict)
                   ? "no thread matches --pid, --tid or --rank; --view categories lists those kept"
                   : "no thread matches --pid, --tid or --rank; --view threads lists them";
    if (ignores_samples || !run->events.count)
        return NULL;
    vec_each (entry, &run->profile->entries)
        if (run->stack_match[entry->key.stack])
            return NULL;
    if (run->profile->entries.count)
        return !filter->symbols.count ? "no sample matches --image"
               : filter->images.count ? "no sample matches both --image and --symbol"
                                      : "no sample matches --symbol";
    if (filter->has_time && run->start_ns == run->end_ns)
        return "no sample matches --time, which counts seconds from the start of the run";
    return filter_chooses_records(filter) ? "no sample matches the filters"
                                          : "the recording has no samples";
}

static void add_all_warnings(struct report *report, const struct run *run, const char *label) {
    AUTO_FREE char *prefix = label ? xasprintf("%s: ", label) : xstrdup("");
    warn_of_loss(report, run->dict, prefix);
    vec_each (event, &run->events)
        warn_of_event(report, run->dict, *event, prefix);
    vec_each (warning, &run->dict->warnings)
        report_warn(report, "%s%s", prefix, dict_text(run->dict, *warning));
    if (summary_is(run->dict)) {
        AUTO_FREE char *text = summary_describe(run->dict);
        report_warn(report, "%s%s", prefix, text);
        size_t pooled = 0;
        vec_each (origin, &run->dict->origins)
            pooled += origin->flags & ORIGIN_POOLED && run->filter->ranks.count &&
                      filter_in_ranges(&run->filter->ranks, (uint32_t)origin->rank);
        if (pooled)
            report_warn(report,
                        "%sthe figures leave out %zu of the ranks that --rank names, as the "
                        "summary has pooled them",
                        prefix, pooled);
    }
    AUTO(text_list_free) owned_text_list unmatched = {0};
    near_names_check(run, &unmatched);
    vec_each (sentence, &unmatched)
        report_warn(report, "%s%s matches %s", prefix,
                    report->ignores_samples ? "nothing" : "no sample", *sentence);
    const char *why = unmatched.count ? NULL : why_empty(run, report->ignores_samples);
    if (why)
        report_warn(report, "%s%s", prefix, why);
}

struct error *heading_describe_run(struct report *report, struct run *run, bool among_several) {
    const struct dict *dict = run->dict;
    const struct profile *profile;
    TRY(profile_of(run, &profile));
    const char *label = among_several ? strtab_keep(&report->strings, run->label) : NULL;
    vec_each (event, &run->events) {
        const char *name = strtab_keep(&report->strings, dict_event_name(dict, *event));
        AUTO_FREE char *both = label ? xasprintf("%s %s", label, name) : xstrdup(name);
        vec_push(&report->events, (struct report_event){
                                      name, label, dict->events.at[*event], profile->totals[*event],
                                      profile->idle[*event], strtab_keep(&report->strings, both)});
    }
    report->lost += dict->counters[COUNTER_LOST_SAMPLES];
    add_all_lines(report, run, label);
    add_all_warnings(report, run, label);
    return NULL;
}
