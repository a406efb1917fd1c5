#include "output/trace/chrome.h"

#include <inttypes.h>

#include "base/clock.h"

/* The members that every event has are written as ready-made text, as a trace has millions. */
#define write_literal(out, text) buffer_bytes(out, text, sizeof(text) - 1)

/* The format counts microseconds, and three decimals keep the nanoseconds. */
static void write_time(struct buffer *out, uint64_t ns) {
    buffer_decimal(out, ns / NS_PER_US);
    char fraction[] = {'.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
                       (char)('0' + ns % 10)};
    buffer_bytes(out, fraction, sizeof fraction);
}

static void begin_event(struct chrome *chrome, char phase, const char *name,
                        const struct track *track) {
    struct json *json = &chrome->json;
    json_break(json);
    json_begin_object(json, NULL);
    write_literal(json->out, "\"ph\":\"");
    buffer_char(json->out, phase);
    write_literal(json->out, "\",\"name\":");
    json_string(json, NULL, name);
    buffer_text(json->out, chrome->track_ids.at[track->id - 1]);
}

static void write_track(struct timeline_writer *writer, const struct track *track) {
    struct chrome *chrome = (struct chrome *)writer;
    struct json *json = &chrome->json;
    vec_push(&chrome->track_ids, xasprintf(",\"pid\":%d,\"tid\":%d", track->pid, track->tid));
    if (track->kind == TRACK_LANE)
        return;
    begin_event(chrome, 'M', track->kind == TRACK_PROCESS ? "process_name" : "thread_name", track);
    json_begin_object(json, "args");
    json_string(json, "name", track->name);
    json_end_object(json);
    json_end_object(json);
}

static void write_argument(struct json *json, const struct timeline_argument *argument) {
    if (argument->type == FIELD_STRING) {
        json_string(json, argument->name, argument->text);
    } else if (argument->type == FIELD_SIGNED) {
        json_int(json, argument->name, (int64_t)argument->value);
    } else if (argument->type == FIELD_HEX) {
        json_key(json, argument->name);
        buffer_printf(json->out, "\"0x%" PRIx64 "\"", argument->value);
    } else if (argument->type == FIELD_REAL) {
        double real;
        memcpy(&real, &argument->value, sizeof real);
        json_real(json, argument->name, real);
    } else {
        json_uint(json, argument->name, argument->value);
    }
}

static void write_event(struct timeline_writer *writer, const struct timeline_event *event) {
    static const char on_thread[] = {
        [PHASE_BEGIN] = 'B', [PHASE_END] = 'E', [PHASE_INSTANT] = 'i', [PHASE_WHOLE] = 'X'};
    static const char on_lane[] = {[PHASE_BEGIN] = 'b', [PHASE_END] = 'e'};
    struct chrome *chrome = (struct chrome *)writer;
    struct json *json = &chrome->json;
    bool is_async = event->track->kind == TRACK_LANE;
    begin_event(chrome, (is_async ? on_lane : on_thread)[event->phase], event->name, event->track);
    json_string(json, "cat", event->category);
    write_literal(json->out, ",\"ts\":");
    write_time(json->out, event->time_ns);
    if (is_async) {
        json_uint(json, "id", event->track->id);
    } else if (event->phase == PHASE_WHOLE) {
        write_literal(json->out, ",\"dur\":");
        write_time(json->out, event->end_ns - event->time_ns);
    } else if (event->phase == PHASE_INSTANT) {
        write_literal(json->out, ",\"s\":\"t\"");
    }
    if (event->argument_count) {
        json_begin_object(json, "args");
        for (size_t i = 0; i < event->argument_count; i++)
            write_argument(json, &event->arguments[i]);
        json_end_object(json);
    }
    json_end_object(json);
}

void chrome_begin(struct chrome *chrome, struct buffer *out) {
    *chrome = (struct chrome){{.track = write_track, .event = write_event}, {.out = out}};
    json_begin_object(&chrome->json, NULL);
    json_string(&chrome->json, "displayTimeUnit", "ns");
    json_begin_array(&chrome->json, "traceEvents");
}

void chrome_end(struct chrome *chrome) {
    buffer_char(chrome->json.out, '\n');
    json_end_array(&chrome->json);
    json_end_object(&chrome->json);
    buffer_char(chrome->json.out, '\n');
}

void chrome_deinit(struct chrome *chrome) {
    text_list_free(&chrome->track_ids);
}
