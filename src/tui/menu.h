/* The lists from which another event, thread, rank, run or view is chosen. */
#pragma once
#include "tui/answer.h"

struct choice {
    char *label;
    struct question question; /* that choosing it asks */
};

struct menu {
    const char *title;
    VEC(struct choice) choices;
};

/* Each fills an empty menu with variations of `present`. */
typedef struct error *(*menu_builder)(struct answerer *answerer, const struct question *present,
                                      struct menu *ret);
struct error *menu_of_events(struct answerer *answerer, const struct question *present,
                             struct menu *ret);
struct error *menu_of_threads(struct answerer *answerer, const struct question *present,
                              struct menu *ret);
struct error *menu_of_ranks(struct answerer *answerer, const struct question *present,
                            struct menu *ret);
struct error *menu_of_runs(struct answerer *answerer, const struct question *present,
                           struct menu *ret);
struct error *menu_of_views(struct answerer *answerer, const struct question *present,
                            struct menu *ret);
void menu_deinit(struct menu *menu);

/* Its cursor is the index of a choice. */
struct pane *menu_pane(const struct menu *menu);
