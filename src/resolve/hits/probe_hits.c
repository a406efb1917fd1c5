#include "resolve/hits/probe_hits.h"

#include "model/goroutine.h"
#include "resolve/hits/tracepoint.h"

enum {
    /* A hit costs its thread 2 to 10 microseconds, which matters when hits come this close. */
    CLOSE_HITS_NS = 60000,
    HOT_CLOSE_HITS = 10000,
    OPEN_JUMP_LIMIT = 4096, /* for each thread. Exceptions leave some open for ever */
};

struct probe_tally {
    uint64_t hits; /* also those that a guard turned down: they cost the same */
    uint64_t close_hits;
    bool jumped_out;
};

/* A thread has jumped back to the entry of a function that it is in. */
struct loop_back {
    uint32_t probe;
    uint64_t stack_pointer; /* 0 if it has not */
};

/* The points that an action can give. Only a followed jump has the last two. */
struct action_points {
    point_id usual;
    point_id cut_short;   /* the callee jumped on, out of sight */
    point_id handed_over; /* it jumped to a function whose entry is probed */
};

/* A call that has jumped to another function, and lasts until that returns. */
struct open_jump {
    uint64_t stack_pointer, return_address;
    const struct probe_action *action;
    const struct action_points *points;
};

struct probed_thread {
    struct loop_back loop_back;
    VEC(struct open_jump) jumps; /* the newest last */
};

/* What the samples of one event come from. */
struct hit_source {
    struct probe_hits *hits;
    bool is_kernel_return;
    uint32_t site;
};

struct probe_hits {
    const struct probe_table *table;
    u32_list first_points; /* by site: where in `points` those of its actions start */
    VEC(struct action_points) points;
    u64_list last_hits_ns;           /* by site */
    VEC(struct probe_tally) tallies; /* by probe */
    VEC(struct probed_thread) threads;
    VEC(struct hit_source *) sources;
};

static enum field_type type_of(const struct fetch *fetch) {
    static const enum field_type types[] = {
        [VALUE_UNSIGNED] = FIELD_UNSIGNED, [VALUE_SIGNED] = FIELD_SIGNED, [VALUE_HEX] = FIELD_HEX,
        [VALUE_REAL] = FIELD_REAL,         [VALUE_STRING] = FIELD_STRING,
    };
    return fetch->kind == FETCH_UNAVAILABLE ? FIELD_UNAVAILABLE : types[fetch->type];
}

static struct action_points add_points(const struct probe *probe, const struct probe_action *action,
                                       struct dict *dict) {
    static const enum point_kind kinds[] = {
        [ROLE_ENTRY] = POINT_ENTRY,         [ROLE_INSTANT] = POINT_MARK,
        [ROLE_RETURN] = POINT_RETURN,       [ROLE_JUMP_OUT] = POINT_RETURN,
        [ROLE_TAIL_CALL] = POINT_TAIL_CALL, [ROLE_JUMP_FOLLOWED] = POINT_RETURN,
    };
    struct action_points points = {0};
    if (action->role == ROLE_LOOP_BACK || action->role >= ROLE_CALLEE_RETURN)
        return points;
    AUTO(vec_free) VEC(struct field) fields = {0};
    vec_each (value, &action->values)
        vec_push(&fields, (struct field){dict_add_string(dict, value->name), type_of(value)});
    const char *group = probe->group, *name = probe->name;
    points.usual =
        action->role == ROLE_SDT
            ? dict_add_named_point(dict, group, name, fields.at, fields.count)
            : dict_add_point(dict, group, name, kinds[action->role], fields.at, fields.count);
    if (action->role == ROLE_JUMP_FOLLOWED) {
        points.handed_over = points.cut_short =
            dict_add_point(dict, group, name, POINT_RETURN, NULL, 0);
        if (action->has_entry)
            points.handed_over = dict_add_point(dict, group, name, POINT_TAIL_CALL, NULL, 0);
    }
    return points;
}

struct probe_hits *probe_hits_create(const struct probe_table *table, struct dict *dict) {
    struct probe_hits *hits = xcalloc(1, sizeof *hits);
    hits->table = table;
    vec_extend(&hits->tallies, table->probes.count);
    vec_extend(&hits->last_hits_ns, table->sites.count);
    vec_each (site, &table->sites) {
        vec_push(&hits->first_points, (uint32_t)hits->points.count);
        vec_each (action, &site->actions)
            vec_push(&hits->points, add_points(&table->probes.at[action->probe], action, dict));
    }
    return hits;
}

