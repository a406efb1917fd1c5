#include "base/cursor.h"
#include "import/perf_queue.h"
#include "support/check.h"

enum {
    RINGS = 4,
    RECORD_WORDS = 64,
};

struct taken {
    uint64_t count, last_ns;
};

static void take_ready(struct perf_queue *queue, struct taken *taken) {
    size_t size;
    for (const void *bytes; (bytes = perf_queue_take(queue, &size)); taken->count++) {
        struct cursor record = cursor_over(bytes, size);
        uint64_t time_ns = cursor_u64(&record);
        assert_true(time_ns >= taken->last_ns);
        taken->last_ns = time_ns;
    }
}

/* Each ring is emptied a little later than the one before it, as perf does. */
static size_t run_rounds(bool marks_rounds, size_t limit_bytes) {
    AUTO(perf_queue_deinit) struct perf_queue queue = {limit_bytes};
    uint64_t seed = 7, added = 0, now_ns = 0, ring_ns[RINGS] = {0};
    struct taken taken = {0};
    for (int round = 0; round < 300; round++) {
        for (int ring = 0; ring < RINGS; ring++) {
            now_ns += 1000;
            for (; ring_ns[ring] < now_ns; ring_ns[ring] += 1 + random_next(&seed) % 100, added++) {
                uint64_t record[RECORD_WORDS] = {ring_ns[ring]};
                if (perf_queue_add(&queue, record[0], record, sizeof record))
                    take_ready(&queue, &taken);
            }
        }
        if (marks_rounds) {
            perf_queue_end_round(&queue);
            take_ready(&queue, &taken);
        }
    }
    perf_queue_end_input(&queue);
    take_ready(&queue, &taken);
    assert_int_equal(taken.count, added);
    assert_true(added * RECORD_WORDS * sizeof(uint64_t) > 40 << 20);
    return queue.blocks.count;
}

TEST(rounds_keep_the_queue_short) {
    assert_in_range(run_rounds(true, PERF_QUEUE_BYTES), 1, 4);
}

TEST(without_rounds_the_limit_does) {
    assert_in_range(run_rounds(false, 4 << 20), 8, 17);
}

TEST(records_of_equal_time_stay_as_they_came) {
    AUTO(perf_queue_deinit) struct perf_queue queue = {PERF_QUEUE_BYTES};
    uint64_t seed = 3, record[2], last[2] = {0}, count = 0;
    for (record[1] = 0; record[1] < 50000; record[1]++) {
        record[0] = 1 + random_next(&seed) % 20;
        assert_false(perf_queue_add(&queue, record[0], record, sizeof record));
    }
    perf_queue_end_input(&queue);
    size_t size;
    for (const void *bytes; (bytes = perf_queue_take(&queue, &size)); count++) {
        memcpy(record, bytes, size);
        assert_true(record[0] > last[0] || (record[0] == last[0] && record[1] > last[1]));
        memcpy(last, record, sizeof last);
    }
    assert_int_equal(count, 50000);
    assert_int_equal(queue.late, 0);
    perf_queue_add(&queue, 19, record, sizeof record);
    assert_non_null(perf_queue_take(&queue, &size));
    assert_int_equal(queue.late, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_keep_the_queue_short),
        cmocka_unit_test(without_rounds_the_limit_does),
        cmocka_unit_test(records_of_equal_time_stay_as_they_came),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
