#include "cli/exports/exporter.h"
#include "output/data/script_text.h"

static struct error *write_samples(const struct export_request *request, struct buffer *out) {
    struct script_text_options options = {request->options->no_inlines, request->mark_guessed};
    return script_text(request->runs[0], options, out);
}

const struct exporter export_script = {
    .name = "script",
    .summary = "every sample with its stack, as perf script prints them",
    .detail = DETAIL_LINES,
    .write = write_samples,
};
