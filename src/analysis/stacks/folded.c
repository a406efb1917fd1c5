#include "analysis/stacks/folded.h"

#include "analysis/query/profile.h"
#include "analysis/query/scan.h"

void folded_init(struct folded *folded, const struct run *run, const struct view_options *options) {
    *folded = (struct folded){.run = run, .options = options};
    folded->path_of_stack = xcalloc(run->dict->stacks.count, sizeof *folded->path_of_stack);
    vec_extend(&folded->paths, 1);
}

void folded_deinit(struct folded *folded) {
    vec_free(&folded->paths);
    map_free(&folded->branches);
    map_free(&folded->lines);
    free(folded->path_of_stack);
    vec_free(&folded->pending);
    vec_free(&folded->chain);
}

static uint32_t extend_path(struct folded *folded, uint32_t path, stack_id stack) {
    const struct dict *dict = folded->run->dict;
    inlines_expand(dict, dict_stack_frame(dict, stack), !folded->options->no_inlines,
                   &folded->chain);
    bool is_guessed = dict_stack_is_guessed(dict, stack);
    folded->has_guessed |= is_guessed;
    for (size_t i = folded->chain.count; i--;)
        path = stack_tree_add(&folded->paths, &folded->branches, path,
                              2 * dict->symbols.at[folded->chain.at[i].symbol].name +
                                  (is_guessed && folded->marks_guessed));
    return path;
}

static uint32_t path_of(struct folded *folded, stack_id stack) {
    if (!stack)
        return extend_path(folded, 0, 0);
    for (; stack && !folded->path_of_stack[stack];
         stack = dict_stack_parent(folded->run->dict, stack))
        vec_push(&folded->pending, stack);
    uint32_t path = folded->path_of_stack[stack];
    while (folded->pending.count) {
        stack = folded->pending.at[--folded->pending.count];
        path = folded->path_of_stack[stack] = extend_path(folded, path, stack);
    }
    return path;
}

void folded_add(struct folded *folded, string_id comm, stack_id stack, uint64_t weight) {
    folded->total += weight;
    if (weight && folded->run->stack_match[stack] & MATCH_ANYWHERE)
        map_put(&folded->lines, comm, path_of(folded, stack))->weight += weight;
}

struct error *folded_add_samples(struct folded *folded, struct run *run) {
    if (!run->events.count)
        return NULL;
    event_id event = run->events.at[0];
    if (run->events.count > 1) {
        const struct profile *profile;
        TRY(profile_of(run, &profile));
        event = profile_main_event(run, profile);
    }
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan_each (sample, &scan)
        if (sample->event == event)
            folded_add(folded, sample->comm, sample->stack, sample->weight);
    return scan_end(&scan);
}

void folded_choose(struct folded *folded, ranking *ret) {
    map_free(&folded->branches);
    map_drop_index(&folded->lines);
    vec_each (line, &folded->lines)
        if (percent_of(line->weight, folded->total) >= folded->options->threshold)
            vec_push(ret, (struct ranked){(double)line->weight, map_index(&folded->lines, line)});
    ranking_sort(ret);
    if (folded->options->has_limit)
        ret->count = MIN(ret->count, folded->options->limit);
}
