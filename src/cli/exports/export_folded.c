#include "analysis/sched/waits.h"
#include "cli/exports/exporter.h"
#include "cli/message.h"
#include "output/data/folded_text.h"

static struct error *add_waits(struct folded *folded, struct run *run) {
    const struct waits *waits;
    TRY(waits_of(run, &waits));
    if (!waits->has_switches)
        return error_new("%s has no context switches: record with --sched", run->label);
    vec_each (wait, &waits->entries)
        folded_add(folded, wait->key.comm, wait->key.stack, wait->durations.total_ns);
    return NULL;
}

static struct error *write_stacks(const struct export_request *request, struct buffer *out) {
    AUTO(folded_deinit) struct folded folded;
    folded_init(&folded, request->runs[0], request->options);
    folded.marks_guessed = request->mark_guessed;
    TRY(request->off_cpu ? add_waits(&folded, request->runs[0])
                         : folded_add_samples(&folded, request->runs[0]));
    folded_text(&folded, out);
    if (folded.has_guessed && !folded.marks_guessed)
        message_note("some callers are guessed; --mark-guessed shows which");
    return NULL;
}

const struct exporter export_folded = {
    .name = "folded",
    .summary = "one line for each stack, for flame graph tools",
    .next_step = "open it in speedscope, or draw it with flamegraph.pl",
    .detail = DETAIL_LINES,
    .write = write_stacks,
};
