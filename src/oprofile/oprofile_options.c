#include "oprofile/oprofile_options.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/text.h"
#include "load/input.h"
#include "store/output_file.h"

#define USUAL_SESSION_DIR "oprofile_data"

enum {
    DEMANGLE_NONE = 2,
};

struct error *oprofile_find_words(const text_list *lists, const char *option, const char *names,
                                  u32_list *ret) {
    AUTO(text_list_free) owned_text_list known = {0}, words = {0};
    text_split(names, ",", &known);
    vec_each (list, lists)
        text_split(*list, ",", &words);
    vec_each (word, &words) {
        uint32_t index = 0;
        while (index < known.count && strcmp(known.at[index], *word) != 0)
            index++;
        if (index == known.count)
            return error_usage("%s takes %s, not '%s'", option, names, *word);
        vec_push(ret, index);
    }
    return NULL;
}

struct error *oprofile_narrow(const struct oprofile_options *options, struct op_choice *choice) {
    bool unused, all = false;
    bool *merges[] = {&choice->merge_libraries,
                      &choice->merge_cpus,
                      &choice->merge_threads,
                      &choice->merge_processes,
                      &unused,
                      &all};
    AUTO(vec_free) u32_list chosen = {0};
    TRY(oprofile_find_words(&options->merge, "--merge", OPROFILE_MERGES, &chosen));
    vec_each (merge, &chosen)
        *merges[*merge] = true;
    for (size_t i = 0; all && i < COUNT_OF(merges); i++)
        *merges[i] = true;
    vec_each (list, &options->included)
        text_split(*list, ",", &choice->symbols);
    vec_each (list, &options->excluded)
        text_split(*list, ",", &choice->excluded_symbols);
    choice->only_applications = options->only_applications;
    choice->raw_names = options->demangling == DEMANGLE_NONE;
    return NULL;
}

struct error *oprofile_threshold(const struct oprofile_options *options, double *ret) {
    const char *threshold = options->threshold ? options->threshold : "0";
    AUTO_FREE char *number =
        xstrndup(threshold, strlen(threshold) - text_ends_with(threshold, "%"));
    if (!text_to_double(number, ret) || *ret < 0 || *ret > 100)
        return error_usage("--threshold takes a percentage from 0 to 100, not '%s'", threshold);
    return NULL;
}

char *oprofile_session_path(const char *session_dir, const char *name) {
    return xasprintf("%s/samples/%s" RECORDING_SUFFIX,
                     session_dir ? session_dir : USUAL_SESSION_DIR, name);
}

void oprofile_input_deinit(struct oprofile_input *input) {
    free(input->path);
    run_destroy(input->run);
    op_choice_deinit(&input->choice);
}

/* The recording has each image under its real path. */
static void add_images(const char *list, owned_text_list *ret) {
    size_t first = ret->count;
    text_split(list, ",", ret);
    for (size_t i = first, end = ret->count; i < end; i++) {
        char *real = realpath(ret->at[i], NULL);
        if (real)
            vec_push(ret, real);
    }
}

static const char *value_of(const char *word, const char *tag) {
    return text_starts_with(word, tag) && word[strlen(tag)] == ':' ? word + strlen(tag) + 1 : NULL;
}

struct error *oprofile_input_specify(struct oprofile_input *input, const char *word) {
    struct op_choice *choice = &input->choice;
    const struct {
        const char *tag;
        owned_text_list *images;
        range_list *numbers;
        const char **text;
    } tags[] = {
        {"image", &choice->images},
        {"image-exclude", &choice->excluded_images},
        {"lib-image", &choice->libraries},
        {"lib-image-exclude", &choice->excluded_libraries},
        {"count", .numbers = &choice->counts},
        {"unit-mask", .numbers = &choice->unit_masks},
        {"cpu", .numbers = &choice->filter.cpus},
        {"tgid", .numbers = &choice->filter.pids},
        {"tid", .numbers = &choice->filter.tids},
        {"session", .text = &input->session},
        {"archive", .text = &input->archive},
        {"event"},
    };
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        const char *value = value_of(word, tags[i].tag);
        if (!value)
            continue;
        if (tags[i].numbers)
            return strcmp(value, "all") ? filter_parse_ranges(value, tags[i].numbers) : NULL;
        if (tags[i].images)
            add_images(value, tags[i].images);
        else if (tags[i].text)
            *tags[i].text = value;
        else
            text_split(value, ",", &choice->filter.events);
        return NULL;
    }
    if (value_of(word, "session-exclude"))
        return error_usage("session-exclude: is not supported; name one session with session:");
    add_images(word, &choice->images);
    return NULL;
}

/* An archive is any input of sonde's, a session folder, or a folder that holds one. */
static char *find_recording(const struct oprofile_input *input, const char *session_dir) {
    const char *name = input->session ? input->session : "current";
    struct stat status;
    if (!input->archive)
        return oprofile_session_path(session_dir, name);
    if (stat(input->archive, &status) || !S_ISDIR(status.st_mode))
        return xstrdup(input->archive);
    AUTO_FREE char *within = xasprintf("%s/" USUAL_SESSION_DIR, input->archive);
    return oprofile_session_path(access(within, F_OK) ? input->archive : within, name);
}

struct error *oprofile_input_open(struct oprofile_input *input, const char *session_dir,
                                  enum detail detail, const struct console *console) {
    const char *path = input->path = find_recording(input, session_dir);
    if (access(path, F_OK))
        return error_new("there are no samples at %s; run operf first, or give --session-dir",
                         path);
    struct source *source;
    TRY(input_open(path, &(struct input_options){.detail = detail, .progress = console->progress},
                   &source));
    const struct dict *dict = source->dict;
    vec_each (warning, &dict->warnings)
        console->warning("%s", dict_text(dict, *warning));
    if (dict->counters[COUNTER_LOST_SAMPLES])
        console->warning("%" PRIu64 " samples were lost", dict->counters[COUNTER_LOST_SAMPLES]);
    return run_create(source, path, &input->choice.filter, &input->run);
}
