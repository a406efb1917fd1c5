#include "analysis/categories/libraries.h"

#include "analysis/categories/cpu_time.h"
#include "analysis/query/profile.h"

/* By image id, to be freed. */
static struct library_use *find_uses(const struct run *run, const struct profile *profile) {
    struct library_use *uses = xcalloc(run->dict->images.count, sizeof *uses);
    event_id event = cpu_time_event(run);
    vec_each (entry, &profile->entries) {
        struct library_use *use =
            &uses[dict_symbol_image(run->dict, dict_stack_symbol(run->dict, entry->key.stack))];
        if (!(run->stack_match[entry->key.stack] & MATCH_LEAF))
            continue;
        use->sampled = true;
        if (entry->key.event == event) {
            use->weight += entry->tally.weight;
            use->percent = percent_of(use->weight, profile->totals[event].weight);
        }
    }
    return uses;
}

/* Whether to list a library in which the filter left no samples. */
static bool is_asked_for(const struct filter *filter, const char *path) {
    vec_each (pattern, &filter->images)
        if (library_matches(*pattern, path))
            return !filter->symbols.count;
    return !filter_chooses_code(filter);
}

static int compare_libraries(const void *left, const void *right) {
    const struct loaded_library *a = left, *b = right;
    int order = COMPARE(b->most_percent, a->most_percent);
    return order ? order : strcmp(a->path, b->path);
}

struct error *libraries_init(struct libraries *libraries, struct run *const *runs, size_t run_count,
                             const struct category_rules *rules) {
    *libraries = (struct libraries){0};
    AUTO(strtab_deinit) struct strtab paths = {0}; /* an id is one more than the place in `list` */
    for (size_t i = 0; i < run_count; i++) {
        const struct dict *dict = runs[i]->dict;
        const struct profile *profile;
        TRY(profile_of(runs[i], &profile));
        AUTO_FREE struct library_use *uses = find_uses(runs[i], profile);
        for (image_id image = 0; image < dict->images.count; image++) {
            const char *path = dict_text(dict, dict->images.at[image].path);
            if (dict->images.at[image].kind != IMAGE_LIBRARY || !*path ||
                !(uses[image].sampled || is_asked_for(runs[i]->filter, path)))
                continue;
            uint32_t id = strtab_add(&paths, path);
            if (id > libraries->list.count)
                vec_push(&libraries->list,
                         (struct loaded_library){path, dict_image_name(dict, image),
                                                 owners_image_category(dict, rules, image),
                                                 xcalloc(run_count, sizeof *uses)});
            struct loaded_library *library = &libraries->list.at[id - 1];
            struct library_use *use = &library->runs[i];
            use->loaded = true;
            use->sampled |= uses[image].sampled;
            use->weight += uses[image].weight;
            use->percent += uses[image].percent;
            library->most_percent = MAX(library->most_percent, use->percent);
        }
    }
    vec_sort(&libraries->list, compare_libraries);
    return NULL;
}

void libraries_deinit(struct libraries *libraries) {
    vec_each (library, &libraries->list)
        free(library->runs);
    vec_free(&libraries->list);
}
