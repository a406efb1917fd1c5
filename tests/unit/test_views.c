/* The symbols, images, tree and callers views, over literal samples. */
#include "analysis/stacks/calltree.h"
#include "analysis/stacks/flat.h"
#include "base/text.h"
#include "support/check.h"
#include "support/fake_run.h"
#include "support/printed.h"

static void add(struct memory_source *source, event_id event, const char *frames, uint32_t count,
                uint64_t period) {
    fake_samples(source, fake_thread(source->source.dict, 7, 7, "app"), event, frames, count,
                 period);
}

static struct report *view_of(struct memory_source *source, const struct filter *filter,
                              const char *name, struct view_options options) {
    struct run *run = fake_run(source, filter);
    struct report *report = printed_view(name, &run, 1, options);
    run_destroy(run);
    return report;
}

static struct memory_source *small_program(void) {
    struct memory_source *source = fake_source();
    add(source, 0, "main;a;libc.so.6!copy", 50, 1);
    add(source, 0, "main;b;libc.so.6!copy", 10, 1);
    add(source, 0, "main;a", 10, 3);
    add(source, 0, "main;b;a;b", 10, 1);
    return source;
}

TEST(percentages_are_weighted_by_period) {
    struct report *report = view_of(small_program(), NULL, "symbols", (struct view_options){0});
    assert_table(report, "rows", "samples,percent,image,symbol",
                 "60 60.00 libc.so.6 copy\n10 30.00 app a\n10 10.00 app b\n");
    report_destroy(report);
    report = view_of(small_program(), NULL, "images", (struct view_options){.threshold = 50});
    assert_table(report, "rows", "samples,percent,image", "60 60.00 libc.so.6\n");
    report_destroy(report);
}

TEST(choosing_code_keeps_the_percentages_of_the_whole) {
    struct filter filter = {0};
    text_split("b", ",", &filter.symbols);
    struct report *report = view_of(small_program(), &filter, "tree", (struct view_options){0});
    assert_table(report, "rows", "depth,percent,symbol",
                 "0 20.00 main\n1 20.00 b\n2 10.00 copy\n2 10.00 a\n3 10.00 b\n");
    report_destroy(report);
    filter.symbols.at[0][0] = 'z';
    report = view_of(small_program(), &filter, "symbols", (struct view_options){0});
    assert_true(printed_says(&report->warnings, "no sample matches --symbol"));
    report_destroy(report);
    filter_deinit(&filter);
}

TEST(a_limited_tree_keeps_its_heaviest_nodes) {
    struct report *report = view_of(small_program(), NULL, "tree",
                                    (struct view_options){.has_limit = true, .limit = 4});
    assert_table(report, "rows", "depth,percent,symbol",
                 "0 100.00 main\n1 80.00 a\n2 50.00 copy\n1 20.00 b\n");
    assert_true(printed_says(&report->notes, "2 smaller branches"));
    report_destroy(report);
}

TEST(bottom_up_starts_from_the_sampled_functions) {
    struct report *report = view_of(small_program(), NULL, "tree",
                                    (struct view_options){.bottom_up = true, .threshold = 20});
    assert_table(report, "rows", "depth,percent,symbol",
                 "0 60.00 copy\n1 50.00 a\n2 50.00 main\n0 30.00 a\n1 30.00 main\n");
    report_destroy(report);
}

TEST(recursion_counts_once_among_callers) {
    struct memory_source *source = fake_source();
    struct filter filter = {0};
    text_split("f", ",", &filter.symbols);
    add(source, 0, "main;f;g;f;g;f", 6, 1);
    add(source, 0, "main;f;g", 2, 1);
    add(source, 0, "main", 2, 1);
    struct report *report = view_of(source, &filter, "callers", (struct view_options){0});
    assert_table(report, "rows", "relation,symbol,samples,self_samples",
                 "self f 8 6\ncaller main 8 -\ncaller g 6 -\ncallee g 8 -\n");
    report_destroy(report);
    filter_deinit(&filter);
}

