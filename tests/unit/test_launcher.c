#include "resolve/tasks/launcher.h"
#include "support/check.h"

#define DETECT(...) launcher_detect((char *[]){__VA_ARGS__, NULL}, &launcher)

TEST(mpirun_inside_a_slurm_job_gives_its_own_rank) {
    struct launcher launcher;
    assert_true(DETECT("SLURM_PROCID=1", "SLURM_STEP_ID=0", "OMPI_COMM_WORLD_RANK=70",
                       "OMPI_COMM_WORLD_SIZE=128", "OMPI_COMM_WORLD_LOCAL_SIZE=64"));
    assert_int_equal(launcher.rank, 70);
    assert_int_equal(launcher.rank_count, 128);
    assert_int_equal(launcher.local_count, 64);
}

TEST(srun_gives_a_rank) {
    struct launcher launcher;
    assert_true(DETECT("SLURM_PROCID=5", "SLURM_STEP_ID=2", "SLURM_TASK_PID=99",
                       "SLURM_STEP_NUM_TASKS=8", "SLURM_STEP_TASKS_PER_NODE=4(x2)"));
    assert_int_equal(launcher.rank, 5);
    assert_int_equal(launcher.rank_count, 8);
    assert_int_equal(launcher.local_count, 4);
}

TEST(a_batch_script_or_a_shell_is_no_rank) {
    struct launcher launcher;
    assert_false(DETECT("HOME=/", "PMI_RANK_X=1", "PMI_RANK="));
    assert_false(DETECT("SLURM_PROCID=0", "SLURM_TASK_PID=99", "SLURM_NTASKS=8"));
    assert_false(DETECT("SLURM_PROCID=0", "SLURM_STEP_ID=4294967290"));
    assert_false(DETECT("SLURM_PROCID=0", "SLURM_STEP_ID=0", "SLURM_PTY_PORT=4000"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mpirun_inside_a_slurm_job_gives_its_own_rank),
        cmocka_unit_test(srun_gives_a_rank),
        cmocka_unit_test(a_batch_script_or_a_shell_is_no_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
