#include "store/stack_decoder.h"

#include "store/schema.h"

enum {
    SLOT_COST = 16,
    KNOWN_SLOTS = 1 << 19,
    FLAG_BITS = 4,
    ROWS_AT_A_TIME = 64, /* so that their waits for memory overlap */
};

/* A slot of a cache. A stack has a place in each half, and displaces the older. */
struct known_stack {
    struct known_key {
        stack_id parent;
        symbol_id symbol;
        uint32_t place; /* the frame's offset and flags */
    } key;
    stack_id id;
};

struct stack_row {
    uint32_t id, frame;
    uint64_t parent;
    struct known_stack *known; /* its first place in the cache; NULL if it has none */
};

void stack_decoder_start(struct stack_decoder *decoder, struct dict *dict, bool is_shared,
                         struct id_map *ids, struct budget *budget) {
    decoder->dict = dict;
    decoder->ids = ids;
    decoder->budget = budget;
    decoder->is_shared = is_shared;
    decoder->has_own_ids = !is_shared;
    decoder->frames.count = decoder->stacks.count = decoder->slots.count = 0;
    for (frame_id id = 0; id < schemas[TABLE_FRAMES].built_in; id++)
        vec_push(&decoder->frames, (struct stored_frame){0, dict->frames.at[id].key.first_symbol});
    for (stack_id id = 0; id < schemas[TABLE_STACKS].built_in; id++)
        vec_push(&decoder->stacks, (struct stored_stack){dict->stacks.at[id].key.frame, id});
    size_t size = KNOWN_SLOTS * sizeof *decoder->known;
    if (is_shared && !decoder->known)
        decoder->known = memset(xmalloc_huge(size), 0, size);
}

void stack_decoder_deinit(struct stack_decoder *decoder) {
    vec_free(&decoder->frames);
    vec_free(&decoder->stacks);
    vec_free(&decoder->slots);
    free(decoder->known);
}

static frame_id add_frame(struct stack_decoder *decoder, const struct stored_frame *frame) {
    struct dict *dict = decoder->dict;
    if (frame->symbol == NO_ID)
        return NO_ID;
    return (decoder->has_own_ids ? dict_append_frame : dict_add_frame)(
        dict, frame->symbol, dict->symbols.at[frame->symbol].key.start + frame->offset,
        frame->flags);
}

frame_id stack_decoder_frame(struct stack_decoder *decoder, uint64_t stored_id) {
    if (!decoder->is_shared)
        return id_map_get(decoder->ids, TABLE_FRAMES, stored_id);
    return stored_id < decoder->frames.count ? add_frame(decoder, &decoder->frames.at[stored_id])
                                             : NO_ID;
}

static void add_own_frame(struct stack_decoder *decoder, uint32_t stored_id) {
    const struct stored_frame *frame = &decoder->frames.at[stored_id];
    decoder->has_own_ids &=
        frame->symbol != NO_ID && stored_id == decoder->dict->frames.count &&
        decoder->dict->symbols.count == decoder->ids->tables[TABLE_SYMBOLS].count;
    id_map_set(decoder->ids, TABLE_FRAMES, stored_id, add_frame(decoder, frame));
}

void stack_decoder_read_frames(struct stack_decoder *decoder, struct section *section) {
    struct cursor ids = section->columns[COLUMN_ID],
                  symbols = section->columns[FRAME_COLUMN_SYMBOL],
                  offsets = section->columns[FRAME_COLUMN_OFFSET],
                  flags = section->columns[FRAME_COLUMN_FLAGS];
    uint64_t id = 0, rows = section->rows;
    for (uint32_t highest = 0; rows; rows--) {
        id += (uint64_t)cursor_zigzag(&ids);
        if (!budget_admits_id(decoder->budget, id, FRAME_TRUNCATED + 1, decoder->frames.count))
            break;
        while (decoder->frames.count <= id)
            vec_push(&decoder->frames, (struct stored_frame){.symbol = NO_ID});
        struct stored_frame *frame = &decoder->frames.at[id];
        frame->symbol = id_map_get(decoder->ids, TABLE_SYMBOLS, section_get_id(&symbols, &highest));
        frame->offset = section_get_uneven(&offsets);
        frame->flags = (uint32_t)section_get_uneven(&flags);
        if (!decoder->is_shared)
            add_own_frame(decoder, (uint32_t)id);
    }
    if (rows || ids.failed || symbols.failed || offsets.failed || flags.failed)
        cursor_fail(&section->columns[0]);
}

/* A frame's slots lie in a row of `slots`, with room up to the next power of four. Most frames have
 * one slot or none. */
static void add_slot(struct stack_decoder *decoder, struct stored_frame *above) {
    uint32_t count = above->slot_count++;
    if (powerof2(count) && !(count & 0xaaaaaaaa)) {
        size_t first = decoder->slots.count, end = first + MAX(4 * (size_t)count, 1);
        vec_reserve(&decoder->slots, end);
        decoder->slots.count = end;
        for (uint32_t i = 0; i < count; i++)
            decoder->slots.at[first + i] = decoder->slots.at[above->first_slot + i];
        above->first_slot = (uint32_t)first;
    }
    decoder->slots.at[above->first_slot + count] = NO_ID;
}

