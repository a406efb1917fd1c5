/* All that a run's records refer to by id. Read the arrays directly; add through the functions,
 * which find an equal entry or append one. Entries are defined before anything refers to them, and
 * entry 0 (in all but `events`, `origins`, `executions` and `codes`) is the unknown one. Not
 * thread-safe. */
#pragma once
#include "base/strtab.h"
#include "model/code.h"
#include "model/counter.h"
#include "model/event.h"
#include "model/stack_tree.h"
#include "model/task.h"

struct batch;

struct dict {
    struct strtab strings;
    MAP(struct image) images;
    MAP(struct symbol) symbols;
    MAP(struct source_file) files;
    MAP(struct location) locations;
    MAP(struct frame) frames;
    stack_list stacks;
    stack_branches branches;
    MAP(struct code) codes;
    MAP(struct event) events;
    MAP(struct point) points;
    VEC(struct origin) origins;
    VEC(struct process) processes;
    VEC(struct thread) threads;
    VEC(struct execution) executions;
    uint64_t counters[COUNTER_COUNT];
    VEC(string_id) warnings; /* sentences that every report of this run shows */
};

struct dict *dict_create(void);
/* Accepts NULL. */
void dict_destroy(struct dict *dict);

/* Derives the shown name from the path and kind. `build_id` may be NULL. */
image_id dict_add_image(struct dict *dict, const char *path, const char *build_id,
                        enum image_kind kind);
image_id dict_copy_image(struct dict *dict, const struct dict *from, image_id image);
symbol_id dict_add_symbol(struct dict *dict, image_id image, const char *raw_name, uint64_t start,
                          uint64_t size, enum symbol_kind kind);
/* The image's one row for code without a function: [jit] in a JIT image, [uprobes] in the
 * page where the kernel runs probed instructions, else [unknown]. */
symbol_id dict_add_unknown_symbol(struct dict *dict, image_id image);
frame_id dict_add_frame(struct dict *dict, symbol_id symbol, uint64_t addr, uint32_t flags);
/* Quicker than adding, for a frame or a stack that is known to be new. */
frame_id dict_append_frame(struct dict *dict, symbol_id symbol, uint64_t addr, uint32_t flags);
stack_id dict_append_stack(struct dict *dict, stack_id parent, frame_id frame);
event_id dict_add_event(struct dict *dict, const char *name);
/* `name` is bare. */
point_id dict_add_point(struct dict *dict, const char *group, const char *name,
                        enum point_kind kind, const struct field *fields, size_t field_count);
/* The same for a name as perf and SDT spell it: _start, _end and __return give the kind. */
point_id dict_add_named_point(struct dict *dict, const char *group, const char *name,
                              const struct field *fields, size_t field_count);
/* These three always append. */
origin_id dict_add_origin(struct dict *dict, struct origin origin);
process_id dict_add_process(struct dict *dict, struct process process);
thread_id dict_add_thread(struct dict *dict, struct thread thread);
/* Adds a warning unless it is there already. */
PRINTF_LIKE(2, 3) void dict_warn(struct dict *dict, const char *format, ...);

/* The length of a shown name without what marks a compiler's copy, such as .constprop.3. */
size_t dict_symbol_stem_length(const struct dict *dict, symbol_id symbol);

/* Adds the samples of a batch to the counts of their stacks. */
void dict_count_stacks(const struct dict *dict, const struct batch *batch, u64_list *stack_samples);

/* The earliest start and the latest end among the origins. */
uint64_t dict_start_ns(const struct dict *dict);
uint64_t dict_end_ns(const struct dict *dict);

static inline string_id dict_add_string(struct dict *dict, const char *text) {
    return strtab_add(&dict->strings, text);
}

static inline stack_id dict_add_stack(struct dict *dict, stack_id parent, frame_id frame) {
    return parent || frame ? stack_tree_add(&dict->stacks, &dict->branches, parent, frame) : 0;
}

static inline const char *dict_text(const struct dict *dict, string_id string) {
    return strtab_text(&dict->strings, string);
}

static inline stack_id dict_stack_parent(const struct dict *dict, stack_id stack) {
    return dict->stacks.at[stack].key.parent;
}

/* The innermost frame of a stack, and its function. */
static inline const struct frame *dict_stack_frame(const struct dict *dict, stack_id stack) {
    return &dict->frames.at[dict->stacks.at[stack].key.frame];
}

static inline symbol_id dict_stack_symbol(const struct dict *dict, stack_id stack) {
    return dict_stack_frame(dict, stack)->symbol;
}

static inline bool dict_stack_is_guessed(const struct dict *dict, stack_id stack) {
    return dict_stack_frame(dict, stack)->key.flags & FRAME_GUESSED;
}

static inline const char *dict_symbol_name(const struct dict *dict, symbol_id symbol) {
    return dict_text(dict, dict->symbols.at[symbol].name);
}

static inline image_id dict_symbol_image(const struct dict *dict, symbol_id symbol) {
    return dict->symbols.at[symbol].key.image;
}

/* Unlike the kernel's functions and JIT code, these can have lines and kept code. */
static inline bool dict_symbol_is_in_file(const struct dict *dict, symbol_id symbol) {
    enum image_kind kind = dict->images.at[dict_symbol_image(dict, symbol)].kind;
    return kind == IMAGE_PROGRAM || kind == IMAGE_LIBRARY || kind == IMAGE_VDSO;
}

static inline const char *dict_file_path(const struct dict *dict, file_id file) {
    return dict_text(dict, dict->files.at[file].key);
}

static inline const char *dict_image_name(const struct dict *dict, image_id image) {
    return dict_text(dict, dict->images.at[image].key.name);
}

static inline const char *dict_event_name(const struct dict *dict, event_id event) {
    return dict_text(dict, dict->events.at[event].key);
}

static inline const struct process *dict_thread_process(const struct dict *dict, thread_id thread) {
    return &dict->processes.at[dict->threads.at[thread].process];
}

static inline bool dict_thread_is_idle(const struct dict *dict, thread_id thread) {
    return thread && dict->threads.at[thread].tid == 0;
}