void probe_hits_destroy(struct probe_hits *hits) {
    if (!hits)
        return;
    vec_free(&hits->first_points);
    vec_free(&hits->points);
    vec_free(&hits->last_hits_ns);
    vec_free(&hits->tallies);
    vec_each (thread, &hits->threads)
        vec_free(&thread->jumps);
    vec_free(&hits->threads);
    vec_each (source, &hits->sources)
        free(*source);
    vec_free(&hits->sources);
    free(hits);
}

static void push_hit(struct batch *batch, const struct probe_action *action, struct cursor payload,
                     struct record hit) {
    hit.first_value = (uint32_t)batch->values.count;
    vec_each (value, &action->values) {
        if (value->kind == FETCH_UNAVAILABLE) {
            vec_push(&batch->values, 0);
        } else if (value->type == VALUE_STRING) {
            struct cursor text = fetch_string(value, payload);
            batch_add_text(batch, (const char *)text.at, text.left);
        } else {
            vec_push(&batch->values, fetch_number(value, payload));
        }
    }
    vec_push(&batch->records, hit);
}

/* Whether the action is a jump back to the entry, or the entry that such a jump reaches. */
static bool is_looping(struct loop_back *last, const struct probe_action *action,
                       const struct record *hit) {
    if (action->role == ROLE_LOOP_BACK) {
        *last = (struct loop_back){action->probe, hit->stack_pointer};
        return true;
    }
    if (action->role != ROLE_ENTRY || !last->stack_pointer || last->probe != action->probe ||
        last->stack_pointer != hit->stack_pointer)
        return false;
    last->stack_pointer = 0;
    return true;
}

/* An earlier jump from the same place on the stack is over, unless it led to this one. */
static void open_jump(struct probed_thread *thread, struct open_jump jump) {
    size_t kept = 0;
    for (size_t i = thread->jumps.count == OPEN_JUMP_LIMIT; i < thread->jumps.count; i++) {
        struct open_jump old = thread->jumps.at[i];
        if (old.stack_pointer != jump.stack_pointer ||
            (old.return_address == jump.return_address && old.action->probe != jump.action->probe))
            thread->jumps.at[kept++] = old;
    }
    thread->jumps.count = kept;
    vec_push(&thread->jumps, jump);
}

static void close_jump(struct probe_hits *hits, const struct open_jump *jump,
                       const struct probe_action *exit, struct cursor payload, struct batch *batch,
                       struct record hit) {
    hit.first_value = (uint32_t)batch->values.count;
    if (exit->role == ROLE_CALLEE_RETURN) {
        hit.point = jump->points->usual;
        vec_each (value, &jump->action->values) {
            struct fetch result = *value;
            result.constant =
                value->kind == FETCH_CONSTANT ? fetch_number(exit->values.at, payload) : 0;
            vec_push(&batch->values, fetch_number(&result, payload));
        }
    } else {
        hit.point = exit->role == ROLE_CALLEE_TAIL_CALL ? jump->points->handed_over
                                                        : jump->points->cut_short;
        hits->tallies.at[jump->action->probe].jumped_out |= exit->role == ROLE_CALLEE_JUMP_OUT;
    }
    vec_push(&batch->records, hit);
}

static void close_jumps(struct probe_hits *hits, const struct probe_action *exit,
                        struct cursor payload, struct batch *batch, struct record hit) {
    struct probed_thread *thread = &hits->threads.at[hit.thread];
    uint64_t return_address = fetch_number(&exit->return_address, payload);
    for (size_t i = thread->jumps.count; i-- > 0;) {
        struct open_jump *jump = &thread->jumps.at[i];
        if (jump->stack_pointer != hit.stack_pointer)
            continue;
        if (jump->return_address == return_address)
            close_jump(hits, jump, exit, payload, batch, hit);
        memmove(jump, jump + 1, (--thread->jumps.count - i) * sizeof *jump);
    }
}

