#include <inttypes.h>

#include "analysis/spans/spans.h"
#include "base/buffer.h"
#include "support/check.h"
#include "support/fake_trace.h"

static void describe(const struct span_summary *summary, struct buffer *out) {
    buffer_printf(out, "%s%s", out->count ? ", " : "", summary->name);
    if (summary->instants)
        buffer_printf(out, " x%" PRIu64, summary->instants);
    if (summary->durations.count)
        buffer_printf(out, " %" PRIu64 ":%" PRIu64 "/%" PRIu64, summary->durations.count,
                      summary->durations.total_ns, summary->self_ns);
    if (summary->unfinished)
        buffer_printf(out, " unfinished %" PRIu64, summary->unfinished);
    if (summary->unmatched_ends)
        buffer_printf(out, " unmatched %" PRIu64, summary->unmatched_ends);
    if (summary->pair_hint)
        buffer_printf(out, " try %s", summary->pair_hint);
}

/* Finished spans read "NAME COUNT:TOTAL/SELF". */
static void expect_of(struct memory_source *source, const struct filter *filter,
                      const char *pair_by, const char *expected) {
    struct run *run = fake_run(source, filter);
    AUTO(span_summaries_free) span_summaries summaries = {0};
    assert_ok(spans_summarize(run, &(text_list){&pair_by, pair_by != NULL}, &summaries));
    AUTO(buffer_deinit) struct buffer text = {0};
    vec_each (summary, &summaries)
        describe(summary, &text);
    assert_string_equal(buffer_string(&text), expected);
    run_destroy(run);
}

static void expect(const char *script, const char *expected) {
    expect_of(fake_trace(script), NULL, NULL, expected);
}

TEST(recursion_pairs_with_and_without_stack_pointers) {
    expect(">f@90 >f@80 >g@70 <g@70 <f@80 <f@90", "f 2:80/40, g 1:10/10");
    expect(">f >f >g <g <f <f", "f 2:80/40, g 1:10/10");
}

TEST(names_meet_across_groups_and_kinds) {
    expect(".send@80 .tile@70 <send@90", "send 1:20/20, tile x1");
    expect("[send@80 <send@90", "send 1:10/10");
    expect(">send@90 ]send@80", "send 1:10/10");
    expect(">f@90 [f@80 .f@80 ]f@80 <f@90", "f 1:40/20, f 1:20/20, f x1");
    expect(">enters@90 <leaves@80", "enters x1, leaves x1");
}

TEST(a_return_leaves_the_mark_of_an_outer_call_open) {
    expect(".f@85 <f@70 <f@90", "f 1:20/20 unmatched 1");
}

TEST(frames_left_by_an_exception_are_unfinished) {
    expect(">main@90 >f@80 >g@70 <g@70 >f@80 <f@80 <main@90",
           "main 1:60/40, f 1:10/10 unfinished 1, g 1:10/10");
    expect(">main >f >g <g >f <f <main", "main 1:60/40, f 1:10/10 unfinished 1, g 1:10/10");
    expect(">f@90 >f@80 >f@70 <f@90", "f 1:30/30 unfinished 2");
    expect(">main >f <main <f", "main 1:20/20, f unfinished 1 unmatched 1");
}

TEST(a_tail_call_ends_with_its_probed_target) {
    expect(">f@90 ^f@90 >g@90 ^g@90 >h@90 <h@90", "f 1:50/20, g 1:30/20, h 1:10/10");
    expect(">f@90 ^f@90 >g@80 <g@80", "f 1:10/10, g 1:10/10");
    expect(">f@90 ^f@90", "f 1:10/10");
    expect(">f@90 ^f@90 >f@90 <f@90", "f 2:40/30");
    expect(">f@90 ^f@90 >g@90 >g@90 <g@90", "g 1:10/10 unfinished 1, f unfinished 1");
}

