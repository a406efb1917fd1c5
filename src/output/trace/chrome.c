#include "output/trace/chrome.h"

#include <inttypes.h>

#include "base/clock.h"

/* The members that every event has are written as ready-made text, as a trace has millions. */
#define write_literal(out, text) buffer_bytes(out, text, sizeof(text) - 1)

/* The format counts microseconds, and three decimals keep the nanoseconds. */
static void write_time(struct buffer *out, uint64_t ns) {
    buffer_decimal(out, ns / NS_PER_US);
    unsigned rest = (unsigned)(ns % NS_PER_US);
    char *fraction = buffer_claim(out, 4);
    fraction[0] = '.';
    fraction[1] = (char)('0' + rest / 100);
    fraction[2] = (char)('0' + rest / 10 % 10);
    fraction[3] = (char)('0' + rest % 10);
}

static void begin_event(struct json *json, char phase, const char *name,
                        const struct track *track) {
    json_break(json);
    json_begin_object(json, NULL);
    json_string(json, "ph", (char[]){phase, '\0'});
    json_string(json, "name", name);
    json_int(json, "pid", track->pid);
    json_int(json, "tid", track->tid);
}

/* All of an event that comes before its time, with the comma after the last event. A track's own
 * event always comes first. */
static const struct buffer *head_of(struct chrome *chrome, const struct timeline_event *event) {
    static const char on_thread[] = {
        [PHASE_BEGIN] = 'B', [PHASE_END] = 'E', [PHASE_INSTANT] = 'i', [PHASE_WHOLE] = 'X'};
    static const char on_lane[] = {[PHASE_BEGIN] = 'b', [PHASE_END] = 'e'};
    struct chrome_head_key key = {event->name, event->category, event->track->id, event->phase};
    struct chrome_head *head = &chrome->heads[map_hash(&key, sizeof key) % CHROME_HEADS];
    if (map_same_key(&head->key, &key, sizeof key))
        return &head->text;
    head->key = key;
    head->text.count = 0;
    struct json json = {&head->text, .needs_comma = true};
    begin_event(&json, (event->track->kind == TRACK_LANE ? on_lane : on_thread)[event->phase],
                event->name, event->track);
    json_string(&json, "cat", event->category);
    json_key(&json, "ts");
    return &head->text;
}

static void write_track(struct timeline_writer *writer, const struct track *track) {
    struct chrome *chrome = (struct chrome *)writer;
    struct json *json = &chrome->json;
    if (track->kind == TRACK_LANE)
        return;
    begin_event(json, 'M', track->kind == TRACK_PROCESS ? "process_name" : "thread_name", track);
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
    struct chrome *chrome = (struct chrome *)writer;
    struct json *json = &chrome->json;
    const struct buffer *head = head_of(chrome, event);
    buffer_bytes(json->out, head->at, head->count);
    write_time(json->out, event->time_ns);
    if (event->track->kind == TRACK_LANE) {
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
    for (size_t i = 0; i < CHROME_HEADS; i++)
        buffer_deinit(&chrome->heads[i].text);
}
