#include "store/dict_decoder.h"

#include "store/schema.h"
#include "store/stack_decoder.h"
#include "store/symbol_decoder.h"

enum {
    WARNING_LIMIT = 1000,
};

struct dict_decoder {
    VEC(struct buffer) chunks; /* unpacked; those from `chunk_count` on are spare */
    size_t chunk_count;
    struct budget budget;

    struct dict *dict;
    struct id_map *ids;
    enum dict_part part;
    struct stack_decoder stacks;
    struct symbol_decoder symbols;

    struct section section;
    struct {
        uint64_t previous;
        uint32_t highest;
    } bases[SECTION_COLUMNS];
};

struct dict_decoder *dict_decoder_create(void) {
    return xcalloc(1, sizeof(struct dict_decoder));
}

void dict_decoder_destroy(struct dict_decoder *decoder) {
    if (!decoder)
        return;
    vec_each (chunk, &decoder->chunks)
        buffer_deinit(chunk);
    vec_free(&decoder->chunks);
    stack_decoder_deinit(&decoder->stacks);
    symbol_decoder_deinit(&decoder->symbols);
    free(decoder);
}

static uint64_t get_number(struct dict_decoder *decoder, size_t column) {
    return cursor_varint(&decoder->section.columns[column]);
}

static uint32_t get_enum(struct dict_decoder *decoder, size_t column, uint32_t highest) {
    uint64_t value = get_number(decoder, column);
    return value <= highest ? (uint32_t)value : 0;
}

static uint64_t get_delta(struct dict_decoder *decoder, size_t column) {
    return decoder->bases[column].previous +=
           (uint64_t)cursor_zigzag(&decoder->section.columns[column]);
}

static uint32_t get_stored_id(struct dict_decoder *decoder, size_t column) {
    return section_get_id(&decoder->section.columns[column], &decoder->bases[column].highest);
}

static uint32_t get_id(struct dict_decoder *decoder, size_t column, enum table_kind table) {
    return id_map_get(decoder->ids, table, get_stored_id(decoder, column));
}

static const char *get_text(struct dict_decoder *decoder, size_t column) {
    return cursor_string(&decoder->section.columns[column]);
}

static string_id get_string(struct dict_decoder *decoder, size_t column) {
    return dict_add_string(decoder->dict, get_text(decoder, column));
}

/* The length of a list whose items each take a byte or more of `item_column`. */
static size_t get_length(struct dict_decoder *decoder, size_t column, size_t item_column,
                         size_t item_cost) {
    uint64_t length = get_number(decoder, column);
    if (length <= decoder->section.columns[item_column].left &&
        budget_spend(&decoder->budget, length, item_cost))
        return length;
    cursor_fail(&decoder->section.columns[0]);
    return 0;
}

/* False if the row refers to something that was lost, which then reads as 0. */
static bool get_members(struct dict_decoder *decoder, const struct schema *schema, union row *row) {
    bool is_whole = true;
    for (size_t column = 1; column <= schema->member_count; column++) {
        const struct member *member = &schema->members[column - 1];
        uint64_t value;
        if (!decoder->section.columns[column].at) {
            value = 0; /* the column is newer than the file */
        } else if (member->type == MEMBER_DELTA) {
            value = get_delta(decoder, column);
        } else if (member->type == MEMBER_ENUM) {
            value = get_enum(decoder, column, member->detail);
        } else if (member->type == MEMBER_TEXT) {
            value = get_string(decoder, column);
        } else if (member->type == MEMBER_ID) {
            value = get_id(decoder, column, member->detail);
            is_whole &= value != NO_ID;
            value = value == NO_ID ? 0 : value;
        } else {
            value = get_number(decoder, column);
        }
        member_set(member, row, value);
    }
    return is_whole;
}

static uint32_t read_plain_row(struct dict_decoder *decoder, enum table_kind table,
                               uint32_t stored_id) {
    const struct schema *schema = &schemas[table];
    union row row;
    memset(&row, 0, sizeof row);
    /* Part of an inline chain would end at the wrong function. */
    if (!get_members(decoder, schema, &row) && table == TABLE_LOCATIONS)
        return NO_ID;
    if (table == TABLE_SYMBOLS)
        row.symbol.name = row.symbol.key.raw_name;
    uint32_t known = id_map_get(decoder->ids, table, stored_id);
    uint32_t id =
        known == NO_ID || schema->key_size ? schema_add_row(decoder->dict, table, &row) : known;
    if (id == known && id >= schema->built_in)
        memcpy(schema_rows(decoder->dict, table).at + id * schema->row_size, &row,
               schema->row_size);
    return id;
}

