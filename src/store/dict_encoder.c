#include "store/dict_encoder.h"

#include "store/schema.h"

enum {
    ZSTD_LEVEL = 3,
    /* Together these keep one function's code within a chunk. */
    CODE_BYTE_LIMIT = 4 << 20,
    CODE_LINE_LIMIT = 1 << 19,
    CODE_CASE_LIMIT = 1 << 19,
};

struct naming {
    symbol_id symbol;
    location_id location;
};

struct code_size {
    size_t bytes, lines, cases;
    string_id producer;
};

struct slot {
    struct {
        frame_id above, frame;
    } key;
    uint32_t number;
};

struct dict_encoder {
    const struct dict *dict;
    struct chunk_writer *out;
    struct error *error;
    bool skipping;

    /* The section being filled, and for each column what its next value is relative to. */
    struct section_writer section;
    enum table_kind table;
    size_t column_count;
    struct {
        uint64_t previous;
        uint32_t highest;
    } bases[SECTION_COLUMNS];

    /* What the file has. */
    size_t written[TABLES_WITH_IDS];
    struct buffer copies[TABLES_WITH_IDS];
    VEC(struct naming) namings;
    VEC(struct code_size) codes;
    uint64_t counters[COUNTER_COUNT];
    size_t warning_count, execution_count;
    MAP(struct slot) slots;
    u32_list slot_counts; /* by frame */
};

struct dict_encoder *dict_encoder_create(const struct dict *dict, struct chunk_writer *out) {
    struct dict_encoder *encoder = xcalloc(1, sizeof *encoder);
    encoder->dict = dict;
    encoder->out = out;
    for (enum table_kind table = 0; table < TABLES_WITH_IDS; table++)
        encoder->written[table] = schemas[table].built_in;
    return encoder;
}

void dict_encoder_destroy(struct dict_encoder *encoder) {
    section_writer_deinit(&encoder->section);
    for (enum table_kind table = 0; table < TABLES_WITH_IDS; table++)
        buffer_deinit(&encoder->copies[table]);
    vec_free(&encoder->namings);
    vec_free(&encoder->codes);
    map_free(&encoder->slots);
    vec_free(&encoder->slot_counts);
    free(encoder);
}

static void end_section(struct dict_encoder *encoder) {
    section_write(&encoder->section, encoder->table, encoder->column_count, encoder->out);
    memset(encoder->bases, 0, sizeof encoder->bases);
}

static void end_chunk(struct dict_encoder *encoder) {
    end_section(encoder);
    struct chunk_writer *out = encoder->out;
    struct chunk chunk = {.kind = CHUNK_DEFINITIONS};
    if (encoder->skipping)
        out->contents.count = out->breaks.count = 0;
    else if (out->contents.count)
        encoder->error = error_first(encoder->error, chunk_write(out, ZSTD_LEVEL, &chunk));
}

/* Returns the columns to append the row to. */
static struct buffer *begin_row(struct dict_encoder *encoder, enum table_kind table,
                                size_t column_count) {
    if (table != encoder->table)
        end_section(encoder);
    encoder->table = table;
    encoder->column_count = column_count;
    if (encoder->out->contents.count + section_size(&encoder->section, column_count) >=
        CHUNK_TARGET_SIZE)
        end_chunk(encoder);
    encoder->section.rows++;
    return encoder->section.columns;
}

static void put_delta(struct dict_encoder *encoder, size_t column, uint64_t value) {
    buffer_zigzag(&encoder->section.columns[column],
                  (int64_t)(value - encoder->bases[column].previous));
    encoder->bases[column].previous = value;
}

static void put_id(struct dict_encoder *encoder, size_t column, uint32_t id) {
    section_put_id(&encoder->section.columns[column], id, &encoder->bases[column].highest);
}

static void put_string(struct dict_encoder *encoder, size_t column, string_id string) {
    section_put_text(&encoder->section.columns[column], dict_text(encoder->dict, string));
}

static struct buffer *begin_row_with_id(struct dict_encoder *encoder, enum table_kind table,
                                        size_t column_count, size_t id) {
    struct buffer *columns = begin_row(encoder, table, column_count);
    put_delta(encoder, COLUMN_ID, id);
    return columns;
}

static void put_members(struct dict_encoder *encoder, const struct schema *schema,
                        const void *row) {
    for (size_t column = 1; column <= schema->member_count; column++) {
        const struct member *member = &schema->members[column - 1];
        uint64_t value = member_get(member, row);
        if (member->type == MEMBER_DELTA)
            put_delta(encoder, column, member->size == 4 ? (uint64_t)(int32_t)value : value);
        else if (member->type == MEMBER_TEXT)
            put_string(encoder, column, (string_id)value);
        else if (member->type == MEMBER_ID)
            put_id(encoder, column, (uint32_t)value);
        else
            buffer_varint(&encoder->section.columns[column], value);
    }
}

