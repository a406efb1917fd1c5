#include "analysis/categories/categories.h"

#include "analysis/categories/owned_time.h"
#include "analysis/query/profile.h"
#include "base/text.h"
#include "model/java.h"
#include "model/python.h"

#define OWN_COLUMN_PERCENT 1.0

/* Builds of one library, on different nodes or in different runs, share a name and a column. */
struct library {
    uint32_t key;    /* its short name, in the rules' strings */
    bool chosen;     /* by the user, which overrides the rules */
    bool large;      /* by its share of some run */
    uint64_t weight; /* in the run at hand */
    uint32_t column;
};

typedef MAP(struct library) library_map;

/* Python's functions; and their interpreter, where they were recorded. */
static bool is_python(const struct dict *dict, image_id image) {
    if (MATCHES(dict_image_name(dict, image), PYTHON_FILES))
        for (image = 0; image < dict->images.count && !python_is_image(dict, image);)
            image++;
    return image < dict->images.count && python_is_image(dict, image);
}

static struct library *library_of(struct categories *categories, library_map *libraries,
                                  const struct dict *dict, image_id image) {
    const char *language = is_python(dict, image)       ? "Python"
                           : java_is_image(dict, image) ? "Java"
                                                        : NULL;
    if (language) {
        struct library *own = map_put(libraries, strtab_add(&categories->rules.strings, language));
        own->chosen = true;
        return own;
    }
    AUTO_FREE char *name = dict->images.at[image].kind == IMAGE_JIT
                               ? xstrdup("[jit]")
                               : library_short_name(dict_image_name(dict, image));
    return map_put(libraries, strtab_add(&categories->rules.strings, name));
}

static void choose_named(struct categories *categories, library_map *libraries,
                         struct run *const *runs, size_t run_count, const char *pattern) {
    bool found = false;
    for (size_t i = 0; i < run_count; i++) {
        const struct dict *dict = runs[i]->dict;
        vec_each (image, &dict->images)
            if (image->kind == IMAGE_LIBRARY &&
                library_matches(pattern, dict_text(dict, image->path)))
                found = library_of(categories, libraries, dict, map_index(&dict->images, image))
                            ->chosen = true;
    }
    if (!found)
        vec_push(&categories->unmatched, strtab_keep(&categories->rules.strings, pattern));
}

static struct error *choose_large(struct categories *categories, library_map *libraries,
                                  struct run *run, const struct owner *owners) {
    const struct profile *profile;
    TRY(profile_of(run, &profile));
    event_id event = cpu_time_event(run);
    AUTO_FREE uint64_t *weights = xcalloc(run->dict->images.count, sizeof *weights);
    vec_each (entry, &profile->entries)
        if (entry->key.event == event && owners[entry->key.stack].category == CATEGORY_OTHERS)
            weights[owners[entry->key.stack].image] += entry->tally.weight;
    vec_each (library, libraries)
        library->weight = 0;
    for (image_id image = 0; image < run->dict->images.count; image++) {
        if (!weights[image] || run->dict->images.at[image].kind == IMAGE_UNKNOWN)
            continue;
        struct library *library = library_of(categories, libraries, run->dict, image);
        library->weight += weights[image];
        library->large |=
            percent_of(library->weight, profile->totals[event].weight) > OWN_COLUMN_PERCENT;
    }
    return NULL;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void name_columns(struct categories *categories, library_map *libraries) {
    struct category_rules *rules = &categories->rules;
    for (enum category category = 0; category < CATEGORY_FIXED_COUNT; category++)
        vec_push(&categories->names, category_name(rules, category));
    vec_each (name, &rules->custom_names)
        vec_push(&categories->names, *name);
    categories->first_library = (uint32_t)categories->names.count;
    AUTO(vec_free) text_list names = {0};
    vec_each (library, libraries)
        if (library->chosen || library->large)
            vec_push(&names, strtab_text(&rules->strings, library->key));
    vec_sort(&names, compare_names);
    vec_each (name, &names) {
        map_put(libraries, strtab_add(&rules->strings, *name))->column = categories->names.count;
        vec_push(&categories->names, *name);
    }
    vec_push(&categories->names, category_name(rules, CATEGORY_OTHERS));
}

static uint32_t column_of(const struct categories *categories, enum category category,
                          const struct library *library) {
    if (library->chosen || (library->large && category == CATEGORY_OTHERS))
        return library->column;
    if (category >= CATEGORY_FIRST_CUSTOM)
        return CATEGORY_FIXED_COUNT + category - CATEGORY_FIRST_CUSTOM;
    return category == CATEGORY_OTHERS ? categories_others(categories) : category;
}

static void assign_columns(struct categories *categories, library_map *libraries,
                           const struct dict *dict, struct run_categories *run) {
    AUTO_FREE struct library *by_image = xcalloc(dict->images.count, sizeof *by_image);
    for (image_id image = 0; image < dict->images.count; image++)
        by_image[image] = *library_of(categories, libraries, dict, image);
    run->columns = xcalloc(dict->stacks.count, sizeof *run->columns);
    for (stack_id stack = 0; stack < dict->stacks.count; stack++)
        run->columns[stack] =
            column_of(categories, run->owners[stack].category, &by_image[run->owners[stack].image]);
}

struct error *categories_init(struct categories *categories, struct run *const *runs,
                              size_t run_count, const struct view_options *options) {
    *categories = (struct categories){.attribution = options->attribution};
    TRY(category_rules_load(&categories->rules, &options->rule_files));
    AUTO(map_free) library_map libraries = {0};
    AUTO(text_list_free) owned_text_list patterns = {0};
    vec_each (list, &options->libraries)
        text_split(*list, ",", &patterns);
    vec_each (pattern, &patterns)
        choose_named(categories, &libraries, runs, run_count, *pattern);
    for (size_t i = 0; i < run_count; i++) {
        const struct owned_time *owned;
        TRY(owned_time_of(runs[i], &categories->rules, options->attribution, &owned));
        vec_push(&categories->runs, (struct run_categories){.owners = owned->owners});
        for (image_id image = 0; image < runs[i]->dict->images.count; image++)
            if (python_is_image(runs[i]->dict, image) || java_is_image(runs[i]->dict, image))
                library_of(categories, &libraries, runs[i]->dict, image);
        TRY(choose_large(categories, &libraries, runs[i], owned->owners));
    }
    name_columns(categories, &libraries);
    for (size_t i = 0; i < run_count; i++)
        assign_columns(categories, &libraries, runs[i]->dict, &categories->runs.at[i]);
    return NULL;
}

void categories_deinit(struct categories *categories) {
    vec_each (run, &categories->runs)
        free(run->columns);
    vec_free(&categories->runs);
    vec_free(&categories->names);
    vec_free(&categories->unmatched);
    category_rules_deinit(&categories->rules);
}

const char *categories_library_column(const struct categories *categories, const char *library,
                                      enum category category) {
    AUTO_FREE char *name = library_short_name(library);
    for (uint32_t column = categories->first_library; column < categories_others(categories);
         column++)
        if (!strcmp(categories->names.at[column], name))
            return categories->names.at[column];
    return category_name(&categories->rules, category);
}

void categories_describe(const struct categories *categories, struct report *report) {
    vec_each (pattern, &categories->unmatched)
        report_warn(report, "No loaded library matches '%s'; --view libraries lists them.",
                    *pattern);
}
