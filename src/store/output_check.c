#include "store/output_check.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "store/output_file.h"
#include "store/rank_file.h"

enum {
    TITLE_BYTES = 256
};

/* The file that writing to `path` would replace, to be freed; or NULL. */
static char *find_victim(const char *path) {
    struct stat status;
    if (!path || !strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode) ||
        !status.st_size)
        return NULL;
    return realpath(path, NULL);
}

static bool is_same_file(const char *first, const char *second) {
    struct stat a, b;
    return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

struct error *output_check_rank_file(const char *path) {
    AUTO_FREE char *victim = find_victim(path);
    if (!victim || !text_matches("rank-[0-9]*" RECORDING_SUFFIX, text_base_name(victim)))
        return NULL;
    AUTO(recording_deinit) struct recording recording = {0};
    AUTO(recording_loader_deinit) struct recording_loader loader = {0};
    struct error *error = rank_file_load(&loader, AT_FDCWD, victim, DICT_ORIGINS, &recording);
    bool is_of_rank = false;
    if (!error)
        vec_each (origin, &recording.dict->origins)
            is_of_rank |= origin->rank != NO_RANK;
    error_destroy(error);
    return is_of_rank ? error_usage("%s is a rank's file; choose another name for the output", path)
                      : NULL;
}

struct error *output_check_input(const char *path, const char *input) {
    AUTO_FREE char *victim = find_victim(path);
    if (!victim)
        return NULL;
    input = !input ? LATEST_RUN : !strcmp(input, "-") ? "/proc/self/fd/0" : input;
    if (is_same_file(victim, input))
        return error_usage("%s is the input; choose another name for the output", path);
    if (!output_may_be_recording(AT_FDCWD, victim))
        return NULL;
    AUTO_FREE char *member = xasprintf("%s/%s", input, text_base_name(victim));
    AUTO_FREE char *old = xasprintf("%s.old", victim);
    if (is_same_file(victim, member))
        return error_usage("%s is part of the input; choose another name for the output", path);
    if (is_same_file(old, input))
        return error_usage("%s would be renamed over the input; choose another name for the output",
                           path);
    return NULL;
}

/* A name may stand within a word, as in --input=NAME or sh -c 'sort <NAME'. */
static bool is_given_to(const text_list *command, const char *file) {
    AUTO(text_list_free) owned_text_list names = {0};
    vec_each (word, command) {
        if (word == command->at && !strchr(*word, '/')) /* a program on the PATH */
            continue;
        vec_push(&names, xstrdup(*word));
        text_split(*word, " \t\n=,@<>|&;()'\"`", &names);
    }
    vec_each (name, &names)
        if (is_same_file(*name, file))
            return true;
    return command->count && is_same_file("/proc/self/fd/0", file);
}

/* By the titles that stat and ocount begin with, in each of their formats. */
static bool holds_counts(const char *path) {
    static const char *const titles[] = {
        "*event *count *ratio*",
        "*event,count,unit,ratio,*",
        "{\"view\":\"stat\",*",
        "Events were actively counted for *",
    };
    char start[TITLE_BYTES] = {0};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, start, sizeof start - 1) < 0)
        return false;
    char *rest = start + (*start == '\n');
    const char *line = strsep(&rest, "\n");
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (text_matches(titles[i], line))
            return true;
    return false;
}

bool output_may_be_input(const char *path, const text_list *command) {
    AUTO_FREE char *victim = find_victim(path);
    return victim && is_given_to(command, victim) && !holds_counts(victim);
}

bool output_may_be_wanted(const char *path, const text_list *command) {
    AUTO_FREE char *victim = find_victim(path);
    if (!victim || !command->count)
        return false;
    AUTO_FREE char *old = xasprintf("%s.old", victim);
    return !output_may_be_recording(AT_FDCWD, victim) || is_given_to(command, victim) ||
           is_given_to(command, old);
}
