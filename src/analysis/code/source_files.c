#include "analysis/code/source_files.h"

#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "base/text.h"

enum {
    FILES_NAMED = 3, /* in one message */
};

/* Drops a byte-order mark, and the CR of each CRLF. A zero byte would end its line early. */
static void clean(struct buffer *text) {
    size_t kept = 0;
    const char *bytes = buffer_string(text);
    for (size_t at = text_starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0; at < text->count; at++)
        if (bytes[at] != '\r' || bytes[at + 1] != '\n')
            text->at[kept++] = (char)(bytes[at] ? bytes[at] : ' ');
    text->count = kept;
}

static bool matches(const struct source_file *file, struct buffer *text) {
    return text->count == file->size && XXH3_64bits(buffer_string(text), text->count) == file->hash;
}

/* Takes the file at `path` if it is a better match than the one before. */
static void try_path(const struct source_file *file, const char *path, struct source_text *best) {
    struct stat status;
    enum source_state ideal = file->size ? SOURCE_UNCHANGED : SOURCE_UNCHECKED;
    if (best->state == ideal || stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
        return;
    AUTO(buffer_deinit) struct buffer text = {0};
    struct error *error = file_read(path, SOURCE_SIZE_LIMIT, &text);
    if (error) {
        error_destroy(error);
        return;
    }
    bool is_same = matches(file, &text);
    clean(&text);
    enum source_state state =
        !file->size || is_same || matches(file, &text) ? ideal : SOURCE_CHANGED;
    if (state <= best->state)
        return;
    free(best->path);
    free(best->storage);
    best->state = state;
    best->path = xstrdup(path);
    best->storage = xstrdup(buffer_string(&text));
}

/* The user's folders go first: without a hash, they are the better guess. */
static void search(const struct source_files *files, const struct source_file *file,
                   struct source_text *text) {
    for (const char *ending = text->recorded_path; *ending; ending += strcspn(ending, "/")) {
        ending += strspn(ending, "/");
        vec_each (folder, &files->folders) {
            AUTO_FREE char *path =
                xasprintf("%s%s%s", *folder, text_ends_with(*folder, "/") ? "" : "/", ending);
            try_path(file, path, text);
        }
    }
    try_path(file, text->recorded_path, text);
}

const struct source_text *source_files_get(struct source_files *files, file_id file) {
    vec_extend(&files->texts, file + 1);
    if (files->texts.at[file])
        return files->texts.at[file];
    struct source_text *text = files->texts.at[file] = xcalloc(1, sizeof *text);
    text->recorded_path = dict_file_path(files->dict, file);
    search(files, &files->dict->files.at[file], text);
    for (char *rest = text->storage; rest && *rest;)
        vec_push(&text->lines, strsep(&rest, "\n"));
    return text;
}

void source_files_deinit(struct source_files *files) {
    vec_each (text, &files->texts) {
        if (!*text)
            continue;
        free((*text)->path);
        free((*text)->storage);
        vec_free(&(*text)->lines);
        free(*text);
    }
    vec_free(&files->texts);
}

const char *source_state_name(enum source_state state) {
    static const char *const names[] = {"missing", "changed", "unchecked", "unchanged"};
    return names[state];
}

static bool has_moved(const struct source_text *text) {
    return text->path && strcmp(text->path, text->recorded_path) != 0;
}

/* Lists the files in a state; NULL if there are none. Unchanged ones count only if they moved. */
static char *name_files(const struct source_files *files, enum source_state state) {
    AUTO(buffer_deinit) struct buffer names = {0};
    size_t count = 0;
    vec_each (entry, &files->texts) {
        const struct source_text *text = *entry;
        if (text && text->state == state && (state != SOURCE_UNCHANGED || has_moved(text)) &&
            count++ < FILES_NAMED)
            buffer_printf(&names, "%s%s", count > 1 ? ", " : "",
                          text->path ? text->path : text->recorded_path);
    }
    if (count > FILES_NAMED)
        buffer_printf(&names, " and %zu more", count - FILES_NAMED);
    return count ? xstrdup(buffer_string(&names)) : NULL;
}

void source_files_describe(const struct source_files *files, const char *option,
                           struct report *report) {
    AUTO_FREE char *missing = name_files(files, SOURCE_MISSING);
    AUTO_FREE char *changed = name_files(files, SOURCE_CHANGED);
    AUTO_FREE char *unchecked = name_files(files, SOURCE_UNCHECKED);
    AUTO_FREE char *moved = name_files(files, SOURCE_UNCHANGED);
    if (missing)
        report_warn(report, "Source not found: %s. If it has moved, give its folder with %s.",
                    missing, option);
    if (changed)
        report_warn(report,
                    "Source has changed since the recording, so samples may stand beside the wrong "
                    "text: %s. Give a folder with the old version with %s.",
                    changed, option);
    if (unchecked)
        report_warn(report,
                    "Source may have changed since the build, as it was newer than the binary or "
                    "elsewhere when its lines were read: %s.",
                    unchecked);
    if (moved)
        report_note(report, "Source has moved, and is unchanged: %s.", moved);
}
