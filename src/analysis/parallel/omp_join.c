#include "analysis/parallel/omp_join.h"

#include "analysis/parallel/omp_stacks.h"
#include "model/origins.h"

#define BY_TIME UINT32_MAX /* in place of a stack that the time decides */

enum {
    MOST_NESTING = 16,
    PROVING_SAMPLES = 4, /* in a row under one opener */
};

/* A function that the runtime calls, and where the opening threads were sampled in it. */
struct link {
    symbol_id key;
    u32_list sites;
    bool is_shared; /* they ran it themselves */
    bool is_settled;
    stack_id anchor; /* what all its sites have once they are joined; 0 if none, or BY_TIME */
};

/* A row of samples under one site. */
struct stay {
    uint64_t first_ns, last_ns;
    stack_id site;
    uint32_t samples;
};

struct stays {
    struct {
        process_id process;
        symbol_id function;
    } key;
    VEC(struct stay) list;
};

/* The thread of a process that was last seen in a region which it opened. */
struct opener {
    process_id key;
    thread_id thread;
    stack_id site;
    uint32_t samples; /* in a row there */
    bool is_asleep;
    symbol_id function; /* without a link, which a worker ran since; or 0 */
    uint64_t function_ns;
};

struct graft {
    struct {
        stack_id stack, anchor;
    } key;
    stack_id joined;
};

struct joiner {
    struct source source;
    struct source *inner;
    struct omp_place *places;
    size_t place_count;
    stack_id *forks;  /* by site: the runtime's frame under it that runs the body, or 0 */
    stack_id *joined; /* by stack id; may be BY_TIME */
    stack_id unjoined;
    bool needs_time;
    bool is_sealed; /* the dictionary must not grow any more */
    MAP(struct link) links;
    MAP(struct stays) stays;
    MAP(struct opener) openers;
    MAP(struct graft) grafts;
    u32_list path;
    struct batch batch; /* its values and texts are borrowed from the inner source's */
};

/* A sample's place in time; NULL where the answer must hold for all. */
struct moment {
    process_id process;
    uint64_t time_ns;
};

/* Puts a worker's frames under `anchor`. One that is a runtime's frame stands for the worker's own
 * fork; any other keeps the worker's runtime frames. 0 if that needs a stack and it is too late. */
static stack_id graft(struct joiner *joiner, stack_id stack, stack_id anchor, bool is_fork) {
    struct dict *dict = joiner->source.dict;
    const struct omp_place *places = joiner->places;
    stack_id fork = places[places[stack].worker_entry].fork, joined = anchor;
    joiner->path.count = 0;
    for (; is_fork ? stack != fork : places[stack].stage != OMP_STARTING;
         stack = dict_stack_parent(dict, stack)) {
        const struct graft *known = map_get(&joiner->grafts, stack, anchor);
        if (known) {
            joined = known->joined;
            break;
        }
        vec_push(&joiner->path, stack);
    }
    if (joiner->is_sealed && joiner->path.count)
        return 0;
    while (joiner->path.count) {
        stack = joiner->path.at[--joiner->path.count];
        joined = dict_add_stack(dict, joined, dict->stacks.at[stack].key.frame);
        map_put(&joiner->grafts, stack, anchor)->joined = joined;
    }
    return joined;
}

static stack_id leave_unjoined(struct joiner *joiner, stack_id stack) {
    return graft(joiner, stack, joiner->unjoined, false);
}

/* The same stack, with its last frame marked. Kept among the grafts, under no anchor. */
static stack_id mark_guessed(struct joiner *joiner, stack_id stack) {
    struct dict *dict = joiner->source.dict;
    struct graft *marked = map_put(&joiner->grafts, stack, 0);
    if (!marked->joined && !joiner->is_sealed) {
        struct frame frame = *dict_stack_frame(dict, stack);
        frame_id id = dict_add_frame(dict, frame.key.first_symbol, frame.key.addr,
                                     frame.key.flags | FRAME_GUESSED);
        dict->frames.at[id].symbol = frame.symbol;
        dict->frames.at[id].location = frame.location;
        marked->joined = dict_add_stack(dict, dict_stack_parent(dict, stack), id);
    }
    return marked->joined;
}

