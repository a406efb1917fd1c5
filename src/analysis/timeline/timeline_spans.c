#include "analysis/timeline/timeline_spans.h"

static const struct span_type *type_at(const struct span_painter *painter, uint32_t type) {
    return &painter->types.types.at[type];
}

static void note_fate(struct span_listener *listener, const struct span *span,
                      const struct record *hit __attribute__((unused))) {
    struct span_painter *painter = (struct span_painter *)listener;
    vec_extend(&painter->fates, span->serial + 1);
    painter->fates.at[span->serial] = (uint8_t)span->fate;
}

/* Viewers merge the arguments of a slice's two ends, and the later would hide its namesake. */
static void name_end_fields(struct span_painter *painter, const struct dict *dict, point_id id) {
    const struct point_role *role = &painter->types.roles[id];
    vec_push(&painter->first_end_name, (uint32_t)painter->end_names.count);
    if (!role->closes)
        return;
    const struct point *opener = &dict->points.at[type_at(painter, role->type)->an_opener];
    vec_each (field, &dict->points.at[id].fields) {
        bool repeated = false;
        vec_each (other, &opener->fields)
            repeated |= other->name == field->name;
        vec_push(&painter->end_names,
                 xasprintf("%s%s", repeated ? "end_" : "", dict_text(dict, field->name)));
    }
}

struct error *span_painter_init(struct span_painter *painter, struct run *run,
                                const text_list *pair_by) {
    TRY(span_types_init(&painter->types, run, pair_by));
    for (point_id id = 0; id < run->dict->points.count; id++)
        name_end_fields(painter, run->dict, id);
    return NULL;
}

struct pairer *span_painter_survey(struct span_painter *painter, struct scan *scan) {
    painter->listener = (struct span_listener){.closed = note_fate};
    return pairer_create(&painter->types, scan, &painter->listener);
}

void span_painter_deinit(struct span_painter *painter) {
    span_types_deinit(&painter->types);
    vec_free(&painter->fates);
    vec_free(&painter->arguments);
    text_list_free(&painter->end_names);
    vec_free(&painter->first_end_name);
    buffer_deinit(&painter->name);
    strtab_deinit(&painter->remarked_names);
}

static void add_text(struct span_painter *painter, const char *name, const char *text) {
    vec_push(&painter->arguments,
             (struct timeline_argument){.name = name, .type = FIELD_STRING, .text = text});
}

static void add_fields(struct span_painter *painter, const struct record *hit) {
    const struct dict *dict = painter->types.dict;
    const struct batch *batch = painter->scan->batch;
    const struct point *point = &dict->points.at[hit->point];
    for (size_t i = 0; i < point->fields.count; i++) {
        const struct field *field = &point->fields.at[i];
        const char *name = painter->types.roles[hit->point].closes
                               ? painter->end_names.at[painter->first_end_name.at[hit->point] + i]
                               : dict_text(dict, field->name);
        uint64_t value = batch->values.at[hit->first_value + i];
        if (field->type == FIELD_STRING)
            add_text(painter, name, batch_text(batch, value));
        else if (field->type == FIELD_UNAVAILABLE)
            add_text(painter, name, "(unavailable)");
        else
            vec_push(&painter->arguments, (struct timeline_argument){name, field->type, value});
    }
}

/* Writes an event with the arguments gathered so far. `point` gives its name and category. */
static void paint(struct span_painter *painter, struct timeline_event *event, point_id point,
                  const char *remark) {
    const struct dict *dict = painter->types.dict;
    event->category = dict_text(dict, dict->points.at[point].key.group);
    event->name = dict_text(dict, dict->points.at[point].key.name);
    if (remark) {
        painter->name.count = 0;
        buffer_printf(&painter->name, "%s (%s)", event->name, remark);
        event->name = strtab_keep(&painter->remarked_names, buffer_string(&painter->name));
    }
    event->arguments = painter->arguments.at;
    event->argument_count = painter->arguments.count;
    painter->writer->event(painter->writer, event);
    painter->arguments.count = 0;
}

static struct timeline_event on_thread(struct span_painter *painter, enum phase phase,
                                       thread_id thread, uint64_t time_ns) {
    return (struct timeline_event){.phase = phase,
                                   .track = tracks_thread(painter->tracks, thread),
                                   .time_ns = tracks_time_ns(painter->tracks, thread, time_ns)};
}

static void paint_opening(struct span_listener *listener, struct span *span,
                          const struct record *hit) {
    struct span_painter *painter = (struct span_painter *)listener;
    const struct span_type *type = type_at(painter, span->type);
    span->fate = painter->fates.at[span->serial];
    bool finished = span_fate_is_finished(span->fate);
    struct timeline_event event =
        on_thread(painter, finished ? PHASE_BEGIN : PHASE_INSTANT, span->thread, span->start_ns);
    add_fields(painter, hit);
    if (span->fate == FATE_OVERLAPPING)
        event.track = tracks_take_lane(painter->tracks, span->thread, type->key.name);
    if (finished)
        span->tag = event.track->id;
    else
        add_text(painter, "unfinished", span_fate_reason(span->fate));
    paint(painter, &event, type->an_opener, finished ? NULL : "unfinished");
}

static void paint_closing(struct span_listener *listener, const struct span *span,
                          const struct record *hit) {
    struct span_painter *painter = (struct span_painter *)listener;
    if (!span->tag)
        return;
    struct timeline_event event = on_thread(painter, PHASE_END, span->thread, span->end_ns);
    if (event.track->id != span->tag)
        event.track = tracks_return_lane(painter->tracks, span->tag);
    if (hit)
        add_fields(painter, hit);
    paint(painter, &event, type_at(painter, span->type)->an_opener, NULL);
}

static void paint_lone_hit(struct span_listener *listener, const struct record *hit) {
    struct span_painter *painter = (struct span_painter *)listener;
    add_fields(painter, hit);
    struct timeline_event event = on_thread(painter, PHASE_INSTANT, hit->thread, hit->time_ns);
    paint(painter, &event, hit->point,
          painter->types.roles[hit->point].closes ? "end without start" : NULL);
}

struct pairer *span_painter_begin(struct span_painter *painter, struct scan *scan,
                                  struct tracks *tracks, struct timeline_writer *writer) {
    painter->listener = (struct span_listener){paint_opening, paint_closing, paint_lone_hit};
    painter->scan = scan;
    painter->tracks = tracks;
    painter->writer = writer;
    return pairer_create(&painter->types, scan, &painter->listener);
}
