#include <arpa/inet.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/sched/sleeps.h"
#include "base/clock.h"
#include "capture/waits/socket_names.h"
#include "support/check.h"
#include "support/fake_run.h"

enum {
    PERIOD_US = 1000,
    PLACES = 3,
};

struct trial {
    struct memory_source *source;
    struct sleeps *sleeps;
    thread_id thread;
    uint64_t time_ns;
    const char *object;
};

static struct trial trial_create(void) {
    struct memory_source *source = fake_source();
    thread_id thread = fake_thread(source->source.dict, 1, 1, "app");
    return (struct trial){source, sleeps_create(source->source.dict), thread, .object = ""};
}

static void trial_destroy(struct trial *trial) {
    sleeps_destroy(trial->sleeps);
    trial->source->source.destroy(&trial->source->source);
}

/* One sleep, which is seen unless `seen` is 0. Returns the stack that it is given. */
static stack_id sleep_once(struct trial *trial, uint64_t ns, stack_id seen) {
    AUTO(batch_deinit) struct batch batch = {0};
    batch_add_text(&batch, "read", 4);
    batch_add_text(&batch, trial->object, strlen(trial->object));
    vec_extend(&batch.values, BLOCKED_PERIOD_US);
    vec_push(&batch.values, PERIOD_US);
    struct thread_interval interval;
    struct record record = {
        .kind = RECORD_SWITCH_OUT, .thread = trial->thread, .time_ns = ++trial->time_ns};
    sleeps_feed(trial->sleeps, &batch, &record, &interval);
    record.kind = RECORD_BLOCKED;
    record.stack = seen;
    if (seen)
        sleeps_feed(trial->sleeps, &batch, &record, &interval);
    trial->time_ns += ns;
    record = (struct record){
        .kind = RECORD_SWITCH_IN, .thread = trial->thread, .time_ns = trial->time_ns};
    assert_true(sleeps_feed(trial->sleeps, &batch, &record, &interval));
    return interval.stack;
}

TEST(a_sighting_stands_only_for_a_few_periods_of_like_sleeps) {
    AUTO(trial_destroy) struct trial trial = trial_create();
    stack_id stack = fake_stack(trial.source->source.dict, "main;read");
    assert_int_equal(sleep_once(&trial, NS_PER_MS, 0), 0);
    assert_int_equal(sleep_once(&trial, NS_PER_MS, stack), stack);
    assert_int_equal(sleep_once(&trial, NS_PER_S, 0), 0);
    assert_int_equal(sleep_once(&trial, NS_PER_MS, 0), stack);
    assert_true(sleeps_is_estimate(trial.sleeps));
    for (int i = 0; i < 100; i++)
        sleep_once(&trial, NS_PER_MS, 0);
    assert_int_equal(sleep_once(&trial, NS_PER_MS, 0), 0);
}

/* Each sleep is seen with a chance in proportion to its length, as by a clock. */
TEST(sampled_sleeps_keep_their_shares) {
    static const char *const frames[PLACES] = {"main;a", "main;b", "main;c"};
    for (uint64_t round = 1; round <= 10; round++) {
        AUTO(trial_destroy) struct trial trial = trial_create();
        uint64_t seed = round, lengths_us[PLACES];
        int64_t errors_ns[PLACES] = {0};
        stack_id stacks[PLACES];
        for (size_t i = 0; i < PLACES; i++) {
            stacks[i] = fake_stack(trial.source->source.dict, frames[i]);
            lengths_us[i] = 50 + random_next(&seed) % 500;
        }
        while (trial.time_ns < 10 * NS_PER_S) {
            size_t place = random_next(&seed) % PLACES;
            uint64_t us = lengths_us[place] + random_next(&seed) % 100;
            bool is_seen = random_next(&seed) % PERIOD_US < us;
            stack_id given = sleep_once(&trial, us * NS_PER_US, is_seen ? stacks[place] : 0);
            for (size_t i = 0; i < PLACES; i++)
                errors_ns[i] += (int64_t)(us * NS_PER_US) * ((given == stacks[i]) - (place == i));
        }
        for (size_t i = 0; i < PLACES; i++)
            assert_in_range(llabs(errors_ns[i]), 0, trial.time_ns / 50);
    }
}

static const char *last_object(const struct trial *trial) {
    return dict_text(trial->source->source.dict, sleeps_cause(trial->sleeps)->object);
}

TEST(an_object_that_comes_and_goes_is_not_blamed_for_unseen_sleeps) {
    static const char *const seen_and_lent[][2] = {
        {"tcp 10.0.0.7:4001", "tcp 10.0.0.7:4001"},
        {"tcp 10.0.0.7:4002", "tcp 10.0.0.7:*"},
        {"tcp 10.0.0.8:4003", "tcp *"},
        {"tcp 10.0.0.7:4002", "tcp 10.0.0.7:4002"},
        {"/data/set/1.png", ""},
        {"/data/set/12.png", "/data/set/*"},
    };
    AUTO(trial_destroy) struct trial trial = trial_create();
    stack_id stack = fake_stack(trial.source->source.dict, "main;read");
    for (size_t i = 0; i < COUNT_OF(seen_and_lent); i++) {
        trial.object = seen_and_lent[i][0];
        sleep_once(&trial, NS_PER_MS, stack);
        assert_string_equal(last_object(&trial), trial.object);
        for (int unseen = 0; unseen < 3; unseen++) {
            assert_int_equal(sleep_once(&trial, NS_PER_MS, 0), stack);
            assert_string_equal(last_object(&trial), seen_and_lent[i][1]);
        }
    }
}

static void assert_named(int fd, const char *expected) {
    AUTO(socket_names_deinit) struct socket_names names = {0};
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    assert_true(socket_names_learn(&names, getpid(), status.st_ino));
    assert_string_equal(socket_names_get(&names, status.st_ino), expected);
}

TEST(sockets_are_named_by_their_peers) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    AUTO_CLOSE int server = socket(AF_INET, SOCK_STREAM, 0);
    AUTO_CLOSE int client = socket(AF_INET, SOCK_STREAM, 0);
    assert_false(bind(server, &address, sizeof address) || listen(server, 1) ||
                 getsockname(server, &address, &(socklen_t){sizeof address}) ||
                 connect(client, &address, sizeof address));
    AUTO_FREE char *peer = xasprintf("tcp 127.0.0.1:%d", ntohs(address.sin_port));
    AUTO_FREE char *own = xasprintf("%s (listening)", peer);
    assert_named(client, peer);
    assert_named(server, own);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sighting_stands_only_for_a_few_periods_of_like_sleeps),
        cmocka_unit_test(sampled_sleeps_keep_their_shares),
        cmocka_unit_test(an_object_that_comes_and_goes_is_not_blamed_for_unseen_sleeps),
        cmocka_unit_test(sockets_are_named_by_their_peers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