static symbol_id link_of(const struct joiner *joiner, stack_id stack) {
    return dict_stack_symbol(joiner->source.dict, joiner->places[stack].worker_entry);
}

/* The opener may sleep before its workers are done, and is first sampled a little after they begin.
 */
static const struct stay *find_stay(const struct joiner *joiner, symbol_id function,
                                    const struct moment *moment) {
    const struct stays *stays = map_get(&joiner->stays, moment->process, function);
    if (!stays)
        return NULL;
    size_t low = 0, high = stays->list.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        const struct stay *stay = &stays->list.at[middle];
        uint64_t lead_ns = (stay->last_ns - stay->first_ns) / MAX(stay->samples - 1, 1) / 2;
        if (stay->first_ns - MIN(lead_ns, stay->first_ns) <= moment->time_ns)
            low = middle;
        else
            high = middle;
    }
    return &stays->list.at[low];
}

static stack_id join(struct joiner *joiner, stack_id stack, const struct moment *moment,
                     unsigned depth);

static stack_id join_site(struct joiner *joiner, stack_id site, const struct moment *moment,
                          unsigned depth) {
    return join(joiner, joiner->forks[site] ? joiner->forks[site] : site, moment, depth + 1);
}

/* A region that opens itself again meets its own link while that is being settled. */
static void settle(struct joiner *joiner, struct link *link, unsigned depth) {
    link->is_settled = true;
    link->anchor = BY_TIME;
    stack_id anchor = join_site(joiner, link->sites.at[0], NULL, depth);
    vec_each (site, &link->sites)
        if (anchor != BY_TIME && join_site(joiner, *site, NULL, depth) != anchor)
            anchor = BY_TIME;
    link->anchor = anchor;
}

static stack_id join(struct joiner *joiner, stack_id stack, const struct moment *moment,
                     unsigned depth) {
    if (!joiner->places[stack].worker_entry || joiner->places[stack].is_cut)
        return stack;
    struct link *link = map_get(&joiner->links, link_of(joiner, stack));
    if (!link || depth > MOST_NESTING)
        return leave_unjoined(joiner, stack);
    if (!link->is_settled)
        settle(joiner, link, depth);
    if (link->anchor != BY_TIME)
        return graft(joiner, stack, link->anchor, joiner->forks[link->sites.at[0]]);
    if (!moment)
        return BY_TIME;
    const struct stay *stay = find_stay(joiner, link->key, moment);
    stack_id anchor = stay ? join_site(joiner, stay->site, moment, depth) : 0;
    if (anchor && stay->samples < PROVING_SAMPLES)
        anchor = mark_guessed(joiner, anchor);
    stack_id joined = anchor ? graft(joiner, stack, anchor, joiner->forks[stay->site]) : 0;
    return joined ? joined : leave_unjoined(joiner, stack);
}

static stack_id join_record(struct joiner *joiner, const struct record *record) {
    if (joiner->joined[record->stack] != BY_TIME)
        return joiner->joined[record->stack];
    struct moment moment = {joiner->source.dict->threads.at[record->thread].process,
                            record->time_ns};
    return join(joiner, record->stack, &moment, 0);
}

static void add_link(struct joiner *joiner, symbol_id function, stack_id site) {
    /* All of an image's unknown code is one symbol. */
    if (joiner->source.dict->symbols.at[function].kind == SYMBOL_UNKNOWN)
        return;
    u32_list *sites = &map_put(&joiner->links, function)->sites;
    if (!sites->count || *vec_last(sites) != site)
        vec_push(sites, site);
}

