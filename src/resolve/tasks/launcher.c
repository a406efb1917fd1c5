#include "resolve/tasks/launcher.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"
#include "resolve/tasks/procfs.h"

enum {
    ANCESTORS_TRIED = 4,
    FIRST_SPECIAL_STEP = INT32_MAX, /* Slurm's batch and interactive steps lie above */
};

/* An MPI launcher inside a Slurm job passes on Slurm's variables, so Slurm comes last. */
static const struct {
    const char *rank, *rank_count, *local_count;
} dialects[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_LOCAL_SIZE"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"},
};

/* The number that a variable's value starts with, or -1. */
static long long number_of(char *const *environment, const char *name) {
    size_t length = strlen(name);
    for (; *environment; environment++) {
        if (strncmp(*environment, name, length) != 0 || (*environment)[length] != '=')
            continue;
        char *value = *environment + length + 1, *end;
        long long number = strtoll(value, &end, 10);
        return end == value ? -1 : number;
    }
    return -1;
}

static uint32_t count_of(char *const *environment, const char *name) {
    long long count = number_of(environment, name);
    return count > 0 && count <= INT32_MAX ? (uint32_t)count : 0;
}

/* A batch script and an interactive shell have SLURM_PROCID too, and are not ranks. */
static bool is_slurm_task(char *const *environment) {
    long long step = number_of(environment, "SLURM_STEP_ID");
    if (step >= FIRST_SPECIAL_STEP || number_of(environment, "SLURM_PTY_PORT") >= 0)
        return false;
    bool in_batch_script = step < 0 && number_of(environment, "SLURM_TASK_PID") >= 0;
    return !in_batch_script;
}

bool launcher_detect(char *const *environment, struct launcher *ret) {
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        long long rank = number_of(environment, dialects[i].rank);
        bool is_slurm = i == COUNT_OF(dialects) - 1;
        if (rank < 0 || rank > INT32_MAX || (is_slurm && !is_slurm_task(environment)))
            continue;
        *ret = (struct launcher){(int32_t)rank, count_of(environment, dialects[i].rank_count),
                                 count_of(environment, dialects[i].local_count)};
        if (is_slurm && !ret->rank_count)
            ret->rank_count = count_of(environment, "SLURM_NTASKS");
        return true;
    }
    return false;
}

/* Hydra puts no job id in the environment, but each of its proxies is told the same address. */
static void append_hydra_address(struct buffer *out) {
    int32_t pid = getppid();
    for (int i = 0; i < ANCESTORS_TRIED && pid > 1; i++) {
        AUTO_FREE char *command = procfs_command(pid);
        const char *option = command ? strstr(command, " --control-port ") : NULL;
        if (option) {
            option += strlen(" --control-port ");
            buffer_bytes(out, option, strcspn(option, " "));
            return;
        }
        pid = procfs_status_number(pid, "PPid");
    }
}

char *launcher_job(void) {
    static const char *const names[] = {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports",
                                        "PALS_APID", "FLUX_JOB_ID", "SLURM_JOB_ID"};
    AUTO(buffer_deinit) struct buffer marks = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (getenv(names[i]))
            buffer_printf(&marks, "%s,", getenv(names[i]));
    /* Under mpirun only the ranks of other nodes are in a step, so its id would divide them. */
    bool by_mpirun = getenv("OMPI_COMM_WORLD_RANK") || getenv("MPI_LOCALNRANKS");
    if (!by_mpirun && getenv("SLURM_STEP_ID"))
        buffer_text(&marks, getenv("SLURM_STEP_ID"));
    if (getenv("MPI_LOCALNRANKS"))
        append_hydra_address(&marks);
    return marks.count ? xasprintf("%08x", XXH32(marks.at, marks.count, 0)) : NULL;
}

int32_t launcher_rank_of(int32_t pid, int32_t otherwise) {
    AUTO(buffer_deinit) struct buffer block = {0};
    AUTO(vec_free) VEC(char *) variables = {0};
    procfs_environment(pid, &block);
    for (char *at = buffer_string(&block); at < block.at + block.count; at += strlen(at) + 1)
        vec_push(&variables, at);
    vec_push(&variables, NULL);
    struct launcher launcher;
    return launcher_detect(variables.at, &launcher) ? launcher.rank : otherwise;
}
