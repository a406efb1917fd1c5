/* The text of the source files that a run's lines refer to, as this machine has it now. Each is
 * checked against the size and hash that were taken with the lines. */
#pragma once
#include "analysis/query/report.h"

enum source_state {
    SOURCE_MISSING,
    SOURCE_CHANGED,   /* its lines may be other than those that were compiled */
    SOURCE_UNCHECKED, /* it was missing, or newer than the binary, when the lines were read */
    SOURCE_UNCHANGED,
};

struct source_text {
    enum source_state state;
    const char *recorded_path;
    char *path;      /* where it was found; NULL if it is missing */
    text_list lines; /* without line ends; not made printable */
    char *storage;
};

/* Set the first members, and leave the rest zero. */
struct source_files {
    const struct dict *dict;
    /* Folders to look in, by every ending of a file's path: DIR/src/a.c, then DIR/a.c. */
    text_list folders; /* borrowed */
    VEC(struct source_text *) texts;
};

void source_files_deinit(struct source_files *files);
/* Reads the file on first use. The result lives as long as `files`. */
const struct source_text *source_files_get(struct source_files *files, file_id file);
/* Adds a warning or note for the files so far that are missing, changed, unchecked or were found
 * elsewhere. `option` is how the user names a folder. */
void source_files_describe(const struct source_files *files, const char *option,
                           struct report *report);

/* "missing", "changed", "unchecked" or "unchanged". */
const char *source_state_name(enum source_state state);

/* Lines count from 1. NULL if there is no such line. */
static inline const char *source_text_line(const struct source_text *text, uint32_t number) {
    return number && number <= text->lines.count ? text->lines.at[number - 1] : NULL;
}
