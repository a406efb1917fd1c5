#include <fnmatch.h>

#include <locale.h>

#include "base/cursor.h"
#include "base/json.h"
#include "base/protobuf.h"
#include "base/strtab.h"
#include "base/text.h"
#include "support/check.h"

TEST(map_agrees_with_an_array) {
    struct entry {
        struct {
            uint32_t a, b, c;
        } key;
        unsigned hits;
    };
    AUTO(map_free) MAP(struct entry) map = {0};
    static unsigned truth[40][40];
    uint64_t seed = 1;
    for (int i = 0; i < 3000; i++) {
        uint32_t a = random_next(&seed) % 40, b = random_next(&seed) % 40;
        truth[a][b]++;
        map_put(&map, a, 7, b)->hits++;
    }
    for (uint32_t a = 0; a < 40; a++)
        for (uint32_t b = 0; b < 40; b++) {
            struct entry *entry = map_get(&map, a, 7, b);
            assert_int_equal(entry ? entry->hits : 0, truth[a][b]);
        }
}

TEST(appended_entries_are_found_by_a_later_put) {
    AUTO(map_free) MAP(struct { uint32_t key; }) map = {0};
    for (uint32_t key = 0; key < 3000; key++) {
        assert_int_equal((key % 1000 < 900 ? map_append(&map, key) : map_put(&map, key))->key, key);
        if (key % 700 == 0)
            assert_int_equal(map_intern(&map, key), key);
    }
    for (uint32_t key = 0; key < 3000; key++)
        assert_int_equal(map_intern(&map, key), key);
    assert_int_equal(map.count, 3000);
}

TEST(min_and_max_evaluate_each_argument_once) {
    struct cursor bytes = cursor_over("\1\2\3", 3);
    assert_int_equal(MIN(cursor_u8(&bytes), 9), 1);
    assert_int_equal(MAX(0, MIN(9, cursor_u8(&bytes))), 2);
    assert_int_equal(bytes.left, 1);
}

TEST(strings_are_interned_once) {
    AUTO(strtab_deinit) struct strtab table = {0};
    assert_int_equal(strtab_add(&table, ""), 0);
    assert_int_equal(strtab_add(&table, "main"), strtab_add_bytes(&table, "main_loop", 4));
    assert_string_equal(strtab_text(&table, strtab_add(&table, "other")), "other");
    assert_int_equal(strtab_count(&table), 3);
}

TEST(varints_come_back_and_an_overrun_sticks) {
    AUTO(buffer_deinit) struct buffer bytes = {0};
    uint64_t seed = 2;
    for (int i = 0; i < 640; i++)
        buffer_zigzag(&bytes, (int64_t)random_next(&seed) >> i % 64);
    struct cursor cursor = cursor_over(bytes.at, bytes.count);
    seed = 2;
    for (int i = 0; i < 640; i++)
        assert_int_equal(cursor_zigzag(&cursor), (int64_t)random_next(&seed) >> i % 64);
    assert_false(cursor.failed);
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_true(cursor.failed);
}

TEST(json_escapes_markup_and_repairs_utf8) {
    AUTO(buffer_deinit) struct buffer out = {0};
    struct json json = {.out = &out};
    json_begin_array(&json, NULL);
    json_string(&json, NULL, "</a>\"\n\xc3\xa9\xff\xf0\x9f\x98\x80");
    json_int(&json, NULL, INT64_MIN);
    json_end_array(&json);
    assert_string_equal(buffer_string(&out),
                        "[\"\\u003c/a>\\\"\\u000a\\u00e9\\ufffd\\ud83d\\ude00\","
                        "-9223372036854775808]");
}

TEST(printable_text_has_no_controls) {
    AUTO(buffer_deinit) struct buffer out = {0};
    text_append_printable(&out, "a\033[2J\xc2\x9b\xc3\xa9\x9b");
    assert_string_equal(buffer_string(&out), "a?[2J?\xc3\xa9?");
}

TEST(a_long_nested_message_gets_its_length) {
    AUTO(buffer_deinit) struct buffer out = {0};
    size_t begun = protobuf_begin(&out, 1);
    memset(buffer_claim(&out, 300), 'x', 300);
    protobuf_end(&out, begun);
    assert_int_equal(out.count, 303);
    assert_memory_equal(out.at, "\x0a\xac\x02x", 4);
}

TEST(patterns_match_as_the_shell_has_them) {
    uint64_t seed = 5;
    for (int round = 0; round < 100000; round++) {
        char pattern[6] = "", text[6] = "";
        for (size_t i = random_next(&seed) % sizeof pattern; i--;)
            pattern[i] = "ab*?[]\\"[random_next(&seed) % 7];
        for (size_t i = random_next(&seed) % sizeof text; i--;)
            text[i] = "aab*[\\"[random_next(&seed) % 6];
        assert_int_equal(text_matches(pattern, text),
                         !strcmp(pattern, text) || !fnmatch(pattern, text, 0));
    }
}

int main(void) {
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(appended_entries_are_found_by_a_later_put),
        cmocka_unit_test(min_and_max_evaluate_each_argument_once),
        cmocka_unit_test(strings_are_interned_once),
        cmocka_unit_test(varints_come_back_and_an_overrun_sticks),
        cmocka_unit_test(json_escapes_markup_and_repairs_utf8),
        cmocka_unit_test(printable_text_has_no_controls),
        cmocka_unit_test(a_long_nested_message_gets_its_length),
        cmocka_unit_test(patterns_match_as_the_shell_has_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
