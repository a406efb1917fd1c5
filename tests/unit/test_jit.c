#include "base/buffer.h"
#include "resolve/names/jitdump.h"
#include "support/check.h"

static const char *name_at(const struct jit_map *map, uint64_t addr, uint64_t time_ns) {
    struct jit_answer answer = jit_map_name(map, addr, (struct jit_period){time_ns, time_ns});
    return answer.name ? answer.name : answer.has_rivals ? "doubt" : "none";
}

/* Functions replace each other at known times, of which the map is told only roughly. */
TEST(a_name_is_true_or_withheld) {
    enum {
        FUNCTIONS = 400,
        GAP_NS = 100,
        SPACE = 20000
    };
    uint64_t seed = 1, named = 0, asked = 0;
    AUTO(jit_map_deinit) struct jit_map map = {0};
    for (uint64_t i = 1; i <= FUNCTIONS; i++) {
        AUTO_FREE char *name = xasprintf("f%d", (int)i);
        uint64_t look = i / 4 * 4;
        struct jit_entry entry = {
            random_next(&seed) % SPACE, 0, name, {look * GAP_NS, (look + 4) * GAP_NS}};
        entry.size = 1U << random_next(&seed) % 13;
        jit_map_add(&map, entry);
    }
    for (int round = 0; round < 20000; round++) {
        uint64_t addr = random_next(&seed) % SPACE, made = random_next(&seed) % FUNCTIONS;
        const char *expected = NULL, *found = name_at(&map, addr, made * GAP_NS + GAP_NS / 2);
        for (uint64_t i = 0; i < made; i++)
            if (addr - map.entries.at[i].start < map.entries.at[i].size)
                expected = map.entries.at[i].name;
        asked += expected != NULL;
        if (expected && strcmp(found, "doubt") != 0) {
            assert_string_equal(found, expected);
            named++;
        }
    }
    assert_true(asked > 10000 && named > asked * 8 / 10);
}

static void put_record(struct buffer *file, uint32_t kind, uint64_t time_ns, const uint64_t *words,
                       size_t count, const char *name, size_t code_size) {
    size_t size = 16 + count * sizeof *words + strlen(name) + 1 + code_size;
    buffer_bytes(file, (uint32_t[]){kind, (uint32_t)size}, 8);
    buffer_bytes(file, &time_ns, 8);
    buffer_bytes(file, words, count * sizeof *words);
    buffer_bytes(file, name, strlen(name) + 1);
    memset(buffer_claim(file, code_size), 0xcc, code_size);
}

static void put_dump(struct buffer *file, uint32_t flags) {
    buffer_bytes(file, (uint32_t[10]){0x4A695444, 1, 40, [8] = flags}, 40);
    put_record(file, 0, 100, (uint64_t[]){0, 0x1000, 0x1000, 0x100, 0}, 5, "first", 100000);
    put_record(file, 2, 150, (uint64_t[]){0x1000, 0}, 2, "", 0);
    put_record(file, 1, 200, (uint64_t[]){0, 0x2000, 0x1000, 0x2000, 0x100, 0}, 6, "", 0);
    put_record(file, 0, 300, (uint64_t[]){0, 0x1000, 0x1000, 0x100, 1}, 5, "second", 0x100);
}

static void read_up_to(struct jitdump *dump, const struct buffer *file, size_t size) {
    while (dump->offset < size &&
           jitdump_parse(dump, cursor_over(file->at + dump->offset,
                                           MIN(size - dump->offset, JITDUMP_BLOCK_SIZE))))
        ;
}

TEST(a_jitdump_is_read_as_it_grows) {
    AUTO(buffer_deinit) struct buffer file = {0};
    struct jitdump dump = {0};
    put_dump(&file, 0);
    for (size_t size = 0; size <= file.count; size++)
        read_up_to(&dump, &file, size);
    assert_int_equal(dump.map.entries.count, 3);
    assert_string_equal(name_at(&dump.map, 0x10ff, 299), "first");
    assert_string_equal(name_at(&dump.map, 0x10ff, 300), "second");
    assert_string_equal(name_at(&dump.map, 0x2000, 400), "first");
    assert_string_equal(name_at(&dump.map, 0x1100, 400), "none");
    jit_map_deinit(&dump.map);
}

TEST(a_jitdump_on_another_clock_names_only_what_never_changed) {
    AUTO(buffer_deinit) struct buffer file = {0};
    struct jitdump dump = {0};
    put_dump(&file, 1);
    read_up_to(&dump, &file, file.count);
    assert_string_equal(name_at(&dump.map, 0x1000, 400), "doubt");
    assert_string_equal(name_at(&dump.map, 0x2000, 400), "first");
    jit_map_deinit(&dump.map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_true_or_withheld),
        cmocka_unit_test(a_jitdump_is_read_as_it_grows),
        cmocka_unit_test(a_jitdump_on_another_clock_names_only_what_never_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
