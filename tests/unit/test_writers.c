/* Tables as text, CSV and JSON, and folded stacks. */
#include <locale.h>

#include "output/data/csv_report.h"
#include "output/data/folded_text.h"
#include "output/data/json_report.h"
#include "output/text/fit.h"
#include "output/text/text_report.h"
#include "output/text/text_table.h"
#include "support/check.h"
#include "support/fake_run.h"
#include "support/printed.h"

static struct table *sample_table(const char *name) {
    struct table *table = table_create("rows", NULL);
    table_column(table, "samples", "a", .type = COLUMN_INT, .flags = COLUMN_IN_ARRAY);
    table_column(table, "share", "x", .type = COLUMN_PERCENT, .flags = COLUMN_IN_OBJECT);
    table_column(table, "samples", "b", .type = COLUMN_INT, .flags = COLUMN_IN_ARRAY);
    table_column(table, "name");
    table_row(table, 0);
    table_int(table, -1);
    table_real(table, 2.5);
    table_null(table);
    table_text(table, name);
    return table;
}

TEST(csv_quotes_and_defuses_formulas) {
    AUTO(buffer_deinit) struct buffer out = {0};
    struct table *table = sample_table("=cmd(\"a\",b)\n");
    csv_table(table, &out);
    assert_string_equal(buffer_string(&out),
                        "samples:a,share:x,samples:b,name\n-1,2.5,,\"'=cmd(\"\"a\"\",b)?\"\n");
    table_destroy(table);
}

TEST(json_gathers_columns) {
    AUTO(buffer_deinit) struct buffer out = {0};
    struct table *table = sample_table("f");
    json_table(&(struct json){.out = &out}, NULL, table);
    assert_string_equal(buffer_string(&out),
                        "[\n{\"samples\":[-1,null],\"share\":{\"x\":2.5},\"name\":\"f\"}]");
    table_destroy(table);
}

TEST(a_banded_table_repeats_its_first_column_whole) {
    AUTO(buffer_deinit) struct buffer out = {0};
    struct table *table = table_create("rows", NULL);
    table->is_banded = true;
    table_column(table, "id");
    table_column(table, "first", .type = COLUMN_INT);
    table_column(table, "second", .type = COLUMN_INT);
    table_row(table, 0);
    table_text(table, "Rank 4095, process 4194303 solver");
    table_int(table, 1);
    table_int(table, 2);
    text_table(table, &(struct text_style){42}, &out);
    assert_string_equal(buffer_string(&out), "id                                 first\n"
                                             "Rank 4095, process 4194303 solver      1\n\n"
                                             "id                                 second\n"
                                             "Rank 4095, process 4194303 solver       2\n");
    table_destroy(table);
}

TEST(text_aligns_and_passes_no_escapes) {
    AUTO(buffer_deinit) struct buffer out = {0};
    struct table *table = sample_table("\033[2J");
    table->cut_rows = 2;
    text_table(table, &(struct text_style){80}, &out);
    assert_string_equal(buffer_string(&out), "samples  share  samples  name\n"
                                             "     -1   2.50        -  ?[2J\n"
                                             "… 2 more rows (--limit 0 shows all)\n");
    table_destroy(table);
}

static void assert_shortened(const char *name, size_t width, const char *expected) {
    AUTO(buffer_deinit) struct buffer out = {0};
    fit_symbol(&out, name, width);
    assert_string_equal(buffer_string(&out), expected);
}

TEST(long_names_lose_their_least_telling_parts_first) {
    const char *name = "std::vector<int, std::allocator<int> >::push_back(int const&)";
    assert_shortened(name, 61, name);
    assert_shortened(name, 60, "std::vector<int, std::allocator<…> >::push_back(int const&)");
    assert_shortened(name, 40, "std::vector<…>::push_back(…)");
    assert_shortened(name, 20, "…::push_back(…)");
    assert_shortened("gather.<locals>.<listcomp>", 22, "gather.<…>.<listcomp>");
    assert_shortened("Matrix<double>::operator<<(std::string const&)", 30,
                     "Matrix<…>::operator<<(…)");
    assert_shortened("<alloc::vec::Vec<T,A> as core::ops::Drop>::drop", 46,
                     "<alloc::vec::Vec<…> as core::ops::Drop>::drop");
}

TEST(any_name_fits_any_width) {
    static const char *const pieces[] = {
        "<", ">", "(", ")", "::", "operator", "x", "漢", " ", "->"};
    uint64_t seed = 5;
    for (int round = 0; round < 5000; round++) {
        AUTO(buffer_deinit) struct buffer name = {0};
        AUTO(buffer_deinit) struct buffer out = {0};
        for (uint64_t count = random_next(&seed) % 30; count--;)
            buffer_text(&name, pieces[random_next(&seed) % COUNT_OF(pieces)]);
        size_t width = 1 + random_next(&seed) % 40;
        fit_symbol(&out, buffer_string(&name), width);
        assert_in_range(fit_width(buffer_string(&out)), 0, width);
    }
}

