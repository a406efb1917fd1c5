/* Comparing runs: significance, and matching names across rebuilds. */
#include "analysis/diff/diff.h"
#include "support/check.h"
#include "support/fake_run.h"
#include "support/printed.h"

enum {
    PERIOD = 1000000,
};

static void add(struct memory_source *source, const char *frames, uint32_t count) {
    fake_samples(source, fake_thread(source->source.dict, 7, 7, "app"), 0, frames, count, PERIOD);
}

static struct report *diff_of(struct memory_source *old, struct memory_source *new,
                              enum diff_grain grain, struct regression *worst) {
    struct run *runs[] = {fake_run(old, NULL), fake_run(new, NULL)};
    struct diff_options options = {{grain}, DIFF_LEAST_CHANGE_PERCENT, DIFF_LEAST_SHARE_PERCENT};
    struct report *report = report_create("diff");
    assert_ok(diff_build(runs, &options, &(struct view_options){0}, report, worst));
    run_destroy(runs[0]);
    run_destroy(runs[1]);
    return report;
}

TEST(one_slower_function_leaves_the_others_alone) {
    struct memory_source *old = fake_source(), *new = fake_source();
    add(old, "steady", 700);
    add(old, "libm.so.6!slow", 300);
    add(new, "steady", 705);
    add(new, "libm.so.6!slow", 600);
    add(new, "blip", 2);
    struct regression worst;
    struct report *report = diff_of(old, new, DIFF_BY_FUNCTION, &worst);
    assert_table(
        report, "rows", "symbol,old,new,significant",
        "slow 300000000 600000000 yes\nsteady 700000000 705000000 no\nblip 0 2000000 no\n");
    assert_float_equal(worst.percent, 30.7, 0.01);
    report_destroy(report);
}

TEST(a_sure_but_small_change_is_not_significant) {
    struct memory_source *old = fake_source(), *new = fake_source();
    add(old, "libm.so.6!big", 1000000);
    add(new, "libm.so.6!big", 1050000);
    add(old, "tiny", 1000);
    add(new, "tiny", 3000);
    struct regression worst;
    struct report *report = diff_of(old, new, DIFF_BY_CATEGORY, &worst);
    assert_table(report, "rows", "name,significant", "Math no\nBinary no\n");
    assert_true(worst.percent == 0);
    report_destroy(report);
}

/* Function i has a share in proportion to 1 / (i + 1), roughly. */
static struct memory_source *random_run(uint64_t *seed, uint32_t samples) {
    uint32_t counts[512] = {0};
    for (uint32_t i = 0; i < samples; i++) {
        uint64_t reach = 2u << random_next(seed) % 9;
        counts[random_next(seed) % reach]++;
    }
    struct memory_source *source = fake_source();
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        AUTO_FREE char *name = xasprintf("f%zu", i);
        if (counts[i])
            add(source, name, counts[i]);
    }
    return source;
}

TEST(twenty_pairs_of_equal_runs_raise_one_alarm_at_most) {
    uint64_t seed = 8;
    for (uint32_t samples = 200; samples <= 20000; samples *= 10) {
        size_t alarms = 0;
        for (int pair = 0; pair < 20; pair++) {
            struct memory_source *old = random_run(&seed, samples);
            struct regression worst;
            struct report *report =
                diff_of(old, random_run(&seed, samples), DIFF_BY_FUNCTION, &worst);
            alarms += !printed_says(&report->notes, "No significant change");
            report_destroy(report);
        }
        assert_in_range(alarms, 0, 1);
    }
}

static void add_range(struct memory_source *source, const char *frame, uint32_t count) {
    struct dict *dict = source->source.dict;
    add(source, frame, count);
    dict->symbols.at[dict_stack_symbol(dict, vec_last(&source->batch.records)->stack)].kind =
        SYMBOL_RANGE;
}

TEST(rebuilt_code_is_matched_by_what_stays) {
    struct memory_source *old = fake_source(), *new = fake_source();
    add(old, "v1!work.constprop.0", 500);
    add(new, "v2!work.constprop.3", 503);
    add_range(old, "libz.so.1.2!libz.so.1.2+0x10", 400);
    add_range(new, "libz.so.1.3!libz.so.1.3+0x30", 402);
    add_range(old, "libc.so.6!libc.so.6+0x99", 100);
    add_range(new, "libc.so.6!libc.so.6+0x99", 101);
    struct regression worst;
    struct report *report = diff_of(old, new, DIFF_BY_FUNCTION, &worst);
    assert_table(report, "rows", "image,symbol,old_count,new_count",
                 "v2 work 500 503\nlibz.so.1.3 [stripped functions] 400 402\n"
                 "libc.so.6 libc.so.6+0x99 100 101\n");
    assert_true(printed_says(&report->notes, "v1 of fake is taken to be v2"));
    report_destroy(report);
}

