/* The middle of the screen: something to look at, with a cursor in it. */
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

/* What the cursor is on. Either may be NULL; both are borrowed from the pane. */
struct subject {
    const char *function, *image;
};

struct pane {
    /* `top` and `height` are its rows of the terminal. */
    void (*draw)(struct pane *pane, size_t top, size_t height);
    /* False if the key means nothing here. */
    bool (*press)(struct pane *pane, int key);
    /* Moves to the next place, or the previous, that holds `word` in any letter case. */
    bool (*find)(struct pane *pane, const char *word, bool backwards);
    struct subject (*subject)(const struct pane *pane);
    void (*destroy)(struct pane *pane);
    size_t cursor;
};