/* The file's id of the frame in a slot below `parent`, or NO_ID. `frame` fills a new slot. */
static uint32_t use_slot(struct stack_decoder *decoder, uint64_t parent, uint64_t code,
                         uint32_t frame) {
    uint32_t number = (uint32_t)(code / 2);
    if (parent >= decoder->stacks.count ||
        decoder->stacks.at[parent].frame >= decoder->frames.count)
        return frame;
    struct stored_frame *above = &decoder->frames.at[decoder->stacks.at[parent].frame];
    if (!(code & 1))
        return number < above->slot_count ? decoder->slots.at[above->first_slot + number] : NO_ID;
    /* Numbers are skipped only where a chunk was lost. */
    if (number > above->slot_count &&
        !budget_spend(decoder->budget, number - above->slot_count, SLOT_COST))
        return frame;
    while (above->slot_count <= number)
        add_slot(decoder, above);
    return decoder->slots.at[above->first_slot + number] = frame;
}

static stack_id parent_of(const struct stack_decoder *decoder, const struct stack_row *row) {
    return id_map_get_or(decoder->ids, TABLE_STACKS, row->parent, STACK_TRUNCATED);
}

static stack_id add_stack(struct stack_decoder *decoder, const struct stack_row *row) {
    stack_id parent = parent_of(decoder, row);
    frame_id frame = stack_decoder_frame(decoder, row->frame);
    frame = frame == NO_ID ? 0 : frame;
    /* The writer's stacks were distinct, and so are these for as long as every id is the file's. */
    decoder->has_own_ids &=
        row->id == decoder->dict->stacks.count && parent == row->parent && frame == row->frame;
    return (decoder->has_own_ids ? dict_append_stack : dict_add_stack)(decoder->dict, parent,
                                                                       frame);
}

/* The place does not depend on the parent's id, so it can be fetched before that is found. Stacks
 * that differ only in a nearby offset are neighbours. */
static void place_in_cache(struct stack_decoder *decoder, struct stack_row *row) {
    if (row->frame >= decoder->frames.count || row->parent >= decoder->stacks.count)
        return;
    const struct stored_frame *frame = &decoder->frames.at[row->frame];
    if (frame->offset >> (32 - FLAG_BITS) | frame->flags >> FLAG_BITS)
        return;
    uint64_t outer = (uint64_t)decoder->stacks.at[row->parent].hash << 32 | frame->symbol;
    uint32_t hash = (uint32_t)((outer * 0x9e3779b97f4a7c15 >> 32) + frame->offset);
    decoder->stacks.at[row->id].hash = hash;
    row->known = &decoder->known[hash % KNOWN_SLOTS];
    prefetch(row->known);
}

static stack_id find_stack(struct stack_decoder *decoder, const struct stack_row *row) {
    struct known_stack *known = row->known;
    if (!known)
        return add_stack(decoder, row);
    const struct stored_frame *frame = &decoder->frames.at[row->frame];
    struct known_key key = {parent_of(decoder, row), frame->symbol,
                            (uint32_t)frame->offset << FLAG_BITS | frame->flags};
    if (known->id && map_same_key(&known->key, &key, sizeof key))
        return known->id;
    struct known_stack *other = &decoder->known[(known - decoder->known) ^ KNOWN_SLOTS / 2];
    if (other->id && map_same_key(&other->key, &key, sizeof key))
        return other->id;
    if (known->id)
        *other = *known;
    *known = (struct known_stack){key, add_stack(decoder, row)};
    return known->id;
}

static void add_stacks(struct stack_decoder *decoder, const struct stack_row *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        id_map_set(decoder->ids, TABLE_STACKS, rows[i].id, find_stack(decoder, &rows[i]));
}

void stack_decoder_read_stacks(struct stack_decoder *decoder, struct section *section) {
    struct cursor ids = section->columns[COLUMN_ID],
                  parents = section->columns[STACK_COLUMN_PARENT],
                  slots = section->columns[STACK_COLUMN_SLOT],
                  frames = section->columns[STACK_COLUMN_FRAME];
    struct stack_row rows[ROWS_AT_A_TIME] = {0};
    uint64_t id = 0, left = section->rows, count = 0;
    for (uint32_t highest = 0; left; left--) {
        id += (uint64_t)cursor_zigzag(&ids);
        if (!budget_admits_id(decoder->budget, id, STACK_TRUNCATED + 1, decoder->stacks.count))
            break;
        uint64_t parent = id - section_get_uneven(&parents), code = cursor_varint(&slots);
        uint32_t frame =
            use_slot(decoder, parent, code, code & 1 ? section_get_id(&frames, &highest) : NO_ID);
        while (decoder->stacks.count <= id)
            vec_push(&decoder->stacks, (struct stored_stack){NO_ID});
        decoder->stacks.at[id].frame = frame;
        rows[count] = (struct stack_row){(uint32_t)id, frame, parent};
        if (decoder->is_shared)
            place_in_cache(decoder, &rows[count]);
        if (++count == ROWS_AT_A_TIME) {
            add_stacks(decoder, rows, count);
            count = 0;
        }
    }
    add_stacks(decoder, rows, count);
    if (left || ids.failed || parents.failed || slots.failed || frames.failed)
        cursor_fail(&section->columns[0]);
}
