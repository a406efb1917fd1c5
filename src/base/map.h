/* The hash table. Entries lie in one array in the order they were added, so an entry's index is a
 * dense id, and `vec_each` walks them. All zeroes is empty. Nothing is ever removed.
 *
 * An entry is a struct whose first member is named `key`. Keys are compared as bytes: their size
 * is a multiple of four and they have no padding. Adding moves the entries.
 *
 *     struct total { struct { uint32_t event, stack; } key; uint64_t weight; };
 *     MAP(struct total) totals = {0};
 *     map_put(&totals, event, stack)->weight += weight;
 */
#pragma once
#include <stdbool.h>

#include "base/prefetch.h"
#include "base/vec.h"

struct map {
    void *entries;
    size_t count, capacity;
    uint64_t *slots; /* hash in the high half, index + 1 in the low half; 0 is free */
    size_t mask;
    size_t indexed; /* how many entries the slots know of */
};

#define MAP(entry_type)                                                                            \
    union {                                                                                        \
        struct map raw;                                                                            \
        struct {                                                                                   \
            entry_type *at;                                                                        \
            size_t count;                                                                          \
        };                                                                                         \
    }

/* The arguments after the map are the key's members in order, or the key itself if it is a number
 * or a struct. map_get gives NULL when there is no such entry; map_put then adds one, zeroed. */
#define map_get(map, ...) MAP_CALL(map_find, map, __VA_ARGS__)
#define map_put(map, ...) MAP_CALL(map_find_or_add, map, __VA_ARGS__)
#define map_index(map, entry) ((uint32_t)((entry) - (map)->at))
/* The index of the entry with this key, added if need be. */
#define map_intern(map, ...)                                                                       \
    ({                                                                                             \
        typeof((map)->at) map_entry = map_put(map, __VA_ARGS__);                                   \
        map_index(map, map_entry);                                                                 \
    })

/* Like map_put, for a key that is known to be new. Hashing it waits for the next map_put that
 * misses, so a map that is only loaded never pays. Until then map_get may miss it. */
#define map_append(map, ...) MAP_CALL(map_add_unindexed, map, __VA_ARGS__)

/* A lookup in a large map waits for memory twice. A caller that knows its keys ahead can ask for a
 * key's slot early, and a little later for its entry. */
#define map_prefetch(map, wants_entry, ...)                                                        \
    map_fetch(&(map)->raw, (typeof((map)->at->key)[]){__VA_ARGS__}, sizeof(map)->at->key,          \
              (wants_entry) * sizeof *(map)->at)

/* These take any MAP. map_free suits AUTO(map_free); map_clear keeps the storage. */
void map_free(void *map);
void map_clear(void *map);
/* Makes room for that many entries in all. */
#define map_reserve(map, wanted) map_make_room(&(map)->raw, wanted, sizeof *(map)->at)
void map_make_room(struct map *map, size_t wanted, size_t entry_size);
/* Frees the slots of a map that is at rest. It is then as if each entry had been appended. */
void map_drop_index(void *map);

#define MAP_CALL(function, map, ...)                                                               \
    ((typeof((map)->at))function(&(map)->raw, (typeof((map)->at->key)[]){__VA_ARGS__},             \
                                 sizeof(map)->at->key, sizeof *(map)->at))

void *map_add(struct map *map, const void *key, size_t key_size, size_t entry_size);
void *map_add_unindexed(struct map *map, const void *key, size_t key_size, size_t entry_size);

/* Keys are read four bytes at a time, in unrolled loops, which lets them stay in registers. A wider
 * read of members that were just stored one by one would stall the processor. */
static inline uint32_t map_word(const void *key, size_t at) {
    uint32_t word;
    memcpy(&word, (const char *)key + at, sizeof word);
    return word;
}

static inline __attribute__((always_inline)) uint32_t map_hash(const void *key, size_t key_size) {
    uint64_t hash = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < key_size; at += 8) {
        uint64_t high = at + 4 < key_size ? map_word(key, at + 4) : 0;
        hash = (hash ^ (high << 32 | map_word(key, at))) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return (uint32_t)(hash * 0xd6e8feb86659fd93 >> 32);
}

static inline __attribute__((always_inline)) bool map_same_key(const void *a, const void *b,
                                                               size_t key_size) {
    uint32_t difference = 0;
#pragma GCC unroll 8
    for (size_t at = 0; at < key_size; at += 4)
        difference |= map_word(a, at) ^ map_word(b, at);
    return !difference;
}

static inline __attribute__((always_inline)) void *map_find(const struct map *map, const void *key,
                                                            size_t key_size, size_t entry_size) {
    if (!map->indexed)
        return NULL;
    uint32_t hash = map_hash(key, key_size);
    for (size_t at = hash & map->mask; map->slots[at]; at = (at + 1) & map->mask) {
        char *entry = (char *)map->entries + ((uint32_t)map->slots[at] - 1) * entry_size;
        if (map->slots[at] >> 32 == hash && map_same_key(entry, key, key_size))
            return entry;
    }
    return NULL;
}

static inline __attribute__((always_inline)) void *
map_find_or_add(struct map *map, const void *key, size_t key_size, size_t entry_size) {
    void *entry = map_find(map, key, key_size, entry_size);
    return entry ? entry : map_add(map, key, key_size, entry_size);
}

static inline __attribute__((always_inline)) void map_fetch(const struct map *map, const void *key,
                                                            size_t key_size, size_t entry_size) {
    const uint64_t *slot = map->indexed ? &map->slots[map_hash(key, key_size) & map->mask] : NULL;
    if (slot && entry_size && *slot)
        prefetch((char *)map->entries + ((uint32_t)*slot - 1) * entry_size);
    else
        prefetch(slot);
}