static point_id read_point(struct dict_decoder *decoder) {
    const char *group = get_text(decoder, POINT_COLUMN_GROUP);
    const char *name = get_text(decoder, POINT_COLUMN_NAME);
    enum point_kind kind = get_enum(decoder, POINT_COLUMN_KIND, POINT_TAIL_CALL);
    size_t count =
        get_length(decoder, POINT_COLUMN_FIELD_COUNT, POINT_COLUMN_FIELD_TYPE, BUDGET_ROW_COST);
    AUTO_FREE struct field *fields = xcalloc(count, sizeof *fields);
    for (size_t i = 0; i < count; i++) {
        fields[i].name = get_string(decoder, POINT_COLUMN_FIELD_NAME);
        fields[i].type = get_enum(decoder, POINT_COLUMN_FIELD_TYPE, FIELD_UNAVAILABLE);
    }
    return dict_add_point(decoder->dict, group, name, kind, fields, count);
}

static void read_row_with_id(struct dict_decoder *decoder, enum table_kind table) {
    uint64_t stored_id = get_delta(decoder, COLUMN_ID);
    if (!budget_admits_id(&decoder->budget, stored_id, schemas[table].built_in,
                          decoder->ids->tables[table].count)) {
        cursor_fail(&decoder->section.columns[0]);
        return;
    }
    uint32_t id = table == TABLE_POINTS  ? read_point(decoder)
                  : table == TABLE_COMMS ? get_string(decoder, COMM_COLUMN_TEXT)
                                         : read_plain_row(decoder, table, (uint32_t)stored_id);
    id_map_set(decoder->ids, table, (uint32_t)stored_id, id);
}

static void read_naming(struct dict_decoder *decoder) {
    frame_id id = stack_decoder_frame(&decoder->stacks, get_delta(decoder, COLUMN_ID));
    uint32_t code = get_stored_id(decoder, NAMING_COLUMN_SYMBOL);
    location_id location = get_id(decoder, NAMING_COLUMN_LOCATION, TABLE_LOCATIONS);
    if (id == NO_ID || id < schemas[TABLE_FRAMES].built_in)
        return;
    struct frame *frame = &decoder->dict->frames.at[id];
    symbol_id symbol =
        code ? id_map_get(decoder->ids, TABLE_SYMBOLS, code - 1) : frame->key.first_symbol;
    struct frame named = {frame->key, symbol, location == NO_ID ? 0 : location};
    if (symbol != NO_ID && (decoder->part != DICT_SHARED_CODE ||
                            frame_naming_quality(&named) >= frame_naming_quality(frame)))
        *frame = named;
}

static void read_cases(struct dict_decoder *decoder, struct code *code) {
    for (size_t left = get_length(decoder, CODE_COLUMN_CASE_COUNT, CODE_COLUMN_CASE_JUMP,
                                  sizeof(struct code_case));
         left; left--) {
        uint32_t jump = (uint32_t)get_delta(decoder, CODE_COLUMN_CASE_JUMP);
        vec_push(&code->cases,
                 (struct code_case){jump, (uint32_t)get_delta(decoder, CODE_COLUMN_CASE_TARGET)});
    }
}

static void read_code(struct dict_decoder *decoder) {
    symbol_id symbol = get_id(decoder, CODE_COLUMN_SYMBOL, TABLE_SYMBOLS);
    struct code code = {.key = symbol};
    if (decoder->section.columns[CODE_COLUMN_ARCH].left)
        code.arch = get_enum(decoder, CODE_COLUMN_ARCH, ARCH_LAST);
    size_t size = get_length(decoder, CODE_COLUMN_SIZE, CODE_COLUMN_BYTES, 1);
    vec_extend(&code.bytes, size);
    if (size)
        memcpy(code.bytes.at, cursor_bytes(&decoder->section.columns[CODE_COLUMN_BYTES], size),
               size);
    for (size_t left = get_length(decoder, CODE_COLUMN_LINE_COUNT, CODE_COLUMN_LINE_OFFSET,
                                  sizeof(struct code_line));
         left; left--) {
        uint32_t offset = (uint32_t)get_delta(decoder, CODE_COLUMN_LINE_OFFSET);
        uint64_t location = get_delta(decoder, CODE_COLUMN_LINE_LOCATION);
        vec_push(
            &code.lines,
            (struct code_line){offset, id_map_get_or(decoder->ids, TABLE_LOCATIONS, location, 0)});
    }
    if (decoder->section.columns[CODE_COLUMN_PRODUCER].left) {
        code.producer = get_string(decoder, CODE_COLUMN_PRODUCER);
        read_cases(decoder, &code);
    }
    struct code unused = code;
    struct code *entry = symbol == NO_ID ? NULL : map_put(&decoder->dict->codes, symbol);
    if (entry && (decoder->part != DICT_SHARED_CODE || (code.lines.count >= entry->lines.count &&
                                                        code.bytes.count >= entry->bytes.count))) {
        unused = *entry;
        *entry = code;
    }
    vec_free(&unused.bytes);
    vec_free(&unused.lines);
    vec_free(&unused.cases);
}

