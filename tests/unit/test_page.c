/* The bounded parts of the HTML page must lose no weight, however small their bounds. */
#include "analysis/query/scan.h"
#include "base/clock.h"
#include "html/page.h"
#include "support/check.h"
#include "support/fake_trace.h"

enum {
    SAMPLES = 4000,
    LEAVES = 12,
    BINS = 64,
};

/* Each sample weighs 1, and `by_leaf` counts those of the functions leaf0, leaf1 and so on. */
static struct run *scattered_run(uint64_t seed, uint64_t by_leaf[LEAVES]) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    for (uint64_t i = 0; i < SAMPLES; i++) {
        uint64_t choice = random_next(&seed) >> 8;
        int tid = 1 + (int)(choice % 6), leaf = (int)(choice / 6 % LEAVES);
        AUTO_FREE char *frames = xasprintf("main;a%d;b%d;leaf%d", (int)(choice / 100 % 7),
                                           (int)(choice / 1000 % 9), leaf);
        by_leaf[leaf]++;
        fake_record(source, (struct record){.time_ns = i * (NS_PER_S / SAMPLES),
                                            .thread = fake_thread(dict, 1 + tid % 2, tid, "app"),
                                            .stack = fake_stack(dict, frames),
                                            .weight = 1,
                                            .count = 1});
    }
    return fake_run(source, NULL);
}

static void check_paths(struct run *run, const struct categories *categories, size_t limit,
                        const uint64_t by_leaf[LEAVES]) {
    AUTO(call_paths_deinit) struct call_paths paths;
    assert_ok(call_paths_init(&paths, &run, 1, categories, true, limit));
    assert_in_range(paths.all.count, LEAVES, limit);
    uint64_t found[LEAVES] = {0};
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), 0);
    scan_each (sample, &scan) {
        uint32_t function = paths.all.at[paths.runs.at[0].of_stack[sample->stack]].key.function;
        found[strtoul(paths.symbol_index.entries.at[function].name + strlen("leaf"), NULL, 10)]++;
    }
    assert_ok(scan_end(&scan));
    assert_memory_equal(found, by_leaf, sizeof found);
}

static void check_histogram(struct run *run, const struct breakdown *breakdown, size_t limit) {
    AUTO(histogram_deinit) struct histogram histogram;
    histogram_init(&histogram, breakdown, (struct time_bins){0, NS_PER_S / BINS, BINS},
                   LEVEL_THREAD, SAMPLES, limit);
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), 0);
    scan_each (sample, &scan)
        histogram_add_sample(&histogram, sample, 0, sample->stack % 10);
    assert_ok(scan_end(&scan));
    histogram_add_interval(&histogram, 1, NS_PER_S / 10, NS_PER_S / 2, 1, 0);
    histogram_finish(&histogram);
    assert_in_range(histogram.cells.count, 1, limit);

    uint64_t by_row[16] = {0}, by_bin[BINS] = {0}, waited_ns = 0;
    vec_each (cell, &histogram.cells) {
        if (cell->key.series) {
            waited_ns += cell->tally.weight;
            continue;
        }
        by_row[cell->key.row] += cell->tally.weight;
        by_bin[cell->key.bin] += cell->tally.weight;
    }
    assert_int_equal(waited_ns, NS_PER_S / 2 - NS_PER_S / 10);
    vec_each (row, &breakdown->rows)
        assert_int_equal(by_row[row - breakdown->rows.at],
                         row->level == histogram.level ? row->tally.weight : 0);
    for (uint32_t bin = 0; bin < histogram.bins.count; bin++)
        assert_in_range(by_bin[bin], SAMPLES / histogram.bins.count,
                        SAMPLES / histogram.bins.count + 1);
}

TEST(folding_keeps_each_function_thread_and_time_whole) {
    for (size_t limit = 50; limit < 10000; limit = limit * 3 / 2) {
        uint64_t by_leaf[LEAVES] = {0};
        struct run *run = scattered_run(limit, by_leaf);
        struct categories categories;
        struct breakdown breakdown;
        assert_ok(categories_init(&categories, &run, 1, &(struct view_options){0}));
        assert_ok(breakdown_init(&breakdown, run, &categories, 0));
        check_paths(run, &categories, limit, by_leaf);
        check_histogram(run, &breakdown, limit);
        breakdown_deinit(&breakdown);
        categories_deinit(&categories);
        run_destroy(run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folding_keeps_each_function_thread_and_time_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
