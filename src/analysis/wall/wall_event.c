#include "analysis/wall/wall_event.h"

#include "analysis/wall/wall_replay.h"
#include "base/clock.h"
#include "model/origins.h"

enum {
    SLICES_PER_RUN = 512, /* a long sleep is cut up, for what shows samples over time */
    REMAINDERS_KEPT = 1 << 16,
};

static const char name[] = WALL_EVENT_NAME;
static const uint64_t sample_ns = NS_PER_MS;

/* Pieces that have not yet added up to a sample. */
struct remainder {
    struct {
        thread_id thread;
        string_id comm;
        stack_id stack;
        uint32_t cpu;
    } key;
    uint64_t ns, time_ns;
};

struct wall_source {
    struct source source;
    struct source *inner;
    struct wall_listener listener;
    struct owner *owners;
    u32_list runnable;
    event_id event;
    uint64_t slice_ns;

    /* The pass in hand. */
    struct query query;
    struct wall_replay *replay; /* NULL if it wants no samples, or has ended */
    MAP(struct remainder) remainders;
    VEC(struct wall_piece) pieces; /* that are yet to become samples, from `next_piece` on */
    size_t next_piece;
    struct batch batch; /* its values and texts are borrowed from the inner source's */
};

static void emit(struct wall_source *wall, struct remainder *sum) {
    uint64_t count = MIN(MAX((sum->ns + sample_ns / 2) / sample_ns, 1), UINT32_MAX);
    if (sum->ns)
        vec_push(&wall->batch.records, (struct record){.kind = RECORD_SAMPLE,
                                                       .time_ns = sum->time_ns,
                                                       .weight = sum->ns,
                                                       .thread = sum->key.thread,
                                                       .comm = sum->key.comm,
                                                       .stack = sum->key.stack,
                                                       .cpu = sum->key.cpu,
                                                       .event = wall->event,
                                                       .count = (uint32_t)count});
    sum->ns = 0;
}

static void emit_remainders(struct wall_source *wall) {
    vec_each (remainder, &wall->remainders)
        emit(wall, remainder);
    map_clear(&wall->remainders);
}

/* Takes the next slice off a piece. */
static void slice(struct wall_source *wall, struct wall_piece *piece) {
    if (wall->remainders.count == REMAINDERS_KEPT)
        emit_remainders(wall);
    uint64_t ns = wall->query.fold ? piece->ns : MIN(piece->ns, wall->slice_ns);
    struct remainder *sum = map_put(&wall->remainders, piece->thread, piece->comm, piece->stack,
                                    wall->query.fold ? NO_CPU : piece->cpu);
    sum->time_ns = piece->start_ns;
    sum->ns += ns;
    piece->start_ns += ns;
    piece->ns -= ns;
    if (!wall->query.fold && sum->ns >= sample_ns * 3 / 4)
        emit(wall, sum);
}

static void add_piece(struct wall_listener *listener, const struct wall_piece *whole) {
    struct wall_source *wall = (void *)((char *)listener - offsetof(struct wall_source, listener));
    struct wall_piece piece = *whole;
    uint64_t end_ns = MIN(piece.start_ns + piece.ns, wall->query.to_ns);
    piece.start_ns = MAX(piece.start_ns, wall->query.from_ns);
    piece.ns = end_ns - piece.start_ns;
    if (piece.start_ns < end_ns)
        vec_push(&wall->pieces, piece);
}

static struct error *start(struct source *source, const struct query *query) {
    struct wall_source *wall = (struct wall_source *)source;
    wall->query = *query;
    wall->pieces.count = wall->next_piece = 0;
    map_clear(&wall->remainders);
    wall_replay_destroy(wall->replay);
    wall->replay = NULL;
    if (!(query->kinds & KIND(RECORD_SAMPLE)))
        return wall->inner->start(wall->inner, query);
    wall->replay = wall_replay_create(source->dict, wall->owners, &wall->runnable, &wall->listener);
    return wall->inner->start(wall->inner,
                              &(struct query){query->kinds | KINDS_WALL, 0, UINT64_MAX});
}

