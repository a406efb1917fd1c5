/* libtraceevent reads these texts too, but version 1.7 crashes on malformed ones, and a perf.data
 * file may hold anything. */
#include "perfabi/tracefmt.h"

#include <ctype.h>

#include "base/text.h"

enum {
    FLAG_HARDIRQ = 0x08,
    FLAG_SOFTIRQ = 0x10,
    FLAG_NMI = 0x40,
};

static bool is_number_size(uint32_t size) {
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Only the name of its type says how large an element of a dynamic array is. */
static uint32_t size_of_type(const char *type) {
    static const struct {
        const char *part;
        uint32_t size;
    } types[] = {{"*", 8},    {"long", 8}, {"64", 8}, {"short", 2}, {"16", 2},
                 {"char", 1}, {"8", 1},    {"32", 4}, {"int", 4},   {"pid_t", 4}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strstr(type, types[i].part))
            return types[i].size;
    return 1;
}

/* "TYPE NAME", "TYPE NAME[COUNT]" or "__data_loc TYPE[] NAME", where COUNT may be an expression. */
static void parse_declaration(char *type, struct trace_field *field) {
    char *count = text_ends_with(type, "]") ? strchr(type, '[') : NULL;
    if (count)
        *count++ = '\0';
    char *name = type + strlen(type);
    while (name > type && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
        name--;
    field->name = xstrdup(name);
    *name = '\0';

    if (text_starts_with(type, "__data_loc "))
        field->place = TRACE_DATA_LOC;
    if (text_starts_with(type, "__rel_loc "))
        field->place = TRACE_REL_LOC;
    field->is_hex = strchr(type, '*');
    if (!count && field->place == TRACE_INLINE && is_number_size(field->size)) {
        field->element_size = field->size;
        return;
    }
    bool is_text = strstr(type, "char") && !strstr(type, "unsigned") && !field->is_hex;
    field->shape = is_text ? TRACE_STRING : TRACE_ARRAY;
    unsigned long elements = count ? strtoul(count, &count, 10) : 0;
    bool is_counted = elements && *count == ']' && is_number_size(field->size / elements);
    field->element_size = is_counted ? (uint32_t)(field->size / elements) : size_of_type(type);
}

/* The number after `key`. */
static bool parse_number(const char *line, const char *key, uint32_t *ret) {
    const char *at = strstr(line, key);
    char *end = NULL;
    unsigned long value = at ? strtoul(at + strlen(key), &end, 10) : 0;
    *ret = (uint32_t)value;
    return at && end > at + strlen(key) && value <= INT32_MAX;
}

/* "DECLARATION; offset:N; size:N; signed:N;" */
static bool parse_field(char *line, const char *printing, struct trace_format *format) {
    char *declaration = text_trim(strsep(&line, ";"));
    struct trace_field field = {0};
    if (!line || !parse_number(line, "offset:", &field.offset) ||
        !parse_number(line, "size:", &field.size))
        return false;
    field.is_signed = strstr(line, "signed:1");
    parse_declaration(declaration, &field);
    AUTO_FREE char *as_hex = xasprintf(" %s=0x%%", field.name);
    field.is_hex |= strstr(printing, as_hex) != NULL;
    if (text_starts_with(field.name, "common_"))
        free(field.name);
    else
        vec_push(&format->fields, field);
    return true;
}

static bool parse_lines(char *text, struct trace_format *format) {
    char *printing = strstr(text, "\nprint fmt:");
    if (printing)
        *printing++ = '\0';
    else
        printing = text + strlen(text);
    format->has_dead_state = strstr(printing, "\"x\"");
    bool has_id = false;
    unsigned field_lines = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        line = text_trim(line);
        if (text_starts_with(line, "name:") && !format->name)
            format->name = xstrdup(text_trim(line + strlen("name:")));
        else if (text_starts_with(line, "ID:"))
            has_id = parse_number(line, "ID:", &format->id);
        else if (text_starts_with(line, "field:") &&
                 (++field_lines > TRACEFMT_FIELD_LIMIT ||
                  !parse_field(line + strlen("field:"), printing, format)))
            return false;
    }
    return has_id && format->name;
}

struct error *tracefmt_parse(const char *group, const char *text, size_t size,
                             struct trace_format *ret) {
    if (size > TRACEFMT_TEXT_LIMIT)
        return error_new("the format of a tracepoint in '%s' is too long", group);
    AUTO_FREE char *copy = xstrndup(text, size);
    struct trace_format format = {.group = xstrdup(group)};
    if (!parse_lines(copy, &format)) {
        tracefmt_deinit(&format);
        return error_new("the format of a tracepoint in '%s' is malformed", group);
    }
    *ret = format;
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