static void add_stay(struct joiner *joiner, process_id process, symbol_id function, stack_id site,
                     uint64_t time_ns, uint32_t samples) {
    struct stays *stays = map_put(&joiner->stays, process, function);
    if (!stays->list.count || vec_last(&stays->list)->site != site)
        vec_push(&stays->list, (struct stay){time_ns, 0, site});
    struct stay *stay = vec_last(&stays->list);
    stay->last_ns = MAX(time_ns, stay->first_ns);
    stay->samples += samples;
}

static void find_links(struct joiner *joiner) {
    const struct dict *dict = joiner->source.dict;
    for (stack_id stack = 1; stack < joiner->place_count; stack++) {
        const struct omp_place *place = &joiner->places[stack];
        if (place->entry != stack || !place->site || place->is_cut)
            continue;
        if (omp_is_body(dict, joiner->places, stack) || !joiner->forks[place->site])
            joiner->forks[place->site] = place->fork;
        add_link(joiner, dict_stack_symbol(dict, stack), place->site);
    }
    vec_each (link, &joiner->links)
        link->is_shared = true;
}

static bool lacks_link(const struct joiner *joiner, stack_id stack) {
    if (!joiner->places[stack].worker_entry || joiner->places[stack].is_cut)
        return false;
    const struct link *link = map_get(&joiner->links, link_of(joiner, stack));
    return !link || !link->is_shared;
}

static void witness(struct joiner *joiner, process_id process, const struct opener *opener) {
    add_link(joiner, opener->function, opener->site);
    add_stay(joiner, process, opener->function, opener->site, opener->function_ns, PROVING_SAMPLES);
}

/* Links a function that only workers run to the region in which the opener sleeps meanwhile, or in
 * which it is sampled before and after. */
static void watch_openers(struct joiner *joiner, const struct record *record) {
    process_id process = joiner->source.dict->threads.at[record->thread].process;
    struct opener *opener = map_put(&joiner->openers, process);
    const struct omp_place *place = &joiner->places[record->stack];
    if (record->kind == RECORD_SWITCH_IN) {
        opener->is_asleep &= record->thread != opener->thread;
    } else if (record->kind == RECORD_SAMPLE && lacks_link(joiner, record->stack)) {
        opener->function = link_of(joiner, record->stack);
        opener->function_ns = record->time_ns;
        if (opener->is_asleep)
            witness(joiner, process, opener);
    } else if (place->site || record->thread == opener->thread) {
        stack_id site = place->is_cut ? 0 : place->site;
        if (site != opener->site || record->thread != opener->thread)
            *opener = (struct opener){process, record->thread, site};
        if (site && opener->function && opener->samples >= PROVING_SAMPLES)
            witness(joiner, process, opener);
        opener->function = 0;
        opener->samples++;
        opener->is_asleep = site && record->kind == RECORD_BLOCKED;
    }
}

static void note_stays(struct joiner *joiner, const struct record *record) {
    const struct dict *dict = joiner->source.dict;
    for (const struct omp_place *place = &joiner->places[record->stack];
         place->site && !place->is_cut; place = &joiner->places[place->site]) {
        const struct link *link = map_get(&joiner->links, dict_stack_symbol(dict, place->entry));
        if (link && link->anchor == BY_TIME)
            add_stay(joiner, dict->threads.at[record->thread].process, link->key, place->site,
                     record->time_ns, 1);
    }
}

static void add_stacks(struct joiner *joiner, const struct record *record) {
    join_record(joiner, record);
}

static struct error *visit_records(struct joiner *joiner, uint32_t kinds,
                                   void (*visit)(struct joiner *, const struct record *)) {
    struct source *inner = joiner->inner;
    TRY(inner->start(inner, &(struct query){kinds, 0, UINT64_MAX}));
    for (const struct batch *batch;;) {
        TRY(inner->next(inner, &batch));
        if (!batch)
            return NULL;
        vec_each (record, &batch->records)
            if (KIND(record->kind) & kinds)
                visit(joiner, record);
    }
}

