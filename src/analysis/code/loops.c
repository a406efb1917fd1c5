#include "analysis/code/loops.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

struct finder {
    const struct dict *dict;
    const struct hot_function *function;
    const flow_graph *graph;
    const struct loop_nest *nest;
};

/* An inlined call, or with `outer` 0 the function itself. */
static bool same_scope(const struct location_key *a, const struct location_key *b) {
    return a->outer == b->outer && (!a->outer || a->symbol == b->symbol);
}

/* The line of `scope` that `location` lies in or was inlined at; NULL if it is not within it. */
static const struct location_key *line_in(const struct dict *dict, location_id location,
                                          const struct location_key *scope) {
    for (; location; location = dict->locations.at[location].key.outer)
        if (same_scope(&dict->locations.at[location].key, scope))
            return &dict->locations.at[location].key;
    return NULL;
}

/* By loop: the location of the last branch that decides whether it goes on, or failing that of any
 * of its instructions. */
static location_id *find_tests(const struct finder *finder) {
    const struct loop_nest *nest = finder->nest;
    location_id *tests = xcalloc(nest->loops.count, sizeof *tests);
    AUTO_FREE int *best = xcalloc(nest->loops.count, sizeof *best);
    for (uint32_t i = 0; i < finder->graph->count; i++) {
        const struct block *block = &finder->graph->at[i];
        uint32_t loop = nest->loop_of.at[i];
        location_id location = finder->function->steps[block_last(block)].location;
        if (loop == NO_LOOP || !location)
            continue;
        bool leaves = false, repeats = false;
        vec_each (next, &block->next) {
            leaves |= !loop_nest_holds(nest, loop, *next);
            repeats |= *next == nest->loops.at[loop].header;
        }
        int merit = 2 * leaves + repeats;
        if (merit >= best[loop]) {
            best[loop] = merit;
            tests[loop] = location;
        }
    }
    return tests;
}

/* The test may lie in an inlined helper, such as an iterator's. The loop belongs to the first
 * function around it that has most of the body. */
static const struct location_key *find_scope(const struct finder *finder, const struct loop *loop,
                                             location_id test) {
    const struct location_key *scope = &finder->dict->locations.at[test].key;
    for (; scope->outer; scope = &finder->dict->locations.at[scope->outer].key) {
        size_t within = 0;
        vec_each (index, &loop->body)
            within += !!line_in(finder->dict, finder->function->steps[*index].location, scope);
        if (3 * within > 2 * loop->body.count)
            break;
    }
    return scope;
}

static void stretch(const struct finder *finder, const struct location_key *scope,
                    const u32_list *body, struct loop *loop) {
    vec_each (index, body) {
        const struct location_key *place =
            line_in(finder->dict, finder->function->steps[*index].location, scope);
        if (!place || place->file != scope->file || !place->line)
            continue;
        loop->first_line = loop->first_line ? MIN(loop->first_line, place->line) : place->line;
        loop->last_line = MAX(loop->last_line, place->line);
    }
}

static void find_sources(const struct finder *finder, struct loops *loops) {
    AUTO_FREE location_id *tests = find_tests(finder);
    AUTO_FREE const struct location_key **scopes = xcalloc(loops->all.count, sizeof(void *));
    for (uint32_t i = 0; i < loops->all.count; i++) {
        struct loop *loop = &loops->all.at[i];
        if (tests[i]) {
            scopes[i] = find_scope(finder, loop, tests[i]);
            loop->source_symbol = scopes[i]->outer ? scopes[i]->symbol : finder->function->symbol;
            loop->file = scopes[i]->file;
        }
        for (uint32_t at = i; at != NO_LOOP; at = loops->all.at[at].parent)
            if (scopes[at])
                stretch(finder, scopes[at], &loop->body, &loops->all.at[at]);
    }
}

static void add_instruction(struct loop *loop, struct code_profile *code,
                            const struct hot_function *function, uint32_t index) {
    vec_push(&loop->body, index);
    code_profile_sum(code, loop->self, function->steps[index].tallies);
    loop->has_call |= function->instructions.at[index].flow == FLOW_CALL;
}

