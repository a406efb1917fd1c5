#include "cli/exports/exporter.h"
#include "html/svg_flame.h"

static struct error *write_graph(const struct export_request *request, struct buffer *out) {
    return svg_flame(request->runs[0], request->options, out);
}

const struct exporter export_svg = {
    .name = "svg",
    .summary = "a flame graph in one file, which zooms and searches",
    .next_step = "open it in a browser",
    .detail = DETAIL_LINES,
    .write = write_graph,
};
