/* The phase model, on simulated jobs whose truth is known. */
#include <math.h>

#include "analysis/parallel/omp_join.h"
#include "analysis/query/scan.h"
#include "analysis/views/summary_parallel.h"
#include "analysis/views/view.h"
#include "base/clock.h"
#include "base/text.h"
#include "support/check.h"
#include "support/fake_run.h"

#define PERIOD_NS (1001 * NS_PER_US)
#define POOL "libc.so.6!start_thread;libgomp.so.1!gomp_thread_start;"

enum {
    MOST_MEMBERS = 64,
};

enum manner {
    RANKS,
    SPINNING_TEAM,
    SLEEPING_TEAM,
};

struct job {
    enum manner manner;
    uint32_t members;
    uint64_t seed;
    struct memory_source *source;
    thread_id threads[MOST_MEMBERS];
    uint64_t now_ns, tick_ns[MOST_MEMBERS]; /* a member's CPU time until its next sample */
    uint64_t runtime_ns, imbalance_ns;      /* the truth */
};

static struct job job_start(enum manner manner, uint32_t members, uint64_t seed) {
    struct job job = {manner, members, seed, fake_source()};
    struct dict *dict = job.source->source.dict;
    dict->origins.at[0].flags |= ORIGIN_SWITCHES;
    for (uint32_t i = 0; i < members; i++) {
        int id = 100 + (int)i;
        job.threads[i] = fake_thread(dict, manner == RANKS ? id : 100, id, "app");
        if (manner == RANKS)
            dict->processes.at[dict->threads.at[job.threads[i]].process].rank = (int32_t)i;
        job.tick_ns[i] = random_next(&job.seed) % PERIOD_NS;
    }
    return job;
}

static void run_on_cpu(struct job *job, uint32_t member, const char *frames, uint64_t start_ns,
                       uint64_t ns) {
    for (; job->tick_ns[member] < ns; job->tick_ns[member] += PERIOD_NS) {
        fake_samples(job->source, job->threads[member], 0, frames, 1, PERIOD_NS);
        vec_last(&job->source->batch.records)->time_ns = start_ns + job->tick_ns[member];
    }
    job->tick_ns[member] -= ns;
}

static void sleep_for(struct job *job, uint32_t member, uint64_t start_ns, uint64_t ns) {
    struct record record = {start_ns, .thread = job->threads[member], .cpu = member,
                            .state = STATE_SLEEPING, .kind = RECORD_SWITCH_OUT};
    vec_push(&job->source->batch.records, record);
    record.kind = RECORD_SWITCH_IN;
    record.time_ns += ns;
    vec_push(&job->source->batch.records, record);
}

static char *stack_of(const struct job *job, uint32_t member, const char *site, const char *work) {
    if (job->manner == RANKS)
        return work ? xasprintf("main;%s", work)
                    : xasprintf("main;%s;libmpi.so.40!MPI_Allreduce", site);
    AUTO_FREE char *start =
        member ? xstrdup(POOL) : xasprintf("main;%s;libgomp.so.1!GOMP_parallel;", site);
    return work ? xasprintf("%s%s._omp_fn.0", start, work)
                : xasprintf("%slibgomp.so.1!gomp_barrier_wait", start);
}

/* Every member works for `usual_us`, but `slow` for `slow_us`; then the runtime takes `cost_us`.
 * Real phases do not keep step with the sampling clock, so each lasts a little differently. */
static void phase(struct job *job, const char *site, const char *work, uint32_t slow,
                  uint64_t slow_us, uint64_t usual_us, uint64_t cost_us) {
    uint64_t unit_ns = 900 + random_next(&job->seed) % 200;
    uint64_t most_ns = slow_us * unit_ns, cost_ns = cost_us * unit_ns;
    for (uint32_t i = 0; i < job->members; i++) {
        AUTO_FREE char *working = stack_of(job, i, site, work),
                       *waiting = stack_of(job, i, site, NULL);
        uint64_t ns = i == slow ? most_ns : usual_us * unit_ns;
        run_on_cpu(job, i, working, job->now_ns, ns);
        if (job->manner != SLEEPING_TEAM)
            run_on_cpu(job, i, waiting, job->now_ns + ns, most_ns - ns);
        else if (ns < most_ns)
            sleep_for(job, i, job->now_ns + ns, most_ns - ns);
        run_on_cpu(job, i, waiting, job->now_ns + most_ns, cost_ns);
        job->imbalance_ns += (most_ns - ns) / job->members;
    }
    job->runtime_ns += cost_ns;
    job->now_ns += most_ns + cost_ns;
}