static struct error *prepare(struct joiner *joiner) {
    struct dict *dict = joiner->source.dict;
    symbol_id mark =
        dict_add_symbol(dict, 0, UNJOINED_NAME, 0, 0, dict->symbols.at[SYMBOL_TRUNCATED].kind);
    joiner->unjoined = dict_add_stack(dict, 0, dict_add_frame(dict, mark, 0, 0));
    joiner->forks = xcalloc(joiner->place_count, sizeof *joiner->forks);
    joiner->joined = xcalloc(joiner->place_count, sizeof *joiner->joined);
    find_links(joiner);
    bool lacks_links = false;
    for (stack_id stack = 1; stack < joiner->place_count; stack++)
        lacks_links |= lacks_link(joiner, stack);
    if (lacks_links && !origins_any_has(dict, ORIGIN_UNTIMED))
        TRY(visit_records(joiner,
                          KIND(RECORD_SAMPLE) | KIND(RECORD_BLOCKED) | KIND(RECORD_SWITCH_IN),
                          watch_openers));
    for (stack_id stack = 1; stack < joiner->place_count; stack++) {
        joiner->joined[stack] = join(joiner, stack, NULL, 0);
        if (joiner->joined[stack] != BY_TIME)
            continue;
        stack_id unjoined = leave_unjoined(joiner, stack);
        if (origins_any_has(dict, ORIGIN_UNTIMED))
            joiner->joined[stack] = unjoined;
        else
            joiner->needs_time = true;
    }
    if (joiner->needs_time) {
        TRY(visit_records(joiner, KIND(RECORD_SAMPLE), note_stays));
        TRY(visit_records(joiner, KINDS_ALL, add_stacks));
    }
    joiner->is_sealed = true;
    return NULL;
}

static struct error *start(struct source *source, const struct query *query) {
    struct joiner *joiner = (struct joiner *)source;
    struct query own = *query;
    own.fold &= !joiner->needs_time;
    return joiner->inner->start(joiner->inner, &own);
}

static struct error *next(struct source *source, const struct batch **ret) {
    struct joiner *joiner = (struct joiner *)source;
    TRY(joiner->inner->next(joiner->inner, ret));
    const struct batch *batch = *ret;
    if (!batch)
        return NULL;
    joiner->batch.records.count = 0;
    joiner->batch.values = batch->values;
    joiner->batch.texts = batch->texts;
    vec_each (record, &batch->records) {
        vec_push(&joiner->batch.records, *record);
        vec_last(&joiner->batch.records)->stack = join_record(joiner, record);
    }
    *ret = &joiner->batch;
    return NULL;
}

static void destroy(struct source *source) {
    struct joiner *joiner = (struct joiner *)source;
    vec_each (link, &joiner->links)
        vec_free(&link->sites);
    vec_each (stays, &joiner->stays)
        vec_free(&stays->list);
    map_free(&joiner->links);
    map_free(&joiner->stays);
    map_free(&joiner->openers);
    map_free(&joiner->grafts);
    vec_free(&joiner->path);
    vec_free(&joiner->batch.records);
    free(joiner->places);
    free(joiner->forks);
    free(joiner->joined);
    joiner->inner->destroy(joiner->inner);
    free(joiner);
}

struct error *omp_join_stacks(struct source **source) {
    struct dict *dict = (*source)->dict;
    AUTO(category_rules_deinit) struct category_rules rules = {0};
    TRY(category_rules_load(&rules, &(text_list){0}));
    struct omp_place *places = omp_places_find(dict, &rules);
    bool has_workers = false;
    for (stack_id stack = 0; places && stack < dict->stacks.count; stack++)
        has_workers |= places[stack].worker_entry && !places[stack].is_cut;
    if (!has_workers) {
        free(places);
        return NULL;
    }
    struct joiner *joiner = xcalloc(1, sizeof *joiner);
    *joiner = (struct joiner){{dict, start, next, destroy}, *source, places, dict->stacks.count};
    *source = &joiner->source;
    return prepare(joiner);
}
