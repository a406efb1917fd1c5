#include "output/text/fit.h"

#include "base/text.h"

#define ELLIPSIS "…"

/* Deeper brackets than this are never worth their room. */
enum {
    DEEPEST_KEPT = 4,
};

static size_t next_width(const char **text) {
    int width = wcwidth(text_next_char(text));
    return width < 0 ? 1 : (size_t)width;
}

static size_t span_width(const char *text, const char *end) {
    size_t width = 0;
    while (text < end)
        width += next_width(&text);
    return width;
}

size_t fit_width(const char *text) {
    return span_width(text, text + strlen(text));
}

/* Appends the first `head` columns, an ellipsis, and as much of the end as fits. */
static void cut_middle(struct buffer *out, const char *text, size_t head, size_t width) {
    size_t left = fit_width(text), used = 0;
    if (left <= width) {
        buffer_text(out, text);
        return;
    }
    const char *at = text;
    for (const char *next = at; *at; at = next) {
        size_t step = next_width(&next);
        if (used + step > head)
            break;
        used += step;
    }
    buffer_bytes(out, text, (size_t)(at - text));
    buffer_text(out, ELLIPSIS);
    for (left -= used; *at && used + 1 + left > width;)
        left -= next_width(&at);
    buffer_text(out, at);
}

/* A part of the lines or the id at its end would read as another number. */
void fit_text(struct buffer *out, const char *text, size_t width) {
    size_t length = strlen(text), number = 0;
    while (number < length && strchr("0123456789:-", text[length - number - 1]))
        number++;
    cut_middle(out, text, number < width ? MIN(width / 2, width - 1 - number) : width / 2, width);
}

void fit_start(struct buffer *out, const char *text, size_t width) {
    cut_middle(out, text, width - 1, width);
}

/* The length of what starts at `at` and holds brackets that are not a list's; else 0. */
static size_t literal_length(const char *at) {
    static const char *const literals[] = {"operator()", "(anonymous namespace)",
                                           "()",         "->",
                                           "<module>",   "<lambda>",
                                           "<genexpr>",  "<listcomp>",
                                           "<dictcomp>", "<setcomp>"};
    for (size_t i = 0; i < COUNT_OF(literals); i++)
        if (text_starts_with(at, literals[i]))
            return strlen(literals[i]);
    if (text_starts_with(at, "operator<=>"))
        return strlen("operator<=>");
    if (text_starts_with(at, "operator"))
        return strlen("operator") + MIN(strspn(at + strlen("operator"), "<>"), 2);
    return 0;
}

/* Copies `name` with an ellipsis for what lies within more than `kept` pairs of brackets. Rust's
 * opening <Type as Trait> is part of the path, not a list, and so does not count. */
static void elide_lists(const char *name, size_t kept, struct buffer *out) {
    size_t depth = 0;
    bool in_path = *name == '<';
    out->count = 0;
    for (const char *at = name; *at;) {
        size_t literal = literal_length(at), length = literal ? literal : 1;
        bool opens = !literal && (*at == '<' || *at == '(') && !(in_path && at == name);
        if (!literal && (*at == '>' || *at == ')') && depth)
            depth--;
        if (depth <= kept)
            buffer_bytes(out, at, length);
        if (opens && depth++ == kept)
            buffer_text(out, ELLIPSIS);
        at += length;
    }
}

/* Rust's older mangling ends each name in ::h and 16 hexadecimal digits. */
static size_t length_without_hash(const char *name) {
    const size_t digits = 16, suffix = strlen("::h") + digits, length = strlen(name);
    bool has_hash = length > suffix && text_starts_with(name + length - suffix, "::h") &&
                    strspn(name + length - digits, "0123456789abcdef") == digits;
    return has_hash ? length - suffix : length;
}

void fit_symbol(struct buffer *out, const char *name, size_t width) {
    AUTO(buffer_deinit) struct buffer brief = {0};
    AUTO_FREE char *plain =
        xstrndup(name, fit_width(name) > width ? length_without_hash(name) : strlen(name));
    const char *text = plain;
    for (size_t kept = DEEPEST_KEPT; kept-- && fit_width(text) > width;) {
        elide_lists(plain, kept, &brief);
        text = buffer_string(&brief);
    }
    size_t left = fit_width(text);
    for (const char *scope; left > width && (scope = strstr(text + 1, "::"));) {
        left -= span_width(text, scope);
        text = scope;
        if (left < width) {
            buffer_printf(out, ELLIPSIS "%s", text);
            return;
        }
    }
    cut_middle(out, text + (text_starts_with(text, "::") ? 2 : 0), width * 2 / 3, width);
}

void fit_paragraph(struct buffer *out, const char *text, size_t column, size_t indent,
                   size_t width) {
    while (*text) {
        const char *word = text + strspn(text, " "), *end = word + strcspn(word, " ");
        if (text_starts_with(end, " %"))
            end += 1 + strcspn(end + 1, " ");
        if (column > indent && column + span_width(text, end) > width) {
            buffer_char(out, '\n');
            fit_spaces(out, column = indent);
            text = word;
        }
        buffer_bytes(out, text, (size_t)(end - text));
        column += span_width(text, end);
        text = end;
    }
}