/* One member runs `frames`, or without any is blocked. The others spin at `site`. */
static void alone(struct job *job, uint32_t member, const char *frames, const char *site,
                  uint64_t ns) {
    for (uint32_t i = 0; i < job->members; i++) {
        AUTO_FREE char *waiting = stack_of(job, i, site, NULL);
        if (i == member ? !frames : job->manner == SLEEPING_TEAM)
            sleep_for(job, i, job->now_ns, ns);
        else
            run_on_cpu(job, i, i == member ? frames : waiting, job->now_ns, ns);
    }
    job->now_ns += ns;
}

static int compare_records(const void *left, const void *right) {
    const struct record *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->kind, b->kind);
}

struct outcome {
    struct run *run;
    struct report *summary, *phases;
};

static struct outcome job_finish(struct job *job) {
    static const struct filter everything;
    vec_sort(&job->source->batch.records, compare_records);
    struct source *source = &job->source->source;
    source->dict->origins.at[0].end_ns = job->now_ns;
    assert_ok(omp_join_stacks(&source));
    struct outcome outcome = {.summary = report_create("summary")};
    assert_ok(run_create(source, "job", &everything, &outcome.run));
    assert_ok(summary_add_categories(outcome.run, &(struct view_options){0}, outcome.summary));
    const struct view *view;
    assert_ok(view_find("phases", &view));
    assert_ok(view_build(view, &outcome.run, 1, &(struct view_options){0}, &outcome.phases));
    return outcome;
}

static void outcome_deinit(struct outcome *outcome) {
    report_destroy(outcome->summary);
    report_destroy(outcome->phases);
    run_destroy(outcome->run);
}

#define OUTCOME(name, job) AUTO(outcome_deinit) struct outcome name = job_finish(job)

static const struct cell *cell(const struct report *report, const char *table_key, size_t row,
                               const char *key) {
    const struct table *table = report_find_table(report, table_key);
    assert_true(row < table_row_count(table));
    return table_cell(table, row, (size_t)table_find_column(table, key, NULL));
}

static void assert_predicts(const struct job *job, const struct outcome *outcome) {
    const struct {
        const char *key;
        uint64_t saved_ns;
    } gains[] = {{"perfect_balance", job->imbalance_ns}, {"perfect_runtimes", job->runtime_ns}};
    for (size_t i = 0; i < COUNT_OF(gains); i++) {
        double truth = (double)job->now_ns / (double)(job->now_ns - gains[i].saved_ns);
        double predicted = cell(outcome->summary, "speedups", 0, gains[i].key)->real;
        if (!(fabs(predicted / truth - 1) <= 0.07))
            fail_msg("%s of %u members in manner %d is %.3f, and should be %.3f", gains[i].key,
                     job->members, job->manner, predicted, truth);
    }
}

static size_t count_findings(const struct outcome *outcome, const char *pattern) {
    size_t count = 0;
    for (size_t row = 0; row < table_row_count(report_find_table(outcome->summary, "findings"));
         row++)
        count +=
            !strcmp(cell(outcome->summary, "findings", row, "kind")->text, "phase_imbalance") &&
            text_matches(pattern, cell(outcome->summary, "findings", row, "message")->text);
    return count;
}

#define each_manner(manner) for (enum manner manner = RANKS; (manner) <= SLEEPING_TEAM; (manner)++)

