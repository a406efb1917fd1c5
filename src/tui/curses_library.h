/* ncurses, which only the browser needs. A static sonde has it linked in, and any other loads it,
 * so that the rest of sonde runs where it is missing. */
#pragma once
#define NCURSES_NOMACROS
#include <curses.h>

#include "base/error.h"

#define CURSES_FUNCTIONS(X)                                                                        \
    X(newterm)                                                                                     \
    X(endwin)                                                                                      \
    X(delscreen)                                                                                   \
    X(newwin)                                                                                      \
    X(cbreak)                                                                                      \
    X(noecho)                                                                                      \
    X(keypad)                                                                                      \
    X(curs_set)                                                                                    \
    X(set_escdelay)                                                                                \
    X(has_colors)                                                                                  \
    X(start_color)                                                                                 \
    X(use_default_colors)                                                                          \
    X(init_pair)                                                                                   \
    X(getmaxx)                                                                                     \
    X(getmaxy)                                                                                     \
    X(werase)                                                                                      \
    X(wmove)                                                                                       \
    X(wattrset)                                                                                    \
    X(waddnstr)                                                                                    \
    X(wrefresh)                                                                                    \
    X(wgetch)                                                                                      \
    X(clearok)                                                                                     \
    X(tigetstr)

struct curses {
#define X(name) typeof (&(name))(name);
    CURSES_FUNCTIONS(X)
#undef X
};

MUST_CHECK struct error *curses_library_load(struct curses *ret);
