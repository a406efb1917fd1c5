#include "analysis/spans/spans.h"
#include "analysis/timeline/timeline.h"
#include "base/buffer.h"
#include "support/check.h"
#include "support/fake_trace.h"

struct seen_track {
    struct track track;
    uint64_t time_ns;
    u32_list open_names;
};

/* A writer that checks the promises of timeline.h, and keeps a line of text about the events. */
struct checker {
    struct timeline_writer writer;
    VEC(struct seen_track) tracks;
    struct strtab names;
    uint64_t slices, slices_ns, instants;
    struct buffer text;
};

static void check_track(struct timeline_writer *writer, const struct track *track) {
    struct checker *checker = (struct checker *)writer;
    assert_int_equal(track->id, checker->tracks.count + 1);
    assert_true(track->parent < track->id);
    vec_each (other, &checker->tracks)
        if (other->track.kind == track->kind && track->kind != TRACK_LANE)
            assert_int_not_equal(other->track.tid, track->tid);
    vec_push(&checker->tracks, (struct seen_track){*track});
}

static void check_event(struct timeline_writer *writer, const struct timeline_event *event) {
    struct checker *checker = (struct checker *)writer;
    static const char signs[] = "[].="; /* by phase */
    struct seen_track *seen = &checker->tracks.at[event->track->id - 1];
    uint32_t name = strtab_add(&checker->names, event->name);
    assert_true(event->time_ns >= seen->time_ns);
    seen->time_ns = event->phase == PHASE_WHOLE ? event->end_ns : event->time_ns;
    if (event->phase == PHASE_BEGIN) {
        assert_true(event->track->kind != TRACK_LANE || !seen->open_names.count);
        vec_push(&seen->open_names, name);
        checker->slices++;
        checker->slices_ns -= event->time_ns;
    } else if (event->phase == PHASE_END) {
        assert_true(seen->open_names.count > 0);
        assert_int_equal(seen->open_names.at[--seen->open_names.count], name);
        checker->slices_ns += event->time_ns;
    }
    checker->instants += event->phase == PHASE_INSTANT;
    buffer_printf(&checker->text, "%c%s@%d%s ", signs[event->phase], event->name,
                  (int)event->time_ns, event->track->kind == TRACK_LANE ? "~" : "");
}

static void check(struct run *run, const text_list *pair_by, struct checker *checker) {
    *checker = (struct checker){{.track = check_track, .event = check_event}};
    assert_ok(timeline_write(run, pair_by, &checker->writer));
    vec_each (seen, &checker->tracks)
        assert_int_equal(seen->open_names.count, 0);
}

static void checker_deinit(struct checker *checker) {
    vec_each (seen, &checker->tracks)
        vec_free(&seen->open_names);
    vec_free(&checker->tracks);
    strtab_deinit(&checker->names);
    buffer_deinit(&checker->text);
}

static void expect(struct memory_source *source, const char *expected) {
    struct run *run = fake_run(source, NULL);
    AUTO(checker_deinit) struct checker checker;
    check(run, NULL, &checker);
    assert_string_equal(buffer_string(&checker.text), expected);
    run_destroy(run);
}

TEST(what_does_not_nest_goes_to_a_lane) {
    expect(fake_trace("[a [b ]a ]b"), "[a@10 [b@20~ ]a@30 ]b@40~ ");
}

TEST(what_lacks_an_end_or_a_start_is_a_marked_instant) {
    expect(fake_trace("<f@90 >f@90 >f@80 <f@90"),
           ".f (end without start)@10 [f@20 .f (unfinished)@30 ]f@40 ");
}

TEST(samples_alone_make_a_flame_chart) {
    struct memory_source *source = fake_source();
    thread_id thread = fake_thread(source->source.dict, 1, 1, "app");
    const char *stacks[] = {"main;a", "main;a", "main;b", "main;b"};
    const uint64_t times_ns[] = {0, 10, 21, 100};
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        fake_samples(source, thread, 0, stacks[i], 1, 10);
        vec_last(&source->batch.records)->time_ns = times_ns[i];
    }
    expect(source, "[main@0 [a@0 ]a@21 [b@21 ]b@31 ]main@31 [main@100 [b@100 ]b@110 ]main@110 ");
}

TEST(nodes_with_the_same_pids_and_cpus_stay_apart_on_one_clock) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    dict->origins.at[0].start_realtime_ns = 5000;
    dict_add_origin(dict, (struct origin){.host = dict_add_string(dict, "node1"),
                                          .start_ns = 700,
                                          .start_realtime_ns = 5005});
    for (origin_id origin = 0; origin < 2; origin++) {
        process_id process = dict_add_process(dict, (struct process){.origin = origin, .pid = 9});
        thread_id thread = dict_add_thread(
            dict, (struct thread){process, .tid = 9, .name = dict_add_string(dict, "app")});
        uint64_t start_ns = dict->origins.at[origin].start_ns;
        fake_record(source, (struct record){
                                .kind = RECORD_SWITCH_IN, .time_ns = start_ns, .thread = thread});
        fake_hit(source, thread, start_ns + 10, ">f", 90, 0);
        fake_hit(source, thread, start_ns + 20, "<f", 90, 0);
        fake_record(source, (struct record){.kind = RECORD_SWITCH_OUT,
                                            .time_ns = start_ns + 30,
                                            .thread = thread,
                                            .state = STATE_EXITED});
    }
    expect(source, "[f@10 ]f@20 =app@0 =running@0 [f@15 ]f@25 =app@5 =running@5 ");
}

static struct memory_source *random_hits(uint64_t *seed) {
    struct memory_source *source = fake_source();
    uint64_t time_ns = 0, frames = random_next(seed) % 2 ? 4 : 0;
    for (int i = 0; i < 300; i++) {
        thread_id thread =
            fake_thread(source->source.dict, 1, 1 + (int)(random_next(seed) % 2), "app");
        char word[] = {"[].>><<^"[random_next(seed) % 8], "ab"[random_next(seed) % 2], '\0'};
        uint64_t stack_pointer = frames ? 1 + random_next(seed) % frames : 0;
        time_ns += random_next(seed) % 3;
        fake_hit(source, thread, time_ns, word, stack_pointer, random_next(seed) % 3);
    }
    return source;
}

TEST(any_hits_at_all_nest_and_agree_with_the_summary) {
    const char *words[] = {"id", "a=id"};
    for (uint64_t round = 0, seed = 7; round < 600; round++) {
        struct run *run = fake_run(random_hits(&seed), NULL);
        text_list pair_by = {words, round % 3};
        AUTO(checker_deinit) struct checker checker;
        check(run, &pair_by, &checker);
        AUTO(span_summaries_free) span_summaries summaries = {0};
        assert_ok(spans_summarize(run, &pair_by, &summaries));
        uint64_t slices = 0, slices_ns = 0, instants = 0;
        vec_each (summary, &summaries) {
            slices += summary->durations.count;
            slices_ns += summary->durations.total_ns;
            instants += summary->instants + summary->unfinished + summary->unmatched_ends;
        }
        assert_int_equal(checker.slices, slices);
        assert_int_equal(checker.slices_ns, slices_ns);
        assert_int_equal(checker.instants, instants);
        run_destroy(run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_does_not_nest_goes_to_a_lane),
        cmocka_unit_test(what_lacks_an_end_or_a_start_is_a_marked_instant),
        cmocka_unit_test(samples_alone_make_a_flame_chart),
        cmocka_unit_test(nodes_with_the_same_pids_and_cpus_stay_apart_on_one_clock),
        cmocka_unit_test(any_hits_at_all_nest_and_agree_with_the_summary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
