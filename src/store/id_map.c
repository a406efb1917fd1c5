#include "store/id_map.h"

#include "store/schema.h"

void id_map_init(struct id_map *map) {
    *map = (struct id_map){0};
    for (enum table_kind table = 0; table < TABLES_WITH_IDS; table++)
        for (uint32_t id = 0; id < schemas[table].built_in; id++)
            id_map_set(map, table, id, id);
}

void id_map_deinit(struct id_map *map) {
    for (enum table_kind table = 0; table < TABLES_WITH_IDS; table++)
        vec_free(&map->tables[table]);
}
