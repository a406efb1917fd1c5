#include "store/record_encoder.h"

#include "store/schema.h"

enum {
    SIZE_CHECK_RECORDS = 256, /* the size is checked this often, and after any values */
    RECENT_CONTEXTS = 64,
};

struct context {
    struct context_key {
        uint32_t kind, has_stack, thread, comm, cpu, subject, count;
    } key;
    uint32_t first_value;              /* in `values` */
    uint32_t layout;                   /* where its letters start in their column */
    uint64_t time_ns, step_ns, weight; /* of its last record */
};

struct comm {
    string_id key;
};

struct record_encoder {
    const struct dict *dict;
    MAP(struct comm) comm_numbers;
    u32_list comms;

    MAP(struct context) contexts;
    uint32_t recent[RECENT_CONTEXTS]; /* guesses at the next record's context, which save hashing */
    u64_list values;                  /* the last of each context's */
    struct section_writer context_section, record_section;
    struct pending {
        struct chunk chunk;
        uint64_t sample_ns, other_ns;
        uint32_t highest_sample_stack, highest_other_stack, highest_thread;
    } pending;
};

static const struct pending nothing_pending = {
    .chunk = {.kind = CHUNK_RECORDS, .first_ns = UINT64_MAX}};

static uint32_t number_comm(struct record_encoder *encoder, string_id comm) {
    uint32_t number = map_intern(&encoder->comm_numbers, comm);
    if (number == encoder->comms.count)
        vec_push(&encoder->comms, comm);
    return number;
}

struct record_encoder *record_encoder_create(const struct dict *dict) {
    struct record_encoder *encoder = xcalloc(1, sizeof *encoder);
    encoder->dict = dict;
    encoder->pending = nothing_pending;
    number_comm(encoder, 0);
    return encoder;
}

void record_encoder_destroy(struct record_encoder *encoder) {
    map_free(&encoder->comm_numbers);
    vec_free(&encoder->comms);
    map_free(&encoder->contexts);
    vec_free(&encoder->values);
    section_writer_deinit(&encoder->context_section);
    section_writer_deinit(&encoder->record_section);
    free(encoder);
}

const u32_list *record_encoder_comms(const struct record_encoder *encoder) {
    return &encoder->comms;
}

static void define_context(struct record_encoder *encoder, struct context *context) {
    const struct context_key *key = &context->key;
    struct buffer *columns = encoder->context_section.columns;
    encoder->context_section.rows++;
    buffer_varint(&columns[CONTEXT_COLUMN_KIND], key->kind * 2 + key->has_stack);
    section_put_id(&columns[CONTEXT_COLUMN_THREAD], key->thread, &encoder->pending.highest_thread);
    buffer_varint(&columns[CONTEXT_COLUMN_COMM], number_comm(encoder, key->comm));
    buffer_varint(&columns[CONTEXT_COLUMN_CPU], key->cpu + 1);
    buffer_varint(&columns[CONTEXT_COLUMN_SUBJECT], key->subject);
    buffer_varint(&columns[CONTEXT_COLUMN_COUNT], key->count);
    context->first_value = (uint32_t)encoder->values.count;
    struct buffer *letters = &columns[CONTEXT_COLUMN_LAYOUT];
    context->layout = (uint32_t)letters->count;
    if (key->kind == RECORD_HIT)
        vec_each (field, &encoder->dict->points.at[key->subject].fields)
            buffer_char(letters, field->type == FIELD_STRING ? LAYOUT_TEXT : LAYOUT_NUMBER);
    section_put_text(letters, record_shape(key->kind).values);
    vec_extend(&encoder->values, encoder->values.count + strlen(letters->at + context->layout));
    encoder->pending.chunk.record_kinds |= KIND(key->kind);
}

static void put_change(struct buffer *column, uint64_t value, uint64_t *previous) {
    buffer_zigzag(column, (int64_t)(value - *previous));
    *previous = value;
}

/* Samples come at a steady rate, so the time is stored as the change in the context's step. */
static void add_sample(struct record_encoder *encoder, struct context *context,
                       const struct record *sample) {
    struct buffer *columns = encoder->record_section.columns;
    struct pending *pending = &encoder->pending;
    if (context->time_ns)
        put_change(&columns[RECORD_COLUMN_SAMPLE_TIME], sample->time_ns - context->time_ns,
                   &context->step_ns);
    else
        put_change(&columns[RECORD_COLUMN_SAMPLE_TIME], sample->time_ns, &pending->sample_ns);
    context->time_ns = pending->sample_ns = sample->time_ns;
    put_change(&columns[RECORD_COLUMN_SAMPLE_WEIGHT], sample->weight, &context->weight);
    if (sample->stack)
        section_put_id(&columns[RECORD_COLUMN_SAMPLE_STACK], sample->stack,
                       &pending->highest_sample_stack);
}

