#include "analysis/stacks/inclusive_cost.h"

#include "analysis/stacks/inlines.h"

enum image_lines {
    IMAGE_HAS_FRAMES = 1,
    IMAGE_HAS_LINES = 2,
};

static const char *name_of(const struct symbol_index *index, size_t run, image_id image) {
    return index->matched ? index->matched[run][image].name
                          : dict_image_name(index->runs[run]->dict, image);
}

/* Adds the names of the images in which the run has frames, but none with a line. */
static void list_without_lines(const struct symbol_index *index, size_t run, struct strtab *ret) {
    const struct dict *dict = index->runs[run]->dict;
    AUTO_FREE uint8_t *has = xcalloc(dict->images.count, 1);
    vec_each (frame, &dict->frames)
        has[dict_symbol_image(dict, frame->symbol)] |=
            IMAGE_HAS_FRAMES | (frame->location ? IMAGE_HAS_LINES : 0);
    for (image_id image = 0; image < dict->images.count; image++)
        if (has[image] == IMAGE_HAS_FRAMES)
            strtab_add(ret, name_of(index, run, image));
}

/* By image id. */
static bool *choose_inlines(const struct symbol_index *index, size_t run, bool no_inlines) {
    AUTO(strtab_deinit) struct strtab names = {0};
    for (size_t other = 0; other < index->run_count; other++)
        list_without_lines(index, other, &names);
    size_t without_lines = strtab_count(&names), count = index->runs[run]->dict->images.count;
    bool *with_inlines = xcalloc(count, sizeof *with_inlines);
    for (image_id image = 0; image < count && !no_inlines; image++)
        with_inlines[image] = strtab_add(&names, name_of(index, run, image)) >= without_lines;
    return with_inlines;
}

/* The tree of the stacks that have samples in or below them. */
struct links {
    stack_id first_child, next_sibling;
};

struct walk {
    struct symbol_index *index;
    size_t run;
    const bool *with_inlines;
    inline_chain chain;
    u32_list uses; /* by entry: how often it is on the path from the root */
    size_t all_uses;
    struct measure chosen;
};

/* Puts a stack's last frame on the path, or takes it off if `below` is NULL. */
static void step(struct walk *walk, stack_id stack, const struct measure *below,
                 measure_list *ret) {
    const struct run *run = walk->index->runs[walk->run];
    if (stack == STACK_TRUNCATED)
        return;
    const struct frame *frame = dict_stack_frame(run->dict, stack);
    inlines_expand(run->dict, frame,
                   walk->with_inlines[dict_symbol_image(run->dict, frame->symbol)], &walk->chain);
    vec_each (part, &walk->chain) {
        if (!run->symbol_chosen[part->symbol])
            continue;
        uint32_t id = symbol_index_id(walk->index, walk->run, part->symbol);
        vec_extend(&walk->uses, id + 1);
        vec_extend(ret, id + 1);
        if (!below) {
            walk->uses.at[id]--;
            walk->all_uses--;
            continue;
        }
        if (!walk->uses.at[id]++)
            measure_merge(&ret->at[id], *below);
        if (!walk->all_uses++)
            measure_merge(&walk->chosen, *below);
    }
}

struct measure inclusive_cost_sum(struct symbol_index *index, size_t run, bool no_inlines,
                                  struct measure *own, measure_list *ret) {
    const struct dict *dict = index->runs[run]->dict;
    AUTO_FREE bool *with_inlines = choose_inlines(index, run, no_inlines);
    struct walk walk = {index, run, with_inlines};
    if (own[0].samples) { /* those without any frame */
        step(&walk, 0, &own[0], ret);
        step(&walk, 0, NULL, ret);
    }
    AUTO_FREE struct links *links = xcalloc(dict->stacks.count, sizeof *links);
    for (stack_id stack = (stack_id)dict->stacks.count; --stack;) {
        if (!own[stack].samples)
            continue;
        stack_id parent = dict_stack_parent(dict, stack);
        measure_merge(&own[parent], own[stack]);
        links[stack].next_sibling = links[parent].first_child;
        links[parent].first_child = stack;
    }
    for (stack_id at = 0; at || links[0].first_child;) {
        stack_id child = links[at].first_child;
        if (child) {
            links[at].first_child = links[child].next_sibling;
            step(&walk, child, &own[child], ret);
        } else {
            step(&walk, at, NULL, ret);
        }
        at = child ? child : dict_stack_parent(dict, at);
    }
    vec_free(&walk.chain);
    vec_free(&walk.uses);
    return walk.chosen;
}
