/* Reads one thread's Python frames. It is a header because three readers compile it: the agent, the
 * BPF program and the reader of blocked threads. Each defines the four functions declared here.
 *
 * The thread may stand at any instruction, with a frame half linked, so no pointer is trusted. For
 * BPF's verifier all state is in one struct, and every loop is python_repeat. */
#pragma once
#include <stddef.h>

#include "agent/python/layout.h"
#include "agent/python/reading.h"

enum {
    PYTHON_THREADS = 4096, /* how many are searched */
    PYTHON_DESCRIBED = 1 << 16,
    PYTHON_RECENT = 32,
    PYTHON_HEAD_WORDS = 32,
    PYTHON_OWNED_BY_C = 3, /* and above: the frame lies on the C stack */
    PYTHON_DESCRIPTOR_BYTES = 4096,
};

struct python_walk {
    struct python_target target;
    uint64_t descriptor; /* an address within the thread's pthread_t, or just after */

    uint64_t interpreter, thread, frame;
    uint64_t cframe, outer_cframe, outer_frame;
    uint64_t file, file_hash;         /* of the last code, as callers are mostly in the same */
    uint64_t head[PYTHON_HEAD_WORDS]; /* of the object in hand */
    uint32_t has_failed, is_searching;
    struct python_recent {
        uint64_t code, fingerprint;
    } recent[PYTHON_RECENT]; /* in this walk, which makes recursion cheap */
    struct python_stack stack;
    struct python_code code;
};

/* Returns whether to go on. */
typedef bool python_step(struct python_walk *walk);

static bool python_copy(struct python_walk *walk, uint64_t addr, void *ret, uint32_t size);
static void python_repeat(struct python_walk *walk, uint32_t limit, python_step *step);
/* Sends that much of `walk->code`. */
static bool python_send_code(struct python_walk *walk, uint32_t size);
/* One of PYTHON_DESCRIBED places, for the fingerprints that the recorder has. May be NULL. */
static uint64_t *python_described(struct python_walk *walk, uint32_t index);

#define PYTHON_INLINE static inline __attribute__((always_inline))
#define PYTHON_MEMBER(base, member, size)                                                          \
    python_number(walk, (base) + walk->target.layout.member, size)

PYTHON_INLINE uint64_t python_number(struct python_walk *walk, uint64_t addr, uint32_t size) {
    uint64_t number = 0;
    walk->has_failed |= !python_copy(walk, addr, &number, size);
    return number;
}

/* `limit` is a power of two, and the verifier needs to see the mask. */
PYTHON_INLINE uint32_t python_below(uint64_t size, uint32_t limit) {
    volatile uint64_t fitted = size < limit ? size : limit - 4;
    return fitted & (limit - 1);
}

/* A copy costs far more than its bytes, so an object's members are copied at once, up to `end`. */
PYTHON_INLINE void python_take(struct python_walk *walk, uint64_t object, uint32_t end) {
    walk->has_failed |=
        !python_copy(walk, object, walk->head, python_below(end, sizeof walk->head));
}

/* A member of that object in its low bytes. */
#define PYTHON_TAKEN(member) python_taken(walk, walk->target.layout.member)

PYTHON_INLINE uint64_t python_taken(const struct python_walk *walk, uint32_t offset) {
    return walk->head[offset / 8 % PYTHON_HEAD_WORDS] >> offset % 8 * 8;
}

PYTHON_INLINE uint64_t python_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

struct python_characters {
    uint64_t start, size;
    uint32_t width;
};

/* An instance of a subclass of str keeps its characters elsewhere, and counts as empty. */
PYTHON_INLINE struct python_characters python_characters_of(struct python_walk *walk,
                                                            uint64_t text) {
    const struct python_layout *layout = &walk->target.layout;
    python_take(walk, text, layout->text_state + 4);
    uint64_t state = PYTHON_TAKEN(text_state) >> (layout->kind_shift & 31);
    uint64_t width = state & 7, is_compact = state >> 3 & 1, is_ascii = state >> 4 & 1;
    return (struct python_characters){text + (is_ascii ? layout->ascii_start : layout->wide_start),
                                      PYTHON_TAKEN(length) * width * is_compact, (uint32_t)width};
}

