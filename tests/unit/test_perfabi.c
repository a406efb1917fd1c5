#include "base/buffer.h"
#include "perfabi/order.h"
#include "perfabi/record.h"
#include "support/check.h"

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))

static const struct perf_event_attr with_stack = {
    .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                   PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    .sample_period = 7,
    .sample_regs_user = 1 << 2 | 1 << 8,
    .sample_id_all = 1,
};

static const uint64_t sample_words[] = {
    PERF_RECORD_SAMPLE,
    42,
    0x1000,
    PAIR(10, 11),
    999, /* id, ip, task, time */
    1,
    0x2000, /* call chain */
    PERF_SAMPLE_REGS_ABI_64,
    0xa,
    0xb, /* registers */
    16,
    0x1111,
    0x2222,
    8, /* room, copy, valid bytes */
};

static struct perf_layout two_events(void) {
    struct perf_layout layout = {0};
    perf_layout_add_attr(&layout, &(struct perf_event_attr){.sample_type = PERF_SAMPLE_IDENTIFIER,
                                                            .sample_id_all = 1});
    perf_layout_add_id(&layout, perf_layout_add_attr(&layout, &with_stack), 42);
    return layout;
}

TEST(a_sample_is_read_by_its_own_layout) {
    AUTO(perf_layout_deinit) struct perf_layout layout = two_events();
    struct perf_record record;
    uint64_t value;
    assert_true(perf_decode(&layout, sample_words, sizeof sample_words, &record));
    assert_int_equal(record.attr, 1);
    assert_int_equal(record.tid, 11);
    assert_int_equal(record.time_ns, 999);
    assert_int_equal(record.sample.period, 7);
    assert_int_equal(record.sample.stack_wanted, 16);
    assert_int_equal(record.sample.stack.left, 8);
    assert_true(perf_sample_register(&record.sample, 8, &value));
    assert_int_equal(value, 0xb);
    assert_false(perf_sample_register(&record.sample, 3, &value));
}

TEST(a_sample_cut_anywhere_is_refused) {
    AUTO(perf_layout_deinit) struct perf_layout layout = two_events();
    struct perf_record record;
    for (size_t size = 0; size < sizeof sample_words; size++) {
        AUTO_FREE void *part = xmemdup(sample_words, size);
        assert_false(perf_decode(&layout, part, size, &record));
    }
}

TEST(other_records_take_their_time_from_the_end) {
    AUTO(perf_layout_deinit) struct perf_layout layout = two_events();
    const uint64_t fork[] = {
        PERF_RECORD_FORK, PAIR(20, 10), PAIR(21, 11), 5, PAIR(10, 11), 999, 42};
    struct perf_record record;
    assert_true(perf_decode(&layout, fork, sizeof fork, &record));
    assert_int_equal(record.pid, 20);
    assert_int_equal(record.tid, 21);
    assert_int_equal(record.other.tid, 11);
    assert_int_equal(record.time_ns, 999);
}

TEST(a_group_gives_each_member) {
    const uint64_t words[] = {2, 500, 100, 1, 200, 2};
    struct cursor read = cursor_over(words, sizeof words);
    uint64_t format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING;
    struct perf_value value = {0};
    for (uint64_t member = 1; member <= 2; member++) {
        assert_true(perf_next_value(&read, format, &value));
        assert_int_equal(value.value, 100 * member);
        assert_int_equal(value.id, member);
        assert_int_equal(value.running_ns, 500);
    }
    assert_false(perf_next_value(&read, format, &value));
}

TEST(rings_merge_into_a_stable_order) {
    AUTO(order_deinit) struct order order = {0};
    uint64_t seed = 3, clocks[5] = {0};
    uint32_t added = 0, taken = 0;
    struct order_item last = {0};
    for (uint64_t now = 100; now <= 3000; now += 100) {
        for (size_t ring = 0; ring < COUNT_OF(clocks); ring++)
            while (clocks[ring] <= now)
                order_add(&order, clocks[ring] += random_next(&seed) % 9, NULL, 0, ++added);
        uint64_t limit = now == 3000 ? UINT64_MAX : now;
        for (struct order_item item; order_take(&order, limit, &item); last = item, taken++)
            assert_true(item.time_ns > last.time_ns ||
                        (item.time_ns == last.time_ns && item.tag > last.tag));
    }
    assert_int_equal(taken, added);
    assert_int_equal(order.late, 0);
    order_add(&order, 1, NULL, 0, 0);
    assert_true(order_take(&order, UINT64_MAX, &last));
    assert_int_equal(order.late, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_is_read_by_its_own_layout),
        cmocka_unit_test(a_sample_cut_anywhere_is_refused),
        cmocka_unit_test(other_records_take_their_time_from_the_end),
        cmocka_unit_test(a_group_gives_each_member),
        cmocka_unit_test(rings_merge_into_a_stable_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
