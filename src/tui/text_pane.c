#include "tui/text_pane.h"

#include "base/text.h"
#include "output/text/fit.h"
#include "output/text/text_report.h"
#include "tui/terminal.h"

struct line {
    const char *text;
    struct subject subject;
    size_t first_heading, heading_count; /* the lines that head its table */
};

struct text_pane {
    struct pane pane;
    char *text;
    VEC(struct line) lines;
    struct strtab names;
    size_t first_shown, height;
    size_t shift; /* how many characters are out of sight at the left */
    bool is_cut;  /* at the right, when it was last drawn */
};

/* Appends a line less its first `skipped` characters, with its inks or without. */
static void copy_line(const char *text, size_t skipped, bool with_inks, struct buffer *out) {
    while (*text) {
        const char *start = text;
        bool is_ink = text_next_char(&text) == '\033';
        if (is_ink)
            text += strspn(text, "[0123456789") + 1;
        if (is_ink ? with_inks : !skipped)
            buffer_bytes(out, start, (size_t)(text - start));
        skipped -= !is_ink && skipped;
    }
}

static void draw_line(struct text_pane *own, size_t row, unsigned look, const char *text) {
    AUTO(buffer_deinit) struct buffer inked = {0}, plain = {0};
    copy_line(text, own->shift, true, &inked);
    copy_line(text, own->shift, false, &plain);
    terminal_put(row, 0, SIZE_MAX, look, buffer_string(&inked));
    if (fit_width(buffer_string(&plain)) > terminal_columns()) {
        terminal_put(row, terminal_columns() - 1, 1, look | LOOK_BOLD, ">");
        own->is_cut = true;
    }
}

static void draw(struct pane *pane, size_t top, size_t height) {
    struct text_pane *own = (struct text_pane *)pane;
    if (!own->lines.count || !height)
        return;
    size_t cursor = pane->cursor = MIN(pane->cursor, own->lines.count - 1);
    size_t margin = MIN(2, (height - 1) / 2), first = own->first_shown;
    first = MIN(first, cursor - MIN(cursor, margin));
    first = MAX(first, cursor + margin + 1 - MIN(cursor + margin + 1, height));
    first = MIN(first, own->lines.count - MIN(own->lines.count, height));
    own->first_shown = first;
    own->height = height;
    own->is_cut = false;
    const struct line *lines = own->lines.at, *headed = &lines[MIN(first + margin, cursor)];
    size_t pinned = headed->first_heading < first ? MIN(headed->heading_count, cursor - first) : 0;
    for (size_t row = 0; row < height && first + row < own->lines.count; row++)
        draw_line(own, top + row, first + row == cursor ? LOOK_REVERSE : 0,
                  lines[row < pinned ? headed->first_heading + row : first + row].text);
}

static bool press(struct pane *pane, int key) {
    struct text_pane *own = (struct text_pane *)pane;
    if (key == '<' || key == '>') {
        own->shift = key == '<' ? 0 : own->shift + (own->is_cut ? terminal_columns() / 4 : 0);
        return true;
    }
    size_t last = MAX(own->lines.count, 1) - 1, page = MAX(own->height, 3) - 2;
    size_t up = key == PRESSED_UP        ? 1
                : key == PRESSED_PAGE_UP ? page
                : key == PRESSED_HOME    ? last
                                         : 0;
    size_t down = key == PRESSED_DOWN        ? 1
                  : key == PRESSED_PAGE_DOWN ? page
                  : key == PRESSED_END       ? last
                                             : 0;
    pane->cursor = MIN(pane->cursor - MIN(pane->cursor, up) + down, last);
    return up || down;
}

/* A long name is shortened on the screen, and an ink's code is not there at all. */
static bool holds(const struct line *line, const char *word, bool by_name) {
    if (by_name && line->subject.function && strcasestr(line->subject.function, word))
        return true;
    AUTO(buffer_deinit) struct buffer shown = {0};
    copy_line(line->text, 0, false, &shown);
    return strcasestr(buffer_string(&shown), word);
}

static bool find(struct pane *pane, const char *word, bool backwards) {
    const struct text_pane *own = (struct text_pane *)pane;
    size_t count = own->lines.count;
    for (size_t step = 1; step <= count; step++) {
        size_t at = (pane->cursor + (backwards ? count - step : step)) % count;
        if (holds(&own->lines.at[at], word, own->lines.at[at].heading_count)) {
            pane->cursor = at;
            return true;
        }
    }
    return false;
}

static struct subject subject(const struct pane *pane) {
    const struct text_pane *own = (const struct text_pane *)pane;
    return pane->cursor < own->lines.count ? own->lines.at[pane->cursor].subject
                                           : (struct subject){0};
}

static void destroy(struct pane *pane) {
    struct text_pane *own = (struct text_pane *)pane;
    free(own->text);
    vec_free(&own->lines);
    strtab_deinit(&own->names);
    free(own);
}

/* Takes `text`. */
static struct text_pane *create(char *text) {
    struct text_pane *own = xmalloc(sizeof *own);
    *own = (struct text_pane){{draw, press, find, subject, destroy}, text};
    while (text && *text)
        vec_push(&own->lines, (struct line){strsep(&text, "\n")});
    return own;
}

struct pane *text_pane_of_text(const char *text, const char *function) {
    struct text_pane *own = create(xstrdup(text));
    for (size_t at = own->lines.count; at--;) {
        own->lines.at[at].subject.function = function ? strtab_keep(&own->names, function) : NULL;
        if (strstr(own->lines.at[at].text, "\033[" INK_RED "m"))
            own->pane.cursor = at;
    }
    return &own->pane;
}

static const char *name_in(struct text_pane *own, const struct text_row *row, const char *key) {
    int column = table_find_column(row->table, key, NULL);
    const struct cell *cell = column < 0 ? NULL : table_cell(row->table, row->row, (size_t)column);
    return cell && !cell->is_null ? strtab_keep(&own->names, cell->text) : NULL;
}

static size_t count_headings(const struct table *table) {
    if (table->is_record || table->is_list)
        return 0;
    vec_each (column, &table->columns)
        if (column->above && !(column->flags & COLUMN_DATA_ONLY))
            return 2;
    return 1;
}

struct pane *text_pane_of_report(const struct report *report, size_t width, const char *function) {
    AUTO(vec_free) text_row_list rows = {0};
    struct buffer text = {0};
    text_report(report, &(struct text_style){width, .colour = true, .rows = &rows}, &text);
    struct text_pane *own = create(buffer_string(&text));
    size_t at = 0, first_heading = 0, heading_count = 0;
    bool has_function = false;
    vec_each (row, &rows) {
        /* A blank line may stand before a row. */
        while (at + 1 < own->lines.count &&
               (own->lines.at[at].text < own->text + row->offset || !*own->lines.at[at].text))
            at++;
        if (!row->row) {
            heading_count = MIN(count_headings(row->table), at);
            first_heading = at - heading_count;
        }
        struct line *line = &own->lines.at[at];
        *line = (struct line){line->text,
                              {name_in(own, row, "symbol"), name_in(own, row, "image")},
                              first_heading,
                              heading_count};
        bool is_function =
            function && line->subject.function && !strcmp(function, line->subject.function);
        if (!has_function && !strcmp(row->table->key, "rows") && (is_function || !row->row)) {
            own->pane.cursor = at;
            has_function = is_function;
        }
    }
    return &own->pane;
}
