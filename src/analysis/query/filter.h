/* Which part of a run the user asked about. An empty list lets everything through.
 * Names match as text_matches says; a symbol also matches without its parameter list, or the
 * suffix of a compiler's clone. */
#pragma once
#include "base/error.h"
#include "model/dict.h"

struct range {
    int64_t first, last;
};

typedef VEC(struct range) range_list;

struct filter {
    /* These choose records, and percentages are of what they leave. */
    owned_text_list events, comms;
    range_list pids, tids, ranks, cpus;
    bool has_time;
    uint64_t from_ns, to_ns; /* since the run's start; to_ns is excluded */
    bool with_idle;          /* count the samples of the idle task too */
    /* A stack must have a frame that `focus` names, and none that `excluded` does. */
    owned_text_list focus, excluded;

    /* These choose code. They hide rows and stacks, and leave percentages as they were. */
    owned_text_list images, symbols;
};

void filter_deinit(struct filter *filter);

/* Appends a list such as "0,2-5". */
MUST_CHECK struct error *filter_parse_ranges(const char *text, range_list *ret);
bool filter_in_ranges(const range_list *ranges, int64_t value);
bool filter_matches_name(const owned_text_list *patterns, const char *name);
/* "cycles" also chooses "cycles:u", and "faults/period=1/" chooses "faults", unless `dict` has an
 * event of just that name. */
bool filter_matches_event(const char *pattern, const struct dict *dict, event_id event);
bool filter_matches_thread(const struct filter *filter, const struct dict *dict, thread_id thread);
/* By base name, or by path if the pattern has a slash. "libc.so" also chooses "libc.so.6". */
bool filter_names_image(const char *pattern, const struct dict *dict, image_id image);
bool filter_names_symbol(const char *pattern, const struct dict *dict, symbol_id symbol);
/* For --focus and --exclude: the function, or its file if the pattern is spelled like a library's
 * name. A program is often called after one of its functions, so a plain word never means it. */
bool filter_names_frame(const char *pattern, const struct dict *dict, symbol_id symbol);
/* By both --image and --symbol. */
bool filter_matches_symbol(const struct filter *filter, const struct dict *dict, symbol_id symbol);

static inline bool filter_chooses_code(const struct filter *filter) {
    return filter->images.count || filter->symbols.count;
}

static inline bool filter_chooses_stacks(const struct filter *filter) {
    return filter->focus.count || filter->excluded.count;
}

static inline bool filter_chooses_records(const struct filter *filter) {
    return filter->comms.count || filter->pids.count || filter->tids.count || filter->ranks.count ||
           filter->cpus.count || filter->has_time || filter_chooses_stacks(filter);
}