TEST(coroutines_finish_in_any_order_and_on_any_thread) {
    expect(">f@900 >f@500 <f@900 <f@500", "f 2:40/40");
    expect(">resume@900 >f@500 <resume@900 2>resume@700 2<f@500 2<resume@700",
           "resume 2:40/40, f 1:30/30");
}

TEST(intervals_may_overlap) {
    expect("[a [b ]a ]b", "a 1:20/20, b 1:20/20");
    expect(">main@90 [a@85 >f@80 ]a@75 <f@80 <main@90", "main 1:50/30, a 1:20/20, f 1:20/20");
}

TEST(a_trace_may_begin_and_end_mid_span) {
    expect("<f@80 >f@80 <f@80 >f@80", "f 1:10/10 unfinished 1 unmatched 1");
}

TEST(no_span_reaches_across_a_loss) {
    expect(">f@90 ! <f@90 >f@90 <f@90", "f 1:10/10 unfinished 1 unmatched 1");
}

TEST(a_field_pairs_across_threads_and_is_suggested) {
    const char *script = "[q#1 [q#2 2]q#2 2.x 3]q#1";
    expect(script, "q unfinished 2 unmatched 2 try id, x x1");
    expect_of(fake_trace(script), NULL, "id", "q 2:50/50, x x1");
    expect_of(fake_trace(script), NULL, " q = ID ", "q 2:50/50, x x1");
    expect("[q#1 2]q#2", "q unfinished 1 unmatched 1");
}

TEST(equal_values_pair_within_their_process_first) {
    struct memory_source *source = fake_trace("[q#1");
    struct dict *dict = source->source.dict;
    fake_hit(source, fake_thread(dict, 7, 7, "other"), 20, "[q", 0, 1);
    fake_hit(source, fake_thread(dict, 1, 2, "app"), 100, "]q", 0, 1);
    expect_of(source, NULL, "id", "q 1:90/90 unfinished 1");
}

TEST(a_wrong_pair_by_is_an_error) {
    const char *cases[][2] = {{"x=id", "no span 'x'"}, {"q=key", "field 'key'"}, {"", "field ''"}};
    struct run *run = fake_run(fake_trace("[q ]q .x"), NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(span_summaries_free) span_summaries summaries = {0};
        assert_fails(spans_summarize(run, &(text_list){cases[i], 1}, &summaries), cases[i][1]);
    }
    run_destroy(run);
}

TEST(filters_choose_spans_by_their_start) {
    struct filter filter = {.has_time = true, .from_ns = 15, .to_ns = 25};
    expect_of(fake_trace(">f >f >f <f <f <f"), &filter, NULL, "f 1:30/20");
}

TEST(off_cpu_time_needs_every_switch) {
    for (int complete = 0; complete < 2; complete++) {
        struct memory_source *source = fake_trace(">f@90");
        source->source.dict->origins.at[0].flags |= complete ? ORIGIN_SWITCHES : 0;
        fake_record(source, (struct record){.kind = RECORD_SWITCH_OUT, .thread = 1, .time_ns = 30});
        fake_record(source, (struct record){.kind = RECORD_SWITCH_IN, .thread = 1, .time_ns = 100});
        fake_hit(source, 1, 110, "<f", 90, 0);
        struct run *run = fake_run(source, NULL);
        AUTO(span_summaries_free) span_summaries summaries = {0};
        assert_ok(spans_summarize(run, NULL, &summaries));
        assert_int_equal(summaries.at[0].lacks_off_cpu, !complete);
        assert_int_equal(summaries.at[0].off_cpu_ns, complete ? 70 : 0);
        run_destroy(run);
    }
}

TEST(the_oldest_span_gives_way_at_the_limit) {
    struct memory_source *source = fake_trace("");
    thread_id thread = fake_thread(source->source.dict, 1, 1, "app");
    for (uint64_t id = 0; id <= PAIRER_MAX_OPEN; id++)
        fake_hit(source, thread, 0, "[q", 0, id);
    for (uint64_t id = 0; id <= PAIRER_MAX_OPEN; id++)
        fake_hit(source, thread, 1, "]q", 0, id);
    expect_of(source, NULL, "id", "q 262144:262144/262144 unfinished 1 unmatched 1");
}

