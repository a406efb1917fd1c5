#include "store/record_decoder.h"

#include "base/text.h"
#include "store/schema.h"

enum {
    WRITE_AHEAD = 16,
    CPU_LIMIT = 1 << 16,
    /* A context takes CONTEXT_COLUMNS bytes or more of a chunk that is ended near its target. */
    CONTEXT_LIMIT = CHUNK_TARGET_SIZE / 2,
};

struct context {
    struct record base; /* in the dictionary's ids */
    /* Of its last record. They are not in `base`, as a copy just after a store to it would stall.
     */
    uint64_t time_ns, step_ns, weight, stack_pointer;
    const char *layout;
    uint32_t first_value; /* in `values` */
    bool has_stack;
    bool is_wanted; /* by the query; and its event or point was not lost */
};

struct record_decoder {
    struct record_file file;
    struct query query;
    struct chunk_reader reader;
    size_t next_chunk;

    VEC(struct context) contexts;
    u64_list values;
    struct progress {
        struct section records; /* `rows` counts down */
        uint64_t sample_ns, other_ns;
        uint32_t highest_sample_stack, highest_other_stack;
    } progress;
    struct batch batch;
};

struct record_decoder *record_decoder_create(void) {
    return xcalloc(1, sizeof(struct record_decoder));
}

void record_decoder_destroy(struct record_decoder *decoder) {
    if (!decoder)
        return;
    chunk_reader_deinit(&decoder->reader);
    vec_free(&decoder->contexts);
    vec_free(&decoder->values);
    batch_deinit(&decoder->batch);
    free(decoder);
}

void record_decoder_start(struct record_decoder *decoder, const struct record_file *file,
                          const struct query *query) {
    decoder->file = *file;
    decoder->query = *query;
    decoder->reader.fd = file->fd;
    decoder->next_chunk = 0;
    decoder->progress.records.rows = 0;
}

static bool layout_fits(const char *layout, const struct point *point) {
    vec_each (field, &point->fields)
        if (*layout++ != (field->type == FIELD_STRING ? LAYOUT_TEXT : LAYOUT_NUMBER))
            return false;
    return !*layout;
}

/* False if the records mean nothing without the subject, and it was lost. */
static bool set_subject(const struct record_file *file, struct context *context, uint64_t subject) {
    struct record *record = &context->base;
    switch (record_shape(record->kind).subject) {
    case SUBJECT_EVENT:
        record->event = id_map_get(file->ids, TABLE_EVENTS, subject);
        return record->event != NO_ID;
    case SUBJECT_POINT:
        record->point = id_map_get(file->ids, TABLE_POINTS, subject);
        return record->point != NO_ID &&
               layout_fits(context->layout, &file->dict->points.at[record->point]);
    case SUBJECT_THREAD:
        record->woken = id_map_get_or(file->ids, TABLE_THREADS, subject, 0);
        return true;
    case SUBJECT_STATE:
        record->state = subject <= STATE_EXITED ? (uint32_t)subject : STATE_SLEEPING;
        return true;
    default:
        record->subject = (uint32_t)subject;
        return true;
    }
}

static void read_context(struct record_decoder *decoder, struct cursor *columns,
                         uint32_t *highest_thread) {
    const struct record_file *file = &decoder->file;
    uint64_t code = cursor_varint(&columns[CONTEXT_COLUMN_KIND]);
    uint32_t thread = section_get_id(&columns[CONTEXT_COLUMN_THREAD], highest_thread);
    uint64_t comm = cursor_varint(&columns[CONTEXT_COLUMN_COMM]);
    uint64_t cpu = cursor_varint(&columns[CONTEXT_COLUMN_CPU]) - 1;
    struct context context = {
        .base = {.kind = MIN(code / 2, RECORD_KIND_COUNT),
                 .thread = id_map_get_or(file->ids, TABLE_THREADS, thread, 0),
                 .comm =
                     id_map_get_or(file->ids, TABLE_COMMS, comm, file->dict->threads.at[0].name),
                 .cpu = cpu < CPU_LIMIT ? (uint32_t)cpu : NO_CPU,
                 .count = (uint32_t)cursor_varint(&columns[CONTEXT_COLUMN_COUNT])},
        .layout = cursor_string(&columns[CONTEXT_COLUMN_LAYOUT]),
        .first_value = (uint32_t)decoder->values.count,
        .has_stack = code & 1,
    };
    /* A later release may add values to a kind, after those that this one knows. */
    context.is_wanted =
        set_subject(file, &context, cursor_varint(&columns[CONTEXT_COLUMN_SUBJECT])) &&
        text_starts_with(context.layout, record_shape(context.base.kind).values) &&
        KIND(context.base.kind) & KINDS_ALL & decoder->query.kinds;
    vec_extend(&decoder->values, decoder->values.count + strlen(context.layout));
    vec_push(&decoder->contexts, context);
}

static struct error *malformed(void) {
    return error_new("a chunk of records is malformed");
}

static struct error *open_chunk(struct record_decoder *decoder, const struct chunk *chunk) {
    TRY(chunk_read(&decoder->reader, chunk));
    decoder->contexts.count = decoder->values.count = 0;
    decoder->progress = (struct progress){.other_ns = decoder->file.shift_ns};
    struct cursor contents = cursor_over(decoder->reader.contents.at, chunk->size);
    for (struct section section; section_next(&contents, &section);) {
        if (section.table == TABLE_RECORDS)
            decoder->progress.records = section;
        if (section.table != TABLE_CONTEXTS)
            continue;
        if (decoder->contexts.count + section.rows > CONTEXT_LIMIT)
            return malformed();
        uint32_t highest_thread = 0;
        for (uint64_t row = 0; row < section.rows; row++)
            read_context(decoder, section.columns, &highest_thread);
        if (section_failed(&section))
            return malformed();
    }
    return contents.failed ? malformed() : NULL;
}

