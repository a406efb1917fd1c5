#include "output/trace/perfetto.h"

#include "output/trace/perfetto_proto.h"

enum slice_type {
    SLICE_BEGIN = 1,
    SLICE_END = 2,
    SLICE_INSTANT = 3,
};

static void write_track(struct timeline_writer *writer, const struct track *track) {
    struct buffer *out = ((struct perfetto *)writer)->out;
    size_t packet = perfetto_begin_packet(out, SEQUENCE_OF_TRACKS, SEQUENCE_CONTINUES);
    size_t descriptor = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);
    protobuf_uint(out, DESCRIPTOR_UUID, track->id);
    if (track->kind == TRACK_PROCESS) {
        size_t process = protobuf_begin(out, DESCRIPTOR_PROCESS);
        protobuf_uint(out, PROCESS_PID, (uint32_t)track->pid);
        protobuf_string(out, PROCESS_NAME, track->name);
        protobuf_end(out, process);
    } else if (track->kind == TRACK_THREAD) {
        size_t thread = protobuf_begin(out, DESCRIPTOR_THREAD);
        protobuf_uint(out, THREAD_PID, (uint32_t)track->pid);
        protobuf_uint(out, THREAD_TID, (uint32_t)track->tid);
        protobuf_string(out, THREAD_NAME, track->name);
        protobuf_end(out, thread);
    } else {
        protobuf_uint(out, DESCRIPTOR_PARENT_UUID, track->parent);
        protobuf_string(out, DESCRIPTOR_NAME, track->name);
    }
    protobuf_end(out, descriptor);
    perfetto_end_packet(out, packet);
}

/* A new text is defined in a packet of its own, so call this between packets. */
static uint64_t intern(struct buffer *out, struct strtab *known, unsigned table, const char *text) {
    size_t next = strtab_count(known);
    uint32_t iid = strtab_add(known, *text ? text : "[unknown]");
    if (iid == next) {
        size_t packet = perfetto_begin_packet(out, SEQUENCE_OF_TRACKS, SEQUENCE_CONTINUES);
        size_t interned = protobuf_begin(out, PACKET_INTERNED_DATA);
        perfetto_define_text(out, table, iid, strtab_text(known, iid));
        protobuf_end(out, interned);
        perfetto_end_packet(out, packet);
    }
    return iid;
}

static void write_argument(struct buffer *out, const struct timeline_argument *argument,
                           uint64_t name_iid) {
    static const uint8_t integer_fields[] = {[FIELD_UNSIGNED] = ANNOTATION_UINT,
                                             [FIELD_SIGNED] = ANNOTATION_INT,
                                             [FIELD_HEX] = ANNOTATION_POINTER};
    size_t annotation = protobuf_begin(out, TRACK_EVENT_ANNOTATION);
    protobuf_uint(out, ANNOTATION_NAME_IID, name_iid);
    if (argument->type == FIELD_STRING)
        protobuf_string(out, ANNOTATION_STRING, argument->text);
    else if (argument->type == FIELD_REAL)
        protobuf_fixed64(out, ANNOTATION_DOUBLE, argument->value);
    else
        protobuf_uint(out, integer_fields[argument->type], argument->value);
    protobuf_end(out, annotation);
}

static void write_moment(struct perfetto *perfetto, const struct timeline_event *event,
                         enum slice_type type) {
    struct buffer *out = perfetto->out;
    uint64_t name_iid = 0, category_iid = 0;
    if (type != SLICE_END) {
        name_iid = intern(out, &perfetto->event_names, INTERNED_EVENT_NAME, event->name);
        category_iid = intern(out, &perfetto->categories, INTERNED_CATEGORY, event->category);
    }
    perfetto->argument_iids.count = 0;
    for (size_t i = 0; i < event->argument_count; i++)
        vec_push(&perfetto->argument_iids,
                 intern(out, &perfetto->argument_names, INTERNED_ANNOTATION_NAME,
                        event->arguments[i].name));

    size_t packet = perfetto_begin_packet(out, SEQUENCE_OF_TRACKS, SEQUENCE_CONTINUES);
    protobuf_uint(out, PACKET_TIMESTAMP, event->time_ns);
    size_t body = protobuf_begin(out, PACKET_TRACK_EVENT);
    protobuf_uint(out, TRACK_EVENT_TYPE, type);
    protobuf_uint(out, TRACK_EVENT_TRACK_UUID, event->track->id);
    if (type != SLICE_END) {
        protobuf_uint(out, TRACK_EVENT_NAME_IID, name_iid);
        protobuf_uint(out, TRACK_EVENT_CATEGORY_IID, category_iid);
    }
    for (size_t i = 0; i < event->argument_count; i++)
        write_argument(out, &event->arguments[i], perfetto->argument_iids.at[i]);
    protobuf_end(out, body);
    perfetto_end_packet(out, packet);
}

static void write_event(struct timeline_writer *writer, const struct timeline_event *event) {
    static const enum slice_type types[] = {[PHASE_BEGIN] = SLICE_BEGIN,
                                            [PHASE_END] = SLICE_END,
                                            [PHASE_INSTANT] = SLICE_INSTANT,
                                            [PHASE_WHOLE] = SLICE_BEGIN};
    struct perfetto *perfetto = (struct perfetto *)writer;
    write_moment(perfetto, event, types[event->phase]);
    if (event->phase == PHASE_WHOLE)
        write_moment(perfetto,
                     &(struct timeline_event){.track = event->track, .time_ns = event->end_ns},
                     SLICE_END);
}

static void write_turn(struct timeline_writer *writer, const struct timeline_turn *turn) {
    perfetto_sched_turn(&((struct perfetto *)writer)->sched, turn);
}

static void write_wakeup(struct timeline_writer *writer, const struct timeline_wakeup *wakeup) {
    perfetto_sched_wakeup(&((struct perfetto *)writer)->sched, wakeup);
}

static void write_sample(struct timeline_writer *writer, const struct timeline_sample *sample) {
    perfetto_samples_add(&((struct perfetto *)writer)->samples, sample);
}

void perfetto_begin(struct perfetto *perfetto, struct buffer *out) {
    *perfetto = (struct perfetto){
        .writer = {write_track, write_event, write_turn, write_wakeup, write_sample},
        .out = out,
        .sched.out = out,
        .samples.out = out,
    };
    perfetto_end_packet(out, perfetto_begin_packet(out, SEQUENCE_OF_TRACKS, SEQUENCE_STARTS));
}

void perfetto_end(struct perfetto *perfetto) {
    perfetto_sched_end(&perfetto->sched);
    perfetto_samples_deinit(&perfetto->samples);
    strtab_deinit(&perfetto->categories);
    strtab_deinit(&perfetto->event_names);
    strtab_deinit(&perfetto->argument_names);
    vec_free(&perfetto->argument_iids);
}