static struct memory_source *inlining_program(void) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    add(source, 0, "main;outer", 4, 1);
    stack_id stack = fake_stack(dict, "main;outer");
    symbol_id outer = dict_stack_symbol(dict, stack);
    symbol_id inner =
        dict_add_symbol(dict, dict_symbol_image(dict, outer), "inner", 0, 0, SYMBOL_INLINED);
    location_id call = map_intern(&dict->locations, outer, 0, 10, 0);
    dict->frames.at[dict->stacks.at[stack].key.frame].location =
        map_intern(&dict->locations, inner, 0, 3, call);
    return source;
}

TEST(inlined_functions_are_nodes_unless_refused) {
    struct report *report = view_of(inlining_program(), NULL, "tree", (struct view_options){0});
    assert_table(report, "rows", "symbol,inlined,self_samples",
                 "main no 0\nouter no 0\ninner yes 4\n");
    report_destroy(report);
    report = view_of(inlining_program(), NULL, "tree", (struct view_options){.no_inlines = true});
    assert_table(report, "rows", "symbol,self_samples", "main 0\nouter 4\n");
    report_destroy(report);
}

/* Counts from a whole-machine OProfile run of Apache, with its other functions in equal rows. */
TEST(a_function_with_twice_its_share_of_misses_stands_out) {
    struct memory_source *source = fake_source();
    event_id misses = dict_add_event(source->source.dict, "misses");
    add(source, 0, "memcpy", 195393, 1000000);
    add(source, misses, "memcpy", 190234, 2000);
    add(source, 0, "ap_unblock_alarms", 171730, 1000000);
    add(source, misses, "ap_unblock_alarms", 255991, 2000);
    for (int i = 0; i < 10; i++) {
        AUTO_FREE char *name = xasprintf("rest%d", i);
        add(source, 0, name, 304944, 1000000);
        add(source, misses, name, 219030, 2000);
    }
    struct report *report = view_of(source, NULL, "symbols", (struct view_options){0});
    assert_table(report, "outliers", "symbol,base_percent,percent,ratio",
                 "ap_unblock_alarms 5.03 9.71 1.93\n");
    assert_true(printed_says(&report->notes, "Correlation of misses with cpu-clock"));
    report_destroy(report);
}

TEST(chance_and_uneven_weights_make_no_outliers) {
    uint64_t seed = 1;
    size_t alarms = 0;
    for (int round = 0; round < 20; round++) {
        struct memory_source *source = fake_source();
        dict_add_event(source->source.dict, "faults");
        for (uint32_t i = 0; i < 8000; i++) {
            uint64_t kinds = 1 + random_next(&seed) % 2000;
            AUTO_FREE char *name =
                xasprintf("f%d", (int)(random_next(&seed) % kinds % (i % 4 < 2 ? 2000 : 30)));
            add(source, i % 2, name, 1, i % 2 ? 1u << random_next(&seed) % 12 : 1000);
        }
        struct report *report = view_of(source, NULL, "symbols", (struct view_options){0});
        alarms += table_row_count(report_find_table(report, "outliers")) > 0;
        report_destroy(report);
    }
    assert_in_range(alarms, 0, 1);
}

TEST(instructions_per_cycle_allow_for_multiplexing) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    event_id cycles = dict_add_event(dict, "cycles:u");
    event_id instructions = dict_add_event(dict, "instructions:u");
    dict->events.at[instructions].enabled_ns = 1000;
    dict->events.at[instructions].running_ns = 500;
    dict->events.at[cycles].throttles = 3;
    add(source, cycles, "hot", 100, 1000);
    add(source, instructions, "hot", 100, 1500);
    add(source, cycles, "rare", 2, 1000);
    struct report *report = view_of(source, NULL, "symbols", (struct view_options){0});
    assert_table(report, "rows", "symbol,ipc", "hot 3.00\nrare -\n");
    assert_true(printed_says(&report->warnings, "50.0 % of the time"));
    assert_true(printed_says(&report->warnings, "throttled cycles:u 3 times"));
    report_destroy(report);
}

TEST(idle_time_is_kept_apart) {
    struct memory_source *source = fake_source();
    add(source, 0, "work", 25, 1);
    fake_samples(source, fake_thread(source->source.dict, 0, 0, "swapper"), 0, "idle", 75, 1);
    struct report *report = view_of(source, NULL, "symbols", (struct view_options){0});
    assert_table(report, "rows", "symbol,percent", "work 100.00\n");
    assert_true(printed_says(&report->heading, "75.0 % idle"));
    report_destroy(report);
}