TEST(opposite_imbalances_do_not_cancel_however_short_the_phases) {
    each_manner(manner) {
        for (uint64_t us = 50; us <= 50000; us *= 10) {
            for (uint32_t members = 2; members <= 8; members *= 4) {
                struct job job = job_start(manner, members, us + members);
                while (job.now_ns < 2 * NS_PER_S) {
                    phase(&job, "flow", "fluid", 0, 4 * us, us, 0);
                    phase(&job, "move", "particles", 1, 4 * us, us, 0);
                    phase(&job, "tally", "output", 0, us, us, 0);
                }
                OUTCOME(outcome, &job);
                assert_predicts(&job, &outcome);
                assert_int_equal(count_findings(&outcome, "*"), 2);
                assert_int_equal(count_findings(&outcome, manner == RANKS
                                                              ? "fluid * rank 0: * flow,*"
                                                              : "fluid * thread 100: *"),
                                 1);
                assert_int_equal(count_findings(&outcome, manner == RANKS
                                                              ? "particles * rank 1: * move,*"
                                                              : "particles * thread 101: *"),
                                 1);
            }
        }
    }
}

TEST(members_that_are_slow_in_turn_do_not_cancel) {
    each_manner(manner) {
        struct job job = job_start(manner, 4, 1);
        for (uint32_t step = 0; step < 40; step++)
            phase(&job, "flow", "fluid", step % 4, 60000, 20000, 0);
        OUTCOME(outcome, &job);
        assert_predicts(&job, &outcome);
        assert_int_equal(count_findings(&outcome, "fluid * in turn: *"), 1);
    }
}

TEST(the_cost_of_a_runtime_is_told_from_imbalance_and_noise) {
    for (enum manner manner = RANKS; manner <= SPINNING_TEAM; manner++) {
        for (uint64_t slow_us = 200; slow_us <= 400; slow_us += 200) {
            struct job job = job_start(manner, MOST_MEMBERS, slow_us);
            while (job.now_ns < 2 * NS_PER_S) {
                phase(&job, "flow", "fluid", 7, slow_us, 200, 150);
                phase(&job, "move", "particles", 0, 430, 430, 150);
            }
            OUTCOME(outcome, &job);
            assert_predicts(&job, &outcome);
            assert_int_equal(count_findings(&outcome, "*"), slow_us > 200);
        }
    }
}

TEST(ranks_with_different_work_of_equal_length_are_even) {
    for (uint64_t ns = 300 * NS_PER_US; ns <= 30 * NS_PER_MS; ns *= 100) {
        struct job job = job_start(RANKS, 2, ns);
        while (job.now_ns < 2 * NS_PER_S) {
            run_on_cpu(&job, 0, "main;ocean", job.now_ns, ns);
            run_on_cpu(&job, 1, "main;air", job.now_ns, ns);
            job.now_ns += ns;
            phase(&job, "couple", "pack", 0, ns / 10000, ns / 10000, ns / 10000);
            phase(&job, "tally", "output", 0, ns / 10000, ns / 10000, ns / 10000);
        }
        OUTCOME(outcome, &job);
        assert_predicts(&job, &outcome);
    }
}

TEST(serial_work_and_blocked_time_are_no_gain) {
    each_manner(manner) {
        struct job job = job_start(manner, 2, 3);
        for (uint32_t step = 0; step < 10; step++) {
            phase(&job, "flow", "fluid", 1, 100000, 20000, 0);
            alone(&job, manner == RANKS ? step % 2 : 0, NULL, "share", 80 * NS_PER_MS);
            if (manner != RANKS)
                alone(&job, 0, "main;prepare", "flow", 50 * NS_PER_MS);
        }
        OUTCOME(outcome, &job);
        assert_predicts(&job, &outcome);
    }
}

TEST(waiting_for_a_rank_that_hardly_runs_is_no_cost_of_mpi) {
    struct job job = job_start(RANKS, 3, 3);
    for (uint32_t step = 0; step < 4; step++) {
        phase(&job, "flow", "fluid", 1, 20000, 20000, 0);
        alone(&job, 0, NULL, "share", 800 * NS_PER_MS);
    }
    OUTCOME(outcome, &job);
    assert_predicts(&job, &outcome);
}

