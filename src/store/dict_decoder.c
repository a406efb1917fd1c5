#include "store/dict_decoder.h"

#include "store/schema.h"

/* Compression lets a small file define a vast dictionary, so the memory that it may claim is tied
 * to its size. Real recordings use a few hundredths of this. */
enum {
    BUDGET_BASE = 128 << 20,
    BUDGET_PER_FILE_BYTE = 1024,
    ROW_COST = 64,
    SLOT_COST = 8,
    WARNING_LIMIT = 1000,
};

struct decoder {
    struct dict *dict;
    struct id_map *ids;
    uint64_t budget;
    bool over_budget, origins_only, has_own_ids;

    struct section section;
    struct {
        uint64_t previous;
        uint32_t highest;
    } bases[SECTION_COLUMNS];

    /* These are in the file's own ids. */
    u32_list stack_frames;
    VEC(u32_list) slots; /* by frame: those seen below it, in the order of their numbers */
};

static bool spend(struct decoder *decoder, uint64_t count, uint64_t cost) {
    decoder->over_budget |= count > decoder->budget / cost;
    decoder->budget -= decoder->over_budget ? decoder->budget : count * cost;
    return !decoder->over_budget;
}

static uint64_t get_number(struct decoder *decoder, size_t column) {
    return cursor_varint(&decoder->section.columns[column]);
}

static uint32_t get_enum(struct decoder *decoder, size_t column, uint32_t highest) {
    uint64_t value = get_number(decoder, column);
    return value <= highest ? (uint32_t)value : 0;
}

static uint64_t get_delta(struct decoder *decoder, size_t column) {
    return decoder->bases[column].previous +=
           (uint64_t)cursor_zigzag(&decoder->section.columns[column]);
}

static uint32_t get_stored_id(struct decoder *decoder, size_t column) {
    return section_get_id(&decoder->section.columns[column], &decoder->bases[column].highest);
}

static uint32_t get_id(struct decoder *decoder, size_t column, enum table_kind table) {
    return id_map_get(decoder->ids, table, get_stored_id(decoder, column));
}

static const char *get_text(struct decoder *decoder, size_t column) {
    return cursor_string(&decoder->section.columns[column]);
}

static string_id get_string(struct decoder *decoder, size_t column) {
    return dict_add_string(decoder->dict, get_text(decoder, column));
}

/* The length of a list whose items each take a byte or more of `item_column`. */
static size_t get_length(struct decoder *decoder, size_t column, size_t item_column,
                         size_t item_cost) {
    uint64_t length = get_number(decoder, column);
    if (length <= decoder->section.columns[item_column].left && spend(decoder, length, item_cost))
        return length;
    cursor_fail(&decoder->section.columns[0]);
    return 0;
}

