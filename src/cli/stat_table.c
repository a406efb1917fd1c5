#include "cli/stat_table.h"

#include <math.h>

#include "analysis/table/units.h"
#include "base/clock.h"
#include "base/text.h"
#include "capture/events/event_names.h"

enum {
    FEW_EVENTS = 10 /* a mean of fewer is shown with its fraction */
};

static void spread_add(struct spread *spread, double value) {
    if (isnan(value))
        return;
    double step = value - spread->mean;
    spread->mean += step / ++spread->count;
    spread->squares += step * (value - spread->mean);
}

static double mean_of(const struct spread *spread) {
    return spread->count > 0 ? spread->mean : NAN;
}

double spread_percent(const struct spread *spread) {
    if (spread->count < 2)
        return NAN;
    return spread->mean > 0 ? 100 * sqrt(spread->squares / (spread->count - 1)) / spread->mean : 0;
}

void stat_means_deinit(struct stat_means *means) {
    map_free(&means->entries);
    strtab_deinit(&means->strings);
}

void stat_means_add(struct stat_means *means, const struct reading *reading) {
    spread_add(&means->seconds, clock_seconds(reading->end_ns - reading->start_ns));
    vec_each (row, &reading->rows) {
        struct stat_entry *entry = map_put(&means->entries, row->who, row->order);
        entry->event = strtab_keep(&means->strings, row->event->name);
        entry->thread_name = strtab_keep(&means->strings, row->thread_name);
        entry->attr = row->event->attr;
        entry->scale = row->event->scale;
        entry->unit = strtab_keep(&means->strings, row->event->unit);
        spread_add(&entry->count, row->count);
        spread_add(&entry->counted_share, row->counted_share);
    }
}

/* An event's kind, without the PMU that a hybrid processor adds. */
#define EVENT(type, config) ((uint64_t)(type) << 32 | (uint32_t)(config))
#define HARDWARE(id) EVENT(PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id)
#define CLOCK EVENT(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK)
#define CACHE_MISS (PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

struct ratio {
    uint64_t above, below;
    double factor;
    const char *unit;
};

static const struct ratio ratios[] = {
    {HARDWARE(CPU_CYCLES), CLOCK, 1, "GHz"},
    {HARDWARE(INSTRUCTIONS), HARDWARE(CPU_CYCLES), 1, "per cycle"},
    {HARDWARE(BRANCH_MISSES), HARDWARE(BRANCH_INSTRUCTIONS), 100, "% of branches"},
    {HARDWARE(CACHE_MISSES), HARDWARE(CACHE_REFERENCES), 100, "% of references"},
    {HARDWARE(STALLED_CYCLES_FRONTEND), HARDWARE(CPU_CYCLES), 100, "% of cycles"},
    {HARDWARE(STALLED_CYCLES_BACKEND), HARDWARE(CPU_CYCLES), 100, "% of cycles"},
};

static uint64_t kind_of(const struct perf_event_attr *attr) {
    return event_is_clock(attr) ? CLOCK : EVENT(attr->type, attr->config);
}

/* The count of that kind for the same CPU or thread and, unless it is a clock, the same levels. */
static double partner_count(const struct stat_means *means, const struct stat_entry *entry,
                            uint64_t kind) {
    const struct stat_entry *other = entry, *end = means->entries.at + means->entries.count;
    while (other > means->entries.at && other[-1].key.who == entry->key.who)
        other--;
    for (; other < end && other->key.who == entry->key.who; other++)
        if (kind_of(&other->attr) == kind &&
            (kind == CLOCK || (other->attr.exclude_kernel == entry->attr.exclude_kernel &&
                               other->attr.exclude_user == entry->attr.exclude_user)))
            return mean_of(&other->count);
    return NAN;
}

static struct ratio choose_ratio(const struct stat_means *means, const struct stat_entry *entry) {
    uint64_t kind = kind_of(&entry->attr);
    struct ratio chosen = {kind, CLOCK, 1e9, "per CPU second"}, special = chosen;
    if (entry->attr.type == PERF_TYPE_HW_CACHE && kind & CACHE_MISS)
        special = (struct ratio){kind, kind & ~(uint64_t)CACHE_MISS, 100, "% of accesses"};
    for (size_t i = 0; i < COUNT_OF(ratios); i++)
        if (ratios[i].above == kind)
            special = ratios[i];
    /* Cycles at only some levels, over all of the time, are no clock speed. */
    bool misleads =
        kind == HARDWARE(CPU_CYCLES) && (entry->attr.exclude_kernel || entry->attr.exclude_user);
    return !misleads && partner_count(means, entry, special.below) > 0 ? special : chosen;
}

