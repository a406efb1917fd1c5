#include "html/svg_flame.h"

#include <inttypes.h>

#include "analysis/query/heading.h"
#include "analysis/stacks/flame.h"
#include "analysis/table/units.h"
#include "base/text.h"
#include "html/html_escape.h"
#include "output/text/fit.h"

extern const unsigned char svg_flame_script[];

/* In pixels. Widths are percentages, so that the graph fills any window. */
enum {
    WIDTH = 1200,
    ROW = 18,
    LINE_COLUMNS = 160,
};

static const double least_labelled_percent = 2;

static const char style[] =
    "text{font:12px sans-serif;fill:#111;white-space:pre}"
    ".line{font-family:monospace}.warning{fill:#a40}"
    ".box rect{stroke:#fff}.box text{pointer-events:none}.narrow text{display:none}"
    ".guessed text{font-style:italic}.guessed rect{stroke:#555;stroke-dasharray:3}"
    ".outer{opacity:.55}.found rect{fill:#d9a3ff}.gone{display:none}"
    ".live .box,.button{cursor:pointer}.button{fill:#05c}";

static void write_line(const char *class_name, const char *text, size_t *line, struct buffer *out) {
    AUTO(buffer_deinit) struct buffer clean = {0}, brief = {0};
    text_append_printable(&clean, text);
    fit_text(&brief, buffer_string(&clean), LINE_COLUMNS);
    buffer_printf(out, "<text class=\"%s\" x=\"8\" y=\"%zu\">", class_name, ++*line * ROW);
    html_escape(out, buffer_string(&brief));
    buffer_text(out, "</text>\n");
}

/* Warm for a program's code, by image, and blue for the kernel's. The name varies the shade. */
static void write_colour(const struct flame_box *box, struct buffer *out) {
    unsigned of_image = 0, of_name = 0;
    for (const char *at = box->image; at && *at; at++)
        of_image = of_image * 31 + (unsigned char)*at;
    for (const char *at = box->name; *at; at++)
        of_name = of_name * 31 + (unsigned char)*at;
    bool is_kernel = box->image && *box->image == '[';
    if (!box->image || *box->name == '[')
        buffer_text(out, "#ccc");
    else if (is_kernel)
        buffer_printf(out, "#%02x%02xf0", 140 + of_name % 30, 190 + of_name % 25);
    else
        buffer_printf(out, "#f8%02x%02x", 140 + of_image % 4 * 22 + of_name % 24,
                      90 + of_name % 40);
}

/* A nested <svg> clips its label, whatever the window's width and the reader's fonts. */
static void write_box(const struct flame *flame, const struct event *event,
                      const struct flame_box *box, size_t top, struct buffer *out) {
    uint64_t whole = flame->boxes.at[0].tally.weight;
    double width = percent_of(box->tally.weight, whole);
    buffer_printf(out,
                  "<svg class=\"box%s%s\" x=\"%.7g%%\" y=\"%zu\" width=\"%.7g%%\" height=\"%d\" "
                  "data-start=\"%" PRIu64 "\" data-weight=\"%" PRIu64 "\"><title>",
                  width < least_labelled_percent ? " narrow" : "",
                  box->is_guessed ? " guessed" : "", percent_of(box->start, whole),
                  top + (size_t)(flame->most_depth - box->depth) * ROW, width, ROW, box->start,
                  box->tally.weight);
    html_escape(out, box->name);
    buffer_printf(out, "%s%s%s", box->is_inlined ? " [inlined]" : "",
                  box->is_guessed ? " [guessed]" : "", box->image ? " in " : "");
    html_escape(out, box->image ? box->image : "");
    buffer_printf(out, ": %.2f %%, %s, %" PRIu64 " sample%s</title>",
                  percent_of(box->tally.weight, flame->total.weight),
                  units_weight(event, (double)box->tally.weight).text, box->tally.samples,
                  plural(box->tally.samples));
    buffer_text(out, "<rect width=\"100%\" height=\"100%\" fill=\"");
    write_colour(box, out);
    buffer_text(out, "\"/><text x=\"4\" y=\"13\">");
    html_escape(out, box->name);
    buffer_text(out, "</text></svg>\n");
    buffer_drain(out);
}

static void write_graph(const struct flame *flame, const struct run *run,
                        const struct report *report, struct buffer *out) {
    size_t top = (report->heading.count + report->warnings.count + 2) * ROW;
    size_t height = top + ((size_t)flame->most_depth + 3) * ROW, line = 0;
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
                  "data-total=\"%" PRIu64 "\">\n<style>%s</style>\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                  WIDTH, height, flame->total.weight, style);
    AUTO_FREE char *title =
        xasprintf("Flame graph of %s", dict_event_name(run->dict, flame->event));
    write_line("title", title, &line, out);
    vec_each (text, &report->heading)
        write_line("line", *text, &line, out);
    vec_each (text, &report->warnings)
        write_line("line warning", *text, &line, out);
    vec_each (box, &flame->boxes)
        write_box(flame, &run->dict->events.at[flame->event], box, top, out);
    buffer_printf(out,
                  "<text id=\"search\" class=\"button\" x=\"99%%\" y=\"%d\" text-anchor=\"end\"/>\n"
                  "<text id=\"detail\" x=\"8\" y=\"%zu\"/>\n"
                  "<script><![CDATA[\n%s]]></script>\n</svg>\n",
                  ROW, height - ROW / 2, (const char *)svg_flame_script);
}

struct error *svg_flame(struct run *run, const struct view_options *options, struct buffer *out) {
    AUTO(flame_deinit) struct flame flame = {0};
    TRY(flame_init(&flame, &run, options));
    struct report *report = report_create("svg");
    struct error *error = heading_describe_run(report, run, false);
    if (!error)
        write_graph(&flame, run, report, out);
    report_destroy(report);
    return error;
}
