/* From the frame lines of one sample to a stack id. Nearly every line of a profile has been seen
 * before, so lines are remembered by their hash and parsed once. Printed addresses depend on where
 * each process had its code, so symbols are known by name, and a frame keeps its address only to
 * carry a source line or inlined calls. That also makes far fewer stacks. */
#pragma once
#include "import/script_syntax.h"
#include "model/dict.h"

/* What a frame line says. */
struct stack_line {
    uint64_t addr;
    symbol_id symbol;
    file_id file;
    uint32_t line;
    bool is_inlined;
};

struct known_line {
    uint64_t key; /* the hash of its text */
    struct stack_line line;
    bool is_source; /* only `file`, `line` and `is_inlined` count */
};

struct symbol_notes {
    frame_id plain_frames[2]; /* as a caller and as the leaf; 0 until needed */
    bool starts_thread;
};

struct known_start {
    uint64_t key;     /* the printed address of a function */
    symbol_id symbol; /* 0 if several start there */
};

struct known_image {
    string_id key; /* the path as printed */
    image_id image;
};

/* Starts as zeroes but for `dict`. */
struct script_stack {
    struct dict *dict;
    VEC(struct stack_line) lines; /* innermost first */
    bool too_deep;
    bool has_images; /* some frame so far named one */
    image_id libc;
    MAP(struct known_line) known;
    MAP(struct known_image) images;
    MAP(struct known_start) starts;
    VEC(struct symbol_notes) notes; /* by symbol */
};

void script_stack_deinit(struct script_stack *stack);
void script_stack_clear(struct script_stack *stack);

/* Whether the line has been added before, to any stack. */
bool script_stack_knows(const struct script_stack *stack, struct slice line);

/* Each adds a line to the current stack, or returns false. The first takes a frame or a source line
 * that one of the others has taken before. */
bool script_stack_add_known(struct script_stack *stack, struct slice line);
bool script_stack_add_frame(struct script_stack *stack, struct slice line);
bool script_stack_add_source(struct script_stack *stack, struct slice line);
/* The same for the frame at the end of a head. */
bool script_stack_add_known_leaf(struct script_stack *stack, struct slice text);
bool script_stack_add_leaf(struct script_stack *stack, struct slice text);

/* Also counts the stack as whole or cut. Without lines, its one frame is `addr` in unknown code. */
stack_id script_stack_intern(struct script_stack *stack, bool is_chain, uint64_t addr);
/* Gives back their images to functions that perf printed without one, where that is certain. */
void script_stack_finish(struct script_stack *stack);
