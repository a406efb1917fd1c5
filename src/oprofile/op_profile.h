/* A profile as OProfile's tools see one: samples by application, image and symbol, in a column for
 * each event and, if `operf` kept them apart, each CPU or thread. Rows are known by their names, so
 * that two runs can share them. */
#pragma once
#include "analysis/code/code_profile.h"

/* OProfile's profile specification, and the options that narrow or merge it. */
struct op_choice {
    struct filter filter;                          /* events, CPUs, processes and threads */
    owned_text_list images, excluded_images;       /* as applications or as what they load */
    owned_text_list libraries, excluded_libraries; /* only as what was sampled */
    owned_text_list symbols, excluded_symbols;
    range_list counts, unit_masks;
    bool only_applications; /* leave out libraries and the kernel */
    bool merge_libraries, merge_cpus, merge_threads, merge_processes;
    bool full_paths, raw_names, with_addresses, with_calls, with_frames;
};

void op_choice_deinit(struct op_choice *choice);
/* Whether any of the globs matches the path or its last part. */
bool op_names_path(const owned_text_list *patterns, const char *path);
/* Whether the choice keeps an event, and an image that `application` has loaded (by their paths).
 */
bool op_choice_keeps_event(const struct op_choice *choice, const struct event *event);
bool op_choice_keeps_image(const struct op_choice *choice, const char *application,
                           const char *image);

enum op_split {
    OP_UNSPLIT,
    OP_BY_CPU,
    OP_BY_THREAD,
    OP_BY_PROCESS,
};

struct op_column {
    struct {
        uint32_t run;
        int32_t group; /* the CPU, tid or pid; 0 when not split */
        event_id event;
    } key;
    const struct dict *dict;
    struct tally total;
};

struct op_row {
    struct {
        uint32_t application, image, name; /* in `strings` */
        uint32_t namesake;
    } key;
    const char *application, *image, *name, *place; /* `place` is FILE:LINE, or NULL */
    uint64_t vma;
};

/* An address within a row, or a call from one row to another. */
struct op_part {
    struct {
        uint32_t row, callee;
        uint64_t vma;
    } key;
    const char *place;
    uint32_t last_walk; /* recursion counts once in a stack */
};

enum op_kind {
    OP_ROW,
    OP_ADDRESS,
    OP_CALL,
    OP_FRAME, /* its index is the id of the sampled frame */
};

struct op_cell {
    struct {
        uint32_t kind, index, column;
    } key;
    struct tally tally;
};

/* All zeroes is empty. */
struct op_profile {
    enum op_split split;
    MAP(struct op_column) columns;
    u32_list order; /* of the columns: by run, group and event */
    MAP(struct op_row) rows;
    MAP(struct op_part) addresses, calls;
    MAP(struct op_cell) cells;
    struct strtab strings;
    uint32_t run_count;
};

void op_profile_deinit(struct op_profile *profile);
/* Adds columns for a run, which was opened with the choice's filter and must outlive the profile.
 */
MUST_CHECK struct error *op_profile_add(struct op_profile *profile, struct run *run,
                                        const struct op_choice *choice);

/* The same columns, in their order, for annotation. The profile has one run, chosen `with_frames`.
 */
void op_profile_to_code(const struct op_profile *profile, struct run *run,
                        struct code_profile *ret);

static inline struct tally op_tally(const struct op_profile *profile, enum op_kind kind,
                                    uint32_t index, uint32_t column) {
    const struct op_cell *cell = map_get(&profile->cells, kind, index, column);
    return cell ? cell->tally : (struct tally){0};
}
