/* A full-screen view on the terminal. The terminal is put back as it was on every exit that can be
 * caught, and for the time that sonde is suspended. */
#pragma once
#include <stddef.h>

/* Takes over stdout and, if it is the terminal, the keys of stdin. */
void screen_enter(void);
void screen_leave(void);

size_t screen_height(void);
/* Shows the lines of `text` that fit above the footer. */
void screen_draw(const char *text, const char *footer);
/* A key that was pressed, or 0. Does not wait. */
char screen_key(void);
