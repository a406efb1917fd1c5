#include "cli/exporter.h"
#include "output/folded_text.h"

static struct error *write_stacks(const struct export_request *request, struct buffer *out) {
    AUTO(folded_deinit) struct folded folded;
    folded_init(&folded, request->runs[0], request->options);
    TRY(folded_add_samples(&folded, request->runs[0]));
    folded_text(&folded, out);
    return NULL;
}

const struct exporter export_folded = {
    .name = "folded",
    .summary = "one line for each stack, for flame graph tools",
    .next_step = "open it in speedscope, or draw it with flamegraph.pl",
    .write = write_stacks,
};
