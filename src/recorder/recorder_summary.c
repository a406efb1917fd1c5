#include "recorder/recorder_summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "model/coverage.h"

static double percent(uint64_t part, uint64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void warn_of_gaps(const struct recorder_outcome *outcome) {
    const struct dict *dict = outcome->dict;
    AUTO(buffer_deinit) struct buffer who = {0};
    if (dict->origins.at[0].rank != NO_RANK)
        buffer_printf(&who, "rank %d: ", dict->origins.at[0].rank);
    vec_each (warning, &dict->warnings)
        outcome->console->warning("%s%s", buffer_string(&who), dict_text(dict, *warning));
    AUTO_FREE char *gap = coverage_warning(dict);
    if (gap)
        outcome->console->warning("%s%s", buffer_string(&who), gap);
    if (dict->counters[COUNTER_LOST_SAMPLES])
        outcome->console->warning("%s%" PRIu64
                                  " samples were lost, as they came faster than they could be "
                                  "read; lower the rate or --stack-size%s",
                                  buffer_string(&who), dict->counters[COUNTER_LOST_SAMPLES],
                                  geteuid() ? ", or raise 'ulimit -l'" : "");
}

static void append_stacks(struct buffer *out, const uint64_t *counters) {
    uint64_t all = counters[COUNTER_STACKS_WHOLE];
    enum counter worst = COUNTER_FIRST_CUT;
    for (enum counter cut = COUNTER_FIRST_CUT; cut <= COUNTER_LAST_CUT; cut++) {
        all += counters[cut];
        worst = counters[cut] > counters[worst] ? cut : worst;
    }
    if (!all)
        return;
    double whole = floor(10 * percent(counters[COUNTER_STACKS_WHOLE], all)) / 10;
    buffer_printf(out, "; %.1f %% of stacks are whole", whole);
    if (whole < 90)
        buffer_printf(out, " (most others: %s)", counter_meaning(worst));
}

static void tell_contents(const struct recorder_outcome *outcome) {
    const struct dict *dict = outcome->dict;
    const struct origin *origin = &dict->origins.at[0];
    AUTO(buffer_deinit) struct buffer line = {0};
    for (event_id event = 0; event < dict->events.count; event++)
        buffer_printf(&line, "%s%" PRIu64 " %sof %s", event ? ", " : "",
                      outcome->totals->samples.at[event],
                      event                                 ? ""
                      : outcome->totals->samples.at[0] == 1 ? "sample "
                                                            : "samples ",
                      dict_event_name(dict, event));
    if (outcome->totals->hits)
        buffer_printf(&line, "%s%" PRIu64 " hit%s", line.count ? ", " : "", outcome->totals->hits,
                      outcome->totals->hits == 1 ? "" : "s");
    buffer_printf(&line, " in %.2f s", clock_seconds(origin->end_ns - origin->start_ns));
    if (origin->stacks != STACKS_NONE)
        append_stacks(&line, dict->counters);
    outcome->console->note("%s%s", origin->rank == NO_RANK ? "" : "rank 0: ", buffer_string(&line));

    uint64_t unseen_ns = dict->counters[COUNTER_UNSEEN_KERNEL_NS];
    double unseen = percent(unseen_ns, dict->counters[COUNTER_TARGET_CPU_NS]);
    if (unseen >= 0.5)
        outcome->console->note(
            "%.2f s in the kernel (%.0f %% of the CPU time) could not be sampled; to see "
            "it, use sudo or: sudo sysctl kernel.perf_event_paranoid=1",
            clock_seconds(unseen_ns), MIN(unseen, 100));
}

static void tell_next_step(const struct recorder_outcome *outcome) {
    if (outcome->dict->origins.at[0].rank == NO_RANK)
        outcome->console->note("wrote %s (%.0f kB)", outcome->path,
                               (double)outcome->file_bytes / 1e3 + 0.5);
    else
        outcome->console->note("each rank writes its file in %s", outcome->path);
    const char *quote = strpbrk(outcome->path, " ;&|<>()$*") ? "'" : "";
    AUTO_FREE char *input =
        outcome->is_latest ? xstrdup("") : xasprintf(" %s%s%s", quote, outcome->path, quote);
    if (outcome->next_step)
        outcome->console->note("next: %s", outcome->next_step);
    else if (outcome->totals->hits)
        outcome->console->note(
            "next: sonde report%s --view spans\n  or: sonde export%s --to perfetto -o "
            "trace.pftrace",
            input, input);
    else
        outcome->console->note("next: sonde report%s%s", input,
                               outcome->has_heap ? " --view heap" : "");
}

void recorder_summarize(const struct recorder_outcome *outcome) {
    const struct launch *launch = outcome->launch;
    warn_of_gaps(outcome);
    if (outcome->quiet)
        return;
    const char *signal_name = sigabbrev_np(launch->fatal_signal);
    if (launch->fatal_signal)
        outcome->console->note("the command was ended by SIG%s", signal_name ? signal_name : "RT");
    tell_contents(outcome);
    tell_next_step(outcome);
    if (launch->pid && !launch->ended)
        outcome->console->note("waiting for the command to end");
}