static struct error *replay_batch(struct wall_source *wall) {
    const struct batch *batch;
    TRY(wall->inner->next(wall->inner, &batch));
    wall->pieces.count = wall->next_piece = 0;
    if (!batch) {
        wall_replay_finish(wall->replay);
        wall_replay_destroy(wall->replay);
        wall->replay = NULL;
        return NULL;
    }
    wall->batch.values = batch->values;
    wall->batch.texts = batch->texts;
    vec_each (record, &batch->records) {
        if (KIND(record->kind) & wall->query.kinds)
            vec_push(&wall->batch.records, *record);
        if (KIND(record->kind) & KINDS_WALL)
            wall_replay_feed(wall->replay, batch, record);
    }
    return NULL;
}

static struct error *next(struct source *source, const struct batch **ret) {
    struct wall_source *wall = (struct wall_source *)source;
    if (!(wall->query.kinds & KIND(RECORD_SAMPLE)))
        return wall->inner->next(wall->inner, ret);
    *ret = &wall->batch;
    wall->batch.records.count = 0;
    if (wall->next_piece < wall->pieces.count) {
        while (wall->next_piece < wall->pieces.count && wall->batch.records.count < BATCH_RECORDS) {
            struct wall_piece *piece = &wall->pieces.at[wall->next_piece];
            slice(wall, piece);
            wall->next_piece += !piece->ns;
        }
    } else if (wall->replay) {
        return replay_batch(wall);
    } else if (wall->remainders.count) {
        emit_remainders(wall);
    } else {
        *ret = NULL;
    }
    return NULL;
}

static void destroy(struct source *source) {
    struct wall_source *wall = (struct wall_source *)source;
    wall_replay_destroy(wall->replay);
    map_free(&wall->remainders);
    vec_free(&wall->pieces);
    vec_free(&wall->batch.records);
    free(wall->owners);
    vec_free(&wall->runnable);
    wall->inner->destroy(wall->inner);
    free(wall);
}

static bool is_asked_for(const struct filter *filter, const struct dict *dict) {
    vec_each (event, &dict->events)
        if (!strcmp(dict_text(dict, event->key), name))
            return false;
    vec_each (pattern, &filter->events)
        if (!strcmp(*pattern, name))
            return true;
    return false;
}

struct error *wall_event_add(const struct filter *filter, struct source **source) {
    struct dict *dict = (*source)->dict;
    if (!is_asked_for(filter, dict))
        return NULL;
    if (!origins_any_has(dict, ORIGIN_SWITCHES | ORIGIN_CPU_SWITCHES))
        return error_new("the event 'wall' needs every context switch, and this input lacks them: "
                         "record a command or -p PID with sonde, or add --sched to -a");
    AUTO(category_rules_deinit) struct category_rules rules = {0};
    TRY(category_rules_load(&rules, &(text_list){0}));
    struct wall_source *wall = xcalloc(1, sizeof *wall);
    *wall = (struct wall_source){
        .source = {dict, start, next, destroy},
        .inner = *source,
        .listener = {add_piece},
        .event = dict_add_event(dict, name),
        .slice_ns = MAX((dict_end_ns(dict) - dict_start_ns(dict)) / SLICES_PER_RUN, 2 * sample_ns),
    };
    struct event *event = &dict->events.at[wall->event];
    event->description = dict_add_string(dict, "Each thread's elapsed time, running or not");
    event->flags = EVENT_NANOSECONDS | EVENT_WALL;
    *source = &wall->source;
    TRY(wall_replay_add_stacks(wall->inner, &wall->runnable));
    wall->owners = owners_find(dict, &rules, ATTRIBUTE_OWNER);
    return NULL;
}