/* False if the row refers to something that was lost, which then reads as 0. */
static bool get_members(struct decoder *decoder, const struct schema *schema, union row *row) {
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

static uint32_t read_plain_row(struct decoder *decoder, enum table_kind table, uint32_t stored_id) {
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

static point_id read_point(struct decoder *decoder) {
    const char *group = get_text(decoder, POINT_COLUMN_GROUP);
    const char *name = get_text(decoder, POINT_COLUMN_NAME);
    enum point_kind kind = get_enum(decoder, POINT_COLUMN_KIND, POINT_TAIL_CALL);
    size_t count = get_length(decoder, POINT_COLUMN_FIELD_COUNT, POINT_COLUMN_FIELD_TYPE, ROW_COST);
    AUTO_FREE struct field *fields = xcalloc(count, sizeof *fields);
    for (size_t i = 0; i < count; i++) {
        fields[i].name = get_string(decoder, POINT_COLUMN_FIELD_NAME);
        fields[i].type = get_enum(decoder, POINT_COLUMN_FIELD_TYPE, FIELD_UNAVAILABLE);
    }
    return dict_add_point(decoder->dict, group, name, kind, fields, count);
}

static frame_id read_frame(struct decoder *decoder, uint32_t stored_id) {
    symbol_id symbol = get_id(decoder, FRAME_COLUMN_SYMBOL, TABLE_SYMBOLS);
    uint64_t offset = get_number(decoder, FRAME_COLUMN_OFFSET);
    uint32_t flags = (uint32_t)get_number(decoder, FRAME_COLUMN_FLAGS);
    struct dict *dict = decoder->dict;
    decoder->has_own_ids &= symbol != NO_ID && stored_id == dict->frames.count &&
                            dict->symbols.count == decoder->ids->tables[TABLE_SYMBOLS].count;
    if (symbol == NO_ID)
        return NO_ID;
    return (decoder->has_own_ids ? dict_append_frame : dict_add_frame)(
        dict, symbol, dict->symbols.at[symbol].key.start + offset, flags);
}

/* The file's id of the frame that a stack row names below `above`, or NO_ID. */
static uint32_t read_slot(struct decoder *decoder, uint32_t above) {
    uint64_t code = get_number(decoder, STACK_COLUMN_SLOT);
    uint32_t number = (uint32_t)(code / 2);
    uint32_t frame = code & 1 ? get_stored_id(decoder, STACK_COLUMN_FRAME) : NO_ID;
    if (above >= decoder->ids->tables[TABLE_FRAMES].count)
        return frame;
    vec_extend(&decoder->slots, (size_t)above + 1);
    u32_list *below = &decoder->slots.at[above];
    if (!(code & 1))
        return number < below->count ? below->at[number] : NO_ID;
    /* Numbers are skipped only where a chunk was lost. */
    if (number >= below->count && !spend(decoder, (uint64_t)number + 1 - below->count, SLOT_COST))
        return frame;
    while (below->count <= number)
        vec_push(below, NO_ID);
    return below->at[number] = frame;
}

static stack_id read_stack(struct decoder *decoder, uint32_t stored_id) {
    u32_list *frames = &decoder->stack_frames;
    uint64_t parent = stored_id - get_number(decoder, STACK_COLUMN_PARENT);
    uint32_t frame = read_slot(decoder, parent < frames->count ? frames->at[parent] : NO_ID);
    while (frames->count <= stored_id)
        vec_push(frames, NO_ID);
    frames->at[stored_id] = frame;
    struct dict *dict = decoder->dict;
    stack_id above = id_map_get_or(decoder->ids, TABLE_STACKS, parent, STACK_TRUNCATED);
    frame_id own = id_map_get_or(decoder->ids, TABLE_FRAMES, frame, 0);
    /* The writer's stacks were distinct, and so are these for as long as every id is the file's. */
    decoder->has_own_ids &= stored_id == dict->stacks.count && above == parent && own == frame;
    return (decoder->has_own_ids ? dict_append_stack : dict_add_stack)(dict, above, own);
}

static void read_row_with_id(struct decoder *decoder, enum table_kind table) {
    uint64_t wide_id = get_delta(decoder, COLUMN_ID);
    size_t count = decoder->ids->tables[table].count;
    if (wide_id < schemas[table].built_in || wide_id >= INT32_MAX ||
        (wide_id > count && !spend(decoder, wide_id - count, 2 * sizeof(uint32_t)))) {
        cursor_fail(&decoder->section.columns[0]);
        return;
    }
    uint32_t stored_id = (uint32_t)wide_id, id;
    if (table == TABLE_STACKS)
        id = read_stack(decoder, stored_id);
    else if (table == TABLE_FRAMES)
        id = read_frame(decoder, stored_id);
    else if (table == TABLE_POINTS)
        id = read_point(decoder);
    else if (table == TABLE_COMMS)
        id = get_string(decoder, COMM_COLUMN_TEXT);
    else
        id = read_plain_row(decoder, table, stored_id);
    id_map_set(decoder->ids, table, stored_id, id);
}

static void read_naming(struct decoder *decoder) {
    frame_id id = id_map_get(decoder->ids, TABLE_FRAMES, get_delta(decoder, COLUMN_ID));
    uint32_t code = get_stored_id(decoder, NAMING_COLUMN_SYMBOL);
    location_id location = get_id(decoder, NAMING_COLUMN_LOCATION, TABLE_LOCATIONS);
    if (id == NO_ID || id < schemas[TABLE_FRAMES].built_in)
        return;
    struct frame *frame = &decoder->dict->frames.at[id];
    symbol_id symbol =
        code ? id_map_get(decoder->ids, TABLE_SYMBOLS, code - 1) : frame->key.first_symbol;
    if (symbol == NO_ID)
        return;
    frame->symbol = symbol;
    frame->location = location == NO_ID ? 0 : location;
}

static void read_cases(struct decoder *decoder, struct code *code) {
    for (size_t left = get_length(decoder, CODE_COLUMN_CASE_COUNT, CODE_COLUMN_CASE_JUMP,
                                  sizeof(struct code_case));
         left; left--) {
        uint32_t jump = (uint32_t)get_delta(decoder, CODE_COLUMN_CASE_JUMP);
        vec_push(&code->cases,
                 (struct code_case){jump, (uint32_t)get_delta(decoder, CODE_COLUMN_CASE_TARGET)});
    }
}

static void read_code(struct decoder *decoder) {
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
    if (symbol != NO_ID) {
        struct code *entry = map_put(&decoder->dict->codes, symbol);
        unused = *entry;
        *entry = code;
    }
    vec_free(&unused.bytes);
    vec_free(&unused.lines);
    vec_free(&unused.cases);
}

static void read_counter(struct decoder *decoder) {
    const char *name = get_text(decoder, COUNTER_COLUMN_NAME);
    uint64_t value = get_number(decoder, COUNTER_COLUMN_VALUE);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (!strcmp(name, counter_name(counter)))
            decoder->dict->counters[counter] = value;
}

static void read_warning(struct decoder *decoder) {
    const char *text = get_text(decoder, 0);
    if (decoder->dict->warnings.count < WARNING_LIMIT)
        dict_warn(decoder->dict, "%s", text);
}

static void read_execution(struct decoder *decoder) {
    process_id process = get_id(decoder, EXECUTION_COLUMN_PROCESS, TABLE_PROCESSES);
    image_id program = get_id(decoder, EXECUTION_COLUMN_PROGRAM, TABLE_IMAGES);
    uint64_t start_ns = get_delta(decoder, EXECUTION_COLUMN_START);
    if (process && process != NO_ID)
        vec_push(&decoder->dict->executions,
                 (struct execution){process, program == NO_ID ? 0 : program, start_ns});
}

static void read_section(struct decoder *decoder) {
    const struct section *section = &decoder->section;
    memset(decoder->bases, 0, sizeof decoder->bases);
    if (!spend(decoder, section->rows, section->table == TABLE_ORIGINS ? 4 * ROW_COST : ROW_COST))
        return;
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

static struct error *read_chunk(struct decoder *decoder, struct chunk_reader *reader,
                                const struct chunk *chunk) {
    TRY(chunk_read(reader, chunk));
    struct cursor contents = cursor_over(reader->contents.at, reader->contents.count);
    while (spend(decoder, 1, ROW_COST) && section_next(&contents, &decoder->section)) {
        if (!decoder->origins_only || decoder->section.table == TABLE_ORIGINS)
            read_section(decoder);
        if (section_failed(&decoder->section))
            cursor_fail(&contents);
    }
    if (!spend(decoder, chunk->size, 1))
        return error_new("its definitions would take over %d times the file's size in memory, "
                         "which is the limit",
                         BUDGET_PER_FILE_BYTE);
    return contents.failed ? error_new("a chunk of definitions is malformed") : NULL;
}

struct error *dict_decode(struct chunk_reader *reader, const struct chunk_index *index,
                          bool origins_only, struct dict *dict, struct id_map *ids) {
    struct decoder decoder = {.origins_only = origins_only,
                              .has_own_ids = true,
                              .dict = dict,
                              .ids = ids,
                              .budget = BUDGET_BASE + index->file_size * BUDGET_PER_FILE_BYTE};
    vec_each (stack, &dict->stacks)
        vec_push(&decoder.stack_frames, stack->key.frame);
    struct error *error = NULL;
    vec_each (chunk, &index->chunks)
        if (chunk->kind == CHUNK_DEFINITIONS && !error && !(origins_only && dict->origins.count))
            error = read_chunk(&decoder, reader, chunk);
    vec_free(&decoder.stack_frames);
    vec_each (below, &decoder.slots)
        vec_free(below);
    vec_free(&decoder.slots);
    return error;
}
