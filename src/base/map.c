#include "base/map.h"

static void place(struct map *map, uint64_t slot) {
    size_t at = (slot >> 32) & map->mask;
    while (map->slots[at])
        at = (at + 1) & map->mask;
    map->slots[at] = slot;
}

static void grow_slots(struct map *map, size_t wanted) {
    AUTO_FREE uint64_t *old = map->slots;
    size_t old_count = old ? map->mask + 1 : 0;
    map->mask |= 15;
    while (wanted * 3 > map->mask * 2)
        map->mask = map->mask * 2 + 1;
    /* A fresh page that is read before it is written, as calloc's would be, faults twice. */
    map->slots = xreallocarray(NULL, map->mask + 1, sizeof *map->slots);
    memset(map->slots, 0, (map->mask + 1) * sizeof *map->slots);
    for (size_t i = 0; i < old_count; i++)
        if (old[i])
            place(map, old[i]);
}

static void index_entries(struct map *map, size_t key_size, size_t entry_size) {
    if (map->count * 3 > map->mask * 2)
        grow_slots(map, map->count);
    while (map->indexed < map->count) {
        uint64_t hash = map_hash((char *)map->entries + map->indexed * entry_size, key_size);
        place(map, hash << 32 | ++map->indexed);
    }
}

void *map_add_unindexed(struct map *map, const void *key, size_t key_size, size_t entry_size) {
    if (map->count == INT32_MAX)
        alloc_failed();
    if (map->count == map->capacity)
        map->entries = vec_grow(map->entries, &map->capacity, map->count + 1, entry_size);
    char *entry = (char *)map->entries + map->count++ * entry_size;
    memset(entry + key_size, 0, entry_size - key_size);
    return memcpy(entry, key, key_size);
}

void *map_add(struct map *map, const void *key, size_t key_size, size_t entry_size) {
    void *entry = NULL;
    if (map->indexed < map->count) {
        index_entries(map, key_size, entry_size);
        entry = map_find(map, key, key_size, entry_size);
    }
    if (!entry) {
        entry = map_add_unindexed(map, key, key_size, entry_size);
        index_entries(map, key_size, entry_size);
    }
    return entry;
}

void map_make_room(struct map *map, size_t wanted, size_t entry_size) {
    if (wanted > map->capacity)
        map->entries = vec_grow(map->entries, &map->capacity, wanted, entry_size);
    if (wanted * 3 > map->mask * 2)
        grow_slots(map, wanted);
}

void map_free(void *any) {
    struct map *map = any;
    free(map->entries);
    free(map->slots);
    *map = (struct map){0};
}

void map_clear(void *any) {
    struct map *map = any;
    if (map->indexed)
        memset(map->slots, 0, (map->mask + 1) * sizeof *map->slots);
    map->count = map->indexed = 0;
}

void map_drop_index(void *any) {
    struct map *map = any;
    free(map->slots);
    map->slots = NULL;
    map->mask = map->indexed = 0;
}