static void add_values(struct record_encoder *encoder, struct context *context,
                       const struct batch *batch, const struct record *record) {
    struct buffer *columns = encoder->record_section.columns;
    const char *layout =
        encoder->context_section.columns[CONTEXT_COLUMN_LAYOUT].at + context->layout;
    for (size_t i = 0; layout[i]; i++) {
        struct buffer *column =
            &columns[schema_value_column(record->kind == RECORD_HIT, layout[i])];
        uint64_t value = batch->values.at[record->first_value + i];
        if (layout[i] == LAYOUT_TEXT)
            section_put_text(column, batch_text(batch, value));
        else
            put_change(column, value, &encoder->values.at[context->first_value + i]);
    }
}

static struct context *context_of(struct record_encoder *encoder, const struct record *record) {
    struct context_key key = {record->kind,
                              record->stack != 0,
                              record->thread,
                              record->comm,
                              record->cpu,
                              record->subject,
                              record_has_values(record->kind) ? 0 : record->count};
    uint32_t *recent =
        &encoder->recent[(key.thread * 11 + key.subject * 3 + key.kind) % RECENT_CONTEXTS];
    if (*recent >= encoder->contexts.count ||
        !map_same_key(&encoder->contexts.at[*recent].key, &key, sizeof key))
        *recent = map_intern(&encoder->contexts, key);
    return &encoder->contexts.at[*recent];
}

static void add_record(struct record_encoder *encoder, const struct batch *batch,
                       const struct record *record) {
    struct buffer *columns = encoder->record_section.columns;
    struct pending *pending = &encoder->pending;
    struct context *context = context_of(encoder, record);
    if (encoder->contexts.count > encoder->context_section.rows)
        define_context(encoder, context);
    encoder->record_section.rows++;
    buffer_varint(&columns[RECORD_COLUMN_CONTEXT], map_index(&encoder->contexts, context));
    pending->chunk.first_ns = MIN(pending->chunk.first_ns, record->time_ns);
    pending->chunk.last_ns = MAX(pending->chunk.last_ns, record->time_ns);
    if (record->kind == RECORD_SAMPLE) {
        add_sample(encoder, context, record);
        return;
    }
    put_change(&columns[RECORD_COLUMN_TIME], record->time_ns, &pending->other_ns);
    if (record->stack)
        section_put_id(&columns[RECORD_COLUMN_STACK], record->stack, &pending->highest_other_stack);
    if (record->kind == RECORD_HIT)
        put_change(&columns[RECORD_COLUMN_STACK_POINTER], record->stack_pointer, &context->weight);
    add_values(encoder, context, batch, record);
}

static size_t pending_size(const struct record_encoder *encoder) {
    return section_size(&encoder->record_section, RECORD_COLUMNS) +
           section_size(&encoder->context_section, CONTEXT_COLUMNS);
}

bool record_encoder_add(struct record_encoder *encoder, const struct batch *batch, size_t *next) {
    while (*next < batch->records.count) {
        const struct record *record = &batch->records.at[(*next)++];
        add_record(encoder, batch, record);
        if ((record_has_values(record->kind) ||
             encoder->record_section.rows % SIZE_CHECK_RECORDS == 0) &&
            pending_size(encoder) >= CHUNK_TARGET_SIZE)
            return true;
    }
    return false;
}

struct error *record_encoder_write(struct record_encoder *encoder, int zstd_level,
                                   struct chunk_writer *out, chunk_list *written) {
    if (!encoder->record_section.rows)
        return NULL;
    section_write(&encoder->context_section, TABLE_CONTEXTS, CONTEXT_COLUMNS, out);
    section_write(&encoder->record_section, TABLE_RECORDS, RECORD_COLUMNS, out);
    struct chunk chunk = encoder->pending.chunk;
    encoder->pending = nothing_pending;
    encoder->values.count = 0;
    map_clear(&encoder->contexts);
    TRY(chunk_write(out, zstd_level, &chunk));
    if (written)
        vec_push(written, chunk);
    return NULL;
}
