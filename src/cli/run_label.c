#include "cli/run_label.h"

#include "base/text.h"
#include "model/origins.h"
#include "store/output_file.h"

/* The last `parts` components of a path, without the suffix of a recording. */
static char *path_tail(const char *path, size_t parts) {
    if (!strcmp(path, "-"))
        return xstrdup("stdin");
    const char *base = text_base_name(path);
    bool says_little = !strcmp(base, "latest") || !strcmp(base, ".");
    AUTO_FREE char *real = says_little ? realpath(path, NULL) : NULL;
    AUTO(text_list_free) owned_text_list names = {0};
    text_split(real ? real : path, "/", &names);
    AUTO(buffer_deinit) struct buffer tail = {0};
    for (size_t i = names.count - MIN(parts, names.count); i < names.count; i++)
        buffer_printf(&tail, "%s%s", tail.count ? "/" : "", names.at[i]);
    if (tail.count > strlen(RECORDING_SUFFIX) &&
        text_ends_with(buffer_string(&tail), RECORDING_SUFFIX))
        tail.count -= strlen(RECORDING_SUFFIX);
    return xstrdup(buffer_string(&tail));
}

static bool tail_is_shared(const text_list *paths, const char *path, size_t parts) {
    AUTO_FREE char *tail = path_tail(path, parts);
    vec_each (other, paths) {
        AUTO_FREE char *other_tail = path_tail(*other, parts);
        if (strcmp(*other, path) != 0 && !strcmp(tail, other_tail))
            return true;
    }
    return false;
}

static char *label_from_path(const text_list *paths, const char *path) {
    size_t parts = 1;
    for (const char *slash = strchr(path, '/'); slash && tail_is_shared(paths, path, parts);
         slash = strchr(slash + 1, '/'))
        parts++;
    return path_tail(path, parts);
}

static bool is_taken(const owned_text_list *taken, const char *label) {
    vec_each (other, taken)
        if (!strcmp(*other, label))
            return true;
    return false;
}

char *run_label_choose(const struct dict *dict, const text_list *paths, size_t index,
                       const owned_text_list *taken) {
    string_id given = origins_whole(dict).label;
    AUTO_FREE char *base =
        given ? xstrdup(dict_text(dict, given))
              : label_from_path(paths, paths->count ? paths->at[index] : LATEST_RUN);
    char *label = xstrdup(base);
    for (unsigned serial = 2; is_taken(taken, label); serial++) {
        free(label);
        label = xasprintf("%s#%u", base, serial);
    }
    return label;
}
