#include "analysis/stacks/flame.h"

#include "analysis/query/profile.h"

enum {
    USUAL_BOXES = 20000,
    MOST_NODES =
        100000, /* that the boxes are chosen from; the lightest may tie, and all be left out */
};

/* Where the next box of a level goes. */
struct level {
    uint32_t parent;
    uint64_t start;
};

struct error *flame_init(struct flame *flame, struct run *const *run,
                         const struct view_options *options) {
    *flame = (struct flame){0};
    if (!(*run)->events.count)
        return error_new("%s has no samples to draw", (*run)->label);
    struct calltree *tree = &flame->tree;
    const struct profile *profile;
    TRY(profile_of(*run, &profile));
    flame->event = profile_main_event(*run, profile);
    flame->total = profile->totals[flame->event];
    unsigned flags = options->no_inlines ? CALLTREE_NO_INLINES : 0;
    size_t limit = options->has_limit ? options->limit : USUAL_BOXES;
    TRY(options->bottom_up || limit > MOST_NODES / 2
            ? calltree_init(tree, run, 1, flags)
            : calltree_init_heaviest(tree, run, flame->event, flags, MOST_NODES));
    size_t series = tree->series.of_event[0].at[flame->event];
    if (options->bottom_up)
        calltree_invert(tree, MAX(options->threshold, 100.0 / USUAL_BOXES));
    calltree_link(tree, options->threshold, limit);

    vec_push(&flame->boxes,
             (struct flame_box){.tally = calltree_total(tree, 0)[series], .name = "all"});
    AUTO(vec_free) VEC(struct level) levels = {0};
    vec_extend(&levels, 1);
    int depth = -1;
    for (uint32_t id = 0; (id = calltree_next(tree, id, &depth));) {
        const struct calltree_node *node = &tree->nodes.at[id];
        const struct symbol_index_entry *function =
            &tree->symbol_index.entries.at[node->key.function];
        struct tally tally = calltree_total(tree, id)[series];
        if (!tally.weight)
            continue;
        vec_extend(&levels, (size_t)depth + 2);
        struct level *level = &levels.at[depth];
        level[1] = (struct level){(uint32_t)flame->boxes.count, level->start};
        vec_push(&flame->boxes, (struct flame_box){level->parent, (uint32_t)depth + 1, level->start,
                                                   tally, function->name, function->image,
                                                   node->key.is_inlined, node->is_guessed});
        level->start += tally.weight;
        flame->most_depth = MAX(flame->most_depth, (uint32_t)depth + 1);
    }
    return NULL;
}

void flame_deinit(struct flame *flame) {
    calltree_deinit(&flame->tree);
    vec_free(&flame->boxes);
}
