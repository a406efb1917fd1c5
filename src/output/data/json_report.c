#include "output/data/json_report.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    GATHERED = COLUMN_IN_ARRAY | COLUMN_IN_OBJECT,
};

static void write_words(struct json *json, const char *key, const char *text) {
    AUTO(text_list_free) owned_text_list words = {0};
    text_split(text, " ", &words);
    json_begin_array(json, key);
    vec_each (word, &words)
        json_string(json, NULL, *word);
    json_end_array(json);
}

void json_cell(struct json *json, const char *key, const struct table *table, size_t row,
               size_t column) {
    const struct cell *cell = table_cell(table, row, column);
    if (cell->is_null) {
        json_null(json, key);
        return;
    }
    switch (table->columns.at[column].type) {
    case COLUMN_TEXT:
    case COLUMN_SYMBOL:
        if (table->columns.at[column].flags & COLUMN_WORDS)
            write_words(json, key, cell->text);
        else
            json_string(json, key, cell->text);
        break;
    case COLUMN_INT:
    case COLUMN_NANOSECONDS:
    case COLUMN_BYTES:
        json_int(json, key, cell->integer);
        break;
    case COLUMN_ADDRESS: /* as text, since many readers hold numbers in 53 bits */
        json_key(json, key);
        buffer_printf(json->out, "\"0x%" PRIx64 "\"", (uint64_t)cell->integer);
        break;
    case COLUMN_BOOL:
        json_bool(json, key, cell->integer);
        break;
    case COLUMN_REAL:
    case COLUMN_PERCENT:
    case COLUMN_SECONDS:
        json_real(json, key, cell->real);
        break;
    case COLUMN_HISTOGRAM:
        json_begin_array(json, key);
        for (uint32_t i = 0; i < cell->list.count; i++)
            json_uint(json, NULL, table->counts.at[cell->list.first + i]);
        json_end_array(json);
        break;
    }
}

/* The columns that make up one field of a row. */
struct field_plan {
    const struct column *first;
    u32_list columns;
};

typedef VEC(struct field_plan) row_plan;

static void plan_rows(const struct table *table, row_plan *ret) {
    vec_each (column, &table->columns) {
        if (column->flags & COLUMN_TEXT_ONLY)
            continue;
        size_t at = 0;
        while (at < ret->count &&
               !(column->flags & GATHERED && !strcmp(ret->at[at].first->key, column->key)))
            at++;
        if (at == ret->count)
            vec_push(ret, (struct field_plan){.first = column});
        vec_push(&ret->at[at].columns, (uint32_t)(column - table->columns.at));
    }
}

static void write_field(struct json *json, const struct table *table, size_t row,
                        const struct field_plan *field) {
    if (field->first->flags & COLUMN_IN_ARRAY) {
        json_begin_array(json, field->first->key);
        vec_each (column, &field->columns)
            json_cell(json, NULL, table, row, *column);
        json_end_array(json);
    } else if (field->first->flags & COLUMN_IN_OBJECT) {
        json_begin_object(json, field->first->key);
        vec_each (column, &field->columns)
            json_cell(json, table->columns.at[*column].member, table, row, *column);
        json_end_object(json);
    } else {
        json_cell(json, field->first->key, table, row, field->columns.at[0]);
    }
}

static void write_row(struct json *json, const char *key, const struct table *table, size_t row,
                      const row_plan *plan) {
    json_begin_object(json, key);
    vec_each (field, plan)
        write_field(json, table, row, field);
    json_end_object(json);
}

void json_table(struct json *json, const char *key, const struct table *table) {
    AUTO(vec_free) row_plan plan = {0};
    plan_rows(table, &plan);
    if (table->is_record && table_row_count(table) == 1) {
        write_row(json, key, table, 0, &plan);
    } else {
        json_begin_array(json, key);
        for (size_t row = 0; row < table_row_count(table); row++) {
            json_break(json);
            write_row(json, NULL, table, row, &plan);
        }
        json_end_array(json);
    }
    vec_each (field, &plan)
        vec_free(&field->columns);
}

static void write_event(struct json *json, const struct report_event *event) {
    json_begin_object(json, NULL);
    json_string(json, "name", event->name);
    if (event->run)
        json_string(json, "run", event->run);
    json_uint(json, "samples", event->total.samples);
    json_uint(json, "total", event->total.weight);
    json_string(json, "unit",
                event->event.flags & EVENT_NANOSECONDS ? "ns"
                : event->event.flags & EVENT_BYTES     ? "bytes"
                                                       : "count");
    json_uint(json, "period", event->event.period);
    json_uint(json, "frequency_hz", event->event.frequency_hz);
    json_real(json, "scale", event_scale(&event->event));
    json_uint(json, "throttles", event->event.throttles);
    json_uint(json, "throttled_ns", event->event.throttled_ns);
    json_uint(json, "idle_samples", event->idle.samples);
    json_uint(json, "idle_total", event->idle.weight);
    json_end_object(json);
}

static void write_texts(struct json *json, const char *key, const text_list *texts) {
    json_begin_array(json, key);
    vec_each (text, texts)
        json_string(json, NULL, *text);
    json_end_array(json);
}

void json_report(struct json *json, const char *key, const struct report *report) {
    json_begin_object(json, key);
    json_string(json, "view", report->view);
    json_begin_array(json, "events");
    vec_each (event, &report->events)
        write_event(json, event);
    json_end_array(json);
    json_uint(json, "lost", report->lost);
    write_texts(json, "warnings", &report->warnings);
    write_texts(json, "notes", &report->notes);
    vec_each (table, &report->tables)
        json_table(json, (*table)->key, *table);
    json_end_object(json);
}
