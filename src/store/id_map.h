/* What the ids of a file, or of another dictionary, have become in the dictionary being built.
 * Every id that is read goes through one, so a lost definition gives "unknown", never another
 * entry. */
#pragma once
#include "model/dict.h"
#include "store/section.h"

#define NO_ID UINT32_MAX

/* The tables that records refer to. */
static const enum table_kind record_tables[] = {TABLE_THREADS, TABLE_EVENTS, TABLE_POINTS,
                                                TABLE_STACKS, TABLE_COMMS};

struct id_map {
    u32_list tables[TABLES_WITH_IDS];
    uint32_t unchanged[TABLES_WITH_IDS]; /* past a table's end, ids below this stay as they are */
};

/* Starts with the entries that every dictionary has. */
void id_map_init(struct id_map *map);
void id_map_deinit(struct id_map *map);

/* The ids passed over become NO_ID. */
static inline void id_map_set(struct id_map *map, enum table_kind table, uint32_t from,
                              uint32_t to) {
    u32_list *ids = &map->tables[table];
    while (ids->count <= from)
        vec_push(ids, NO_ID);
    ids->at[from] = to;
}

static inline uint32_t id_map_get(const struct id_map *map, enum table_kind table, uint64_t id) {
    if (id < map->tables[table].count)
        return map->tables[table].at[id];
    return id < map->unchanged[table] ? (uint32_t)id : NO_ID;
}

static inline uint32_t id_map_get_or(const struct id_map *map, enum table_kind table, uint64_t id,
                                     uint32_t otherwise) {
    uint32_t found = id_map_get(map, table, id);
    return found == NO_ID ? otherwise : found;
}