/* A random program that knows what it did. */
struct program {
    struct memory_source *source;
    uint64_t seed, now_ns;
    struct {
        uint64_t count, unfinished, total_ns;
    } truth[3];
};

static uint64_t step(struct program *program, char sign, size_t function, uint64_t stack_pointer) {
    program->now_ns += random_next(&program->seed) % 50;
    fake_hit(program->source, 1, program->now_ns, (char[]){sign, (char)('a' + function), '\0'},
             stack_pointer, 0);
    return program->now_ns;
}

/* False if the call throws. */
static bool call(struct program *program, uint64_t stack_pointer) {
    size_t function = random_next(&program->seed) % COUNT_OF(program->truth);
    uint64_t start_ns = step(program, '>', function, stack_pointer);
    bool returns = random_next(&program->seed) % 10;
    for (uint64_t n = random_next(&program->seed) % 3; n > 0 && returns && stack_pointer > 1; n--)
        returns = call(program, stack_pointer - 1) || random_next(&program->seed) % 2;
    if (returns && random_next(&program->seed) % 5 == 0) {
        step(program, '^', function, stack_pointer);
        returns = call(program, stack_pointer);
    } else if (returns) {
        step(program, '<', function, stack_pointer);
    }
    program->truth[function].count += returns;
    program->truth[function].unfinished += !returns;
    program->truth[function].total_ns += returns ? program->now_ns - start_ns : 0;
    return returns;
}

TEST(random_programs_get_their_own_counts_and_times) {
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct program program = {.source = fake_source(), .seed = seed};
        fake_thread(program.source->source.dict, 1, 1, "app");
        fake_hit(program.source, 1, 0, ">main", 100, 0);
        for (int i = 0; i < 50; i++)
            call(&program, 8);
        fake_hit(program.source, 1, program.now_ns, "<main", 100, 0);
        struct run *run = fake_run(program.source, NULL);
        AUTO(span_summaries_free) span_summaries summaries = {0};
        assert_ok(spans_summarize(run, NULL, &summaries));
        uint64_t self_ns = 0;
        vec_each (summary, &summaries) {
            self_ns += summary->self_ns;
            if (!strcmp(summary->name, "main"))
                continue;
            size_t function = (size_t)(*summary->name - 'a');
            assert_int_equal(summary->durations.count, program.truth[function].count);
            assert_int_equal(summary->unfinished, program.truth[function].unfinished);
            assert_int_equal(summary->durations.total_ns, program.truth[function].total_ns);
            assert_int_equal(summary->slowest[0].end_ns - summary->slowest[0].start_ns,
                             summary->durations.max_ns);
        }
        assert_int_equal(self_ns, program.now_ns);
        run_destroy(run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_pairs_with_and_without_stack_pointers),
        cmocka_unit_test(names_meet_across_groups_and_kinds),
        cmocka_unit_test(a_return_leaves_the_mark_of_an_outer_call_open),
        cmocka_unit_test(frames_left_by_an_exception_are_unfinished),
        cmocka_unit_test(a_tail_call_ends_with_its_probed_target),
        cmocka_unit_test(coroutines_finish_in_any_order_and_on_any_thread),
        cmocka_unit_test(intervals_may_overlap),
        cmocka_unit_test(a_trace_may_begin_and_end_mid_span),
        cmocka_unit_test(no_span_reaches_across_a_loss),
        cmocka_unit_test(a_field_pairs_across_threads_and_is_suggested),
        cmocka_unit_test(equal_values_pair_within_their_process_first),
        cmocka_unit_test(a_wrong_pair_by_is_an_error),
        cmocka_unit_test(filters_choose_spans_by_their_start),
        cmocka_unit_test(off_cpu_time_needs_every_switch),
        cmocka_unit_test(the_oldest_span_gives_way_at_the_limit),
        cmocka_unit_test(random_programs_get_their_own_counts_and_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
