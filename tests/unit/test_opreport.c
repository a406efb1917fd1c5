#include "oprofile/opreport.h"
#include "oprofile/oprofile_format.h"
#include "support/check.h"
#include "support/fake_run.h"

static struct op_choice choice;
static struct op_profile profile;
static VEC(struct run *) runs;
static struct buffer out;

static int clean_up(void **state) {
    (void)state;
    op_profile_deinit(&profile);
    vec_each (run, &runs)
        run_destroy(*run);
    vec_free(&runs);
    buffer_deinit(&out);
    profile = (struct op_profile){0};
    choice = (struct op_choice){0};
    return 0;
}

struct counts {
    const char *frames;
    uint32_t cycles, misses;
};

/* Adds a run of the program "httpd", with a second event if the last row has misses. */
static void add_run(const struct counts *rows, size_t count) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    dict->events.at[0].period = 1000000;
    event_id misses = rows[count - 1].misses ? dict_add_event(dict, "REFILLS") : 0;
    thread_id thread = fake_thread(dict, 10, 10, "httpd");
    for (size_t i = 0; i < count; i++) {
        fake_samples(source, thread, 0, rows[i].frames, rows[i].cycles, 1000000);
        if (rows[i].misses)
            fake_samples(source, thread, misses, rows[i].frames, rows[i].misses, 2000);
    }
    vec_each (symbol, &dict->symbols)
        if (!strcmp(dict_text(dict, symbol->name), "oprofiled+0x10"))
            symbol->kind = SYMBOL_RANGE;
    vec_push(&runs, fake_run(source, NULL));
    assert_ok(op_profile_add(&profile, *vec_last(&runs), &choice));
}

#define ADD_RUN(...)                                                                               \
    add_run((struct counts[]){__VA_ARGS__}, COUNT_OF(((struct counts[]){__VA_ARGS__})))

TEST(a_name_that_fits_two_programs_chooses_neither) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    thread_id unclear = fake_thread(dict, 10, 10, "a_very_long_pro");
    fake_samples(source, unclear, 0, "a_very_long_program_one!f", 3, 1);
    fake_samples(source, unclear, 0, "a_very_long_program_two!f", 2, 1);
    fake_samples(source, fake_thread(dict, 11, 11, "another_long_pr"), 0, "another_long_program!f",
                 1, 1);
    vec_push(&runs, fake_run(source, NULL));
    assert_ok(op_profile_add(&profile, runs.at[0], &choice));
    assert_int_equal(profile.rows.count, 3);
    vec_each (row, &profile.rows)
        assert_string_equal(row->application,
                            row->image[1] == 'n' ? "another_long_program" : "a_very_long_pro");
}

TEST(the_cpu_line_covers_every_recorder) {
    struct dict *dict = dict_create();
    const char *models[] = {"Xeon", "EPYC", "Xeon"};
    for (uint32_t i = 0; i < COUNT_OF(models); i++)
        dict_add_origin(dict, (struct origin){.cpu_model = dict_add_string(dict, models[i]),
                                              .cpu_mhz = 2000 + i});
    oprofile_cpu_line(dict, &out);
    assert_string_equal(buffer_string(&out), "CPU: Xeon; EPYC\n");
    dict_destroy(dict);
}

TEST(percentages_have_seven_columns) {
    assert_string_equal(oprofile_percent(0, false).text, "      0");
    assert_string_equal(oprofile_percent(0.0013, false).text, " 0.0013");
    assert_string_equal(oprofile_percent(3.8e-5, false).text, "3.8e-05");
    assert_string_equal(oprofile_percent(100, false).text, "100.000");
    assert_string_equal(oprofile_percent(2.5, true).text, "+2.5000");
}

/* The counts and percentages are those of a published opreport listing of Apache. The last row
 * stands for the rest of that listing, and makes up its totals. */
TEST(a_published_listing_comes_out_the_same) {
    choice.merge_libraries = true;
    ADD_RUN({"libc-2.3.6.so!memcpy", 195393, 190234}, {"httpd!ap_unblock_alarms", 171730, 255991},
            {"libc-2.3.6.so!malloc_consolidate", 122811, 335312},
            {"libphp5.so!zif_strtr", 3036, 16}, {"oprofiled!oprofiled+0x10", 2091, 1513},
            {"httpd!rest", 2921520, 1853458});
    opreport_symbols(&profile, &(struct opreport_layout){0}, &out);
    const char *text = buffer_string(&out);
    assert_string_equal(
        strstr(text, "195393"),
        "195393    5.7190  190234    7.2153  libc-2.3.6.so            memcpy\n"
        "171730    5.0264  255991    9.7094  httpd                    ap_unblock_alarms\n"
        "122811    3.5946  335312   12.7180  libc-2.3.6.so            malloc_consolidate\n"
        "3036      0.0889  16       6.1e-04  libphp5.so               zif_strtr\n"
        "2091      0.0612  1513      0.0574  oprofiled                (no symbols)\n");
    const char *titles =
        "samples  %        samples  %        app name                 symbol name\n";
    assert_memory_equal(text, titles, strlen(titles));
}

TEST(an_application_lists_its_images) {
    ADD_RUN({"httpd!main", 900}, {"libc.so.6!free", 100});
    opreport_images(&profile, &(struct opreport_layout){0}, &out);
    assert_string_equal(buffer_string(&out), "cpu-clock:1000000|\n"
                                             "  samples|      %|\n"
                                             "------------------\n"
                                             "     1000 100.000 httpd\n"
                                             "\tcpu-clock:1000000|\n"
                                             "\t  samples|      %|\n"
                                             "\t------------------\n"
                                             "\t      900 90.0000 httpd\n"
                                             "\t      100 10.0000 libc.so.6\n");
}

TEST(callers_stand_above_and_callees_below) {
    choice.with_calls = true;
    ADD_RUN({"httpd!a;httpd!work", 10}, {"httpd!b;httpd!work", 30},
            {"httpd!b;httpd!work;httpd!leaf", 10});
    opreport_symbols(&profile, &(struct opreport_layout){.calls = true}, &out);
    assert_non_null(strstr(buffer_string(&out), "---\n"
                                                "  10       20.0000  a\n"
                                                "  40       80.0000  b\n"
                                                "40       80.0000  work\n"
                                                "  40       80.0000  work [self]\n"
                                                "  10       20.0000  leaf\n"
                                                "---"));
}

TEST(a_difference_compares_shares) {
    ADD_RUN({"httpd!kept", 40}, {"httpd!gone", 60});
    ADD_RUN({"httpd!kept", 100}, {"httpd!fresh", 100});
    opreport_symbols(&profile, &(struct opreport_layout){0}, &out);
    assert_string_equal(buffer_string(&out), "samples  %        diff %    symbol name\n"
                                             "100      50.0000  +++       fresh\n"
                                             "100      50.0000  +25.0000  kept\n"
                                             "60       ---      ---       gone\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_name_that_fits_two_programs_chooses_neither, clean_up),
        cmocka_unit_test_teardown(the_cpu_line_covers_every_recorder, clean_up),
        cmocka_unit_test(percentages_have_seven_columns),
        cmocka_unit_test_teardown(a_published_listing_comes_out_the_same, clean_up),
        cmocka_unit_test_teardown(an_application_lists_its_images, clean_up),
        cmocka_unit_test_teardown(callers_stand_above_and_callees_below, clean_up),
        cmocka_unit_test_teardown(a_difference_compares_shares, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
