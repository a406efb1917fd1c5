#include "resolve/names/jit_map.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/text.h"

/* How long code may run before a record that has an exact time announces it. */
#define ANNOUNCING_NS NS_PER_S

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
void jit_map_add(struct jit_map *map, struct jit_entry entry) {
    if (!*entry.name || entry.start + entry.size <= entry.start ||
        block_number(entry.size, LAST_LEVEL))
        return;
    entry.name = strtab_keep(&map->names, entry.name);
    struct jit_period before = map->entries.count ? vec_last(&map->entries)->made : entry.made;
    entry.made.first_ns = MAX(entry.made.first_ns, before.first_ns);
    entry.made.last_ns = MAX(entry.made.last_ns, before.last_ns);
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

static void parse_line(struct jit_map *map, char *line, struct jit_period made) {
    char *end;
    struct jit_entry entry = {.start = strtoull(line, &end, 16), .made = made};
    if (!isblank((unsigned char)*end))
        return;
    entry.size = strtoull(end, &end, 16);
    if (!isblank((unsigned char)*end))
        return;
    entry.name = text_trim(end);
    jit_map_add(map, entry);
}

size_t jit_map_parse(struct jit_map *map, const char *text, size_t size, struct jit_period made) {
    size_t done = 0;
    for (const char *end; done < size && (end = memchr(text + done, '\n', size - done));) {
        char line[LINE_LIMIT];
        size_t length = MIN((size_t)(end - text) - done, sizeof line - 1);
        memcpy(line, text + done, length);
        line[length] = '\0';
        parse_line(map, text_starts_with(line, "\xef\xbb\xbf") ? line + 3 : line, made);
        done = (size_t)(end - text) + 1;
    }
    return done;
}

/* How many entries were certainly made by then, or else how many may have been. */
static size_t count_made(const struct jit_map *map, uint64_t time_ns, bool certainly) {
    size_t low = 0, high = map->entries.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct jit_period *made = &map->entries.at[middle].made;
        if ((certainly ? made->last_ns : made->first_ns) <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many of a block's entries are among the map's first `count`. */
static size_t count_within(const struct jit_block *block, size_t count) {
    size_t low = 0, high = block->entries.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (block->entries.at[middle] < count)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of the entries that cover `addr`: the last of the map's first `count`, or the first of the rest.
 */
static const struct jit_entry *nearest(const struct jit_map *map, uint64_t addr, size_t count,
                                       bool is_before) {
    const struct jit_entry *best = NULL;
    for (uint64_t level = FIRST_LEVEL; map->levels >> level; level++) {
        const struct jit_block *block = map_get(&map->blocks, block_number(addr, level), level);
        if (!block)
            continue;
        for (size_t i = count_within(block, count) - is_before; i < block->entries.count;
             is_before ? i-- : i++) {
            const struct jit_entry *entry = &map->entries.at[block->entries.at[i]];
            if (addr - entry->start < entry->size) {
                best = !best || (entry > best) == is_before ? entry : best;
                break;
            }
        }
    }
    return best;
}

const struct jit_entry *jit_map_find(const struct jit_map *map, uint64_t addr) {
    return nearest(map, addr, map->entries.count, true);
}

/* Whether, from `first` up to the map's first `count`, an entry calls `addr` by another name. */
static bool has_rivals(const struct jit_map *map, uint64_t addr, const struct jit_entry *first,
                       size_t count) {
    for (const struct jit_entry *entry = first;;) {
        size_t next = (size_t)(entry - map->entries.at) + 1;
        entry = next < count ? nearest(map, addr, next, false) : NULL;
        if (!entry || entry >= map->entries.at + count)
            return false;
        if (entry->name != first->name) /* they are interned */
            return true;
    }
}

struct jit_answer jit_map_name(const struct jit_map *map, uint64_t addr, struct jit_period when) {
    const struct jit_entry *first = nearest(map, addr, count_made(map, when.first_ns, true), true);
    first = first ? first : nearest(map, addr, 0, false);
    if (!first)
        return (struct jit_answer){0};
    struct jit_period made = first->made;
    if (made.first_ns <= when.last_ns) {
        bool rivals = has_rivals(map, addr, first, count_made(map, when.last_ns, false));
        return (struct jit_answer){rivals ? NULL : first->name, rivals};
    }
    if (made.first_ns == made.last_ns)
        return (struct jit_answer){made.first_ns - when.last_ns < ANNOUNCING_NS ? first->name
                                                                                : NULL};
    /* Lines that were written together and after the fact describe the code as it was by then. */
    size_t together = count_made(map, made.last_ns, true);
    return (struct jit_answer){nearest(map, addr, together, true)->name,
                               has_rivals(map, addr, first, together)};
}