TEST(a_tree_that_forks_200_times_stays_on_the_page) {
    struct memory_source *source = fake_source();
    AUTO(buffer_deinit) struct buffer frames = {0};
    for (int depth = 0; depth < 200; depth++) {
        buffer_printf(&frames, "level_%d;", depth);
        AUTO_FREE char *stack = xasprintf("%sleaf", buffer_string(&frames));
        fake_samples(source, fake_thread(source->source.dict, 1, 1, "app"), 0, stack, 1, 1);
    }
    struct run *run = fake_run(source, NULL);
    struct report *report = printed_view("tree", &run, 1, (struct view_options){.for_text = true});
    AUTO(buffer_deinit) struct buffer out = {0};
    text_report(report, &(struct text_style){80}, &out);
    assert_non_null(strstr(buffer_string(&out), "level_199\n"));
    for (char *rest = buffer_string(&out); rest;)
        assert_in_range(fit_width(strsep(&rest, "\n")), 0, 80);
    report_destroy(report);
    run_destroy(run);
}

TEST(the_numbers_that_end_a_text_stay_whole) {
    AUTO(buffer_deinit) struct buffer out = {0};
    fit_text(&out, "loop_kernels.c:120-121", 12);
    assert_string_equal(buffer_string(&out), "loo…:120-121");
}

TEST(crowded_rows_take_two_lines_and_keep_their_figures) {
    uint64_t seed = 7;
    for (int round = 0; round < 200; round++) {
        struct table *table = table_create("rows", NULL);
        size_t figures = 1 + random_next(&seed) % 7, names = 1 + random_next(&seed) % 5;
        for (size_t i = 0; i < figures + names; i++)
            table_column(table, "title",
                         .type = i < figures ? COLUMN_INT
                                 : i % 2     ? COLUMN_SYMBOL
                                             : COLUMN_TEXT);
        table_row(table, 0);
        for (size_t i = 0; i < figures; i++)
            table_int(table, (int64_t)(1234560 + i));
        for (size_t i = 0; i < names; i++)
            table_printf(table, "name%zu_%.*s", i, (int)(random_next(&seed) % 40),
                         "of_a_function_that_goes_on_for_far_too_long");
        AUTO(buffer_deinit) struct buffer out = {0};
        text_table(table, &(struct text_style){80}, &out);
        for (size_t i = 0; i < MAX(figures, names); i++) {
            AUTO_FREE char *figure = xasprintf("%zu", 1234560 + i), *name = xasprintf("name%zu", i);
            assert_int_equal(!!strstr(buffer_string(&out), figure), i < figures);
            assert_int_equal(!!strstr(buffer_string(&out), name), i < names);
        }
        for (char *rest = buffer_string(&out); rest;)
            assert_in_range(fit_width(strsep(&rest, "\n")), 0, 80);
        table_destroy(table);
    }
}

TEST(names_cannot_break_folded_stacks) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    thread_id thread = fake_thread(dict, 1, 1, "a;b\n");
    fake_samples(source, thread, 0, "[truncated];f", 2, 10);
    fake_samples(source, thread, 0, "main;one.so!f", 2, 10);
    fake_samples(source, thread, 0, "main;two.so!f", 1, 10);
    fake_samples(source, thread, dict_add_event(dict, "faults"), "other", 1, 1);
    struct run *run = fake_run(source, NULL);
    struct view_options options = {0};
    AUTO(buffer_deinit) struct buffer out = {0};
    struct folded folded;
    folded_init(&folded, run, &options);
    assert_ok(folded_add_samples(&folded, run));
    folded_text(&folded, &out);
    assert_string_equal(buffer_string(&out), "a:b?;main;f 30\na:b?;[truncated];f 20\n");
    folded_deinit(&folded);
    run_destroy(run);
}

int main(void) {
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_quotes_and_defuses_formulas),
        cmocka_unit_test(json_gathers_columns),
        cmocka_unit_test(a_banded_table_repeats_its_first_column_whole),
        cmocka_unit_test(text_aligns_and_passes_no_escapes),
        cmocka_unit_test(long_names_lose_their_least_telling_parts_first),
        cmocka_unit_test(any_name_fits_any_width),
        cmocka_unit_test(a_tree_that_forks_200_times_stays_on_the_page),
        cmocka_unit_test(the_numbers_that_end_a_text_stay_whole),
        cmocka_unit_test(crowded_rows_take_two_lines_and_keep_their_figures),
        cmocka_unit_test(names_cannot_break_folded_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
