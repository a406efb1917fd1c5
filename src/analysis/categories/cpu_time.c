#include "analysis/categories/cpu_time.h"

#include <math.h>

#include "analysis/categories/unseen_kernel.h"
#include "analysis/query/profile.h"
#include "analysis/sched/thread_activity.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/summary.h"

#define UNSEEN_WORTH_A_NOTE_PERCENT 1.0

enum {
    RECENT_SHARES = 512,
};

static bool counts_cycles(const struct dict *dict, event_id event) {
    static const char *const patterns[] = {"cycles*",        "cpu[-_]cycles*", "ref-cycles*",
                                           "*/cycles[/:,]*", "CPU_CYCLES*",    "CPU_CLK_UNHALTED*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (text_matches(patterns[i], dict_event_name(dict, event)))
            return true;
    return false;
}

bool cpu_time_is_measured_by(const struct dict *dict, event_id event) {
    return dict->events.at[event].flags & EVENT_NANOSECONDS || counts_cycles(dict, event);
}

event_id cpu_time_event(const struct run *run) {
    vec_each (event, &run->events)
        if (cpu_time_is_measured_by(run->dict, *event))
            return *event;
    return run->events.count ? run->events.at[0] : NO_EVENT;
}

struct summing {
    struct cpu_time *time;
    struct run *run;
    const stack_id *stand_ins;
    time_shares *shares;
};

static void add(const struct summing *summing, const struct time_share *share) {
    struct cpu_time *time = summing->time;
    if (!share->tally.samples && !share->tally.weight)
        return;
    tally_add(&time->threads[share->key.thread].tally, share->tally);
    tally_add(&time->total, share->tally);
    tally_add(&map_put(summing->shares, share->key)->tally, share->tally);
}

static void add_gap(const struct summing *summing, struct unseen_share gap) {
    if (!run_keeps_stack(summing->run, gap.stack))
        return;
    summing->time->threads[gap.thread].unseen_ns += gap.ns;
    summing->time->unseen_ns += gap.ns;
    summing->time->unplaced_ns += gap.stack ? 0 : gap.ns;
    add(summing,
        &(struct time_share){{gap.thread, summing->stand_ins[gap.stack], true}, {0, gap.ns}});
}

/* Few threads and owners are at work at a time, so a small cache takes nearly every sample. */
static struct error *add_samples(const struct summing *summing) {
    struct time_share recent[RECENT_SHARES] = {0};
    struct profile_maker maker;
    profile_maker_begin(&maker, summing->run);
    scan_each (sample, &maker.scan) {
        prefetch(&summing->stand_ins[scan_peek(&maker.scan, SCAN_AHEAD)->stack]);
        profile_maker_add(&maker, sample);
        if (sample->event != summing->time->event)
            continue;
        struct time_share_key key = {sample->thread, summing->stand_ins[sample->stack]};
        struct time_share *share = &recent[map_hash(&key, 2 * sizeof(uint32_t)) % RECENT_SHARES];
        if (share->key.thread != key.thread || share->key.stack != key.stack) {
            add(summing, share);
            *share = (struct time_share){key};
        }
        tally_add(&share->tally, (struct tally){sample->count, sample->weight});
    }
    for (const struct time_share *share = recent; share < recent + RECENT_SHARES; share++)
        add(summing, share);
    return profile_maker_end(&maker);
}

static struct error *add_unseen(const struct summing *summing, const struct owner *owners) {
    AUTO(vec_free) unseen_shares gaps = {0};
    TRY(unseen_kernel_find(summing->run, summing->time->event, owners, &gaps));
    vec_each (gap, &gaps)
        add_gap(summing, *gap);
    return NULL;
}

static struct error *add_kept_unseen(const struct summing *summing, bool has_stacks) {
    struct scan scan = scan_begin(summing->run, KIND(RECORD_UNSEEN), 0);
    scan_each (record, &scan)
        if (record->event == summing->time->event)
            add_gap(summing, (struct unseen_share){record->thread, has_stacks ? record->stack : 0,
                                                   scan.batch->values.at[record->first_value]});
    return scan_end(&scan);
}

/* The event's weight in the whole recording, whatever the filter. */
static struct error *whole_weight(struct run *run, event_id event, uint64_t *ret) {
    *ret = 0;
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD | SCAN_UNFILTERED);
    scan_each (sample, &scan)
        if (sample->event == event && !dict_thread_is_idle(run->dict, sample->thread))
            *ret += sample->weight;
    return scan_end(&scan);
}

static enum time_basis choose_basis(const struct run *run, event_id id) {
    const struct dict *dict = run->dict;
    const struct event *event = &dict->events.at[id];
    if (event->flags & EVENT_NANOSECONDS)
        return TIME_CLOCK;
    bool has_switches = !filter_chooses_stacks(run->filter); /* they time whole threads */
    if (has_switches && summary_is(dict))
        vec_each (thread, &dict->threads)
            if (thread->running_ns)
                return TIME_KEPT;
    vec_each (origin, &dict->origins)
        has_switches &= (origin->flags & ORIGIN_SWITCHES) != 0;
    if (has_switches)
        return TIME_SWITCHES;
    if (!counts_cycles(dict, id))
        return TIME_UNKNOWN;
    if (dict->counters[COUNTER_TARGET_CPU_NS])
        return TIME_COUNTER;
    if (event->frequency_hz)
        return TIME_FREQUENCY;
    vec_each (origin, &dict->origins)
        if (!origin->cpu_mhz)
            return TIME_UNKNOWN;
    return TIME_CPU_SPEED;
}

