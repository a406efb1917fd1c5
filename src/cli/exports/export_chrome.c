#include "cli/exports/exporter.h"
#include "output/trace/chrome.h"

static struct error *write_trace(const struct export_request *request, struct buffer *out) {
    AUTO(chrome_deinit) struct chrome chrome;
    chrome_begin(&chrome, out);
    TRY(timeline_write(request->runs[0], &request->options->pair_by, &chrome.writer));
    chrome_end(&chrome);
    return NULL;
}

const struct exporter export_chrome = {
    .name = "chrome",
    .summary = "a timeline of spans, CPUs and thread states, as Chrome trace JSON",
    .next_step = "open it in https://ui.perfetto.dev or chrome://tracing",
    .detail = DETAIL_TRACE,
    .write = write_trace,
};