static void add_loops(const struct finder *finder, struct code_profile *code, struct loops *loops) {
    const struct hot_function *function = finder->function;
    vec_each (found, &finder->nest->loops)
        vec_push(&loops->all,
                 (struct loop){
                     .addr = function->instructions.at[finder->graph->at[found->header].first].addr,
                     .parent = found->parent,
                     .depth = found->depth,
                     .is_innermost = true,
                     .self = code_profile_tallies(code),
                     .total = code_profile_tallies(code),
                 });
    vec_each (block, finder->graph) {
        uint32_t loop = finder->nest->loop_of.at[block - finder->graph->at];
        for (uint32_t i = block->first; i <= block_last(block); i++) {
            vec_push(&loops->loop_of, loop);
            if (loop != NO_LOOP)
                add_instruction(&loops->all.at[loop], code, function, i);
        }
        if (loop != NO_LOOP && !block->has_table)
            loops->all.at[loop].is_guessed |=
                function->instructions.at[block_last(block)].flow == FLOW_INDIRECT_JUMP;
    }
    for (size_t i = loops->all.count; i--;) {
        struct loop *loop = &loops->all.at[i];
        loop->vectors = vector_use_of(function->arch, &function->instructions, &loop->body);
        code_profile_sum(code, loop->total, loop->self);
        if (loop->parent == NO_LOOP)
            continue;
        struct loop *parent = &loops->all.at[loop->parent];
        parent->is_innermost = false;
        parent->is_guessed |= loop->is_guessed;
        code_profile_sum(code, parent->total, loop->total);
    }
}

static enum flow_hint hint_of(const struct dict *dict, const struct code_step *step) {
    const char *callee = dict_text(dict, dict->symbols.at[step->callee].key.raw_name);
    AUTO_FREE char *name = step->callee ? xstrndup(callee, strcspn(callee, "@")) : NULL;
    if (name && (text_matches("_ZSt*__throw_*", name) ||
                 text_is_among(name, " abort exit _exit longjmp __longjmp_chk pthread_exit "
                                     "__assert_fail __stack_chk_fail __cxa_throw __cxa_rethrow "
                                     "_Unwind_Resume _ZSt9terminatev __clang_call_terminate ")))
        return HINT_NO_RETURN;
    return step->was_seen ? HINT_HAS_RUN : HINT_NONE;
}

/* A table with a case that starts no instruction was misread, and is left out. */
static void find_cases(const struct dict *dict, const struct hot_function *function,
                       flow_case_list *ret) {
    const struct code *kept = map_get(&dict->codes, function->symbol);
    const instruction_list *list = &function->instructions;
    uint64_t start = dict->symbols.at[function->symbol].key.start;
    size_t misread = list->count;
    for (size_t i = 0; kept && i < kept->cases.count; i++) {
        size_t jump = instruction_index(list, start + kept->cases.at[i].jump);
        const struct instruction *target = instruction_at(list, start + kept->cases.at[i].target);
        if (jump == list->count || jump == misread || list->at[jump].flow != FLOW_INDIRECT_JUMP)
            continue;
        if (target)
            vec_push(ret, (struct flow_case){(uint32_t)jump, (uint32_t)(target - list->at)});
        else
            for (misread = jump; ret->count && vec_last(ret)->jump == jump;)
                ret->count--;
    }
}

void loops_init(struct loops *loops, struct code_profile *code,
                const struct hot_function *function) {
    *loops = (struct loops){0};
    AUTO_FREE enum flow_hint *hints = xcalloc(function->instructions.count, sizeof *hints);
    for (size_t i = 0; i < function->instructions.count; i++)
        hints[i] = hint_of(code->run->dict, &function->steps[i]);
    AUTO(vec_free) flow_case_list cases = {0};
    find_cases(code->run->dict, function, &cases);
    flow_graph_init(&loops->graph, &function->instructions, hints, &cases);
    loop_nest_init(&loops->nest, &loops->graph);
    struct finder finder = {code->run->dict, function, &loops->graph, &loops->nest};
    add_loops(&finder, code, loops);
    find_sources(&finder, loops);
}

void loops_deinit(struct loops *loops) {
    vec_each (loop, &loops->all)
        vec_free(&loop->body);
    vec_free(&loops->all);
    vec_free(&loops->loop_of);
    loop_nest_deinit(&loops->nest);
    flow_graph_deinit(&loops->graph);
}

char *loop_place(const struct dict *dict, const struct loop *loop) {
    if (!loop->first_line)
        return xasprintf("0x%" PRIx64, loop->addr);
    const char *file = text_base_name(dict_file_path(dict, loop->file));
    return loop->first_line == loop->last_line
               ? xasprintf("%s:%u", file, loop->first_line)
               : xasprintf("%s:%u-%u", file, loop->first_line, loop->last_line);
}

double loop_vector_percent(const struct loop *loop) {
    uint32_t arithmetic = vector_use_arithmetic(&loop->vectors);
    return arithmetic ? percent_of(loop->vectors.vector, arithmetic) : NAN;
}