static struct error *find_seconds(struct cpu_time *time, struct run *run) {
    const struct dict *dict = run->dict;
    const struct run_activity *activity = NULL;
    double seconds_per_weight = time->basis == TIME_CLOCK ? 1e-9 : NAN;
    if (time->basis == TIME_SWITCHES) {
        TRY(run_activity_of(run, &activity));
    } else if (time->basis == TIME_COUNTER) {
        uint64_t weight;
        TRY(whole_weight(run, time->event, &weight));
        seconds_per_weight =
            clock_seconds(dict->counters[COUNTER_TARGET_CPU_NS]) / (double)MAX(weight, 1);
    }
    for (thread_id id = 0; id < dict->threads.count; id++) {
        struct thread_time *thread = &time->threads[id];
        if (activity)
            thread->seconds = clock_seconds(activity->threads[id].ns[ACTIVITY_RUNNING]);
        else if (time->basis == TIME_KEPT)
            thread->seconds = clock_seconds(dict->threads.at[id].running_ns);
        else if (time->basis == TIME_FREQUENCY)
            thread->seconds =
                (double)thread->tally.samples / (double)dict->events.at[time->event].frequency_hz;
        else if (time->basis == TIME_CPU_SPEED)
            thread->seconds = (double)thread->tally.weight * 1e-6 /
                              dict->origins.at[dict_thread_process(dict, id)->origin].cpu_mhz;
        else
            thread->seconds = (double)thread->tally.weight * seconds_per_weight;
        thread->seconds /= summary_thread_count(dict, id);
    }
    return NULL;
}

struct error *cpu_time_init(struct cpu_time *time, struct run *run, const struct owner *owners,
                            const stack_id *stand_ins, time_shares *ret) {
    *time = (struct cpu_time){.event = cpu_time_event(run)};
    time->threads = xcalloc(run->dict->threads.count, sizeof *time->threads);
    if (time->event == NO_EVENT)
        return NULL;
    time->basis = choose_basis(run, time->event);
    struct summing summing = {time, run, stand_ins, ret};
    TRY(add_samples(&summing));
    if (summary_is(run->dict))
        TRY(add_kept_unseen(&summing, owners));
    else if (unseen_kernel_applies(run->dict, time->event))
        TRY(add_unseen(&summing, owners));
    return find_seconds(time, run);
}

void cpu_time_deinit(struct cpu_time *time) {
    free(time->threads);
}

void cpu_time_describe(const struct cpu_time *time, const struct run *run, const char *label,
                       struct report *report) {
    static const char *const sources[] = {
        [TIME_UNKNOWN] = "the input does not say how much time that is",
        [TIME_SWITCHES] = "each thread's time is from its switch records",
        [TIME_FREQUENCY] = "times are estimated from the sampling rate",
        [TIME_COUNTER] = "times are shares of the run's CPU time",
        [TIME_CPU_SPEED] = "times are estimated from the CPU's nominal speed",
        [TIME_KEPT] = "each thread's time is what its own recording gave",
    };
    if (!time->total.weight)
        return;
    AUTO_FREE char *prefix = label ? xasprintf("%s: ", label) : xstrdup("");
    const char *name = dict_event_name(run->dict, time->event);
    if (time->basis != TIME_CLOCK)
        report_note(report, "%sShares are of %s; %s.", prefix, name, sources[time->basis]);
    else if (time->event != run->events.at[0])
        report_note(report, "%sShares and times are of %s.", prefix, name);
    bool is_denied = run->dict->events.at[time->event].flags & EVENT_KERNEL_DENIED;
    if (percent_of(time->unseen_ns, time->total.weight) >= UNSEEN_WORTH_A_NOTE_PERCENT)
        report_note(
            report,
            "%s%.1f%% of the time shown was in %s. Its amount is measured, but its owner "
            "is an estimate: %.1f%% went to the callers of nearby system calls, and %.1f%% is "
            "unknown, and counts as System.",
            prefix, percent_of(time->unseen_ns, time->total.weight),
            is_denied ? "the kernel, which this user may not sample"
                      : "context switches, which give no samples",
            percent_of(time->unseen_ns - time->unplaced_ns, time->total.weight),
            percent_of(time->unplaced_ns, time->total.weight));
    else if (is_denied && !time->unseen_ns && !unseen_kernel_applies(run->dict, time->event))
        report_note(report, "%sShares leave out the kernel, which this user may not sample%s.",
                    prefix, time->basis == TIME_CLOCK ? "" : "; -e cpu-clock gives an estimate");
}
