/* The screen and the keyboard. There is one terminal; any signal that ends sonde restores it. */
#pragma once
#include "base/error.h"

/* Keys that are no byte. */
enum key {
    PRESSED_UP = 256,
    PRESSED_DOWN,
    PRESSED_LEFT,
    PRESSED_RIGHT,
    PRESSED_PAGE_UP,
    PRESSED_PAGE_DOWN,
    PRESSED_HOME,
    PRESSED_END,
    PRESSED_ENTER,
    PRESSED_BACKSPACE,
    PRESSED_ESCAPE,
    PRESSED_NOTHING, /* the size may have changed: draw again */
    PRESSED_HANG_UP,
};

/* A look is a sum of these. Colours only ever repeat what the text says. */
enum look {
    LOOK_BOLD = 1,
    LOOK_FAINT = 2,
    LOOK_REVERSE = 4,
    LOOK_RED = 8,
    LOOK_YELLOW = 16,
};

/* Whether ncurses is there. */
MUST_CHECK struct error *terminal_check(void);
/* Draws on stdout. Keys come from stdin, or from /dev/tty if stdin is no terminal. */
MUST_CHECK struct error *terminal_open(void);
void terminal_close(void);

size_t terminal_rows(void);
size_t terminal_columns(void);
void terminal_clear(void);
/* Fills `width` columns with `text`, cut or padded. It may hold the inks of text_style.h; any other
 * control character shows as a question mark. */
void terminal_put(size_t row, size_t column, size_t width, unsigned look, const char *text);
void terminal_show(void);
/* Waits for a byte or an enum key. */
int terminal_key(void);
