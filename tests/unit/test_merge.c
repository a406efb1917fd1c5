#include <sys/mman.h>

#include "base/clock.h"
#include "model/memory_source.h"
#include "store/merge.h"
#include "store/recording.h"
#include "support/check.h"
#include "support/fake_run.h"
#include "support/fake_trace.h"
#include "support/random_run.h"

/* Each rank has a boot of its own, and rank 1 has the earliest. */
static struct source *rank_source(uint64_t seed, int32_t rank) {
    static const uint64_t booted_s[] = {1000, 900, 950};
    struct random_run run = random_run_create(seed * 3 + (uint64_t)rank, rank);
    random_run_step(&run, 200);
    struct origin *origin = &run.dict->origins.at[0];
    origin->rank_count = COUNT_OF(booted_s);
    origin->start_realtime_ns = booted_s[rank] * NS_PER_S + origin->start_ns;
    struct memory_source *source = memory_source_create(run.dict);
    source->batch = run.batch;
    return &source->source;
}

/* Takes the sources. */
static struct source *merged(struct source *const *sources, size_t count) {
    struct merge *merge;
    assert_ok(merge_create(NULL, &merge));
    for (size_t i = 0; i < count; i++) {
        assert_ok(merge_add(merge, sources[i]));
        sources[i]->destroy(sources[i]);
    }
    int fd = memfd_create("merged", 0);
    assert_ok(merge_write(merge, fd));
    merge_destroy(merge);
    struct source *source;
    assert_ok(recording_open(fd, "merged", &source));
    return source;
}

#define MERGED(...)                                                                                \
    merged((struct source *[]){__VA_ARGS__}, COUNT_OF(((struct source *[]){__VA_ARGS__})))

/* Takes the source. */
static char *description(struct source *source) {
    struct buffer text = {0};
    describe_dict(source->dict, &text);
    describe_records(source, KINDS_ALL, &text);
    source->destroy(source);
    return buffer_string(&text);
}

TEST(merging_one_input_changes_nothing) {
    AUTO_FREE char *plain = description(rank_source(1, 0));
    AUTO_FREE char *copy = description(MERGED(rank_source(1, 0)));
    assert_string_equal(copy, plain);
}

TEST(merging_is_associative) {
    for (uint64_t s = 0; s < 10; s++) {
        AUTO_FREE char *once =
            description(MERGED(rank_source(s, 0), rank_source(s, 1), rank_source(s, 2)));
        struct source *first = MERGED(rank_source(s, 0), rank_source(s, 1));
        struct source *last = MERGED(rank_source(s, 1), rank_source(s, 2));
        AUTO_FREE char *left = description(MERGED(first, rank_source(s, 2)));
        AUTO_FREE char *right = description(MERGED(rank_source(s, 0), last));
        assert_string_equal(left, once);
        assert_string_equal(right, once);
    }
}

TEST(a_waiter_keeps_the_holder_of_its_lock) {
    struct memory_source *later = fake_source();
    struct record blocked = {.kind = RECORD_BLOCKED,
                             .thread = fake_thread(later->source.dict, 7, 7, "waiter"),
                             .holder = fake_thread(later->source.dict, 7, 8, "holder")};
    fake_record(later, blocked);
    batch_add_text(&later->batch, "futex", strlen("futex"));
    batch_add_text(&later->batch, "", 0);
    vec_extend(&later->batch.values, later->batch.values.count + 3);
    AUTO_FREE char *text = description(MERGED(rank_source(1, 0), &later->source));
    assert_non_null(strstr(text, "tid 7 waiter weight 0 wakes 8 futex"));
}

TEST(clocks_move_to_the_earliest_boot) {
    struct source *source = MERGED(rank_source(1, 0), rank_source(1, 1));
    const struct origin *origins = source->dict->origins.at;
    assert_int_equal(origins[0].start_ns - origins[1].start_ns, 100 * NS_PER_S);
    assert_ok(source->start(source, &(struct query){.kinds = KINDS_ALL, .to_ns = UINT64_MAX}));
    const struct batch *batch;
    assert_ok(source->next(source, &batch));
    vec_each (record, &batch->records) {
        const struct origin *own =
            &origins[dict_thread_process(source->dict, record->thread)->origin];
        assert_in_range(record->time_ns, own->start_ns, own->end_ns);
    }
    source->destroy(source);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_one_input_changes_nothing),
        cmocka_unit_test(merging_is_associative),
        cmocka_unit_test(a_waiter_keeps_the_holder_of_its_lock),
        cmocka_unit_test(clocks_move_to_the_earliest_boot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
