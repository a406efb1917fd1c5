#include "store/symbol_decoder.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "store/schema.h"

enum {
    KNOWN_SLOTS = 1 << 16,
    ROWS_AT_A_TIME = 32, /* so that their waits for memory overlap */
};

/* A slot of a cache. As for strings, a 128-bit hash stands for the symbol; a part of it is the
 * slot's place. */
struct known_symbol {
    uint64_t low;
    uint32_t high;
    symbol_id id;
};

struct symbol_row {
    uint32_t stored_id;
    const char *name;
    struct symbol symbol; /* without its names */
    XXH128_hash_t hash;
};

void symbol_decoder_deinit(struct symbol_decoder *decoder) {
    free(decoder->known);
}

static struct known_symbol *slot_of(const struct symbol_decoder *decoder,
                                    const struct symbol_row *row) {
    return &decoder->known[(row->hash.high64 >> 32) % KNOWN_SLOTS];
}

static void add_symbol(struct symbol_decoder *decoder, const struct symbol_row *row,
                       struct dict *dict, struct id_map *ids) {
    const struct symbol *symbol = &row->symbol;
    struct known_symbol *known = slot_of(decoder, row);
    if (!known->id || known->low != row->hash.low64 || known->high != (uint32_t)row->hash.high64)
        *known =
            (struct known_symbol){row->hash.low64, (uint32_t)row->hash.high64,
                                  dict_add_symbol(dict, symbol->key.image, row->name,
                                                  symbol->key.start, symbol->size, symbol->kind)};
    /* A file defines a symbol again when it has learnt more of it. */
    if (id_map_get(ids, TABLE_SYMBOLS, row->stored_id) == known->id &&
        known->id > SYMBOL_TRUNCATED) {
        dict->symbols.at[known->id].size = symbol->size;
        dict->symbols.at[known->id].kind = symbol->kind;
    }
    id_map_set(ids, TABLE_SYMBOLS, row->stored_id, known->id);
}

void symbol_decoder_read(struct symbol_decoder *decoder, struct section *section, struct dict *dict,
                         struct id_map *ids, struct budget *budget) {
    if (!decoder->known)
        decoder->known = xcalloc(KNOWN_SLOTS, sizeof *decoder->known);
    struct cursor *columns = section->columns;
    struct symbol_row rows[ROWS_AT_A_TIME];
    uint64_t id = 0, start = 0, left = section->rows, id_count = ids->tables[TABLE_SYMBOLS].count;
    for (uint32_t highest_image = 0; left;) {
        size_t count = MIN(left, ROWS_AT_A_TIME);
        for (struct symbol_row *row = rows; row < rows + count; row++) {
            id += (uint64_t)cursor_zigzag(&columns[COLUMN_ID]);
            if (!budget_admits_id(budget, id, SYMBOL_TRUNCATED + 1, id_count)) {
                cursor_fail(&columns[COLUMN_ID]);
                return;
            }
            id_count = MAX(id_count, id + 1);
            image_id image =
                id_map_get_or(ids, TABLE_IMAGES,
                              section_get_id(&columns[SYMBOL_COLUMN_IMAGE], &highest_image), 0);
            start += (uint64_t)cursor_zigzag(&columns[SYMBOL_COLUMN_START]);
            uint64_t size = cursor_varint(&columns[SYMBOL_COLUMN_SIZE]),
                     kind = cursor_varint(&columns[SYMBOL_COLUMN_KIND]);
            row->stored_id = (uint32_t)id;
            row->name = cursor_string(&columns[SYMBOL_COLUMN_NAME]);
            row->symbol =
                (struct symbol){{start, image}, size, .kind = kind <= SYMBOL_INLINED ? kind : 0};
            row->hash = XXH3_128bits_withSeed(row->name, strlen(row->name),
                                              start + image * 0x9e3779b97f4a7c15);
            prefetch(slot_of(decoder, row));
        }
        for (size_t i = 0; i < count; i++)
            add_symbol(decoder, &rows[i], dict, ids);
        left -= count;
    }
}
