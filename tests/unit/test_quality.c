/* The summary's figures on how far to trust a run. */
#include <locale.h>

#include "support/check.h"
#include "support/fake_run.h"
#include "support/printed.h"

static void add(struct memory_source *source, event_id event, const char *frames, uint32_t count,
                uint64_t period) {
    fake_samples(source, fake_thread(source->source.dict, 7, 7, "app"), event, frames, count,
                 period);
}

/* The samples that were added last are moved to code without a name, in a cut stack. */
static void obscure(struct memory_source *source) {
    struct dict *dict = source->source.dict;
    symbol_id unknown = dict_add_unknown_symbol(dict, dict_add_image(dict, "app", NULL, 0));
    vec_last(&source->batch.records)->stack =
        dict_add_stack(dict, STACK_TRUNCATED, dict_add_frame(dict, unknown, 0, 0));
}

static struct report *summary_of(struct memory_source *source) {
    source->source.dict->origins.at[0].stacks = STACKS_FULL;
    struct run *run = fake_run(source, NULL);
    struct report *report = printed_view("summary", &run, 1, (struct view_options){0});
    run_destroy(run);
    return report;
}

TEST(each_event_has_its_own_figures) {
    struct memory_source *source = fake_source();
    event_id faults = dict_add_event(source->source.dict, "faults");
    add(source, faults, "main;touch", 900, 1);
    add(source, 0, "main;work", 80, 1000);
    add(source, 0, "main", 20, 1000);
    obscure(source);
    struct report *report = summary_of(source);
    const char *columns = "event,whole_stacks_percent,unnamed_percent,error_points";
    assert_table(report, "event_quality", columns,
                 "cpu-clock 80.00 20.00 5.88\nfaults 100.00 0.00 1.96\n");
    assert_table(report, "quality", columns, "cpu-clock 80.00 20.00 5.88\n");
    assert_table(report, "trust", "text",
                 "a share of 10 % is good to ±5.9 points in cpu-clock and ±2 points in faults "
                 "(95 % confidence)\nnothing\n"
                 "80.0 % of cpu-clock and 100.0 % of faults reach their thread's start\n"
                 "20.0 % of cpu-clock and 0.0 % of faults are in no known function\n");
    report_destroy(report);
}

TEST(the_figures_are_weighted_as_rows_are) {
    struct memory_source *source = fake_source();
    add(source, 0, "main;work", 90, 1);
    add(source, 0, "main", 10, 81);
    obscure(source);
    struct report *report = summary_of(source);
    assert_table(report, "rows", "percent,symbol", "90.00 [unknown]\n10.00 work\n");
    assert_table(report, "quality", "unnamed_percent,error_points", "90.00 16.75\n");
    report_destroy(report);
}

int main(void) {
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_event_has_its_own_figures),
        cmocka_unit_test(the_figures_are_weighted_as_rows_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