static void act(struct probe_hits *hits, const struct probe_action *action,
                const struct action_points *points, struct cursor payload, struct batch *batch,
                struct record hit) {
    struct probed_thread *thread = &hits->threads.at[hit.thread];
    if (action->role >= ROLE_CALLEE_RETURN) {
        close_jumps(hits, action, payload, batch, hit);
    } else if (action->role == ROLE_JUMP_FOLLOWED) {
        uint64_t return_address = fetch_number(&action->return_address, payload);
        open_jump(thread, (struct open_jump){hit.stack_pointer, return_address, action, points});
    } else if (!is_looping(&thread->loop_back, action, &hit)) {
        hits->tallies.at[action->probe].jumped_out |= action->role == ROLE_JUMP_OUT;
        hit.point = points->usual;
        push_hit(batch, action, payload, hit);
    }
}

static uint32_t site_of(const struct hit_source *source, struct cursor payload) {
    cursor_bytes(&payload, source->is_kernel_return ? RETURN_PROBE_SITE_OFFSET : PROBE_SITE_OFFSET);
    uint32_t number = source->site == SITE_IN_PAYLOAD ? cursor_u32(&payload) : source->site;
    return payload.failed ? UINT32_MAX : number;
}

static void decode(void *context, struct resolver *resolver, const struct perf_record *record,
                   const struct record *base) {
    const struct hit_source *source = context;
    struct probe_hits *hits = source->hits;
    const struct perf_sample *sample = &record->sample;
    uint32_t number = site_of(source, sample->raw);
    if (number >= hits->table->sites.count)
        return;

    struct record hit = *base;
    struct batch *batch = resolver_batch(resolver);
    const struct probe_site *site = &hits->table->sites.at[number];
    const struct action_points *points = &hits->points.at[hits->first_points.at[number]];
    bool is_close = hit.time_ns - hits->last_hits_ns.at[number] < CLOSE_HITS_NS;
    hits->last_hits_ns.at[number] = hit.time_ns;
    hit.kind = RECORD_HIT;
    hit.stack_pointer = tracepoint_stack_pointer(sample, ARCH_HOST, source->is_kernel_return);
    if (fetch_is_by_kernel(&site->goroutine))
        hit.stack_pointer = goroutine_stack_pointer(fetch_number(&site->goroutine, sample->raw),
                                                    fetch_number(&site->stack_top, sample->raw) -
                                                        hit.stack_pointer);
    vec_extend(&hits->threads, (size_t)hit.thread + 1);
    vec_each (action, &site->actions) {
        struct probe_tally *tally = &hits->tallies.at[action->probe];
        tally->hits += action->role < ROLE_CALLEE_RETURN;
        tally->close_hits += is_close;
        if (guard_holds(&action->guard, site, sample->raw))
            act(hits, action, &points[action - site->actions.at], sample->raw, batch, hit);
    }
}

struct resolver_binding probe_hits_bind(struct probe_hits *hits, bool is_kernel_return,
                                        uint32_t site) {
    struct hit_source source = {hits, is_kernel_return, site};
    vec_push(&hits->sources, xmemdup(&source, sizeof source));
    return (struct resolver_binding){
        .event = NO_EVENT, .decode = decode, .context = *vec_last(&hits->sources)};
}

static bool is_silent(const struct probe_tally *tally) {
    return !tally->hits;
}

static bool is_hot(const struct probe_tally *tally) {
    return tally->close_hits >= HOT_CLOSE_HITS && tally->close_hits >= tally->hits / 10;
}

static bool has_jumped_out(const struct probe_tally *tally) {
    return tally->jumped_out;
}

static void warn_of(const struct probe_hits *hits, bool (*applies)(const struct probe_tally *),
                    const char *what, struct dict *dict) {
    AUTO(vec_free) text_list names = {0};
    vec_each (tally, &hits->tallies)
        if (applies(tally))
            vec_push(&names, hits->table->probes.at[tally - hits->tallies.at].name);
    if (!names.count)
        return;
    AUTO_FREE char *list = probe_name_list(&names);
    dict_warn(dict, "%s: %s", what, list);
}

void probe_hits_warn(const struct probe_hits *hits, struct dict *dict) {
    warn_of(hits, is_silent, "probes that never fired", dict);
    warn_of(hits, is_hot,
            "probes so hot that they distort the run, as each hit takes 2 to 10 microseconds",
            dict);
    warn_of(hits, has_jumped_out,
            "spans that end at a tail call which cannot be followed, without the time of the "
            "function called",
            dict);
}
