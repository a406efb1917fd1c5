#include "resolve/tasks/launcher.h"
#include "support/check.h"

#define DETECT(...) launcher_detect((char *[]){__VA_ARGS__, NULL}, 0, &launcher)
#define SLURM_TASK                                                                                 \
    "SLURM_PROCID=1", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=2", "SLURM_STEP_TASKS_PER_NODE=1(x2)"
#define SLURM_SHELL                                                                                \
    "SLURM_PROCID=0", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=1", "SLURM_PTY_PORT=4000"

static void assert_place(const struct launcher *launcher, const char *name, int32_t rank,
                         uint32_t rank_count, uint32_t local_count) {
    assert_string_equal(launcher->name, name);
    assert_int_equal(launcher->rank, rank);
    assert_int_equal(launcher->rank_count, rank_count);
    assert_int_equal(launcher->local_count, local_count);
}

TEST(a_launcher_inside_a_slurm_task_gives_its_own_rank) {
    struct launcher launcher;
    assert_true(DETECT(SLURM_TASK, "OMPI_COMM_WORLD_RANK=70", "OMPI_COMM_WORLD_SIZE=128",
                       "OMPI_COMM_WORLD_LOCAL_SIZE=64", "PMIX_RANK=70"));
    assert_place(&launcher, "Open MPI", 70, 128, 64);
    assert_true(DETECT(SLURM_TASK, "PMI_RANK=1", "PMI_SIZE=2", "TORCHELASTIC_RUN_ID=none", "RANK=4",
                       "WORLD_SIZE=6", "LOCAL_RANK=1", "LOCAL_WORLD_SIZE=3"));
    assert_place(&launcher, "torchrun", 4, 6, 3);
    assert_true(
        DETECT(SLURM_TASK, "PMIX_RANK=1", "PMI_RANK=9", "PMI_SIZE=16", "MPI_LOCALNRANKS=8"));
    assert_place(&launcher, "MPICH or Intel MPI", 9, 16, 8);
    assert_true(DETECT(SLURM_TASK, "PMI_RANK=9", "PMI_SIZE=16", "FLUX_TASK_RANK=9",
                       "FLUX_JOB_SIZE=16", "FLUX_JOB_NNODES=1"));
    assert_place(&launcher, "Flux", 9, 16, 0);
    assert_true(DETECT(SLURM_TASK, "PMI_RANK=1", "PMI_SIZE=16"));
    assert_place(&launcher, "PMI", 1, 16, 0);
}

TEST(srun_gives_a_rank_whatever_its_protocol) {
    char *const protocols[] = {"HOME=/", "PMI_RANK=5", "PMIX_RANK=5", "RANK=3"};
    struct launcher launcher;
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        assert_true(DETECT("SLURM_PROCID=5", "SLURM_STEP_ID=2", "SLURM_TASK_PID=99", protocols[i],
                           "SLURM_STEP_NUM_TASKS=8", "SLURM_STEP_TASKS_PER_NODE=4(x2)"));
        assert_place(&launcher, "Slurm", 5, 8, 4);
    }
}

TEST(slurm_counts_the_tasks_of_this_node) {
    char *const nodes[] = {"SLURM_NODEID=0", "SLURM_NODEID=2", "SLURM_NODEID=3", "SLURM_NODEID=9"};
    const uint32_t tasks[] = {1, 64, 5, 64};
    struct launcher launcher;
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        assert_true(DETECT("SLURM_PROCID=0", "SLURM_STEP_TASKS_PER_NODE=1,64(x2),5", nodes[i]));
        assert_int_equal(launcher.local_count, tasks[i]);
    }
}

TEST(a_batch_script_or_a_shell_is_no_rank) {
    struct launcher launcher;
    assert_false(DETECT("HOME=/", "PMI_RANK_X=1", "PMI_RANK=", "RANK=0"));
    assert_false(DETECT("SLURM_PROCID=0", "SLURM_TASK_PID=99", "SLURM_NTASKS=8"));
    assert_false(DETECT("SLURM_PROCID=0", "SLURM_STEP_ID=4294967290"));
    assert_false(DETECT(SLURM_SHELL));
    assert_false(DETECT(SLURM_SHELL, "PMI_RANK=0", "PMI_SIZE=1", "PMI_JOBID=7.0"));
    assert_false(DETECT(SLURM_SHELL, "PMIX_RANK=0"));
}

TEST(a_job_that_is_started_from_a_shell_has_ranks) {
    struct launcher launcher;
    assert_true(DETECT(SLURM_SHELL, "PMI_RANK=0", "PMI_SIZE=1", "MPI_LOCALNRANKS=1"));
    assert_true(DETECT(SLURM_TASK, "SLURM_PTY_PORT=4000"));
    assert_place(&launcher, "Slurm", 1, 2, 1);
}

TEST(the_parts_of_a_node_never_add_up_to_more_than_the_whole) {
    const uint32_t node_counts[] = {0, 4, 100};
    for (size_t i = 0; i < COUNT_OF(node_counts); i++)
        for (int32_t here = 1; here <= 256; here++) {
            double sum = 0;
            for (int32_t rank = 0; rank < here; rank++)
                sum += 1.0 / launcher_node_sharers(&(struct launcher){.local_rank = rank,
                                                                      .rank_count = 400,
                                                                      .node_count = node_counts[i]},
                                                   256);
            assert_true(sum <= 1.000001);
        }
    assert_int_equal(launcher_node_sharers(&(struct launcher){.rank_count = 6}, 256), 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_launcher_inside_a_slurm_task_gives_its_own_rank),
        cmocka_unit_test(srun_gives_a_rank_whatever_its_protocol),
        cmocka_unit_test(slurm_counts_the_tasks_of_this_node),
        cmocka_unit_test(a_batch_script_or_a_shell_is_no_rank),
        cmocka_unit_test(a_job_that_is_started_from_a_shell_has_ranks),
        cmocka_unit_test(the_parts_of_a_node_never_add_up_to_more_than_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
