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

/* Images that could be versions of each other: all programs, or the libraries of one short name. */
struct family {
    struct {
        uint32_t kind, short_name;
    } key;
    /* For each of two runs: a name that only it has, and whether it has several such. */
    const char *own[2];
    bool is_ambiguous;
};

struct side_name {
    struct {
        uint32_t side, name;
    } key;
};

struct pairing {
    struct strtab texts;
    MAP(struct side_name) names;
    MAP(struct family) families;
};

static struct family *family_of(struct pairing *pairing, const struct dict *dict, image_id image) {
    enum image_kind kind = dict->images.at[image].kind;
    AUTO_FREE char *short_name =
        kind == IMAGE_PROGRAM ? NULL : library_short_name(dict_image_name(dict, image));
    return map_put(&pairing->families, kind, strtab_add(&pairing->texts, short_name));
}

static void find_families(struct pairing *pairing, const struct side *const sides[2]) {
    for (uint32_t i = 0; i < 2; i++)
        vec_each (image, &sides[i]->images)
            map_put(&pairing->names, i,
                    strtab_add(&pairing->texts, dict_image_name(sides[i]->dict, *image)));
    for (uint32_t i = 0; i < 2; i++)
        vec_each (image, &sides[i]->images) {
            const char *name = dict_image_name(sides[i]->dict, *image);
            if (map_get(&pairing->names, !i, strtab_add(&pairing->texts, name)))
                continue;
            struct family *family = family_of(pairing, sides[i]->dict, *image);
            family->is_ambiguous |= family->own[i] && family->own[i] != name;
            family->own[i] = name;
        }
}

static void take_names_of_last(const struct side *side, const struct side *last,
                               struct matched_image *matched) {
    struct pairing pairing = {0};
    find_families(&pairing, (const struct side *const[]){side, last});
    vec_each (image, &side->images) {
        const struct family *family = family_of(&pairing, side->dict, *image);
        if (!family->is_ambiguous && family->own[0] == matched[*image].name && family->own[1])
            matched[*image].name = family->own[1];
    }
    strtab_deinit(&pairing.texts);
    map_free(&pairing.names);
    map_free(&pairing.families);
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
        take_names_of_last(&sides[run], &sides[run_count - 1], ret[run]);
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