TEST(a_few_samples_give_no_prediction) {
    struct job job = job_start(RANKS, 2, 1);
    phase(&job, "flow", "fluid", 1, 20000, 5000, 0);
    OUTCOME(outcome, &job);
    assert_true(cell(outcome.summary, "speedups", 0, "perfect_balance")->is_null);
    assert_true(cell(outcome.phases, "rows", 0, "gain")->is_null);
    assert_int_equal(count_findings(&outcome, "*"), 0);
}

TEST(regions_that_overlap_give_no_prediction) {
    struct job job = job_start(SPINNING_TEAM, 2, 1);
    run_on_cpu(&job, 0, "main;libgomp.so.1!GOMP_parallel;main._omp_fn.0", 0, NS_PER_S);
    run_on_cpu(&job, 1, "serve;libgomp.so.1!GOMP_parallel;serve._omp_fn.0", 0, NS_PER_S);
    job.now_ns = NS_PER_S;
    OUTCOME(outcome, &job);
    assert_true(cell(outcome.summary, "speedups", 0, "perfect_balance")->is_null);
}

static bool has_frame(const struct dict *dict, stack_id stack, const char *name) {
    while (stack && strcmp(dict_symbol_name(dict, dict_stack_symbol(dict, stack)), name) != 0)
        stack = dict_stack_parent(dict, stack);
    return stack;
}

static double seconds_under(const struct outcome *outcome, thread_id thread, const char *name) {
    uint64_t ns = 0;
    struct scan scan = scan_begin(outcome->run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan_each (sample, &scan)
        if (sample->thread == thread && has_frame(outcome->run->dict, sample->stack, name))
            ns += sample->weight;
    assert_ok(scan_end(&scan));
    return clock_seconds(ns);
}

TEST(a_worker_joins_the_caller_of_its_time_or_none) {
    struct job job = job_start(SLEEPING_TEAM, 2, 5);
    for (int step = 0; step < 20; step++) {
        phase(&job, "first", "kernel", 1, 40000, 10000, 0);
        phase(&job, "second", "kernel", 0, 40000, 10000, 0);
    }
    phase(&job, "third", "unseen", 1, 100000, 0, 0);
    OUTCOME(outcome, &job);
    assert_float_equal(seconds_under(&outcome, job.threads[1], "first"), 0.8, 0.04);
    assert_float_equal(seconds_under(&outcome, job.threads[1], "second"), 0.2, 0.02);
    assert_float_equal(seconds_under(&outcome, job.threads[1], "[unjoined]"), 0.1, 0.012);
    assert_float_equal(seconds_under(&outcome, job.threads[1], "start_thread"), 0, 0);
}

TEST(a_stray_sample_of_a_worker_makes_no_second_region) {
    const struct {
        uint64_t samples;
        size_t regions;
    } cases[] = {{1, 1}, {3, 1}, {20, 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct job job = job_start(SLEEPING_TEAM, 2, 5);
        job.now_ns = cases[i].samples * PERIOD_NS;
        run_on_cpu(&job, 1, POOL "make_tasks._omp_fn.0", 0, job.now_ns);
        phase(&job, "make_tasks", "task", 1, 100000, 100000, 0);
        OUTCOME(outcome, &job);
        assert_int_equal(table_row_count(report_find_table(outcome.phases, "rows")),
                         cases[i].regions);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opposite_imbalances_do_not_cancel_however_short_the_phases),
        cmocka_unit_test(members_that_are_slow_in_turn_do_not_cancel),
        cmocka_unit_test(the_cost_of_a_runtime_is_told_from_imbalance_and_noise),
        cmocka_unit_test(ranks_with_different_work_of_equal_length_are_even),
        cmocka_unit_test(serial_work_and_blocked_time_are_no_gain),
        cmocka_unit_test(waiting_for_a_rank_that_hardly_runs_is_no_cost_of_mpi),
        cmocka_unit_test(a_few_samples_give_no_prediction),
        cmocka_unit_test(regions_that_overlap_give_no_prediction),
        cmocka_unit_test(a_worker_joins_the_caller_of_its_time_or_none),
        cmocka_unit_test(a_stray_sample_of_a_worker_makes_no_second_region),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