/* Another string may have had this address. Names and paths differ most at their ends. */
PYTHON_INLINE uint64_t python_mix_text(struct python_walk *walk, uint64_t hash, uint64_t text) {
    struct python_characters characters = python_characters_of(walk, text);
    uint64_t end[4] = {0};
    walk->has_failed |=
        !python_copy(walk, characters.start + characters.size - sizeof end, end, sizeof end);
    hash = python_mix(python_mix(hash, text), characters.size);
    return python_mix(python_mix(python_mix(python_mix(hash, end[0]), end[1]), end[2]), end[3]);
}

PYTHON_INLINE void python_copy_text(struct python_walk *walk, uint64_t text,
                                    struct python_text *ret) {
    struct python_characters characters = python_characters_of(walk, text);
    uint32_t size = python_below(characters.size, PYTHON_TEXT_BYTES);
    walk->has_failed |= !python_copy(walk, characters.start, ret->bytes, size);
    ret->size = size;
    ret->width = characters.width;
}

PYTHON_INLINE bool python_describe(struct python_walk *walk, uint64_t code, uint64_t fingerprint) {
    walk->code.fingerprint = fingerprint;
    walk->code.minor = walk->target.layout.minor;
    walk->code.first_line = (uint32_t)PYTHON_MEMBER(code, code_first_line, 4);
    python_copy_text(walk, PYTHON_MEMBER(code, code_name, 8), &walk->code.name);
    python_copy_text(walk, PYTHON_MEMBER(code, code_file, 8), &walk->code.file);
    uint64_t lines = PYTHON_MEMBER(code, code_lines, 8);
    uint32_t size = python_below(PYTHON_MEMBER(lines, length, 8), PYTHON_LINES_BYTES);
    return python_copy(walk, lines + walk->target.layout.bytes_start, walk->code.lines, size) &&
           !walk->has_failed && python_send_code(walk, offsetof(struct python_code, lines) + size);
}

PYTHON_INLINE uint64_t python_identify(struct python_walk *walk, uint64_t code) {
    struct python_recent *recent = &walk->recent[code / 64 % PYTHON_RECENT];
    if (code && recent->code == code)
        return recent->fingerprint;
    python_take(walk, code, walk->target.layout.code_lines + 8);
    walk->has_failed |= PYTHON_TAKEN(type) != walk->target.code_type;
    if (walk->has_failed)
        return 0;
    uint64_t name = PYTHON_TAKEN(code_name), file = PYTHON_TAKEN(code_file);
    uint64_t hash = python_mix(python_mix(0, code), (uint32_t)PYTHON_TAKEN(code_first_line));
    hash = python_mix(hash, PYTHON_TAKEN(code_lines));
    if (file != walk->file)
        walk->file_hash = python_mix_text(walk, 0, file);
    walk->file = file;
    hash = python_mix(python_mix_text(walk, hash, name), walk->file_hash);
    uint64_t *described = python_described(walk, hash % PYTHON_DESCRIBED);
    if (described && *described != hash && python_describe(walk, code, hash))
        *described = hash;
    *recent = (struct python_recent){code, hash};
    return hash;
}

PYTHON_INLINE void python_add(struct python_walk *walk, struct python_item item) {
    if (walk->stack.count < PYTHON_ITEMS)
        walk->stack.items[python_below(walk->stack.count++, PYTHON_ITEMS)] = item;
}

/* The frame in hand. */
PYTHON_INLINE void python_add_frame(struct python_walk *walk) {
    const struct python_layout *layout = &walk->target.layout;
    uint64_t code = PYTHON_TAKEN(frame_code) & ~(uint64_t)7; /* tagged from 3.14 on */
    uint64_t place = PYTHON_TAKEN(frame_place);
    if (layout->minor >= 11)
        place -= code + layout->code_start;
    else if (layout->minor == 10)
        place *= 2;
    /* Without the GIL a thread may run its own copy of the code, which lies elsewhere. */
    bool is_elsewhere = layout->minor >= 11 && place + 2 > INT32_MAX;
    python_add(walk, (struct python_item){python_identify(walk, code),
                                          is_elsewhere ? INT32_MAX : (int32_t)place, PYTHON_FRAME});
}