static void write_plain_table(struct dict_encoder *encoder, enum table_kind table) {
    const struct schema *schema = &schemas[table];
    struct rows rows = schema_rows(encoder->dict, table);
    vec_extend(&encoder->copies[table], rows.count * schema->row_size);
    for (size_t id = schema->built_in; id < rows.count; id++) {
        const char *row = rows.at + id * schema->row_size;
        char *copy = encoder->copies[table].at + id * schema->row_size;
        if (id < encoder->written[table] && !memcmp(row, copy, schema->row_size))
            continue;
        memcpy(copy, row, schema->row_size);
        begin_row_with_id(encoder, table, 1 + schema->member_count, id);
        put_members(encoder, schema, row);
    }
}

static void write_points(struct dict_encoder *encoder) {
    for (size_t id = encoder->written[TABLE_POINTS]; id < encoder->dict->points.count; id++) {
        const struct point *point = &encoder->dict->points.at[id];
        struct buffer *columns = begin_row_with_id(encoder, TABLE_POINTS, POINT_COLUMNS, id);
        put_string(encoder, POINT_COLUMN_GROUP, point->key.group);
        put_string(encoder, POINT_COLUMN_NAME, point->key.name);
        buffer_varint(&columns[POINT_COLUMN_KIND], point->key.kind);
        buffer_varint(&columns[POINT_COLUMN_FIELD_COUNT], point->fields.count);
        vec_each (field, &point->fields) {
            put_string(encoder, POINT_COLUMN_FIELD_NAME, field->name);
            buffer_varint(&columns[POINT_COLUMN_FIELD_TYPE], field->type);
        }
    }
}

static void write_frames(struct dict_encoder *encoder) {
    const struct dict *dict = encoder->dict;
    for (size_t id = encoder->written[TABLE_FRAMES]; id < dict->frames.count; id++) {
        const struct frame_key *key = &dict->frames.at[id].key;
        struct buffer *columns = begin_row_with_id(encoder, TABLE_FRAMES, FRAME_COLUMNS, id);
        put_id(encoder, FRAME_COLUMN_SYMBOL, key->first_symbol);
        buffer_varint(&columns[FRAME_COLUMN_OFFSET],
                      key->addr - dict->symbols.at[key->first_symbol].key.start);
        buffer_varint(&columns[FRAME_COLUMN_FLAGS], key->flags);
    }
}

static void write_stacks(struct dict_encoder *encoder) {
    const struct dict *dict = encoder->dict;
    vec_extend(&encoder->slot_counts, dict->frames.count);
    for (size_t id = encoder->written[TABLE_STACKS]; id < dict->stacks.count; id++) {
        stack_id parent = dict->stacks.at[id].key.parent;
        frame_id frame = dict->stacks.at[id].key.frame, above = dict->stacks.at[parent].key.frame;
        size_t known = encoder->slots.count;
        struct slot *slot = map_put(&encoder->slots, above, frame);
        bool is_new = encoder->slots.count > known;
        struct buffer *columns = begin_row_with_id(encoder, TABLE_STACKS, STACK_COLUMNS, id);
        if (is_new) {
            slot->number = encoder->slot_counts.at[above]++;
            put_id(encoder, STACK_COLUMN_FRAME, frame);
        }
        buffer_varint(&columns[STACK_COLUMN_PARENT], id - parent);
        buffer_varint(&columns[STACK_COLUMN_SLOT], (uint64_t)slot->number * 2 + is_new);
    }
}

static void write_comms(struct dict_encoder *encoder, const u32_list *comms) {
    for (size_t *id = &encoder->written[TABLE_COMMS]; *id < comms->count; ++*id) {
        begin_row_with_id(encoder, TABLE_COMMS, COMM_COLUMNS, *id);
        put_string(encoder, COMM_COLUMN_TEXT, comms->at[*id]);
    }
}

static void write_namings(struct dict_encoder *encoder) {
    vec_each (frame, &encoder->dict->frames) {
        frame_id id = map_index(&encoder->dict->frames, frame);
        if (id == encoder->namings.count)
            vec_push(&encoder->namings, (struct naming){.symbol = frame->key.first_symbol});
        struct naming *known = &encoder->namings.at[id];
        if (known->symbol == frame->symbol && known->location == frame->location)
            continue;
        *known = (struct naming){frame->symbol, frame->location};
        begin_row_with_id(encoder, TABLE_NAMINGS, NAMING_COLUMNS, id);
        put_id(encoder, NAMING_COLUMN_SYMBOL,
               frame->symbol == frame->key.first_symbol ? 0 : frame->symbol + 1);
        put_id(encoder, NAMING_COLUMN_LOCATION, frame->location);
    }
}

