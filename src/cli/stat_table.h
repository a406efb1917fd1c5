/* Readings as a table: each count with its spread over repeats, and the ratio that it suggests. */
#pragma once
#include "analysis/table/table.h"
#include "recorder/counting.h"

/* A mean and its spread, by Welford's running sums. */
struct spread {
    double count, mean, squares;
};

struct stat_entry {
    struct {
        int32_t who;
        uint32_t order;
    } key;
    const char *event, *thread_name;
    struct perf_event_attr attr;
    double scale; /* 0 for an event that sysfs gives no scale or unit */
    const char *unit;
    struct spread count, counted_share;
};

/* The mean of one reading or of several repeats. All zeroes is empty. */
struct stat_means {
    MAP(struct stat_entry) entries;
    struct spread seconds;
    struct strtab strings;
};

void stat_means_deinit(struct stat_means *means);
void stat_means_add(struct stat_means *means, const struct reading *reading);
/* The standard deviation as a percentage of the mean; NaN for fewer than two values. */
double spread_percent(const struct spread *spread);

struct stat_layout {
    enum count_split split;
    bool has_intervals, has_repeats;
};

void stat_table_columns(struct stat_layout layout, struct table *table);
/* `time_s` is the end of the interval. */
void stat_table_rows(const struct stat_means *means, struct stat_layout layout, double time_s,
                     struct table *table);
