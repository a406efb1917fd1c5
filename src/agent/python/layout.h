/* Where each release of CPython keeps its threads, frames and code, in a 64-bit build. The test
 * tests/cli/python_layout.test.mjs compares every number with the release's own headers. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum {
    PYTHON_OLDEST = 9, /* minor versions of 3 */
    PYTHON_NEWEST = 15,
    PYTHON_PUBLISHED_WORDS = 96, /* how much of _Py_DebugOffsets is needed */
};

/* Offsets of members. */
#define PYTHON_OFFSETS(X)                                                                          \
    X(interpreters) /* of _PyRuntime */                                                            \
    X(interpreter_next)                                                                            \
    X(threads)                                                                                     \
    X(thread_next)                                                                                 \
    X(thread_id)                                                                                   \
    X(thread_frame) /* in 3.11 and 3.12, its _PyCFrame */                                          \
    X(frame_previous)                                                                              \
    X(frame_code)                                                                                  \
    X(frame_place) /* before 3.11 an index, then a pointer */                                      \
    X(frame_owner)                                                                                 \
    X(type)                                                                                        \
    X(code_name)                                                                                   \
    X(code_file)                                                                                   \
    X(code_lines)                                                                                  \
    X(code_first_line)                                                                             \
    X(code_start)                                                                                  \
    X(length) /* of a str or a bytes */                                                            \
    X(text_state)                                                                                  \
    X(ascii_start)                                                                                 \
    X(bytes_start)

struct python_layout {
#define X(name) uint32_t name;
    PYTHON_OFFSETS(X)
#undef X
    uint32_t cframe_frame, cframe_previous;
    uint32_t wide_start; /* of the characters of a str that is not ASCII */
    uint32_t kind_shift; /* of the bit fields kind:3, compact:1 and ascii:1 in its state */
    uint32_t minor;
};

/* An interpreter in some process. */
struct python_target {
    uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
    struct python_layout layout;
};

/* Py_Version is new in 3.11. Before that, a release is known by a variable that it added. */
#define PYTHON_SIGN_OF_3_9 "Py_GenericAliasType"
#define PYTHON_SIGN_OF_3_10 "PyExc_EncodingWarning"

static inline uint32_t python_early_version(bool has_sign_of_3_9, bool has_sign_of_3_10) {
    return has_sign_of_3_10 ? 0x030a00f0 : has_sign_of_3_9 ? 0x030900f0 : 0;
}

/* From 3.13 on, _PyRuntime begins with the offsets, and `layout` has their places there. */
static inline bool python_layout_look_up(struct python_layout *layout, const uint64_t *published) {
    const uint64_t cookie = 0x7970677562656478; /* "xdebugpy" */
    bool is_free_threaded = published[2];
#define X(name) layout->name = (uint32_t)published[layout->name];
    PYTHON_OFFSETS(X)
#undef X
    layout->kind_shift = is_free_threaded && layout->minor >= 14 ? 8 : 2;
    return published[0] == cookie;
}

/* `version` is as Py_Version, and `published` is the start of _PyRuntime. False for a release that
 * is not known, and for an alpha or a beta, whose layout may still change. */
static inline bool python_layout_find(uint32_t version, const uint64_t *published,
                                      struct python_layout *ret) {
    // clang-format off
    static const struct python_layout layouts[PYTHON_NEWEST - PYTHON_OLDEST + 1] = {
        /* threads                frames          code                       strings */
        {32, 0,  8,  8, 176, 24,  24, 32, 104,  0,  8, 112, 104, 120, 40,   0,  16, 32, 48, 32},
        {32, 0,  8,  8, 176, 24,  24, 32,  96,  0,  8, 112, 104, 120, 40,   0,  16, 32, 48, 32},
        {40, 0, 16,  8, 152, 56,  48, 32,  56, 69,  8, 128, 112, 136, 72, 184,  16, 32, 48, 32, 8, 16},
        {40, 0, 72,  8, 136, 56,   8,  0,  56, 70,  8, 128, 112, 136, 68, 192,  16, 32, 40, 32, 0, 8},
        { 5, 8,  9, 21,  24, 23,  29, 30,  31, 33, 45,  37,  35,  38, 39,  43,  69, 68, 70, 66},
        { 5, 8,  9, 24,  27, 26,  32, 33,  34, 36, 51,  42,  40,  43, 44,  48,  79, 78, 80, 76},
        { 5, 8,  9, 24,  30, 26,  40, 41,  42, 44, 59,  50,  48,  51, 52,  56,  91, 90, 92, 88},
    };
    // clang-format on
    const uint32_t candidate = 0xc;
    uint32_t minor = version >> 16 & 0xff, level = version >> 4 & 0xf;
    if (version >> 24 != 3 || minor < PYTHON_OLDEST || minor > PYTHON_NEWEST || level < candidate)
        return false;
    *ret = layouts[minor - PYTHON_OLDEST];
    ret->minor = minor;
    ret->kind_shift = 2;
    if (minor >= 13 && !python_layout_look_up(ret, published))
        return false;
    ret->wide_start = ret->ascii_start + (minor >= 12 ? 16 : 24);
    return true;
}
