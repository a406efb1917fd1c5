#include "analysis/sched/thread_states.h"
#include "support/check.h"
#include "support/fake_run.h"

enum {
    END_NS = 1000,
    WORKER = 1,
    WAKER = 2,
};

#define IN(time, on)                                                                               \
    { .kind = RECORD_SWITCH_IN, .time_ns = (time), .thread = WORKER, .cpu = (on) }
#define OUT(time, on, why)                                                                         \
    { .kind = RECORD_SWITCH_OUT, .time_ns = (time), .thread = WORKER, .cpu = (on), .state = (why) }
#define WAKE(time)                                                                                 \
    { .kind = RECORD_WAKEUP, .time_ns = (time), .thread = WAKER, .woken = WORKER }
#define LOSS(time, on)                                                                             \
    { .kind = RECORD_LOSS, .time_ns = (time), .cpu = (on), .count = 1 }

static void describe(const struct thread_interval *interval, struct buffer *out) {
    static const char *const names[] = {"run", "wait", "sleep", "?"};
    if (interval->thread == WORKER)
        buffer_printf(out, "%s%s %d-%d%s", out->count ? ", " : "", names[interval->activity],
                      (int)interval->start_ns, (int)interval->end_ns,
                      interval->waker == WAKER ? " woken" : "");
}

static void check(uint64_t born_ns, uint64_t exit_ns, const struct record *records, size_t count,
                  const char *expected) {
    struct source *source = &fake_source()->source;
    struct dict *dict = source->dict;
    dict->origins.at[0].end_ns = END_NS;
    dict->origins.at[0].flags |= ORIGIN_SWITCHES;
    fake_thread(dict, 10, 10, "worker");
    fake_thread(dict, 10, 11, "waker");
    dict->threads.at[WORKER].start_ns = born_ns;
    dict->threads.at[WORKER].end_ns = exit_ns;
    struct thread_states *states = thread_states_create(dict);
    AUTO(buffer_deinit) struct buffer text = {0};
    struct thread_interval interval;
    for (size_t i = 0; i < count; i++)
        if (thread_states_feed(states, &records[i], &interval))
            describe(&interval, &text);
    while (thread_states_finish(states, &interval))
        describe(&interval, &text);
    assert_string_equal(buffer_string(&text), expected);
    thread_states_destroy(states);
    source->destroy(source);
}

#define CHECK(born_ns, exit_ns, expected, ...)                                                     \
    do {                                                                                           \
        const struct record records[] = {__VA_ARGS__};                                             \
        check(born_ns, exit_ns, records, COUNT_OF(records), expected);                             \
    } while (0)

TEST(a_life_from_birth_to_exit) {
    CHECK(5, 90, "wait 5-10, run 10-20, wait 20-30, run 30-40, sleep 40-70, run 70-90", IN(10, 0),
          OUT(20, 0, STATE_RUNNABLE), IN(30, 1), OUT(40, 1, STATE_SLEEPING), IN(70, 1));
    CHECK(0, 0, "run 0-20", OUT(20, 0, STATE_EXITED));
}

TEST(a_wakeup_splits_a_sleep_and_nothing_else) {
    CHECK(0, 0, "run 0-20, sleep 20-50 woken, wait 50-70 woken, run 70-1000",
          OUT(20, 0, STATE_SLEEPING), WAKE(50), WAKE(60), IN(70, 0), WAKE(80));
}

TEST(the_ends_of_the_recording_stand_in_for_missing_records) {
    CHECK(0, 0, "sleep 0-10, run 10-20, sleep 20-1000", IN(10, 0), OUT(20, 0, STATE_SLEEPING));
    CHECK(0, 0, "run 0-1000", {.kind = RECORD_SAMPLE, .time_ns = 5, .thread = WORKER});
    check(0, 0, NULL, 0, "sleep 0-1000");
}

TEST(loss_makes_unknown_only_what_it_could_hide) {
    CHECK(0, 60, "sleep 0-10, run 10-30, ? 30-50, run 50-60", IN(10, 0), LOSS(20, 1),
          OUT(30, 0, STATE_SLEEPING), LOSS(40, 1), IN(50, 0));
    CHECK(0, 30, "sleep 0-10, ? 10-30", IN(10, 0), LOSS(20, 0));
    CHECK(0, 40, "sleep 0-10, ? 10-20, ? 20-30, sleep 30-40", IN(10, 0), IN(20, 0),
          OUT(30, 1, STATE_SLEEPING));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_life_from_birth_to_exit),
        cmocka_unit_test(a_wakeup_splits_a_sleep_and_nothing_else),
        cmocka_unit_test(the_ends_of_the_recording_stand_in_for_missing_records),
        cmocka_unit_test(loss_makes_unknown_only_what_it_could_hide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
