#include "analysis/query/near_names.h"

#include "analysis/table/ranking.h"
#include "base/text.h"

enum {
    MOST_SUGGESTED = 3,
    LONGEST_COMPARED = 200, /* comparing takes the product of two lengths */
};

/* What an option's patterns are held against. */
enum name_kind {
    NAMES_FUNCTIONS = 1,
    NAMES_IMAGES = 2,
    NAMES_THREADS = 4,
    NAMES_FRAMES = NAMES_FUNCTIONS | NAMES_IMAGES,
};

static bool names_point(const char *pattern, const struct dict *dict, enum name_kind kind) {
    vec_each (point, &dict->points)
        if (text_matches(pattern, dict_text(dict, kind == NAMES_IMAGES ? point->key.group
                                                                       : point->key.name)))
            return true;
    return false;
}

static bool is_found(const char *pattern, const struct dict *dict, enum name_kind kind) {
    bool found = kind != NAMES_THREADS && names_point(pattern, dict, kind);
    /* A thread's earlier names are in no table of their own. */
    for (string_id id = 0; kind == NAMES_THREADS && !found && id < strtab_count(&dict->strings);
         id++)
        found = text_matches(pattern, dict_text(dict, id));
    for (image_id id = 0; kind == NAMES_IMAGES && !found && id < dict->images.count; id++)
        found = filter_names_image(pattern, dict, id);
    for (symbol_id id = 0; kind & NAMES_FUNCTIONS && !found && id < dict->symbols.count; id++)
        found = kind == NAMES_FRAMES ? filter_names_frame(pattern, dict, id)
                                     : filter_names_symbol(pattern, dict, id);
    return found;
}

static void list_names(const struct dict *dict, enum name_kind kind, struct strtab *ret) {
    for (symbol_id id = 1; kind & NAMES_FUNCTIONS && id < dict->symbols.count; id++) {
        const char *name = dict_symbol_name(dict, id);
        size_t length = strcspn(name, "(");
        if (!length)
            length = strlen(name);
        strtab_add_bytes(ret, name, length);
    }
    for (point_id id = 1; kind & NAMES_FUNCTIONS && id < dict->points.count; id++)
        strtab_add(ret, dict_text(dict, dict->points.at[id].key.name));
    for (image_id id = 1; kind & NAMES_IMAGES && id < dict->images.count; id++)
        if (kind == NAMES_IMAGES || dict->images.at[id].kind != IMAGE_PROGRAM)
            strtab_add(ret, dict_image_name(dict, id));
    for (thread_id id = 1; kind == NAMES_THREADS && id < dict->threads.count; id++)
        strtab_add(ret, dict_text(dict, dict->threads.at[id].name));
}

/* From 1 for the same letters down to 0, which is too far to suggest. */
static double nearness(const char *word, const char *name) {
    size_t length = strlen(word), allowed = (length + 2) / 3;
    const char *scope_end = strrchr(name, ':'), *bare = scope_end ? scope_end + 1 : name;
    size_t distance = allowed + 1;
    if (strlen(name) <= length + allowed)
        distance = text_distance(word, name);
    if (bare != name && strlen(bare) <= length + allowed)
        distance = MIN(distance, text_distance(word, bare));
    double as_typo = distance <= allowed ? 1 - (double)distance / (double)(length + 1) : 0;
    double as_part = strcasestr(name, word) ? 0.7 + 0.2 * (double)length / (double)strlen(name) : 0;
    return MAX(as_typo, as_part);
}

static void suggest(const char *pattern, const struct dict *dict, enum name_kind kind,
                    struct buffer *out) {
    AUTO(buffer_deinit) struct buffer word = {0};
    for (const char *at = pattern; *at && word.count < LONGEST_COMPARED; at++)
        if (*at != '*')
            buffer_char(&word, *at);
    AUTO(strtab_deinit) struct strtab names = {0};
    list_names(dict, kind, &names);
    AUTO(vec_free) ranking near = {0};
    for (uint32_t id = 1; word.count && id < strtab_count(&names); id++) {
        double figure = nearness(buffer_string(&word), strtab_text(&names, id));
        if (figure > 0)
            vec_push(&near, (struct ranked){figure, id});
    }
    ranking_sort(&near);
    size_t count = MIN(near.count, MOST_SUGGESTED);
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%s%s",
                      !i              ? "; did you mean "
                      : i + 1 < count ? ", "
                                      : " or ",
                      strtab_text(&names, near.at[i].id), i + 1 < count ? "" : "?");
    if (!count && !strchr(pattern, '*'))
        buffer_text(out, "; for part of a name, write '*part*'");
}

static void check_option(const char *option, const owned_text_list *patterns,
                         const struct dict *dict, enum name_kind kind, owned_text_list *ret) {
    vec_each (pattern, patterns) {
        if (is_found(*pattern, dict, kind))
            continue;
        AUTO(buffer_deinit) struct buffer hint = {0};
        suggest(*pattern, dict, kind, &hint);
        vec_push(ret, xasprintf("--%s %s%s", option, *pattern, buffer_string(&hint)));
    }
}

void near_names_check(const struct run *run, owned_text_list *ret) {
    const struct filter *filter = run->filter;
    check_option("focus", &filter->focus, run->dict, NAMES_FRAMES, ret);
    check_option("exclude", &filter->excluded, run->dict, NAMES_FRAMES, ret);
    check_option("symbol", &filter->symbols, run->dict, NAMES_FUNCTIONS, ret);
    check_option("image", &filter->images, run->dict, NAMES_IMAGES, ret);
    check_option("comm", &filter->comms, run->dict, NAMES_THREADS, ret);
}
