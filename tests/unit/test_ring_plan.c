#include <sys/param.h>

#include "capture/rings/ring_plan.h"
#include "support/check.h"

enum {
    PAGE = 4096,
    MLOCK_PER_CPU = 516 << 10,
    RANK_WANTS = 2 << 20,
    MOST_WANTED = 16 << 20,
};

static struct ring_site node_of(uint32_t cpus, uint32_t ranks, uint32_t bound) {
    return (struct ring_site){cpus,      cpus, bound, ranks, PAGE, (uint64_t)cpus * MLOCK_PER_CPU,
                              UINT64_MAX};
}

static uint64_t bytes_of(const struct ring_site *site, struct ring_plan plan) {
    return plan.full.count * (plan.full.size + site->page) +
           plan.spare.count * (plan.spare.size + site->page);
}

/* Starts the ranks one after another, and charges them as the kernel's perf_mmap does. */
static void check_node(struct ring_site site) {
    struct ring_plan plan = ring_plan_make(&site, MOST_WANTED);
    uint64_t bytes = bytes_of(&site, plan), user_left = site.user_lockable;
    assert_true(bytes * site.sharers <= NODE_RING_BYTES);
    assert_in_range(plan.full.count, 1, site.bound);
    assert_true(plan.spare.count <= site.reachable - site.bound);
    assert_true(plan.full.size >= site.page);
    for (uint32_t rank = 0; rank < site.sharers; rank++) {
        uint64_t from_user = MIN(bytes, user_left);
        user_left -= from_user;
        assert_true(bytes - from_user <= site.own_lockable);
    }
}

TEST(every_rank_of_every_node_gets_rings_within_the_budget) {
    const uint32_t cpu_counts[] = {2, 12, 64, 96, 144, 256, 384, 1024};
    const uint64_t limits[] = {0, 64 << 10, 8 << 20, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(cpu_counts) * COUNT_OF(limits); i++) {
        uint32_t cpus = cpu_counts[i / COUNT_OF(limits)];
        for (uint32_t ranks = 1; ranks <= 2 * cpus; ranks++) {
            const uint32_t bindings[] = {1, MAX(cpus / ranks, 1), cpus / 2, cpus - 1, cpus};
            for (size_t binding = 0; binding < COUNT_OF(bindings); binding++) {
                struct ring_site site = node_of(cpus, ranks, bindings[binding]);
                site.own_lockable = limits[i % COUNT_OF(limits)];
                check_node(site);
                site.page = 64 << 10;
                site.own_lockable = MAX(site.own_lockable, 8 << 20);
                check_node(site);
            }
        }
    }
}

TEST(up_to_256_ranks_on_256_cpus_are_sampled_wherever_they_are_bound) {
    for (uint32_t ranks = 1; ranks <= 256; ranks++) {
        struct ring_site unbound = node_of(256, ranks, 256),
                         bound = node_of(256, ranks, 256 / ranks);
        assert_int_equal(ring_plan_make(&unbound, RANK_WANTS).full.count, 256);
        struct ring_plan plan = ring_plan_make(&bound, RANK_WANTS);
        assert_int_equal(plan.full.count, bound.bound);
        assert_true(plan.full.size >= 256 << 10);
        assert_true(ranks > 128 || plan.spare.count == 256 - bound.bound);
    }
}

TEST(jobs_in_separate_cpusets_share_the_budget) {
    struct ring_site site = node_of(256, 2, 1);
    site.reachable = 4;
    assert_true(64 * 2 * bytes_of(&site, ring_plan_make(&site, MOST_WANTED)) <= NODE_RING_BYTES);
}

TEST(a_lone_recorder_covers_every_cpu_within_the_budget) {
    for (uint32_t cpus = 1; cpus <= 4096; cpus *= 2) {
        struct ring_site site = node_of(cpus, 0, 1);
        struct ring_plan plan = ring_plan_make(&site, MOST_WANTED);
        assert_int_equal(plan.full.count, cpus);
        assert_true(bytes_of(&site, plan) <= NODE_RING_BYTES);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_of_every_node_gets_rings_within_the_budget),
        cmocka_unit_test(up_to_256_ranks_on_256_cpus_are_sampled_wherever_they_are_bound),
        cmocka_unit_test(jobs_in_separate_cpusets_share_the_budget),
        cmocka_unit_test(a_lone_recorder_covers_every_cpu_within_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
