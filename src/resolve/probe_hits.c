#include "resolve/probe_hits.h"

#include "resolve/tracepoint.h"

enum {
    /* A hit costs its thread 2 to 10 microseconds, which matters when hits come this close. */
    CLOSE_HITS_NS = 60000,
    HOT_CLOSE_HITS = 10000,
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

struct probe_hits {
    const struct probe_table *table;
    u32_list first_points; /* by site: where in `points` those of its actions start */
    u32_list points;
    u64_list last_hits_ns;            /* by site */
    VEC(struct probe_tally) tallies;  /* by probe */
    VEC(struct loop_back) loop_backs; /* by thread */
};

static enum field_type type_of(const struct fetch *fetch) {
    static const enum field_type types[] = {
        [VALUE_UNSIGNED] = FIELD_UNSIGNED, [VALUE_SIGNED] = FIELD_SIGNED, [VALUE_HEX] = FIELD_HEX,
        [VALUE_REAL] = FIELD_REAL,         [VALUE_STRING] = FIELD_STRING,
    };
    return fetch->kind == FETCH_UNAVAILABLE ? FIELD_UNAVAILABLE : types[fetch->type];
}

static point_id add_point(const struct probe *probe, const struct probe_action *action,
                          struct dict *dict) {
    static const enum point_kind kinds[] = {
        [ROLE_ENTRY] = POINT_ENTRY,         [ROLE_INSTANT] = POINT_MARK,
        [ROLE_RETURN] = POINT_RETURN,       [ROLE_JUMP_OUT] = POINT_RETURN,
        [ROLE_TAIL_CALL] = POINT_TAIL_CALL,
    };
    if (action->role == ROLE_LOOP_BACK)
        return 0;
    AUTO(vec_free) VEC(struct field) fields = {0};
    vec_each (value, &action->values)
        vec_push(&fields, (struct field){dict_add_string(dict, value->name), type_of(value)});
    if (action->role == ROLE_SDT)
        return dict_add_named_point(dict, probe->group, probe->name, fields.at, fields.count);
    return dict_add_point(dict, probe->group, probe->name, kinds[action->role], fields.at,
                          fields.count);
}

struct probe_hits *probe_hits_create(const struct probe_table *table, struct dict *dict) {
    struct probe_hits *hits = xcalloc(1, sizeof *hits);
    hits->table = table;
    vec_extend(&hits->tallies, table->probes.count);
    vec_extend(&hits->last_hits_ns, table->sites.count);
    vec_each (site, &table->sites) {
        vec_push(&hits->first_points, (uint32_t)hits->points.count);
        vec_each (action, &site->actions)
            vec_push(&hits->points, add_point(&table->probes.at[action->probe], action, dict));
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
    vec_free(&hits->loop_backs);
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
static bool is_looping(struct probe_hits *hits, const struct probe_action *action,
                       const struct record *hit) {
    vec_extend(&hits->loop_backs, (size_t)hit->thread + 1);
    struct loop_back *last = &hits->loop_backs.at[hit->thread];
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

static void decode(struct probe_hits *hits, bool is_kernel_return, struct batch *batch,
                   const struct perf_sample *sample, struct record hit) {
    struct cursor header = sample->raw;
    cursor_bytes(&header, is_kernel_return ? RETURN_PROBE_SITE_OFFSET : PROBE_SITE_OFFSET);
    uint32_t number = cursor_u32(&header);
    if (header.failed || number >= hits->table->sites.count)
        return;

    const struct probe_site *site = &hits->table->sites.at[number];
    const point_id *points = &hits->points.at[hits->first_points.at[number]];
    bool is_close = hit.time_ns - hits->last_hits_ns.at[number] < CLOSE_HITS_NS;
    hits->last_hits_ns.at[number] = hit.time_ns;
    hit.kind = RECORD_HIT;
    hit.stack_pointer = tracepoint_stack_pointer(sample, ARCH_HOST, is_kernel_return);
    vec_each (action, &site->actions) {
        struct probe_tally *tally = &hits->tallies.at[action->probe];
        tally->hits++;
        tally->close_hits += is_close;
        if (!guard_holds(&action->guard, site, sample->raw) || is_looping(hits, action, &hit))
            continue;
        tally->jumped_out |= action->role == ROLE_JUMP_OUT;
        hit.point = points[action - site->actions.at];
        push_hit(batch, action, sample->raw, hit);
    }
}

static void decode_site(void *context, struct resolver *resolver, const struct perf_record *record,
                        const struct record *base) {
    decode(context, false, resolver_batch(resolver), &record->sample, *base);
}

static void decode_return(void *context, struct resolver *resolver,
                          const struct perf_record *record, const struct record *base) {
    decode(context, true, resolver_batch(resolver), &record->sample, *base);
}

struct resolver_binding probe_hits_bind(struct probe_hits *hits, bool is_kernel_return) {
    return (struct resolver_binding){
        .event = NO_EVENT,
        .decode = is_kernel_return ? decode_return : decode_site,
        .context = hits,
    };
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
            "spans that end at a tail call, without the time of the function called (probe that "
            "too to include it)",
            dict);
}
