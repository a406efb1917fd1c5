#include "cli/exports/exporter.h"
#include "html/html_page.h"

static struct error *write_page(const struct export_request *request, struct buffer *out) {
    AUTO(page_deinit) struct page page = {0};
    TRY(page_init(&page, request->runs, request->run_count, request->options,
                  request->embed_source ? &request->source_dirs : NULL));
    html_page(&page, out);
    return NULL;
}

const struct exporter export_html = {
    .name = "html",
    .summary = "one page that needs nothing else",
    .next_step = "open it in a browser",
    .takes_several_runs = true,
    .has_categories = true,
    .detail = DETAIL_CODE,
    .write = write_page,
};
