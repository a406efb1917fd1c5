#include "import/script_stack.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"
#include "import/import.h"

enum {
    KNOWN_LINE_LIMIT = 1 << 18, /* past it, all are forgotten */
    ADDRESS_COLUMN = 17,        /* a blank and the padded address */
};

void script_stack_deinit(struct script_stack *stack) {
    vec_free(&stack->lines);
    map_free(&stack->known);
    map_free(&stack->images);
    map_free(&stack->starts);
    vec_free(&stack->notes);
}

void script_stack_clear(struct script_stack *stack) {
    stack->lines.count = 0;
    stack->too_deep = false;
}

/* Names */

static bool is_thread_start(const char *name) {
    static const char *const starts[] = {
        "_start",
        "_dl_start_user",
        "__libc_start_main",
        "__libc_start_main_impl",
        "__libc_start_call_main",
        "__libc_init",
        "libc_start_main_stage2",
        "start_thread",
        "thread_start",
        "__start_thread",
        "clone",
        "clone3",
        "__clone",
        "__clone3",
        "__GI___clone",
        "__GI___clone3",
        "runtime.goexit",
        "runtime.goexit.abi0",
        "runtime.rt0_go.abi0",
        "runtime.mstart.abi0",
        "runtime.clone.abi0",
        "ret_from_fork",
        "ret_from_fork_asm",
        "secondary_startup_64",
        "secondary_startup_64_no_verify",
        "common_startup_64",
        "start_secondary",
        "x86_64_start_kernel",
        "__primary_switched",
        "__secondary_switched",
    };
    size_t length = strcspn(name, "@");
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (!strncmp(name, starts[i], length) && !starts[i][length])
            return true;
    return false;
}

static struct symbol_notes *notes_of(struct script_stack *stack, symbol_id symbol) {
    vec_extend(&stack->notes, (size_t)symbol + 1);
    return &stack->notes.at[symbol];
}

static symbol_id add_symbol(struct script_stack *stack, image_id image, const char *name,
                            uint64_t start) {
    struct dict *dict = stack->dict;
    /* perf makes an image of each process's anonymous memory, named or not. */
    if (!*name && dict->images.at[image].kind == IMAGE_JIT)
        image = dict_add_image(dict, "[jit]", NULL, IMAGE_JIT);
    if (!*name)
        return dict_add_unknown_symbol(dict, image);
    size_t known = dict->symbols.count;
    symbol_id symbol = dict_add_symbol(dict, image, name, start, 0, SYMBOL_NAMED);
    /* It may have been met as an inlined function first. */
    bool was_inlined = dict->symbols.at[symbol].kind == SYMBOL_INLINED;
    dict->symbols.at[symbol].kind = SYMBOL_NAMED;
    if (symbol == known || was_inlined)
        notes_of(stack, symbol)->starts_thread = is_thread_start(name);
    return symbol;
}

static image_id add_image(struct script_stack *stack, struct slice text) {
    if (!text.length)
        return 0;
    struct dict *dict = stack->dict;
    slice_cut_suffix(&text, " (deleted)");
    struct known_image *known =
        map_put(&stack->images, strtab_add_bytes(&dict->strings, text.at, text.length));
    if (!known->image) {
        const char *path = dict_text(dict, known->key), *name = text_base_name(path);
        bool is_bpf = text_starts_with(path, "bpf_");
        known->image = dict_add_image(dict, is_bpf ? "[bpf]" : path, NULL,
                                      is_bpf ? IMAGE_MODULE : image_kind_from_path(path));
        if (text_starts_with(name, "libc.so") || text_starts_with(name, "libc-2."))
            stack->libc = known->image;
    }
    stack->has_images = true;
    return known->image;
}

static const char *keep(struct dict *dict, struct slice text) {
    return dict_text(dict,
                     text.length ? strtab_add_bytes(&dict->strings, text.at, text.length) : 0);
}

/* Lines */

