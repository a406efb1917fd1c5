#include "base/json.h"

#include <math.h>

#include "base/text.h"

static bool is_plain(char c) {
    return (unsigned char)c >= 0x20 && (unsigned char)c < 0x7f && c != '"' && c != '\\' && c != '<';
}

static void escape(struct buffer *out, wchar_t c) {
    if (c == '"' || c == '\\')
        buffer_bytes(out, (char[]){'\\', (char)c}, 2);
    else if (c > 0xffff)
        buffer_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
    else
        buffer_printf(out, "\\u%04x", (unsigned)c);
}

static void quote(struct buffer *out, const char *text) {
    buffer_char(out, '"');
    while (*text) {
        const char *start = text;
        while (is_plain(*text))
            text++;
        buffer_bytes(out, start, (size_t)(text - start));
        if (*text)
            escape(out, text_next_char(&text));
    }
    buffer_char(out, '"');
}

void json_key(struct json *json, const char *key) {
    if (json->needs_comma)
        buffer_char(json->out, ',');
    json->needs_comma = true;
    if (key) {
        quote(json->out, key);
        buffer_char(json->out, ':');
    }
}

void json_break(struct json *json) {
    buffer_text(json->out, json->needs_comma ? ",\n" : "\n");
    json->needs_comma = false;
}

static void begin(struct json *json, const char *key, char bracket) {
    json_key(json, key);
    buffer_char(json->out, bracket);
    json->needs_comma = false;
}

static void end(struct json *json, char bracket) {
    buffer_char(json->out, bracket);
    json->needs_comma = true;
    buffer_drain(json->out);
}

void json_begin_object(struct json *json, const char *key) {
    begin(json, key, '{');
}

void json_end_object(struct json *json) {
    end(json, '}');
}

void json_begin_array(struct json *json, const char *key) {
    begin(json, key, '[');
}

void json_end_array(struct json *json) {
    end(json, ']');
}

void json_string(struct json *json, const char *key, const char *text) {
    json_key(json, key);
    if (text)
        quote(json->out, text);
    else
        buffer_text(json->out, "null");
}

void json_uint(struct json *json, const char *key, uint64_t value) {
    json_key(json, key);
    buffer_decimal(json->out, value);
}

void json_int(struct json *json, const char *key, int64_t value) {
    json_key(json, key);
    if (value < 0)
        buffer_char(json->out, '-');
    buffer_decimal(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_real(struct json *json, const char *key, double value) {
    json_key(json, key);
    if (value == 0)
        buffer_char(json->out, '0');
    else if (isfinite(value))
        buffer_printf(json->out, "%.12g", value);
    else
        buffer_text(json->out, "null");
}

void json_bool(struct json *json, const char *key, bool value) {
    json_key(json, key);
    buffer_text(json->out, value ? "true" : "false");
}

void json_null(struct json *json, const char *key) {
    json_string(json, key, NULL);
}
