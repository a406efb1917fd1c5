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
    for (struct cursor record; perf_queue_take(queue, &record); taken->count++) {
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
                if (perf_queue_add(&queue, record[0], cursor_over(record, sizeof record)))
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_keep_the_queue_short),
        cmocka_unit_test(without_rounds_the_limit_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