static void push_line(struct script_stack *stack, const struct known_line *known) {
    if (stack->too_deep)
        return;
    if (known->is_source) {
        struct stack_line *frame = vec_last(&stack->lines);
        frame->file = known->line.file;
        frame->line = known->line.line;
        frame->is_inlined |= known->line.is_inlined;
    } else if (stack->lines.count < IMPORT_DEPTH_LIMIT) {
        vec_push(&stack->lines, known->line);
    } else {
        stack->too_deep = true;
    }
}

/* The addresses in nameless code are many, and of no use. */
static uint64_t line_hash(struct slice line) {
    struct slice rest = line;
    if (line.length > ADDRESS_COLUMN) {
        rest = slice_between(line.at + ADDRESS_COLUMN, slice_end(line));
        line = slice_cut_prefix(&rest, " [unknown] (") ? rest : line;
    }
    return XXH3_64bits(line.at, line.length);
}

/* A head may be a frame and no more. Another hash keeps it from passing as a known line. */
static uint64_t leaf_hash(struct slice text) {
    while (text.length > ADDRESS_COLUMN && text.at[ADDRESS_COLUMN] != ' ' && text.at[0] == ' ')
        text.at++, text.length--;
    return ~line_hash(text);
}

static bool push_known(struct script_stack *stack, uint64_t hash) {
    const struct known_line *known = map_get(&stack->known, hash);
    if (!known || (known->is_source && !stack->lines.count))
        return false;
    push_line(stack, known);
    return true;
}

static void push_new(struct script_stack *stack, struct known_line known) {
    if (stack->known.count >= KNOWN_LINE_LIMIT)
        map_clear(&stack->known);
    *map_put(&stack->known, known.key) = known;
    push_line(stack, &known);
}

static void note_start(struct script_stack *stack, uint64_t start, symbol_id symbol) {
    size_t known = stack->starts.count;
    if (known >= KNOWN_LINE_LIMIT && !map_get(&stack->starts, start))
        return;
    struct known_start *entry = map_put(&stack->starts, start);
    entry->symbol = stack->starts.count > known || entry->symbol == symbol ? symbol : 0;
}

static bool push_frame(struct script_stack *stack, struct slice text, uint64_t hash) {
    struct script_frame frame;
    if (!script_parse_frame(text, &frame))
        return false;
    symbol_id symbol =
        add_symbol(stack, add_image(stack, frame.image), keep(stack->dict, frame.symbol),
                   frame.is_inlined ? frame.start : 0);
    if (frame.image.length && frame.start)
        note_start(stack, frame.start, symbol);
    push_new(stack,
             (struct known_line){hash, {frame.addr, symbol, .is_inlined = frame.is_inlined}});
    return true;
}

bool script_stack_knows(const struct script_stack *stack, struct slice line) {
    return map_get(&stack->known, line_hash(line));
}

bool script_stack_add_known(struct script_stack *stack, struct slice line) {
    return push_known(stack, line_hash(line));
}

bool script_stack_add_frame(struct script_stack *stack, struct slice line) {
    return push_frame(stack, line, line_hash(line));
}

bool script_stack_add_known_leaf(struct script_stack *stack, struct slice text) {
    return push_known(stack, leaf_hash(text));
}

bool script_stack_add_leaf(struct script_stack *stack, struct slice text) {
    uint64_t hash = leaf_hash(text);
    return push_known(stack, hash) || push_frame(stack, text, hash);
}

bool script_stack_add_source(struct script_stack *stack, struct slice line) {
    struct script_source source;
    if (!stack->lines.count || !script_parse_source(line, &source))
        return false;
    struct known_line known = {.key = line_hash(line), .is_source = true};
    string_id path = dict_add_string(stack->dict, keep(stack->dict, source.file));
    known.line.file = map_intern(&stack->dict->files, path);
    known.line.line = source.line;
    known.line.is_inlined = source.is_inlined;
    push_new(stack, known);
    return true;
}

/* Stacks */

/* perf prints (inlined) in place of the image for a real function too, if the debug data calls it
 * by another name than the symbol table. The image is then lost, unless the name is glibc's own. */
static symbol_id misprinted_symbol(struct script_stack *stack, symbol_id symbol) {
    const char *name = dict_symbol_name(stack->dict, symbol);
    bool in_libc = text_starts_with(name, "__GI_") || text_starts_with(name, "__libc_") ||
                   text_starts_with(name, "_IO_");
    return in_libc ? add_symbol(stack, stack->libc, name, 0) : symbol;
}

