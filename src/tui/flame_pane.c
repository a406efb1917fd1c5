#include "tui/flame_pane.h"

#include <math.h>

#include "analysis/stacks/flame.h"
#include "analysis/table/units.h"
#include "base/text.h"
#include "output/text/fit.h"
#include "tui/terminal.h"

struct flame_pane {
    struct pane pane; /* its cursor is a box */
    struct flame flame;
    struct event event;
    const char *event_name;
    size_t zoom; /* the box that fills the width */
    size_t first_depth;
};

struct extent {
    size_t left, width;
};

static const struct flame_box *box_at(const struct flame_pane *own, size_t index) {
    return &own->flame.boxes.at[index];
}

static size_t column_of(const struct flame_pane *own, uint64_t weight) {
    const struct flame_box *zoom = box_at(own, own->zoom);
    uint64_t within = MIN(weight - MIN(weight, zoom->start), zoom->tally.weight);
    return (size_t)round(percent_of(within, zoom->tally.weight) / 100 * (double)terminal_columns());
}

static struct extent extent_of(const struct flame_pane *own, const struct flame_box *box) {
    size_t left = column_of(own, box->start);
    return (struct extent){left, column_of(own, box->start + box->tally.weight) - left};
}

/* Zooms out, or else in, until the cursor's box has a column. */
static void reveal(struct flame_pane *own) {
    const struct flame_box *box = box_at(own, own->pane.cursor);
    const size_t zooms[] = {0, box->parent, own->pane.cursor};
    for (size_t i = 0; i < COUNT_OF(zooms) && !extent_of(own, box).width; i++)
        own->zoom = zooms[i];
}

static void draw_box(const struct flame_pane *own, const struct flame_box *box, size_t row) {
    struct extent extent = extent_of(own, box);
    if (!extent.width)
        return;
    AUTO(buffer_deinit) struct buffer name = {0}, label = {0};
    text_append_printable(&name, box->name);
    buffer_char(&label, extent.width > 1 ? '[' : '|');
    if (extent.width > 3)
        fit_symbol(&label, buffer_string(&name), extent.width - 2);
    fit_spaces(&label, extent.width - MIN(extent.width, fit_width(buffer_string(&label)) + 1));
    buffer_text(&label, extent.width > 1 ? "]" : "");
    bool is_outer = box->depth < box_at(own, own->zoom)->depth;
    unsigned look = box == box_at(own, own->pane.cursor) ? LOOK_REVERSE
                    : is_outer                           ? LOOK_FAINT
                    : box->image && *box->image == '['   ? 0
                                                         : LOOK_YELLOW;
    terminal_put(row, extent.left, extent.width, look, buffer_string(&label));
}

static void draw_detail(const struct flame_pane *own, size_t row) {
    const struct flame_box *box = box_at(own, own->pane.cursor);
    AUTO_FREE char *text = xasprintf(
        "%.2f %% of %s, %s: %s%s%s%s%s", percent_of(box->tally.weight, own->flame.total.weight),
        own->event_name, units_weight(&own->event, (double)box->tally.weight).text, box->name,
        box->is_inlined ? " [inlined]" : "", box->is_guessed ? " [guessed]" : "",
        box->image ? " in " : "", box->image ? box->image : "");
    AUTO(buffer_deinit) struct buffer clean = {0};
    text_append_printable(&clean, box->tally.weight ? text : "No sample matches the filters.");
    terminal_put(row, 0, SIZE_MAX, LOOK_BOLD, buffer_string(&clean));
}

static void draw(struct pane *pane, size_t top, size_t height) {
    struct flame_pane *own = (struct flame_pane *)pane;
    reveal(own);
    draw_detail(own, top);
    if (height < 2)
        return;
    size_t rows = height - 1, depth = box_at(own, pane->cursor)->depth;
    size_t deepest = MIN(depth + rows / 3, own->flame.most_depth);
    own->first_depth = MAX(MIN(own->first_depth, depth), deepest + 1 - MIN(deepest + 1, rows));
    vec_each (box, &own->flame.boxes)
        if (box->depth >= own->first_depth && box->depth < own->first_depth + rows)
            draw_box(own, box, top + 1 + box->depth - own->first_depth);
}

/* The nearest box at the cursor's depth that has a column; the cursor if there is none. */
static size_t neighbour(const struct flame_pane *own, ptrdiff_t step) {
    size_t cursor = own->pane.cursor;
    for (size_t at = cursor + (size_t)step; at < own->flame.boxes.count; at += (size_t)step)
        if (box_at(own, at)->depth == box_at(own, cursor)->depth &&
            extent_of(own, box_at(own, at)).width)
            return at;
    return cursor;
}

static bool press(struct pane *pane, int key) {
    struct flame_pane *own = (struct flame_pane *)pane;
    size_t at = pane->cursor;
    if (key == PRESSED_LEFT || key == PRESSED_RIGHT) {
        pane->cursor = neighbour(own, key == PRESSED_LEFT ? -1 : 1);
    } else if (key == PRESSED_UP || key == PRESSED_HOME) {
        pane->cursor = key == PRESSED_UP ? box_at(own, at)->parent : 0;
        own->zoom = MIN(own->zoom, pane->cursor);
    } else if (key == PRESSED_DOWN || key == PRESSED_END) {
        do
            at += at + 1 < own->flame.boxes.count && box_at(own, at + 1)->parent == at;
        while (at != pane->cursor && (pane->cursor = at) && key == PRESSED_END);
    } else if (key == 'z') {
        own->zoom = own->zoom == at ? 0 : at;
    } else {
        return false;
    }
    return true;
}

static bool find(struct pane *pane, const char *word, bool backwards) {
    const struct flame_pane *own = (struct flame_pane *)pane;
    size_t count = own->flame.boxes.count;
    for (size_t step = 1; step <= count; step++) {
        size_t at = (pane->cursor + (backwards ? count - step : step)) % count;
        if (at && strcasestr(box_at(own, at)->name, word)) {
            pane->cursor = at;
            return true;
        }
    }
    return false;
}

static struct subject subject(const struct pane *pane) {
    const struct flame_box *box = box_at((const struct flame_pane *)pane, pane->cursor);
    return (struct subject){pane->cursor ? box->name : NULL, box->image};
}

static void destroy(struct pane *pane) {
    flame_deinit(&((struct flame_pane *)pane)->flame);
    free(pane);
}

struct error *flame_pane_create(struct run *const *run, const struct view_options *options,
                                const char *function, struct pane **ret) {
    struct flame_pane *own = xmalloc(sizeof *own);
    *own = (struct flame_pane){{draw, press, find, subject, destroy}};
    struct error *error = flame_init(&own->flame, run, options);
    if (error) {
        destroy(&own->pane);
        return error;
    }
    own->event = (*run)->dict->events.at[own->flame.event];
    own->event_name = dict_event_name((*run)->dict, own->flame.event);
    uint64_t widest = 0;
    vec_each (box, &own->flame.boxes) {
        if (function && box->tally.weight > widest && !strcmp(box->name, function)) {
            widest = box->tally.weight;
            own->pane.cursor = (size_t)(box - own->flame.boxes.at);
        }
    }
    *ret = &own->pane;
    return NULL;
}
