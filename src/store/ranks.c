#include "store/ranks.h"

#include "base/buffer.h"

enum {
    RANGES_SHOWN = 12,
};

static int compare_ranks(const void *a, const void *b) {
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

char *ranks_describe_missing(const struct dict *dict) {
    const struct origin *first = &dict->origins.at[0];
    AUTO(vec_free) u32_list ranks = {0};
    vec_each (origin, &dict->origins) {
        if (origin->job != first->job || origin->rank_count != first->rank_count ||
            (uint32_t)origin->rank >= origin->rank_count)
            return NULL;
        vec_push(&ranks, (uint32_t)origin->rank);
    }
    vec_push(&ranks, first->rank_count);
    vec_sort(&ranks, compare_ranks);

    AUTO(buffer_deinit) struct buffer list = {0};
    uint32_t expected = 0, missing = 0, ranges = 0;
    vec_each (rank, &ranks) {
        uint32_t gap = *rank > expected ? *rank - expected : 0;
        if (gap && ++ranges <= RANGES_SHOWN) {
            buffer_printf(&list, "%s%u", missing ? ", " : "", expected);
            if (gap > 1)
                buffer_printf(&list, "-%u", *rank - 1);
        }
        missing += gap;
        expected = *rank + 1;
    }
    if (!missing)
        return NULL;
    return xasprintf("%s %s%s %s missing: the figures cover %u of %u ranks",
                     missing > 1 ? "ranks" : "rank", buffer_string(&list),
                     ranges > RANGES_SHOWN ? " and others" : "", missing > 1 ? "are" : "is",
                     first->rank_count - missing, first->rank_count);
}

void ranks_warn_of_missing(struct dict *dict) {
    AUTO_FREE char *text = ranks_describe_missing(dict);
    if (text)
        dict_warn(dict, "%s", text);
}

struct known_origin {
    struct {
        uint64_t start_realtime_ns;
        string_id host;
        int32_t rank;
    } key;
};

void ranks_warn_of_repeats(struct dict *dict) {
    AUTO(map_free) MAP(struct known_origin) known = {0};
    vec_each (origin, &dict->origins) {
        if (origin->rank == NO_RANK || !origin->start_realtime_ns)
            continue;
        if (map_get(&known, origin->start_realtime_ns, origin->host, origin->rank)) {
            dict_warn(dict, "rank %d is in more than one input, and counts each time",
                      origin->rank);
            return;
        }
        map_put(&known, origin->start_realtime_ns, origin->host, origin->rank);
    }
}