static void add_ratio(const struct stat_means *means, const struct stat_entry *entry,
                      struct table *table) {
    struct ratio ratio = {.factor = 1e-9, .unit = "CPUs busy"};
    double below = means->seconds.mean;
    AUTO_FREE char *per_second = entry->scale ? xasprintf("%s per second", entry->unit) : NULL;
    if (per_second) {
        ratio = (struct ratio){.factor = entry->scale, .unit = per_second};
    } else if (!event_is_clock(&entry->attr)) {
        ratio = choose_ratio(means, entry);
        below = partner_count(means, entry, ratio.below);
    }
    double value = ratio.factor * mean_of(&entry->count) / below;
    table_real(table, value);
    if (!isfinite(value))
        table_text(table, "");
    else if (per_second ? value >= 1000 : ratio.factor > 100)
        table_text(table, units_count(value).text);
    else
        table_printf(table, "%.2f", value);
    table_text(table, isfinite(value) ? ratio.unit : NULL);
}

void stat_table_columns(struct stat_layout layout, struct table *table) {
    if (layout.has_intervals)
        table_column(table, "time_s", .title = "time(s)", .type = COLUMN_SECONDS);
    if (layout.split != SPLIT_NONE)
        table_column(table, layout.split == SPLIT_CPUS ? "cpu" : "tid", .type = COLUMN_INT);
    if (layout.split == SPLIT_THREADS)
        table_column(table, "comm", .title = "thread");
    table_column(table, "event");
    table_column(table, "count", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, "unit", .flags = COLUMN_DATA_ONLY);
    table_column(table, "shown", .title = "count", .flags = COLUMN_TEXT_ONLY | COLUMN_RIGHT);
    if (layout.has_repeats)
        table_column(table, "spread_percent", .title = "+-%", .type = COLUMN_PERCENT);
    table_column(table, "ratio", .type = COLUMN_REAL, .flags = COLUMN_DATA_ONLY);
    table_column(table, "shown_ratio", .title = "ratio", .flags = COLUMN_TEXT_ONLY | COLUMN_RIGHT);
    table_column(table, "ratio_unit", .title = "", .flags = COLUMN_QUIET);
    table_column(table, "counted_percent", .type = COLUMN_PERCENT, .flags = COLUMN_DATA_ONLY);
    table_column(table, "scaled", .title = "", .flags = COLUMN_TEXT_ONLY);
    table_column(table, "value", .type = COLUMN_REAL, .flags = COLUMN_DATA_ONLY);
    table_column(table, "value_unit", .flags = COLUMN_DATA_ONLY);
}

static void add_count(const struct stat_entry *entry, struct table *table) {
    double count = mean_of(&entry->count);
    bool is_clock = event_is_clock(&entry->attr);
    AUTO_FREE char *digits = text_grouped_digits(isnan(count) ? 0 : (uint64_t)llround(count));
    if (isnan(count))
        table_null(table);
    else
        table_int(table, llround(count));
    table_text(table, is_clock ? "ns" : "events");
    if (isnan(count))
        table_text(table, "not counted");
    else if (entry->scale)
        table_printf(table, "%.2f %s", count * entry->scale, entry->unit);
    else if (is_clock)
        table_printf(table, "%.2f ms", count / (double)NS_PER_MS);
    else if (entry->count.count > 1 && count < FEW_EVENTS && count != round(count))
        table_printf(table, "%.2f", count);
    else
        table_text(table, digits);
}

void stat_table_rows(const struct stat_means *means, struct stat_layout layout, double time_s,
                     struct table *table) {
    vec_each (entry, &means->entries) {
        table_row(table, 0);
        if (layout.has_intervals)
            table_real(table, time_s);
        if (layout.split != SPLIT_NONE)
            table_int(table, entry->key.who);
        if (layout.split == SPLIT_THREADS)
            table_text(table, entry->thread_name);
        table_text(table, entry->event);
        add_count(entry, table);
        if (layout.has_repeats)
            table_real(table, spread_percent(&entry->count));
        add_ratio(means, entry, table);
        double percent = 100 * entry->counted_share.mean;
        table_real(table, percent);
        if (percent > 0 && percent < 100)
            table_printf(table, "scaled from %.0f %% of the time", percent);
        else
            table_text(table, "");
        table_real(table, entry->scale ? entry->scale * mean_of(&entry->count) : NAN);
        table_text(table, entry->scale ? entry->unit : NULL);
    }
}
