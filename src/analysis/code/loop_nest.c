#include "analysis/code/loop_nest.h"

/* Tarjan's search for strongly connected components, without recursion. Each round searches within
 * all the loops that the round before found. */
struct visit {
    uint32_t round;       /* the last that came here */
    uint32_t order, low;  /* when, and the earliest open block that it can reach */
    uint32_t edges_tried; /* of the block's `next` */
    bool is_open, is_header;
};

struct search {
    const flow_graph *graph;
    struct loop_nest *nest;
    struct visit *visits;
    uint32_t round, clock;
    u32_list path, open;
};

static bool is_within(const struct search *search, uint32_t block, uint32_t loop) {
    return search->nest->loop_of.at[block] == loop && !search->visits[block].is_header;
}

static void enter(struct search *search, uint32_t block) {
    search->clock++;
    search->visits[block] =
        (struct visit){search->round, search->clock, search->clock, .is_open = true};
    vec_push(&search->path, block);
    vec_push(&search->open, block);
}

static void close_component(struct search *search, uint32_t root, uint32_t parent) {
    struct loop_nest *nest = search->nest;
    bool is_loop = *vec_last(&search->open) != root;
    vec_each (next, &search->graph->at[root].next)
        is_loop |= *next == root;
    for (uint32_t block = UINT32_MAX; block != root;) {
        block = search->open.at[--search->open.count];
        search->visits[block].is_open = false;
        if (is_loop)
            nest->loop_of.at[block] = (uint32_t)nest->loops.count;
    }
    if (is_loop)
        vec_push(&nest->loops, (struct nested_loop){root, parent, search->round});
    search->visits[root].is_header = is_loop;
}

static void search_from(struct search *search, uint32_t start, uint32_t loop) {
    struct visit *visits = search->visits;
    if (!is_within(search, start, loop) || visits[start].round == search->round)
        return;
    for (enter(search, start); search->path.count;) {
        uint32_t block = *vec_last(&search->path);
        struct visit *visit = &visits[block];
        const u32_list *edges = &search->graph->at[block].next;
        if (visit->edges_tried < edges->count) {
            uint32_t next = edges->at[visit->edges_tried++];
            if (visits[next].is_open)
                visit->low = MIN(visit->low, visits[next].order);
            else if (visits[next].round != search->round && is_within(search, next, loop))
                enter(search, next);
            continue;
        }
        if (--search->path.count) {
            struct visit *before = &visits[*vec_last(&search->path)];
            before->low = MIN(before->low, visit->low);
        }
        if (visit->low == visit->order)
            close_component(search, block, loop);
    }
}

void loop_nest_init(struct loop_nest *nest, const flow_graph *graph) {
    *nest = (struct loop_nest){0};
    while (nest->loop_of.count < graph->count)
        vec_push(&nest->loop_of, NO_LOOP);
    AUTO_FREE struct visit *visits = xcalloc(graph->count, sizeof *visits);
    struct search search = {graph, nest, visits, .round = 1};
    for (uint32_t block = 0; block < graph->count; block++)
        search_from(&search, block, NO_LOOP);
    for (uint32_t loop = 0; loop < nest->loops.count; loop++) {
        search.round = nest->loops.at[loop].depth + 1;
        if (search.round > LOOP_DEPTH_LIMIT)
            break;
        vec_each (next, &graph->at[nest->loops.at[loop].header].next)
            search_from(&search, *next, loop);
    }
    vec_free(&search.path);
    vec_free(&search.open);
}

void loop_nest_deinit(struct loop_nest *nest) {
    vec_free(&nest->loops);
    vec_free(&nest->loop_of);
}