static struct error *build_one(struct run *run, const struct view_options *options,
                               struct report *report) {
    AUTO(flat_deinit) struct flat flat = {0};
    TRY(flat_init(&flat, &run, 1, INDEX_BY_SYMBOL));
    flat_add_table(&flat, options, "rows", NULL, report);
    struct table *sizes = report_add_table(report, "sizes", NULL);
    table_column(sizes, "functions", .type = COLUMN_INT);
    table_row(sizes, 0);
    table_int(sizes, (int64_t)flat.order.count);
    return NULL;
}

TEST(a_view_of_one_run_shows_several_side_by_side) {
    struct memory_source *other = fake_source();
    add(other, 0, "b", 3, 1);
    add(other, 0, "c", 1, 1);
    struct run *runs[] = {fake_run(small_program(), NULL), fake_run(other, NULL)};
    runs[1]->label[0] = 'm';
    struct report *report;
    assert_ok(view_build(&(struct view){"test", .build = build_one}, runs, 2,
                         &(struct view_options){0}, &report));
    assert_table(report, "rows", "symbol,samples:fake cpu-clock,samples:make cpu-clock",
                 "b 10 3\ncopy 60 0\na 10 0\nc 0 1\n");
    assert_table(report, "sizes", "run,functions", "fake 3\nmake 2\n");
    report_destroy(report);
    run_destroy(runs[0]);
    run_destroy(runs[1]);
}

/* The node of `whole` that has the same path as `node` of `top`. */
static uint32_t same_node(const struct calltree *top, uint32_t node, struct calltree *whole) {
    if (!node)
        return 0;
    const struct calltree_node *own = &top->nodes.at[node];
    uint32_t parent = same_node(top, own->key.parent, whole);
    vec_each (other, &whole->nodes)
        if (other != whole->nodes.at && other->key.parent == parent &&
            !strcmp(whole->symbol_index.entries.at[other->key.function].name,
                    top->symbol_index.entries.at[own->key.function].name))
            return map_index(&whole->nodes, other);
    fail();
    return 0;
}

TEST(the_heaviest_nodes_have_the_totals_of_the_whole_tree) {
    struct memory_source *source = fake_source();
    thread_id thread = fake_thread(source->source.dict, 1, 1, "app");
    uint64_t seed = 11;
    for (int i = 0; i < 500; i++) {
        AUTO(buffer_deinit) struct buffer frames = {0};
        buffer_text(&frames, "main");
        for (uint64_t depth = random_next(&seed) % 7; depth; depth--)
            buffer_printf(&frames, ";f%d", (int)(random_next(&seed) % 4));
        fake_samples(source, thread, 0, buffer_string(&frames), 1, 1 + random_next(&seed) % 1000);
    }
    struct run *run = fake_run(source, NULL);
    struct calltree whole, top;
    assert_ok(calltree_init(&whole, &run, 1, 0));
    assert_ok(calltree_init_heaviest(&top, &run, 0, 0, 30));
    assert_in_range(top.nodes.count, 31, whole.nodes.count / 2);
    for (uint32_t node = 0; node < top.nodes.count; node++)
        assert_memory_equal(calltree_total(&top, node),
                            calltree_total(&whole, same_node(&top, node, &whole)),
                            2 * sizeof(struct tally));
    calltree_deinit(&top);
    calltree_deinit(&whole);
    run_destroy(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentages_are_weighted_by_period),
        cmocka_unit_test(choosing_code_keeps_the_percentages_of_the_whole),
        cmocka_unit_test(a_limited_tree_keeps_its_heaviest_nodes),
        cmocka_unit_test(bottom_up_starts_from_the_sampled_functions),
        cmocka_unit_test(recursion_counts_once_among_callers),
        cmocka_unit_test(inlined_functions_are_nodes_unless_refused),
        cmocka_unit_test(a_function_with_twice_its_share_of_misses_stands_out),
        cmocka_unit_test(chance_and_uneven_weights_make_no_outliers),
        cmocka_unit_test(instructions_per_cycle_allow_for_multiplexing),
        cmocka_unit_test(idle_time_is_kept_apart),
        cmocka_unit_test(a_view_of_one_run_shows_several_side_by_side),
        cmocka_unit_test(the_heaviest_nodes_have_the_totals_of_the_whole_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