static void read_counter(struct dict_decoder *decoder) {
    const char *name = get_text(decoder, COUNTER_COLUMN_NAME);
    uint64_t value = get_number(decoder, COUNTER_COLUMN_VALUE);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (!strcmp(name, counter_name(counter)))
            decoder->dict->counters[counter] = value;
}

static void read_warning(struct dict_decoder *decoder) {
    const char *text = get_text(decoder, 0);
    if (decoder->dict->warnings.count < WARNING_LIMIT)
        dict_warn(decoder->dict, "%s", text);
}

static void read_execution(struct dict_decoder *decoder) {
    process_id process = get_id(decoder, EXECUTION_COLUMN_PROCESS, TABLE_PROCESSES);
    image_id program = get_id(decoder, EXECUTION_COLUMN_PROGRAM, TABLE_IMAGES);
    uint64_t start_ns = get_delta(decoder, EXECUTION_COLUMN_START);
    if (process && process != NO_ID)
        vec_push(&decoder->dict->executions,
                 (struct execution){process, program == NO_ID ? 0 : program, start_ns});
}

static void read_rows(struct dict_decoder *decoder) {
    const struct section *section = &decoder->section;
    memset(decoder->bases, 0, sizeof decoder->bases);
    for (uint64_t row = 0; row < section->rows && !section->columns[0].failed; row++) {
        if (section->table < TABLES_WITH_IDS)
            read_row_with_id(decoder, (enum table_kind)section->table);
        else if (section->table == TABLE_NAMINGS)
            read_naming(decoder);
        else if (section->table == TABLE_CODES)
            read_code(decoder);
        else if (section->table == TABLE_COUNTERS)
            read_counter(decoder);
        else if (section->table == TABLE_WARNINGS)
            read_warning(decoder);
        else if (section->table == TABLE_EXECUTIONS)
            read_execution(decoder);
    }
}

static bool is_in_part(uint64_t table, enum dict_part part) {
    bool is_code = (table >= TABLE_SYMBOLS && table <= TABLE_STACKS) || table == TABLE_NAMINGS ||
                   table == TABLE_CODES;
    return part == DICT_ORIGINS ? table == TABLE_ORIGINS
                                : part == DICT_WHOLE || is_code == (part == DICT_SHARED_CODE);
}

static void read_section(struct dict_decoder *decoder) {
    struct section *section = &decoder->section;
    if (!is_in_part(section->table, decoder->part) ||
        !budget_spend(&decoder->budget, section->rows,
                      section->table == TABLE_ORIGINS ? 4 * BUDGET_ROW_COST : BUDGET_ROW_COST))
        return;
    if (section->table == TABLE_FRAMES)
        stack_decoder_read_frames(&decoder->stacks, section);
    else if (section->table == TABLE_STACKS)
        stack_decoder_read_stacks(&decoder->stacks, section);
    else if (section->table == TABLE_SYMBOLS && decoder->part == DICT_SHARED_CODE)
        symbol_decoder_read(&decoder->symbols, section, decoder->dict, decoder->ids,
                            &decoder->budget);
    else
        read_rows(decoder);
}

static struct error *over_budget(void) {
    return error_new("its definitions would take over %d times the file's size in memory, which is "
                     "the limit",
                     BUDGET_PER_FILE_BYTE);
}

struct error *dict_decoder_unpack(struct dict_decoder *decoder, struct chunk_reader *reader,
                                  const struct chunk_index *index) {
    decoder->budget = budget_of_file(index->file_size);
    decoder->chunk_count = 0;
    vec_each (chunk, &index->chunks) {
        if (chunk->kind != CHUNK_DEFINITIONS)
            continue;
        if (!budget_spend(&decoder->budget, chunk->size + BUDGET_ROW_COST, 1))
            return over_budget();
        TRY(chunk_read(reader, chunk));
        vec_extend(&decoder->chunks, ++decoder->chunk_count);
        struct buffer *kept = &decoder->chunks.at[decoder->chunk_count - 1], spare = *kept;
        *kept = reader->contents;
        reader->contents = spare;
    }
    return NULL;
}

struct error *dict_decoder_read(struct dict_decoder *decoder, enum dict_part part,
                                struct dict *dict, struct id_map *ids) {
    decoder->part = part;
    decoder->dict = dict;
    decoder->ids = ids;
    stack_decoder_start(&decoder->stacks, dict, part == DICT_SHARED_CODE, ids, &decoder->budget);
    for (size_t i = 0; i < decoder->chunk_count; i++) {
        struct cursor contents = cursor_over(decoder->chunks.at[i].at, decoder->chunks.at[i].count);
        while (budget_spend(&decoder->budget, 1, BUDGET_ROW_COST) &&
               section_next(&contents, &decoder->section)) {
            read_section(decoder);
            if (section_failed(&decoder->section))
                cursor_fail(&contents);
        }
        if (decoder->budget.is_exceeded)
            return over_budget();
        if (contents.failed)
            return error_new("a chunk of definitions is malformed");
    }
    return NULL;
}
