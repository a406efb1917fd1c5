/* How a recording shows Python. */
#pragma once
#include "model/dict.h"

#define PYTHON_IMAGE "[python]"
#define PYTHON_GIL_WAIT "[waiting for the GIL]"
/* Globs for the files that hold the interpreter and nothing else. */
#define PYTHON_FILES "python", "python3*", "libpython3*"

static inline bool python_is_image(const struct dict *dict, image_id image) {
    return dict->images.at[image].kind == IMAGE_JIT &&
           !strcmp(dict_image_name(dict, image), PYTHON_IMAGE);
}

/* A stack up to its innermost Python frame; 0 if it has none. */
static inline stack_id python_innermost(const struct dict *dict, stack_id stack) {
    while (stack && !python_is_image(dict, dict_symbol_image(dict, dict_stack_symbol(dict, stack))))
        stack = dict_stack_parent(dict, stack);
    return stack;
}

static inline bool python_waits_for_gil(const struct dict *dict, stack_id stack) {
    stack = python_innermost(dict, stack);
    return stack &&
           !strcmp(dict_symbol_name(dict, dict_stack_symbol(dict, stack)), PYTHON_GIL_WAIT);
}