/* In 3.11 each call of the interpreter has a _PyCFrame, which holds its innermost frame. */
PYTHON_INLINE void python_follow_cframes(struct python_walk *walk) {
    if (!walk->outer_cframe) {
        walk->outer_cframe = PYTHON_MEMBER(walk->cframe, cframe_previous, 8);
        walk->outer_frame = PYTHON_MEMBER(walk->outer_cframe, cframe_frame, 8);
    }
    if (walk->outer_frame != walk->frame) {
        walk->has_failed |= !walk->frame;
        return;
    }
    python_add(walk, (struct python_item){walk->cframe, 0, PYTHON_ENTRY});
    walk->cframe = walk->outer_cframe;
    walk->outer_cframe = 0;
}

static inline bool python_next_frame(struct python_walk *walk) {
    uint64_t frame = walk->frame;
    uint32_t minor = walk->target.layout.minor;
    const struct python_layout *layout = &walk->target.layout;
    python_take(walk, frame, minor >= 11 ? layout->frame_owner + 1 : layout->frame_place + 4);
    walk->frame = PYTHON_TAKEN(frame_previous);
    if (minor >= 12 && (uint8_t)PYTHON_TAKEN(frame_owner) >= PYTHON_OWNED_BY_C) {
        python_add(walk, (struct python_item){frame, 0, PYTHON_ENTRY});
    } else {
        python_add_frame(walk);
        walk->has_failed |= minor >= 12 && !walk->frame;
    }
    if (minor == 11)
        python_follow_cframes(walk);
    return walk->frame && !walk->has_failed && walk->stack.count < PYTHON_ITEMS - 1;
}

/* Sets `frame` if `thread` is the state of our thread, and runs something. */
PYTHON_INLINE bool python_enter_thread(struct python_walk *walk) {
    uint32_t minor = walk->target.layout.minor;
    walk->frame = 0;
    if (walk->descriptor - PYTHON_MEMBER(walk->thread, thread_id, 8) >= PYTHON_DESCRIPTOR_BYTES)
        return false;
    walk->frame = walk->cframe = PYTHON_MEMBER(walk->thread, thread_frame, 8);
    if (minor == 11 || minor == 12)
        walk->frame = PYTHON_MEMBER(walk->cframe, cframe_frame, 8);
    /* In 3.15 a thread that runs nothing still has an entry. */
    if (minor >= 15 && walk->frame && !PYTHON_MEMBER(walk->frame, frame_previous, 8))
        walk->frame = 0;
    return walk->frame;
}

static inline bool python_next_thread(struct python_walk *walk) {
    if (!walk->thread) {
        if (!walk->interpreter)
            return false;
        walk->thread = PYTHON_MEMBER(walk->interpreter, threads, 8);
        walk->interpreter = PYTHON_MEMBER(walk->interpreter, interpreter_next, 8);
    } else if (!python_enter_thread(walk)) {
        walk->thread = PYTHON_MEMBER(walk->thread, thread_next, 8);
    }
    return !walk->frame && !walk->has_failed;
}

/* Fills `stack`, given `target` and `descriptor`. `thread` is what the last walk of this thread
 * left there, or 0. False if the thread runs no Python, or its frames cannot be read just now. */
PYTHON_INLINE bool python_walk(struct python_walk *walk) {
    walk->file = walk->outer_cframe = walk->has_failed = walk->stack.count = 0;
    if (!walk->thread || !python_enter_thread(walk) || walk->has_failed) {
        walk->has_failed = walk->thread = walk->frame = 0;
        walk->is_searching = true;
        walk->interpreter = PYTHON_MEMBER(walk->target.runtime, interpreters, 8);
        python_repeat(walk, PYTHON_THREADS, python_next_thread);
        walk->is_searching = false;
    }
    for (int i = 0; i < PYTHON_RECENT; i++)
        walk->recent[i].code = 0;
    if (walk->frame && !walk->has_failed)
        python_repeat(walk, PYTHON_ITEMS, python_next_frame);
    walk->stack.is_cut = walk->frame != 0;
    if (walk->has_failed)
        walk->thread = walk->stack.count = 0;
    return walk->stack.count;
}

/* How much of `stack` to send. */
PYTHON_INLINE uint32_t python_stack_size(const struct python_walk *walk) {
    uint32_t last = python_below(walk->stack.count - 1, PYTHON_ITEMS);
    return offsetof(struct python_stack, items) + (last + 1) * sizeof(struct python_item);
}
