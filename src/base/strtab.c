#include "base/strtab.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void strtab_deinit(struct strtab *table) {
    vec_each (entry, &table->entries)
        free(entry->text);
    map_free(&table->entries);
}

uint32_t strtab_add_bytes(struct strtab *table, const char *text, size_t length) {
    length = length ? strnlen(text, length) : 0;
    if (!length)
        return 0;
    XXH128_hash_t hash = XXH3_128bits(text, length);
    struct strtab_entry *entry = map_put(&table->entries, hash.low64, hash.high64);
    if (!entry->text)
        entry->text = xstrndup(text, length);
    return map_index(&table->entries, entry) + 1;
}

uint32_t strtab_add(struct strtab *table, const char *text) {
    return text ? strtab_add_bytes(table, text, strlen(text)) : 0;
}
