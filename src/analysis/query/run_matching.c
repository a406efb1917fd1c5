#include "analysis/query/run_matching.h"

/* The images that hold a run's frames. Others were only mapped. */
static void list_images(const struct dict *dict, u32_list *ret) {
    AUTO_FREE bool *seen = xcalloc(dict->images.count, sizeof *seen);
    vec_each (frame, &dict->frames) {
        image_id image = dict_symbol_image(dict, frame->symbol);
        if (!seen[image])
            vec_push(ret, image);
        seen[image] = true;
    }
}

struct side {
    const struct dict *dict;
    u32_list images;
};

static bool has_name(const struct side *side, const char *name) {
    vec_each (image, &side->images)
        if (!strcmp(dict_image_name(side->dict, *image), name))
            return true;
    return false;
}

static bool is_same_library(const char *a, const char *b) {
    AUTO_FREE char *short_a = library_short_name(a);
    AUTO_FREE char *short_b = library_short_name(b);
    return !strcmp(short_a, short_b);
}

/* The one name in `side` that could be `like` and that `other` lacks; else NULL. */
static const char *sole_candidate(const struct side *side, const struct side *other,
                                  enum image_kind kind, const char *like) {
    const char *found = NULL;
    vec_each (image, &side->images) {
        const char *name = dict_image_name(side->dict, *image);
        if (side->dict->images.at[*image].kind != kind || name == found ||
            !(kind == IMAGE_PROGRAM || is_same_library(like, name)) || has_name(other, name))
            continue;
        if (found)
            return NULL;
        found = name;
    }
    return found;
}

static const char *name_in_last(const struct side *side, image_id image, const struct side *last) {
    const char *name = dict_image_name(side->dict, image);
    enum image_kind kind = side->dict->images.at[image].kind;
    if (has_name(last, name) || sole_candidate(side, last, kind, name) != name)
        return name;
    const char *counterpart = sole_candidate(last, side, kind, name);
    return counterpart ? counterpart : name;
}

static void find_rebuilt(const struct side *sides, size_t count, struct matched_image **matched) {
    AUTO(strtab_deinit) struct strtab texts = {0};
    AUTO(map_free)
    MAP(struct {
        uint32_t key;
        uint32_t identity;
        bool varies;
    }) builds = {0};
    for (size_t run = 0; run < count; run++) {
        const struct dict *dict = sides[run].dict;
        vec_each (image, &sides[run].images) {
            uint32_t identity =
                strtab_add(&texts, dict_text(dict, dict->images.at[*image].key.identity));
            typeof(builds.at) build =
                map_put(&builds, strtab_add(&texts, matched[run][*image].name));
            build->varies |= build->identity && build->identity != identity;
            build->identity = identity;
        }
    }
    for (size_t run = 0; run < count; run++)
        vec_each (image, &sides[run].images)
            matched[run][*image].was_rebuilt =
                map_put(&builds, strtab_add(&texts, matched[run][*image].name))->varies;
}

void run_matching_images(struct run *const *runs, size_t run_count, struct matched_image **ret) {
    AUTO_FREE struct side *sides = xcalloc(run_count, sizeof *sides);
    for (size_t run = 0; run < run_count; run++) {
        const struct dict *dict = sides[run].dict = runs[run]->dict;
        list_images(dict, &sides[run].images);
        ret[run] = xcalloc(dict->images.count, sizeof *ret[run]);
        for (image_id image = 0; image < dict->images.count; image++)
            ret[run][image].name = dict_image_name(dict, image);
    }
    for (size_t run = 0; run + 1 < run_count; run++)
        vec_each (image, &sides[run].images)
            ret[run][*image].name = name_in_last(&sides[run], *image, &sides[run_count - 1]);
    find_rebuilt(sides, run_count, ret);
    for (size_t run = 0; run < run_count; run++)
        vec_free(&sides[run].images);
}

char *run_matching_function_name(const struct dict *dict, symbol_id symbol, bool was_rebuilt) {
    if (was_rebuilt && dict->symbols.at[symbol].kind == SYMBOL_RANGE)
        return xstrdup(POOLED_FUNCTIONS);
    const char *name = dict_symbol_name(dict, symbol);
    return xstrndup(name, was_rebuilt ? dict_symbol_stem_length(dict, symbol) : strlen(name));
}
