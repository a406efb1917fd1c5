/* One run of counting, from the command line's wishes to readings: what `stat` and `ocount` do. */
#pragma once
#include "recorder/counters.h"
#include "recorder/target_options.h"

struct counting_options {
    struct target_options target;
    text_list events;
    const char *cpus; /* a list; NULL for all */
    enum count_split split;
    uint64_t interval_ns; /* 0 for one reading, at the end */
};

struct reading_row {
    int32_t who; /* the CPU or tid; -1 without a split */
    const char *thread_name;
    const struct event_request *event;
    uint32_t order;       /* of the event */
    double count;         /* scaled for multiplexing; NaN if it was never on a counter */
    double counted_share; /* of the time, from 0 to 1 */
};

/* Rows are ordered by `who`, then as the events were named. */
struct reading {
    uint64_t start_ns, end_ns; /* since the counting began */
    VEC(struct reading_row) rows;
    owned_text_list notes;
};

struct reading_consumer {
    /* The reading is borrowed. With intervals, each holds only its own counts. */
    void (*take)(struct reading_consumer *consumer, const struct reading *reading);
};

/* `*interrupted` says whether sonde was told to end. */
MUST_CHECK struct error *counting_run(const struct counting_options *options,
                                      const text_list *command, struct reading_consumer *consumer,
                                      int *exit_status, bool *interrupted);
