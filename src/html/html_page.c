#include "html/html_page.h"

#include <zlib.h>

#include "html/html_data.h"
#include "html/html_escape.h"
#include "html/html_options.h"
#include "html/html_summary.h"
#include "model/origins.h"

enum {
    BASE64_LINE_BYTES = 720, /* a multiple of 3, and a line that mail can carry */
};

static void write_base64(const unsigned char *bytes, size_t size, struct buffer *out) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        if (at && at % BASE64_LINE_BYTES == 0)
            buffer_char(out, '\n');
        for (size_t i = 0; i < 4; i++)
            buffer_char(out, (char)(i <= count ? digits[group >> (18 - 6 * i) & 63] : '='));
        buffer_drain(out);
    }
}

static void write_data(const struct page *page, struct buffer *out) {
    AUTO(buffer_deinit) struct buffer json = {0};
    html_data(page, &json);
    uLongf size = compressBound(json.count);
    AUTO_FREE unsigned char *packed = xmalloc(size);
    if (compress2(packed, &size, (const Bytef *)json.at, json.count, Z_BEST_SPEED) != Z_OK)
        alloc_failed();
    buffer_text(out, "<script id=data type=application/octet-stream>\n");
    write_base64(packed, size, out);
    buffer_text(out, "\n</script>\n");
}

static void write_labels(const struct page *page, struct buffer *out) {
    vec_each (own, &page->runs) {
        buffer_text(out, own == page->runs.at ? "" : ", ");
        html_escape(out, own->run->label);
    }
}

/* The policy lets the page fetch nothing, and run no script but its own. */
static void write_head(const struct page *page, struct buffer *out) {
    buffer_text(out, "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
                     "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                     "base-uri 'none'; form-action 'none'; img-src data:; "
                     "style-src 'unsafe-inline'; script-src 'sha256-");
    write_base64(html_script_sha256, sizeof html_script_sha256, out);
    buffer_text(out, "'\">\n<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
                     "<meta name=generator content=\"sonde " SONDE_VERSION "\">\n"
                     "<link rel=icon href=data:,>\n<title>");
    write_labels(page, out);
    buffer_printf(out, " · sonde</title>\n<style>\n%s</style>\n", (const char *)html_style);
}

void html_page(const struct page *page, struct buffer *out) {
    write_head(page, out);
    buffer_text(out, "<header><div id=masthead><span class=brand>sonde</span><h1>");
    write_labels(page, out);
    buffer_text(out, "</h1></div></header>\n");
    html_options(page, out);
    buffer_text(out, "<main>\n");
    vec_each (own, &page->runs) {
        AUTO_FREE char *commands = origins_commands(own->run->dict);
        buffer_text(out, "<div class=summary><p class=command>");
        if (page->runs.count > 1) {
            html_escape(out, own->run->label);
            buffer_text(out, ": ");
        }
        html_escape(out, commands);
        buffer_text(out, "</p>\n");
        html_summary(page, own, out);
        buffer_text(out, "</div>\n<noscript>");
        html_categories(page, own, out);
        buffer_text(out, "</noscript>\n");
    }
    buffer_text(out, "<noscript><p class=note>Allow scripts to see the activity, the flame graph "
                     "and the rest.</p></noscript>\n</main>\n");
    write_data(page, out);
    buffer_printf(out, "<script type=module>%s</script>\n</html>\n", (const char *)html_script);
}
