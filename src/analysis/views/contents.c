#include "analysis/views/contents.h"

#include <time.h>

#include "analysis/query/heading.h"
#include "analysis/query/scan.h"
#include "base/clock.h"

enum {
    TEXT_ROWS = 20,
};

static void add_known_text(struct table *table, const struct dict *dict, string_id text) {
    table_text(table, text ? dict_text(dict, text) : NULL);
}

static void add_known_int(struct table *table, bool is_known, int64_t value) {
    if (is_known)
        table_int(table, value);
    else
        table_null(table);
}

static void add_date(struct table *table, uint64_t realtime_ns) {
    char text[32];
    struct tm date;
    bool is_known = realtime_ns && gmtime_r(&(time_t){(time_t)(realtime_ns / NS_PER_S)}, &date) &&
                    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &date);
    table_text(table, is_known ? text : NULL);
}

static void add_origin(struct table *table, const struct dict *dict, const struct origin *origin) {
    static const char *const stacks[] = {"none", "fp", "full"};
    table_row(table, 0);
    add_known_int(table, origin->rank != NO_RANK, origin->rank);
    add_known_text(table, dict, origin->host);
    add_date(table, origin->start_realtime_ns);
    table_int(table, (int64_t)(origin->end_ns - origin->start_ns));
    table_int(table, origin->flags & ORIGIN_COMPLETE);
    add_known_int(table, origin->flags & ORIGIN_HAS_STATUS, origin->exit_status);
    table_text(table, stacks[origin->stacks]);
    table_text(table, arch_name(origin->arch));
    const string_id texts[] = {origin->kernel, origin->producer, origin->command,
                               origin->label,  origin->job,      origin->cpu_model};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_known_text(table, dict, texts[i]);
    add_known_int(table, origin->recorder_cpu_ns, (int64_t)origin->recorder_cpu_ns);
    table_int(table, (origin->flags & ORIGIN_POOLED) != 0);
}

static void describe_origins(const struct dict *dict, struct table *table) {
    static const struct column columns[] = {
        {"rank", .type = COLUMN_INT},
        {"host"},
        {"started"},
        {"duration_ns", .title = "duration", .type = COLUMN_NANOSECONDS},
        {"complete", .type = COLUMN_BOOL},
        {"exit_status", .title = "status", .type = COLUMN_INT},
        {"stacks"},
        {"arch", .flags = COLUMN_OPTIONAL},
        {"kernel", .flags = COLUMN_OPTIONAL},
        {"producer", .flags = COLUMN_OPTIONAL},
        {"command", .flags = COLUMN_DATA_ONLY},
        {"label", .flags = COLUMN_DATA_ONLY},
        {"job", .flags = COLUMN_DATA_ONLY},
        {"cpu_model", .flags = COLUMN_DATA_ONLY},
        {"recorder_cpu_ns", .type = COLUMN_NANOSECONDS, .flags = COLUMN_DATA_ONLY},
        {"pooled", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY},
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_add_column(table, columns[i]);
    table->text_limit = TEXT_ROWS;
    vec_each (origin, &dict->origins)
        add_origin(table, dict, origin);
}

static struct error *count_contents(struct run *run, struct table *table) {
    const struct dict *dict = run->dict;
    uint64_t records[RECORD_KIND_COUNT] = {0};
    struct scan scan = scan_begin(run, KINDS_ALL, SCAN_UNFILTERED | SCAN_FOLD);
    scan_each (record, &scan)
        records[record->kind] += record->kind == RECORD_SAMPLE ? record->count : 1;
    TRY(scan_end(&scan));
    const struct {
        const char *key;
        uint64_t count;
    } counts[] = {
        {"samples", records[RECORD_SAMPLE]},
        {"switches", records[RECORD_SWITCH_IN] + records[RECORD_SWITCH_OUT]},
        {"wakeups", records[RECORD_WAKEUP]},
        {"hits", records[RECORD_HIT]},
        {"processes", dict->processes.count - 1},
        {"threads", dict->threads.count - 1},
        {"symbols", dict->symbols.count - 1 - SYMBOL_TRUNCATED},
        {"addresses", dict->frames.count - 1 - FRAME_TRUNCATED},
        {"source_lines", dict->locations.count - 1},
        {"kept_functions", dict->codes.count},
    };
    table->is_record = true;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        table_column(table, counts[i].key, .type = COLUMN_INT);
    table_row(table, 0);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        table_int(table, (int64_t)counts[i].count);
    return NULL;
}

static void describe_counters(const struct dict *dict, struct table *table) {
    table_column(table, "name");
    table_column(table, "value", .type = COLUMN_INT);
    table_column(table, "meaning");
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (!dict->counters[counter])
            continue;
        table_row(table, 0);
        table_text(table, counter_name(counter));
        table_int(table, (int64_t)dict->counters[counter]);
        table_text(table, counter_meaning(counter));
    }
}

static void describe_images(const struct dict *dict, struct table *table) {
    table_column(table, "image");
    table_column(table, "build_id", .title = "build id");
    table_column(table, "path", .flags = COLUMN_OPTIONAL);
    for (image_id image = 1; image < dict->images.count; image++) {
        table_row(table, 0);
        table_text(table, dict_image_name(dict, image));
        add_known_text(table, dict, dict->images.at[image].build_id);
        add_known_text(table, dict, dict->images.at[image].path);
    }
}

struct error *contents_describe(struct run *run, struct report *report) {
    TRY(heading_describe_run(report, run, false));
    describe_origins(run->dict, report_add_table(report, "rows", "Recorders"));
    TRY(count_contents(run, report_add_table(report, "contents", "Contents")));
    describe_counters(run->dict, report_add_table(report, "counters", "Counters"));
    describe_images(run->dict, report_add_table(report, "images", "Images"));
    return NULL;
}