static inline uint64_t get_change(struct cursor *column, uint64_t *previous) {
    uint64_t code = section_get_uneven(column);
    return *previous += code >> 1 ^ -(code & 1);
}

static inline stack_id get_stack(const struct record_decoder *decoder, struct cursor *column,
                                 uint32_t *highest) {
    return id_map_get_or(decoder->file.ids, TABLE_STACKS, section_get_id(column, highest), 0);
}

static void read_sample(struct record_decoder *decoder, struct context *context,
                        struct record *ret) {
    struct progress *progress = &decoder->progress;
    struct cursor *columns = progress->records.columns;
    *ret = context->base;
    if (!decoder->query.fold) {
        struct cursor *times = &columns[RECORD_COLUMN_SAMPLE_TIME];
        progress->sample_ns = context->time_ns =
            context->time_ns ? context->time_ns + get_change(times, &context->step_ns)
                             : get_change(times, &progress->sample_ns);
        ret->time_ns = context->time_ns + decoder->file.shift_ns;
    }
    ret->weight = get_change(&columns[RECORD_COLUMN_SAMPLE_WEIGHT], &context->weight);
    if (context->has_stack)
        ret->stack = get_stack(decoder, &columns[RECORD_COLUMN_SAMPLE_STACK],
                               &progress->highest_sample_stack);
}

static void read_values(struct record_decoder *decoder, struct context *context,
                        struct record *record) {
    struct cursor *columns = decoder->progress.records.columns;
    if (record_has_values(record->kind))
        record->first_value = (uint32_t)decoder->batch.values.count;
    for (size_t i = 0; context->layout[i]; i++) {
        struct cursor *column =
            &columns[schema_value_column(record->kind == RECORD_HIT, context->layout[i])];
        if (column->failed)
            return;
        if (context->layout[i] == LAYOUT_TEXT) {
            const char *text = cursor_string(column);
            batch_add_text(&decoder->batch, text, strlen(text));
        } else {
            vec_push(&decoder->batch.values,
                     get_change(column, &decoder->values.at[context->first_value + i]));
        }
    }
}

static void read_other(struct record_decoder *decoder, struct context *context,
                       struct record *ret) {
    struct progress *progress = &decoder->progress;
    struct cursor *columns = progress->records.columns;
    *ret = context->base;
    ret->time_ns = get_change(&columns[RECORD_COLUMN_TIME], &progress->other_ns);
    if (context->has_stack)
        ret->stack =
            get_stack(decoder, &columns[RECORD_COLUMN_STACK], &progress->highest_other_stack);
    if (ret->kind == RECORD_HIT)
        ret->stack_pointer =
            get_change(&columns[RECORD_COLUMN_STACK_POINTER], &context->stack_pointer);
    read_values(decoder, context, ret);
}

static struct error *read_batch(struct record_decoder *decoder) {
    struct section *section = &decoder->progress.records;
    bool wants_samples = decoder->query.kinds & KIND(RECORD_SAMPLE);
    bool wants_others = decoder->query.kinds & ~KIND(RECORD_SAMPLE);
    size_t rows = MIN(section->rows, BATCH_RECORDS);
    section->rows -= rows;
    vec_reserve(&decoder->batch.records, decoder->batch.records.count + rows);
    struct record *next = decoder->batch.records.at + decoder->batch.records.count;
    struct cursor numbers = section->columns[RECORD_COLUMN_CONTEXT];
    for (; rows; rows--) {
        uint64_t number = cursor_varint(&numbers);
        if (number >= decoder->contexts.count)
            return malformed();
        struct context *context = &decoder->contexts.at[number];
        __builtin_prefetch(next + MIN(rows, WRITE_AHEAD), 1); /* another CPU read it last */
        if (context->base.kind == RECORD_SAMPLE) {
            if (wants_samples)
                read_sample(decoder, context, next);
        } else if (wants_others) {
            read_other(decoder, context, next);
        }
        next += context->is_wanted;
    }
    section->columns[RECORD_COLUMN_CONTEXT] = numbers;
    decoder->batch.records.count = (size_t)(next - decoder->batch.records.at);
    return section_failed(section) ? malformed() : NULL;
}

static bool is_wanted(const struct record_decoder *decoder, const struct chunk *chunk) {
    const struct query *query = &decoder->query;
    return chunk->kind == CHUNK_RECORDS && chunk->record_kinds & query->kinds &&
           chunk->last_ns + decoder->file.shift_ns >= query->from_ns &&
           chunk->first_ns + decoder->file.shift_ns <= query->to_ns;
}

struct error *record_decoder_next(struct record_decoder *decoder, size_t wanted,
                                  const struct batch **ret) {
    struct batch *batch = &decoder->batch;
    *ret = NULL;
    batch_clear(batch);
    while (batch->records.count < wanted &&
           batch->values.count + batch->texts.count < CHUNK_TARGET_SIZE) {
        if (decoder->progress.records.rows) {
            TRY(read_batch(decoder));
            if (!batch->records.count)
                batch_clear(batch); /* of the values of records that were not wanted */
        } else if (decoder->next_chunk < decoder->file.chunk_count) {
            const struct chunk *chunk = &decoder->file.chunks[decoder->next_chunk++];
            if (is_wanted(decoder, chunk))
                TRY(open_chunk(decoder, chunk));
        } else {
            break;
        }
    }
    *ret = batch->records.count ? batch : NULL;
    return NULL;
}
