#include "analysis/table/latency.h"
#include "support/check.h"

static int compare(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(few_durations_give_exact_ranks) {
    AUTO(latency_deinit) struct latency latency = {0};
    assert_int_equal(latency_percentile_ns(&latency, 50), 0);
    for (uint64_t i = 200; i > 0; i--)
        latency_add(&latency, i * 1001);
    assert_int_equal(latency_percentile_ns(&latency, 50), 100100);
    assert_int_equal(latency_percentile_ns(&latency, 99), 198198);
    assert_int_equal(latency.min_ns, 1001);
    assert_int_equal(latency.max_ns, 200200);
}

TEST(octaves_run_from_the_shortest_to_the_longest) {
    AUTO(latency_deinit) struct latency latency = {0};
    AUTO(vec_free) u64_list octaves = {0};
    latency_add(&latency, 9);
    latency_add(&latency, 15);
    latency_add(&latency, 32);
    assert_int_equal(latency_octaves(&latency, &octaves), 8);
    assert_int_equal(octaves.count, 3);
    assert_memory_equal(octaves.at, ((uint64_t[]){2, 0, 1}), 3 * sizeof(uint64_t));
}

TEST(merged_parts_of_any_size_stay_within_the_stated_error) {
    for (uint64_t round = 0, seed = 1; round < 20; round++) {
        AUTO(latency_deinit) struct latency sum = {0};
        AUTO(vec_free) u64_list all = {0};
        AUTO(vec_free) u64_list octaves = {0};
        for (int parts = 0; parts < 3; parts++) {
            AUTO(latency_deinit) struct latency part = {0};
            for (uint64_t n = random_next(&seed) % (UINT64_C(2) * LATENCY_EXACT) + 1; n > 0; n--) {
                unsigned shift = 20 + random_next(&seed) % 44;
                vec_push(&all, random_next(&seed) >> shift);
                latency_add(&part, *vec_last(&all));
            }
            latency_merge(&sum, &part);
        }
        vec_sort(&all, compare);
        for (unsigned percent = 1; percent <= 100; percent++) {
            uint64_t truth = all.at[(all.count * percent + 99) / 100 - 1];
            assert_in_range(latency_percentile_ns(&sum, percent), truth - truth / 250,
                            truth + truth / 250);
        }
        uint64_t counted = 0;
        latency_octaves(&sum, &octaves);
        vec_each (count, &octaves)
            counted += *count;
        assert_int_equal(counted, all.count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_durations_give_exact_ranks),
        cmocka_unit_test(octaves_run_from_the_shortest_to_the_longest),
        cmocka_unit_test(merged_parts_of_any_size_stay_within_the_stated_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
