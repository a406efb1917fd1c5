#include "cli/exports/exporter.h"
#include "output/data/pprof.h"

static struct error *write_profile(const struct export_request *request, struct buffer *out) {
    return pprof_write(request->runs[0], !request->options->no_inlines, out);
}

const struct exporter export_pprof = {
    .name = "pprof",
    .summary = "every event's stacks, for pprof and the services that read its format",
    .next_step = "open it with: go tool pprof -http=localhost:8080 FILE",
    .is_binary = true,
    .detail = DETAIL_LINES,
    .write = write_profile,
};
