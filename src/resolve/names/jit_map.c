#include "resolve/names/jit_map.h"

#include <ctype.h>

#include "base/text.h"

enum {
    BITS_PER_LEVEL = 4,
    FIRST_LEVEL = 2,
    LAST_LEVEL = 10,
    LINE_LIMIT = 4096
};

void jit_map_deinit(struct jit_map *map) {
    vec_each (block, &map->blocks)
        vec_free(&block->entries);
    map_free(&map->blocks);
    vec_free(&map->entries);
    strtab_deinit(&map->names);
    *map = (struct jit_map){0};
}

static uint64_t block_number(uint64_t addr, uint64_t level) {
    return addr >> level * BITS_PER_LEVEL;
}

/* An entry goes to the first level whose blocks are larger than it, so it touches two at most. */
static void add_entry(struct jit_map *map, struct jit_entry entry) {
    uint64_t level = FIRST_LEVEL;
    while (block_number(entry.size, level))
        level++;
    uint64_t last = block_number(entry.start + entry.size - 1, level);
    for (uint64_t number = block_number(entry.start, level); number <= last; number++) {
        struct jit_block *block = map_put(&map->blocks, number, level);
        vec_push(&block->entries, (uint32_t)map->entries.count);
    }
    map->levels |= 1U << level;
    vec_push(&map->entries, entry);
}

static void parse_line(struct jit_map *map, char *line) {
    char *end;
    struct jit_entry entry = {.start = strtoull(line, &end, 16)};
    if (!isblank((unsigned char)*end))
        return;
    entry.size = strtoull(end, &end, 16);
    if (!isblank((unsigned char)*end) || entry.start + entry.size <= entry.start ||
        block_number(entry.size, LAST_LEVEL))
        return;
    entry.name = strtab_keep(&map->names, text_trim(end));
    if (*entry.name)
        add_entry(map, entry);
}

size_t jit_map_parse(struct jit_map *map, const char *text, size_t size) {
    size_t done = 0;
    for (const char *end; done < size && (end = memchr(text + done, '\n', size - done));) {
        char line[LINE_LIMIT];
        size_t length = MIN((size_t)(end - text) - done, sizeof line - 1);
        memcpy(line, text + done, length);
        line[length] = '\0';
        parse_line(map, text_starts_with(line, "\xef\xbb\xbf") ? line + 3 : line);
        done = (size_t)(end - text) + 1;
    }
    return done;
}

const struct jit_entry *jit_map_find(const struct jit_map *map, uint64_t addr) {
    const struct jit_entry *latest = NULL;
    for (uint64_t level = FIRST_LEVEL; map->levels >> level; level++) {
        const struct jit_block *block = map_get(&map->blocks, block_number(addr, level), level);
        for (size_t i = block ? block->entries.count : 0; i--;) {
            const struct jit_entry *entry = &map->entries.at[block->entries.at[i]];
            if (addr - entry->start < entry->size) {
                latest = !latest || entry > latest ? entry : latest;
                break;
            }
        }
    }
    return latest;
}
