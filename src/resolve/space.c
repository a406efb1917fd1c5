#include "resolve/space.h"

#include <stdatomic.h>

struct layout {
    VEC(struct mapping) mappings; /* sorted, and apart */
    uint32_t version;
    size_t users;
};

struct space {
    struct layout *layout;
};

static uint32_t new_version(void) {
    static _Atomic uint32_t last;
    return last++ % UINT32_MAX + 1;
}

static struct layout *layout_create(void) {
    struct layout *layout = xcalloc(1, sizeof *layout);
    layout->version = new_version();
    layout->users = 1;
    return layout;
}

struct space *space_create(void) {
    return xmemdup(&(struct space){layout_create()}, sizeof(struct space));
}

struct space *space_copy(struct space *space) {
    space->layout->users++;
    return xmemdup(space, sizeof *space);
}

void space_destroy(struct space *space) {
    if (space && !--space->layout->users) {
        vec_free(&space->layout->mappings);
        free(space->layout);
    }
    free(space);
}

static struct layout *unshare_layout(struct space *space) {
    struct layout *shared = space->layout;
    if (shared->users > 1) {
        shared->users--;
        space->layout = layout_create();
        vec_each (mapping, &shared->mappings)
            vec_push(&space->layout->mappings, *mapping);
    }
    return space->layout;
}

/* The index of the first mapping that ends after `addr`. */
static size_t first_ending_after(const struct layout *layout, uint64_t addr) {
    size_t low = 0, high = layout->mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (layout->mappings.at[middle].end > addr)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct mapping *space_find(const struct space *space, uint64_t runtime_addr) {
    const struct layout *layout = space->layout;
    size_t at = first_ending_after(layout, runtime_addr);
    bool found = at < layout->mappings.count && layout->mappings.at[at].start <= runtime_addr;
    return found ? &layout->mappings.at[at] : NULL;
}

uint32_t space_version(const struct space *space) {
    return space->layout->version;
}

uint64_t space_end(const struct space *space) {
    return space->layout->mappings.count ? vec_last(&space->layout->mappings)->end : 0;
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

/* Puts `count` pieces in place of the mappings from `first` up to `last`. */
static void replace(struct layout *layout, size_t first, size_t last, const struct mapping *pieces,
                    size_t count) {
    size_t after = layout->mappings.count - last;
    vec_reserve(&layout->mappings, first + count + after + 1);
    struct mapping *all = layout->mappings.at;
    memmove(all + first + count, all + last, after * sizeof *all);
    memcpy(all + first, pieces, count * sizeof *all);
    layout->mappings.count = first + count + after;
}

void space_map(struct space *space, const struct perf_mmap *mmap, struct mapped_image *image) {
    struct mapping added = {.start = mmap->start, .image = image};
    added.end = mmap->start + MIN(mmap->size, UINT64_MAX - mmap->start);
    added.bias = image ? mapped_image_bias(image, mmap) : 0;
    const struct mapping *known = space_find(space, added.start);
    if (added.start == added.end || (known && known->end >= added.end && same_code(known, &added)))
        return;

    struct layout *layout = unshare_layout(space);
    const struct mapping *all = layout->mappings.at;
    size_t first = first_ending_after(layout, added.start ? added.start - 1 : 0), last = first;
    for (; last < layout->mappings.count && all[last].start <= added.end; last++) {
        bool overlaps = all[last].start < added.end && all[last].end > added.start;
        if (overlaps && !same_code(&all[last], &added))
            layout->version = new_version();
    }
    struct mapping pieces[3], before = {0}, after = {0};
    if (first < last) {
        before = all[first];
        before.end = added.start;
        after = all[last - 1];
        after.start = added.end;
    }
    size_t count = 0;
    add_piece(pieces, &count, before);
    add_piece(pieces, &count, added);
    add_piece(pieces, &count, after);
    replace(layout, first, last, pieces, count);
}
