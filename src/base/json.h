/* A streaming JSON writer. Start from `(struct json){.out = buffer}`. Each value takes its `key`,
 * which is NULL inside an array and at the top. Text is always valid UTF-8 and never holds `<`,
 * so the output is safe inside a script element. */
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

struct json {
    struct buffer *out;
    bool needs_comma;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* NULL text is null. */
void json_string(struct json *json, const char *key, const char *text);
void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
/* Infinity and NaN are null. */
void json_real(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
/* Writes the comma and key alone; the caller appends the value to `json->out`. */
void json_key(struct json *json, const char *key);
/* Starts a new line before the next element of an array. */
void json_break(struct json *json);
