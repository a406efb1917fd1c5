#include "perfabi/tracefmt.h"

#include <traceevent/event-parse.h>

#include "base/text.h"

enum {
    FLAG_HARDIRQ = 0x08,
    FLAG_SOFTIRQ = 0x10,
    FLAG_NMI = 0x40,
};

static bool is_number_size(uint32_t size) {
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* libtraceevent takes every array of bytes for a string, IP addresses included. */
static enum trace_shape shape_of(const struct tep_format_field *field) {
    if (!(field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)))
        return is_number_size((uint32_t)field->size) ? TRACE_NUMBER : TRACE_ARRAY;
    bool is_text = strstr(field->type, "char") && !strstr(field->type, "unsigned") &&
                   !strchr(field->type, '*');
    return is_text ? TRACE_STRING : TRACE_ARRAY;
}

static struct trace_field describe(const struct tep_format_field *from, const char *printing) {
    struct trace_field field = {
        .name = xstrdup(from->name),
        .shape = shape_of(from),
        .offset = (uint32_t)from->offset,
        .size = (uint32_t)from->size,
        .is_signed = from->flags & TEP_FIELD_IS_SIGNED,
    };
    if (from->flags & TEP_FIELD_IS_DYNAMIC)
        field.place = from->flags & TEP_FIELD_IS_RELATIVE ? TRACE_REL_LOC : TRACE_DATA_LOC;
    uint32_t element_size = field.shape == TRACE_NUMBER ? field.size : from->elementsize;
    field.element_size = is_number_size(element_size) ? element_size : 1;
    AUTO_FREE char *as_hex = xasprintf(" %s=0x%%", from->name);
    field.is_hex = (from->flags & TEP_FIELD_IS_POINTER) || strstr(printing, as_hex);
    return field;
}

static void release_parser(struct tep_handle **parser) {
    tep_free(*parser);
}

struct error *tracefmt_parse(const char *group, const char *text, size_t size,
                             struct trace_format *ret) {
    if (size > TRACEFMT_TEXT_LIMIT)
        return error_new("the format of a tracepoint in '%s' is too long", group);
    AUTO_FREE char *whole = xstrndup(text, size);
    const char *printing = strstr(whole, "\nprint fmt:");
    if (!printing)
        printing = whole + strlen(whole);
    /* The print format is a C expression, which the library would evaluate in part. Only the
     * fields are needed, so it gets an empty one. */
    AUTO_FREE char *fields = xasprintf("%.*s\nprint fmt: \"\"\n", (int)(printing - whole), whole);

    tep_set_loglevel(TEP_LOG_NONE);
    AUTO(release_parser) struct tep_handle *parser = tep_alloc();
    if (!parser)
        alloc_failed();
    tep_set_long_size(parser, sizeof(long));
    struct tep_event *event = NULL;
    if (tep_parse_format(parser, &event, fields, strlen(fields), group) || !event)
        return error_new("the format of a tracepoint in '%s' is malformed", group);

    *ret = (struct trace_format){
        .group = xstrdup(group),
        .name = xstrdup(event->name),
        .id = (uint32_t)event->id,
        .has_dead_state = strstr(printing, "\"x\""),
    };
    for (const struct tep_format_field *field = event->format.fields; field; field = field->next)
        vec_push(&ret->fields, describe(field, printing));
    return NULL;
}

void tracefmt_deinit(struct trace_format *format) {
    vec_each (field, &format->fields)
        free(field->name);
    vec_free(&format->fields);
    free(format->group);
    free(format->name);
    *format = (struct trace_format){0};
}

const struct trace_field *tracefmt_find(const struct trace_format *format, const char *name) {
    vec_each (field, &format->fields)
        if (!strcmp(field->name, name))
            return field;
    return NULL;
}

struct trace_common tracefmt_common(struct cursor payload) {
    cursor_u16(&payload); /* the format's id */
    uint8_t flags = cursor_u8(&payload);
    cursor_u8(&payload); /* the preemption count */
    return (struct trace_common){
        .in_hardirq = flags & (FLAG_HARDIRQ | FLAG_NMI),
        .in_softirq = flags & FLAG_SOFTIRQ,
        .tid = (int32_t)cursor_u32(&payload),
    };
}

static struct cursor slice(struct cursor payload, uint64_t offset, uint64_t size) {
    cursor_bytes(&payload, offset);
    return cursor_split(&payload, size, 1);
}

struct cursor tracefmt_bytes(const struct trace_field *field, struct cursor payload) {
    /* A flexible array member takes the rest of the payload. */
    uint64_t size = field->size ? field->size : payload.left - field->offset;
    struct cursor bytes = slice(payload, field->offset, size);
    if (field->place == TRACE_INLINE)
        return bytes;
    uint64_t offset = cursor_u16(&bytes);
    uint64_t length = cursor_u16(&bytes);
    if (field->place == TRACE_REL_LOC)
        offset += (uint64_t)field->offset + field->size;
    return bytes.failed ? bytes : slice(payload, offset, length);
}

uint64_t tracefmt_next_number(const struct trace_field *field, struct cursor *bytes) {
    unsigned spare_bits = 64 - 8 * field->element_size;
    uint64_t value = cursor_uint(bytes, field->element_size);
    return field->is_signed ? (uint64_t)((int64_t)(value << spare_bits) >> spare_bits) : value;
}

uint64_t tracefmt_number(const struct trace_field *field, struct cursor payload) {
    struct cursor bytes = tracefmt_bytes(field, payload);
    return tracefmt_next_number(field, &bytes);
}