static void write_codes(struct dict_encoder *encoder) {
    vec_extend(&encoder->codes, encoder->dict->codes.count);
    vec_each (code, &encoder->dict->codes) {
        struct code_size *known = &encoder->codes.at[map_index(&encoder->dict->codes, code)];
        if ((known->bytes == code->bytes.count && known->lines == code->lines.count &&
             known->cases == code->cases.count && known->producer == code->producer) ||
            code->bytes.count > CODE_BYTE_LIMIT || code->lines.count > CODE_LINE_LIMIT ||
            code->cases.count > CODE_CASE_LIMIT)
            continue;
        *known = (struct code_size){code->bytes.count, code->lines.count, code->cases.count,
                                    code->producer};
        struct buffer *columns = begin_row(encoder, TABLE_CODES, CODE_COLUMNS);
        put_id(encoder, CODE_COLUMN_SYMBOL, code->key);
        buffer_varint(&columns[CODE_COLUMN_SIZE], code->bytes.count);
        buffer_bytes(&columns[CODE_COLUMN_BYTES], code->bytes.at, code->bytes.count);
        buffer_varint(&columns[CODE_COLUMN_ARCH], code->arch);
        buffer_varint(&columns[CODE_COLUMN_LINE_COUNT], code->lines.count);
        vec_each (line, &code->lines) {
            put_delta(encoder, CODE_COLUMN_LINE_OFFSET, line->offset);
            put_delta(encoder, CODE_COLUMN_LINE_LOCATION, line->location);
        }
        put_string(encoder, CODE_COLUMN_PRODUCER, code->producer);
        buffer_varint(&columns[CODE_COLUMN_CASE_COUNT], code->cases.count);
        vec_each (way, &code->cases) {
            put_delta(encoder, CODE_COLUMN_CASE_JUMP, way->jump);
            put_delta(encoder, CODE_COLUMN_CASE_TARGET, way->target);
        }
    }
}

static void write_counters(struct dict_encoder *encoder) {
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (encoder->counters[counter] == encoder->dict->counters[counter])
            continue;
        encoder->counters[counter] = encoder->dict->counters[counter];
        struct buffer *columns = begin_row(encoder, TABLE_COUNTERS, COUNTER_COLUMNS);
        section_put_text(&columns[COUNTER_COLUMN_NAME], counter_name(counter));
        buffer_varint(&columns[COUNTER_COLUMN_VALUE], encoder->counters[counter]);
    }
}

static void write_warnings(struct dict_encoder *encoder) {
    while (encoder->warning_count < encoder->dict->warnings.count) {
        begin_row(encoder, TABLE_WARNINGS, 1);
        put_string(encoder, 0, encoder->dict->warnings.at[encoder->warning_count++]);
    }
}

static void write_executions(struct dict_encoder *encoder) {
    while (encoder->execution_count < encoder->dict->executions.count) {
        struct execution execution = encoder->dict->executions.at[encoder->execution_count++];
        begin_row(encoder, TABLE_EXECUTIONS, EXECUTION_COLUMNS);
        put_id(encoder, EXECUTION_COLUMN_PROCESS, execution.process);
        put_id(encoder, EXECUTION_COLUMN_PROGRAM, execution.program);
        put_delta(encoder, EXECUTION_COLUMN_START, execution.start_ns);
    }
}

static void write_changes(struct dict_encoder *encoder) {
    for (enum table_kind table = 0; table < TABLES_WITH_IDS; table++) {
        if (schemas[table].member_count)
            write_plain_table(encoder, table);
        /* A folder's files are first opened only to learn their ranks. */
        if (table == TABLE_ORIGINS && !encoder->written[TABLE_ORIGINS])
            end_chunk(encoder);
    }
    write_points(encoder);
    write_frames(encoder);
    write_stacks(encoder);
    write_namings(encoder);
    write_codes(encoder);
    write_counters(encoder);
    write_warnings(encoder);
    write_executions(encoder);
    for (enum table_kind table = 0; table < TABLE_COMMS; table++)
        encoder->written[table] = schema_rows(encoder->dict, table).count;
}

struct error *dict_encoder_write(struct dict_encoder *encoder, const u32_list *comms) {
    write_changes(encoder);
    write_comms(encoder, comms);
    end_chunk(encoder);
    struct error *error = encoder->error;
    encoder->error = NULL;
    return error;
}

void dict_encoder_skip(struct dict_encoder *encoder) {
    encoder->skipping = true;
    write_changes(encoder);
    end_chunk(encoder);
    encoder->skipping = false;
}
