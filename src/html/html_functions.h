/* The functions that a page names. They have ids that all its runs share, and the names under which
 * runs are compared. Where a run calls one otherwise, it also has that run's own name. */
#pragma once
#include "base/json.h"
#include "html/call_paths.h"

struct html_functions {
    const struct symbol_index *symbol_index;
    MAP(struct { uint32_t key; }) ids; /* symbol index ids, or PATHS_FOLDED */
};

/* Writes the functions whose ids were interned so far. */
void html_functions(struct json *json, const char *key, const struct html_functions *functions);
