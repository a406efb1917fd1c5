#include "resolve/tasks/space.h"

#include <stdatomic.h>

enum {
    FIRST_CAPACITY = 8
};

/* The mappings are sorted and apart. The array's spare room lies where the last change was, so
 * that mapping upwards and mapping downwards are both cheap. */
struct layout {
    struct mapping *slots;
    size_t count, capacity;
    size_t gap; /* how many mappings come before the spare room */
    uint32_t version;
    bool shares_version; /* with another layout, which differs only in code made at run time */
    size_t users;
    uint64_t files_mapped;
};

struct space {
    struct layout *layout;
    struct space_part part;
};

static const struct mapping *mapping_at(const struct layout *layout, size_t index) {
    return &layout->slots[index +
                          ((layout->capacity - layout->count) & -(size_t)(index >= layout->gap))];
}

static uint32_t new_version(void) {
    static _Atomic uint32_t last;
    return last++ % UINT32_MAX + 1;
}

struct space *space_create(void) {
    struct layout layout = {.capacity = FIRST_CAPACITY, .version = new_version(), .users = 1};
    layout.slots = xcalloc(layout.capacity, sizeof *layout.slots);
    return xmemdup(&(struct space){xmemdup(&layout, sizeof layout)}, sizeof(struct space));
}

struct space *space_copy(struct space *space) {
    space->layout->users++;
    return xmemdup(&(struct space){space->layout}, sizeof *space);
}

void space_destroy(struct space *space) {
    if (space && space->part.value)
        space->part.destroy(space->part.value);
    if (space && !--space->layout->users) {
        free(space->layout->slots);
        free(space->layout);
    }
    free(space);
}

static struct layout *unshare_layout(struct space *space) {
    struct layout *shared = space->layout;
    if (shared->users > 1) {
        shared->users--;
        shared->shares_version = true;
        space->layout = xmemdup(shared, sizeof *shared);
        space->layout->slots = xmemdup(shared->slots, shared->capacity * sizeof *shared->slots);
        space->layout->users = 1;
    }
    return space->layout;
}

/* The index of the first mapping that ends after `addr`. */
static size_t first_ending_after(const struct layout *layout, uint64_t addr) {
    size_t low = 0;
    /* The steps depend only on the count, so the processor has no branch to guess. */
    for (size_t count = layout->count, half; count; count = half) {
        half = count / 2;
        low += (count - half) & -(size_t)(mapping_at(layout, low + half)->end <= addr);
    }
    return low;
}

const struct mapping *space_next(const struct space *space, uint64_t runtime_addr) {
    const struct layout *layout = space->layout;
    size_t at = first_ending_after(layout, runtime_addr);
    return at < layout->count ? mapping_at(layout, at) : NULL;
}

const struct mapping *space_find(const struct space *space, uint64_t runtime_addr) {
    const struct mapping *mapping = space_next(space, runtime_addr);
    return mapping && mapping->start <= runtime_addr ? mapping : NULL;
}

uint32_t space_place_of(const struct space *space, const struct mapping *mapping) {
    const struct layout *layout = space->layout;
    size_t slot = (size_t)(mapping - layout->slots);
    return (uint32_t)(slot < layout->gap ? slot : slot - (layout->capacity - layout->count));
}

bool space_still_has(const struct space *space, uint32_t place, const struct mapping *copy) {
    return place < space->layout->count &&
           !memcmp(mapping_at(space->layout, place), copy, sizeof *copy);
}

uint32_t space_version(const struct space *space) {
    return space->layout->version;
}

uint64_t space_files_mapped(const struct space *space) {
    return space->layout->files_mapped;
}

struct space_part *space_part(struct space *space) {
    return &space->part;
}

uint64_t space_end(const struct space *space) {
    const struct layout *layout = space->layout;
    return layout->count ? mapping_at(layout, layout->count - 1)->end : 0;
}

static bool same_code(const struct mapping *a, const struct mapping *b) {
    return a->image == b->image && a->bias == b->bias;
}

/* Appends a piece unless it is empty. Joining neighbours keeps a JIT's many mappings few. */
static void add_piece(struct mapping *pieces, size_t *count, struct mapping piece) {
    if (!piece.image || piece.start >= piece.end)
        return;
    if (*count && pieces[*count - 1].end == piece.start && same_code(&pieces[*count - 1], &piece))
        pieces[*count - 1].end = piece.end;
    else
        pieces[(*count)++] = piece;
}

static void move_gap(struct layout *layout, size_t gap) {
    struct mapping *low = layout->slots, *high = low + layout->capacity - layout->count;
    size_t first = MIN(gap, layout->gap), size = (MAX(gap, layout->gap) - first) * sizeof *low;
    if (gap < layout->gap)
        memmove(high + first, low + first, size);
    else
        memmove(low + first, high + first, size);
    layout->gap = gap;
}

/* Puts `count` pieces in place of the mappings from `first` up to `last`. */
static void replace(struct layout *layout, size_t first, size_t last, const struct mapping *pieces,
                    size_t count) {
    if (layout->count + count > layout->capacity) {
        move_gap(layout, layout->count);
        layout->capacity *= 2;
        layout->slots = xreallocarray(layout->slots, layout->capacity, sizeof *layout->slots);
    }
    move_gap(layout, last);
    memcpy(layout->slots + first, pieces, count * sizeof *pieces);
    layout->gap = first + count;
    layout->count = layout->count - (last - first) + count;
}

struct space *space_adopt(const struct space *space, struct images *images, struct images *from,
                          int32_t pid) {
    struct space *copy = space_create();
    for (size_t i = 0; i < space->layout->count; i++) {
        struct mapping mapping = *mapping_at(space->layout, i);
        mapping.image = images_adopt(images, from, pid, mapping.image);
        replace(copy->layout, i, i, &mapping, 1);
    }
    copy->layout->files_mapped = space->layout->files_mapped;
    return copy;
}

void space_map(struct space *space, const struct perf_mmap *mmap, struct mapped_image *image) {
    struct mapping added = {.start = mmap->start, .image = image};
    added.end = mmap->start + MIN(mmap->size, UINT64_MAX - mmap->start);
    added.bias = image ? mapped_image_bias(image, mmap) : 0;
    const struct mapping *known = space_find(space, added.start);
    if (added.start == added.end || (known && known->end >= added.end && same_code(known, &added)))
        return;

    struct layout *layout = unshare_layout(space);
    bool is_file = image && !mapped_image_is_anonymous(image);
    bool parts_ways = layout->shares_version && is_file;
    layout->files_mapped += is_file;
    size_t first = first_ending_after(layout, added.start ? added.start - 1 : 0), last = first;
    for (; last < layout->count && mapping_at(layout, last)->start <= added.end; last++) {
        const struct mapping *old = mapping_at(layout, last);
        parts_ways |= old->start < added.end && old->end > added.start && !same_code(old, &added);
    }
    if (parts_ways) {
        layout->version = new_version();
        layout->shares_version = false;
    }
    struct mapping pieces[3], before = {0}, after = {0};
    if (first < last) {
        before = *mapping_at(layout, first);
        before.end = added.start;
        after = *mapping_at(layout, last - 1);
        after.start = added.end;
    }
    size_t count = 0;
    add_piece(pieces, &count, before);
    add_piece(pieces, &count, added);
    add_piece(pieces, &count, after);
    replace(layout, first, last, pieces, count);
}
