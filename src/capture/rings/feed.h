/* Samples that come from somewhere else than the kernel's rings. The drain puts them in time order
 * among the kernel's records, and never drops them. */
#pragma once
#include "perfabi/record.h"

struct feed_sink {
    /* The sample's cursors point into `bytes`, and its stack, if it has one, comes last. */
    void (*add)(struct feed_sink *sink, struct perf_record *sample, const void *bytes, size_t size);
};

struct drain_feed {
    int fd; /* readable when it should be read soon; or -1 */
    /* Called on the drain's thread, after each reading of the rings. While `is_crowded`, the reader
     * is behind, and the feed should slow down. May be NULL. */
    void (*read)(struct drain_feed *feed, struct feed_sink *sink, bool is_crowded);
    /* Is shown each of the kernel's records as it leaves its ring, under the drain's lock. May be
     * NULL. */
    void (*follow)(struct drain_feed *feed, const struct perf_record *record);
};

typedef VEC(struct drain_feed *) drain_feeds;
