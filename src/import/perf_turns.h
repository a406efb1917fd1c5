/* How long the events of a perf.data file had a counter, where they took turns on too few.
 *
 * The file says so only if perf was asked: with `--running-time` in the samples of an `:S` event,
 * and with `-s` in a record for each thread that ends, but for the command's first. */
#pragma once
#include "import/perf_meta.h"

/* The last reading of a counter. A thread that is followed has one counter on each CPU. */
struct perf_turn_reading {
    struct {
        uint64_t id, tid;
    } key;
    uint32_t attr;
    uint64_t enabled_ns, running_ns;
    uint64_t samples; /* that read it; 0 if the reading is final */
};

/* Samples that read no counter. */
struct perf_turn_samples {
    struct {
        uint32_t attr;
        int32_t tid;
    } key;
    uint64_t count;
};

/* Starts as zeroes but for `meta`. */
struct perf_turns {
    const struct perf_meta *meta;
    MAP(struct perf_turn_reading) readings;
    MAP(struct perf_turn_samples) samples;
};

void perf_turns_deinit(struct perf_turns *turns);

static inline bool perf_turns_are_in(const struct perf_record *record) {
    const uint64_t needed =
        PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
    return (record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_READ) &&
           (record->sample.read_format & needed) == needed;
}

/* For each record of which perf_turns_are_in holds, in time order. */
void perf_turns_add(struct perf_turns *turns, const struct perf_record *record);
/* Sets the times of the attribute's event, if the readings speak for nearly all of its samples. */
void perf_turns_describe(const struct perf_turns *turns, uint32_t attr, struct event *event);
