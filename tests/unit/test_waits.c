#include "analysis/sched/waits.h"
#include "support/check.h"
#include "support/fake_trace.h"

/* A reader runs until 100, sleeps until a writer wakes it at 400, and runs from 450 to its end. */
static struct memory_source *one_sleep(bool with_wakeup) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    dict->origins.at[0].flags |= ORIGIN_SWITCHES;
    thread_id reader = fake_thread(dict, 1, 1, "reader"),
              writer = fake_thread(dict, 2, 2, "writer");
    fake_record(source, (struct record){.kind = RECORD_SWITCH_OUT,
                                        .time_ns = 100,
                                        .thread = reader,
                                        .stack = fake_stack(dict, "main;read")});
    if (with_wakeup)
        fake_record(source,
                    (struct record){
                        .kind = RECORD_WAKEUP, .time_ns = 400, .thread = writer, .woken = reader});
    fake_record(source,
                (struct record){.kind = RECORD_SWITCH_IN, .time_ns = 450, .thread = reader});
    /* The writer is an outsider: nothing says when it ran. */
    fake_record(
        source,
        (struct record){.kind = RECORD_WAKEUP, .time_ns = 500, .thread = reader, .woken = writer});
    return source;
}

static uint64_t waited_ns(struct run *run, enum thread_state state, const char *waker) {
    const struct waits *waits;
    assert_ok(waits_of(run, &waits));
    stack_id stack = fake_stack(run->dict, "main;read");
    const struct wait *wait = map_get(&waits->entries, 1, dict_add_string(run->dict, "reader"),
                                      state, stack, dict_add_string(run->dict, waker), {stack});
    vec_each (entry, &waits->entries)
        assert_int_equal(entry->key.thread, 1);
    return wait ? wait->durations.total_ns : 0;
}

TEST(a_wakeup_divides_sleep_from_waiting_for_a_cpu) {
    struct run *run = fake_run(one_sleep(true), NULL);
    assert_int_equal(waited_ns(run, STATE_SLEEPING, "writer"), 300);
    assert_int_equal(waited_ns(run, STATE_RUNNABLE, ""), 50);
    run_destroy(run);
}

TEST(bare_switches_give_the_whole_wait) {
    struct run *run = fake_run(one_sleep(false), NULL);
    assert_int_equal(waited_ns(run, STATE_SLEEPING, ""), 350);
    run_destroy(run);
}

TEST(waits_are_cut_to_the_chosen_time) {
    struct filter filter = {.has_time = true, .from_ns = 200, .to_ns = 300};
    struct run *run = fake_run(one_sleep(true), &filter);
    assert_int_equal(waited_ns(run, STATE_SLEEPING, "writer"), 100);
    assert_int_equal(waited_ns(run, STATE_RUNNABLE, ""), 0);
    run_destroy(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wakeup_divides_sleep_from_waiting_for_a_cpu),
        cmocka_unit_test(bare_switches_give_the_whole_wait),
        cmocka_unit_test(waits_are_cut_to_the_chosen_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
