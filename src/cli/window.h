/* The last few intervals of a live measurement, summed by function, as a source for any flat view.
 */
#pragma once
#include "model/source.h"

struct window;

/* `dict` is borrowed, and goes on growing. */
struct window *window_create(struct dict *dict, size_t interval_count);
/* Accepts NULL. */
void window_destroy(struct window *window);

struct sink *window_sink(struct window *window);
/* Begins a new interval, and forgets the oldest. */
void window_advance(struct window *window, uint64_t now_ns);
void window_clear(struct window *window, uint64_t now_ns);
/* What the window holds now. Destroying the source leaves the dictionary. */
struct source *window_source(struct window *window);
