#include "import/perf_deferred.h"
#include "support/check.h"

#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define USER ((uint64_t)PERF_CONTEXT_USER)
#define DEFERRED ((uint64_t)-640)
#define TASK(tid) ((uint64_t)(tid) << 32 | 1)

static struct perf_layout layout;
static struct perf_deferred deferred;
static u64_list chains; /* of the samples that have come out, one after another */

static int set_up(void **state __attribute__((unused))) {
    perf_layout_add_attr(
        &layout, &(struct perf_event_attr){.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN,
                                           .sample_id_all = 1});
    deferred = (struct perf_deferred){&layout, PERF_DEFERRED_BYTES};
    return 0;
}

static int tear_down(void **state __attribute__((unused))) {
    perf_deferred_deinit(&deferred);
    perf_layout_deinit(&layout);
    vec_free(&chains);
    return 0;
}

static void note(struct perf_record *record) {
    while (record->type == PERF_RECORD_SAMPLE && record->sample.callchain.left)
        vec_push(&chains, cursor_u64(&record->sample.callchain));
}

static void add(const uint64_t *words, size_t size) {
    struct perf_record record;
    assert_true(perf_decode(&layout, words, size, &record));
    if (!perf_deferred_hold(&deferred, &record, words, size))
        note(&record);
    while (perf_deferred_take(&deferred, &record))
        note(&record);
}

#define WORDS(...) (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})
#define ASSERT_CHAINS(...) assert_chains(WORDS(__VA_ARGS__))

static void assert_chains(const uint64_t *words, size_t size) {
    assert_int_equal(chains.count * sizeof *words, size);
    assert_memory_equal(chains.at, words, size);
}

static void add_sample(int tid, uint64_t addr, uint64_t cookie) {
    add(WORDS(PERF_RECORD_SAMPLE, TASK(tid), 4, KERNEL, addr, DEFERRED, cookie));
}

static void add_chain(int tid, uint64_t cookie, uint64_t addr) {
    add(WORDS(RECORD_CALLCHAIN_DEFERRED, cookie, 1, addr, TASK(tid)));
}

TEST(samples_get_their_own_chains_and_keep_their_order) {
    add_sample(1, 10, 7);
    add_sample(2, 20, 7);
    add(WORDS(PERF_RECORD_SAMPLE, TASK(3), 2, USER, 30));
    add_sample(1, 11, 7);
    add_chain(2, 7, 200);
    assert_int_equal(chains.count, 0);
    add_chain(1, 7, 100);
    ASSERT_CHAINS(KERNEL, 10, USER, 100, KERNEL, 20, USER, 200, USER, 30, KERNEL, 11, USER, 100);
}

TEST(a_new_program_is_no_caller_of_the_old_one) {
    add_sample(1, 10, 7);
    add(WORDS(PERF_RECORD_COMM | (uint64_t)PERF_RECORD_MISC_COMM_EXEC << 32, TASK(1), 0, TASK(1)));
    add_sample(1, 11, 7);
    add_chain(1, 7, 100);
    ASSERT_CHAINS(KERNEL, 10, DEFERRED, 7, KERNEL, 11, USER, 100);
}

/* Some sample is always waiting, and one chain in a hundred is lost. */
TEST(memory_is_bounded) {
    const size_t rounds = 50000;
    deferred.limit_bytes = 1000;
    add_sample(1, 1, 1);
    for (uint64_t cookie = 1; cookie <= rounds; cookie++) {
        add_sample(1, cookie + 1, cookie + 1);
        if (cookie % 100 != 50)
            add_chain(1, cookie, 2 * cookie);
        assert_true(deferred.waiting.count < 100000 && deferred.chains.count < 1000);
    }
    assert_int_equal(chains.count, 4 * rounds);
    assert_int_equal(deferred.unjoined, rounds / 100);
    for (uint64_t cookie = 1; cookie <= rounds; cookie++)
        assert_int_equal(chains.at[4 * cookie - 1], cookie % 100 == 50 ? cookie : 2 * cookie);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(samples_get_their_own_chains_and_keep_their_order),
        CASE(a_new_program_is_no_caller_of_the_old_one),
        CASE(memory_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