TEST(other_views_match_runs_as_diff_does) {
    const char *const frames[][3] = {{"v1", "v1!work.constprop.0", "libc-2.28.so!memcpy"},
                                     {"v2", "v2!work", "libc.so.6!memcpy"}};
    struct run *runs[2];
    for (uint32_t i = 0; i < 2; i++) {
        struct memory_source *source = fake_source();
        thread_id thread = fake_thread(source->source.dict, 7, 7, frames[i][0]);
        fake_samples(source, thread, 0, frames[i][1], 800 / (i + 1), PERIOD);
        fake_samples(source, thread, 0, frames[i][2], 100, PERIOD);
        runs[i] = fake_run(source, NULL);
    }
    free(runs[1]->label);
    runs[1]->label = xstrdup("new");
    const char *const expected[][4] = {
        {"scaling", "functions", "image,symbol,speedup:new",
         "v2 work 2.00\nlibc.so.6 memcpy 1.00\n"},
        {"lines", "rows", "image,symbol", "v2 work\nlibc.so.6 memcpy\n"},
        {"summary", "programs", "name,processes", "v2 2\n"},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct report *report = printed_view(expected[i][0], runs, 2, (struct view_options){0});
        assert_table(report, expected[i][1], expected[i][2], expected[i][3]);
        assert_true(printed_says(&report->notes, "v1 of fake is taken to be v2"));
        report_destroy(report);
    }
    run_destroy(runs[0]);
    run_destroy(runs[1]);
}

static struct memory_source *timed_calls(uint64_t *seed, uint64_t slow_ns) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    const char *names[] = {"slow", "steady"};
    struct record hit = {.kind = RECORD_HIT, .thread = fake_thread(dict, 7, 7, "app")};
    for (int call = 0; call < 60; call++) {
        hit.point = dict_add_point(dict, "app", names[call % 2], POINT_START, NULL, 0);
        vec_push(&source->batch.records, hit);
        hit.time_ns += (call % 2 ? 1000 : slow_ns) + random_next(seed) % 500;
        hit.point = dict_add_point(dict, "app", names[call % 2], POINT_END, NULL, 0);
        vec_push(&source->batch.records, hit);
    }
    return source;
}

TEST(a_slower_span_is_significant) {
    uint64_t seed = 3;
    struct memory_source *old = timed_calls(&seed, 1000);
    struct regression worst;
    struct report *report = diff_of(old, timed_calls(&seed, 2000), DIFF_BY_SPAN, &worst);
    assert_table(report, "rows", "name,new_count,significant", "slow 30 yes\nsteady 30 no\n");
    report_destroy(report);
}

static struct memory_source *random_stacks(uint64_t *seed, uint64_t counts[4]) {
    struct memory_source *source = fake_source();
    for (int stack = 0; stack < 200; stack++) {
        AUTO(buffer_deinit) struct buffer frames = {0};
        uint32_t count = 1 + random_next(seed) % 9;
        bool holds[4] = {0};
        for (uint64_t depth = 1 + random_next(seed) % 6; depth--;) {
            int function = (int)(random_next(seed) % 4);
            buffer_printf(&frames, "f%d%s", function, depth ? ";" : "");
            holds[function] = true;
        }
        for (size_t i = 0; i < 4; i++)
            counts[i] += holds[i] ? count : 0;
        add(source, buffer_string(&frames), count);
    }
    return source;
}

TEST(an_inclusive_cost_counts_each_sample_once) {
    uint64_t seed = 5, counts[2][4] = {0};
    struct run *runs[2];
    for (size_t side = 0; side < 2; side++)
        runs[side] = fake_run(random_stacks(&seed, counts[side]), NULL);
    struct diff_options options = {{DIFF_BY_FUNCTION, .inclusive = true}};
    struct report *report = report_create("diff");
    assert_ok(
        diff_build(runs, &options, &(struct view_options){0}, report, &(struct regression){0}));
    const struct table *rows = report_find_table(report, "rows");
    size_t name = (size_t)table_find_column(rows, "symbol", NULL);
    size_t first_count = (size_t)table_find_column(rows, "old_count", NULL);
    assert_int_equal(table_row_count(rows), 4);
    for (size_t row = 0; row < 4; row++)
        for (size_t side = 0; side < 2; side++)
            assert_int_equal(table_cell(rows, row, first_count + side)->integer,
                             counts[side][table_cell(rows, row, name)->text[1] - '0']);
    report_destroy(report);
    run_destroy(runs[0]);
    run_destroy(runs[1]);
}

TEST(lost_samples_cast_doubt_when_they_could_hide_a_change) {
    for (uint64_t lost = 10; lost <= 1000; lost *= 100) {
        struct memory_source *old = fake_source(), *new = fake_source();
        add(old, "work", 1000);
        add(new, "work", 1000);
        new->source.dict->counters[COUNTER_LOST_SAMPLES] = lost;
        struct regression worst;
        struct report *report = diff_of(old, new, DIFF_BY_FUNCTION, &worst);
        assert_int_equal(worst.doubt != NULL, lost == 1000);
        report_destroy(report);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_slower_function_leaves_the_others_alone),
        cmocka_unit_test(a_sure_but_small_change_is_not_significant),
        cmocka_unit_test(twenty_pairs_of_equal_runs_raise_one_alarm_at_most),
        cmocka_unit_test(rebuilt_code_is_matched_by_what_stays),
        cmocka_unit_test(other_views_match_runs_as_diff_does),
        cmocka_unit_test(a_slower_span_is_significant),
        cmocka_unit_test(an_inclusive_cost_counts_each_sample_once),
        cmocka_unit_test(lost_samples_cast_doubt_when_they_could_hide_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
