/* The two ends of a stream of records. Producers (the resolver, the importers) push batches into
 * a sink while their dictionary grows. Analyses pull from a source, whose dictionary is complete
 * before the first record and which can be read any number of times. */
#pragma once
#include "base/error.h"
#include "model/dict.h"
#include "model/record.h"

struct sink {
    /* Every id in the batch is already in the dictionary. The batch is borrowed. */
    struct error *(*add)(struct sink *sink, const struct batch *batch);
};

/* What a reader needs. It is a hint: a source may give more. */
struct query {
    uint32_t kinds;
    uint64_t from_ns, to_ns;
    /* Samples that differ only in time and CPU may be summed into one, which then has neither. */
    bool fold;
};

struct source {
    struct dict *dict; /* owned; has at least one origin */
    /* Starts again from the first record. Only one pass runs at a time. */
    struct error *(*start)(struct source *source, const struct query *query);
    /* Lends the next batch until the next call; NULL at the end. The records of different origins
     * may come one origin after another, so keep state per thread, or per origin and CPU. */
    struct error *(*next)(struct source *source, const struct batch **ret);
    void (*destroy)(struct source *source);
};