/* `lines` are those of one address: functions that were inlined, and last the real one. */
static frame_id add_frame(struct script_stack *stack, const struct stack_line *lines, size_t count,
                          uint32_t flags) {
    struct dict *dict = stack->dict;
    const struct stack_line *real = &lines[count - 1];
    symbol_id symbol = real->is_inlined ? misprinted_symbol(stack, real->symbol) : real->symbol;
    if (count == 1 && (!real->file || dict->symbols.at[symbol].kind == SYMBOL_UNKNOWN)) {
        frame_id *plain = &notes_of(stack, symbol)->plain_frames[!flags];
        if (!*plain && symbol)
            *plain = dict_add_frame(dict, symbol, 0, flags);
        return *plain;
    }
    frame_id frame = dict_add_frame(dict, symbol, real->addr, flags);
    if (!frame || dict->frames.at[frame].location)
        return frame;
    location_id location = map_intern(&dict->locations, symbol, real->file, real->line, 0);
    for (size_t i = count - 1; i--;) {
        symbol_id inlined =
            dict_add_symbol(dict, dict_symbol_image(dict, symbol),
                            dict_symbol_name(dict, lines[i].symbol), 0, 0, SYMBOL_INLINED);
        location = map_intern(&dict->locations, inlined, lines[i].file, lines[i].line, location);
    }
    dict->frames.at[frame].location = location;
    return frame;
}

/* Unwinders run on past a thread's start into nameless rubbish, and _start is often stripped. */
static bool reaches_start(const struct script_stack *stack) {
    for (size_t i = stack->lines.count; i--;) {
        symbol_id symbol = stack->lines.at[i].symbol;
        if (stack->dict->symbols.at[symbol].kind != SYMBOL_UNKNOWN)
            return symbol < stack->notes.count && stack->notes.at[symbol].starts_thread;
    }
    return false;
}

static enum counter outcome_of(const struct script_stack *stack, bool is_chain) {
    if (!is_chain)
        return COUNTER_CUT_NOT_RECORDED;
    if (stack->too_deep)
        return COUNTER_CUT_DEPTH;
    return reaches_start(stack) ? COUNTER_STACKS_WHOLE : COUNTER_CUT_BY_PERF;
}

stack_id script_stack_intern(struct script_stack *stack, bool is_chain, uint64_t addr) {
    struct dict *dict = stack->dict;
    enum counter outcome = outcome_of(stack, is_chain);
    dict->counters[outcome]++;
    stack_id id = outcome == COUNTER_STACKS_WHOLE ? 0 : STACK_TRUNCATED;
    if (!stack->lines.count)
        return dict_add_stack(dict, id, dict_add_frame(dict, 0, addr, 0));
    const struct stack_line *lines = stack->lines.at;
    for (size_t end = stack->lines.count, first; end; end = first) {
        first = end - 1;
        while (first && lines[first - 1].is_inlined && lines[first - 1].addr == lines[first].addr)
            first--;
        frame_id frame = add_frame(stack, &lines[first], end - first, first ? FRAME_RETURN : 0);
        id = dict_add_stack(dict, id, frame);
    }
    return id;
}

/* A misprinted function is one that was printed properly elsewhere, if that one alone starts at
 * the same address and its name holds the other's. */
static symbol_id proper_symbol(const struct script_stack *stack, symbol_id symbol) {
    const struct dict *dict = stack->dict;
    const struct known_start *known = map_get(&stack->starts, dict->symbols.at[symbol].key.start);
    if (!known || !known->symbol)
        return symbol;
    const char *name = dict_symbol_name(dict, symbol);
    const char *proper = dict_symbol_name(dict, known->symbol);
    return memmem(proper, strlen(proper), name, strcspn(name, "<")) ? known->symbol : symbol;
}

void script_stack_finish(struct script_stack *stack) {
    vec_each (frame, &stack->dict->frames)
        frame->symbol = proper_symbol(stack, frame->symbol);
}
