#include "cli/exports/exporter.h"
#include "output/trace/perfetto.h"

static struct error *write_trace(const struct export_request *request, struct buffer *out) {
    AUTO(perfetto_end) struct perfetto perfetto;
    perfetto_begin(&perfetto, out);
    return timeline_write(request->runs[0], &request->options->pair_by, &perfetto.writer);
}

const struct exporter export_perfetto = {
    .name = "perfetto",
    .summary = "a timeline that also has wake-ups and sampled stacks, as Perfetto protobuf",
    .next_step = "open it in https://ui.perfetto.dev",
    .is_binary = true,
    .detail = DETAIL_TRACE,
    .write = write_trace,
};
