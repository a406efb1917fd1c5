#include "resolve/tasks/launcher.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"
#include "resolve/tasks/procfs.h"

enum {
    ANCESTORS_TRIED = 8,
    FIRST_SPECIAL_STEP = INT32_MAX, /* Slurm's batch and interactive steps lie above */
    CROWDED_NODE_RANKS = 256,
};

/* The names of a launcher's variables; NULL where it has none. */
struct launcher_dialect {
    const char *name;
    const char *sign; /* must be set too, where others use the same name for the rank */
    const char *rank, *rank_count, *local_rank, *local_count, *node_count;
    const char *job[3];
};

enum dialect {
    TORCHRUN,
    OPEN_MPI,
    MVAPICH,
    HYDRA,
    PALS,
    FLUX,
    PMI,
    PMIX,
    SLURM,
    DIALECT_COUNT
};

/* From the inside out, as they usually nest. A Slurm step's id is no part of an inner launcher's
 * job: mpirun puts only the ranks of other nodes in a step. */
static const struct launcher_dialect dialects[DIALECT_COUNT] = {
    [TORCHRUN] = {"torchrun", "TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE", "LOCAL_RANK",
                  "LOCAL_WORLD_SIZE", .job = {"TORCHELASTIC_RUN_ID", "MASTER_PORT"}},
    [OPEN_MPI] = {"Open MPI", NULL, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                  "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE",
                  .job = {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    [MVAPICH] = {"MVAPICH", NULL, "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE",
                 "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", .job = {"MPIRUN_ID"}},
    [HYDRA] = {"MPICH or Intel MPI", "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID",
               "MPI_LOCALNRANKS", .job = {"I_MPI_HYDRA_UUID"}},
    [PALS] = {"PALS", NULL, "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE",
              .job = {"PALS_APID"}},
    [FLUX] = {"Flux", NULL, "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID", NULL,
              "FLUX_JOB_NNODES"},
    [PMI] = {"PMI", NULL, "PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE",
             .job = {"PMI_JOBID", "I_MPI_HYDRA_UUID", "PALS_APID"}},
    [PMIX] = {"PMIx", NULL, "PMIX_RANK", .job = {"PMIX_NAMESPACE"}},
    [SLURM] = {"Slurm", NULL, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", NULL,
               "SLURM_STEP_NUM_NODES", .job = {"SLURM_STEP_ID"}},
};

struct environment {
    struct buffer block;
    VEC(char *) variables; /* ends in NULL */
};

static void environment_init(struct environment *environment, int32_t pid) {
    *environment = (struct environment){0};
    struct buffer *block = &environment->block;
    procfs_environment(pid, block);
    for (char *at = buffer_string(block); at < block->at + block->count; at += strlen(at) + 1)
        vec_push(&environment->variables, at);
    vec_push(&environment->variables, NULL);
}

static void environment_deinit(struct environment *environment) {
    buffer_deinit(&environment->block);
    vec_free(&environment->variables);
}

static const char *value_of(char *const *environment, const char *name) {
    for (; name && *environment; environment++)
        if (text_starts_with(*environment, name) && (*environment)[strlen(name)] == '=')
            return *environment + strlen(name) + 1;
    return NULL;
}

/* The number that a variable's value starts with, or -1. */
static long long number_of(char *const *environment, const char *name) {
    const char *value = value_of(environment, name);
    char *end = NULL;
    long long number = value ? strtoll(value, &end, 10) : -1;
    return end == value ? -1 : number;
}

static int32_t index_of(char *const *environment, const char *name) {
    long long index = number_of(environment, name);
    return index >= 0 && index <= INT32_MAX ? (int32_t)index : -1;
}

static uint32_t count_of(char *const *environment, const char *name) {
    return (uint32_t)MAX(index_of(environment, name), 0);
}

static int32_t parent_of(int32_t pid) {
    return pid > 1 ? procfs_status_number(pid, "PPid") : 0;
}

/* "4(x2),1" is four tasks on each of two nodes, and one on the third. Gives the most, if the list
 * has no such `node`. */
static uint32_t slurm_tasks_on(const char *list, int32_t node) {
    unsigned long most = 0, left = node < 0 ? ULONG_MAX : (unsigned long)node;
    for (char *end; list; list = *end == ',' ? end + 1 : NULL) {
        unsigned long tasks = strtoul(list, &end, 10), nodes = 1;
        if (text_starts_with(end, "(x")) {
            nodes = strtoul(end + strlen("(x"), &end, 10);
            end += *end == ')';
        }
        if (left < nodes)
            return (uint32_t)MIN(tasks, INT32_MAX);
        left -= nodes;
        most = MAX(most, tasks);
    }
    return (uint32_t)MIN(most, INT32_MAX);
}

/* Whether `task` is `pid` or an ancestor of it, and reads something other than a terminal. */
static bool is_unattended_ancestor(int32_t task, int32_t pid) {
    for (int i = 0; i < ANCESTORS_TRIED && pid > 1 && pid != task; i++)
        pid = parent_of(pid);
    AUTO_FREE char *link = xasprintf("/proc/%d/fd/0", task);
    char input[sizeof "/dev/pts/"] = "";
    return pid == task && readlink(link, input, sizeof input - 1) > 0 &&
           strcmp(input, "/dev/pts/") != 0;
}

/* A batch script and an interactive shell have SLURM_PROCID too, and are not ranks. `srun --pty`
 * gives task 0 a terminal, and the steps that are started from there inherit SLURM_PTY_PORT. */
static bool is_slurm_shell(char *const *environment, int32_t pid, const struct launcher *slurm) {
    long long step = number_of(environment, "SLURM_STEP_ID");
    int32_t task = index_of(environment, "SLURM_TASK_PID");
    if (step >= FIRST_SPECIAL_STEP || (step < 0 && task >= 0))
        return true;
    if (!value_of(environment, "SLURM_PTY_PORT") || slurm->rank)
        return false;
    return slurm->rank_count < 2 || (task != pid && !is_unattended_ancestor(task, pid));
}

static bool read_dialect(char *const *environment, enum dialect which, struct launcher *ret) {
    const struct launcher_dialect *dialect = &dialects[which];
    *ret = (struct launcher){.dialect = dialect,
                             .name = dialect->name,
                             .rank = index_of(environment, dialect->rank),
                             .local_rank = index_of(environment, dialect->local_rank),
                             .rank_count = count_of(environment, dialect->rank_count),
                             .local_count = count_of(environment, dialect->local_count),
                             .node_count = count_of(environment, dialect->node_count)};
    if (which == SLURM) {
        ret->local_count = slurm_tasks_on(value_of(environment, "SLURM_STEP_TASKS_PER_NODE"),
                                          index_of(environment, "SLURM_NODEID"));
        if (!ret->rank_count)
            ret->rank_count = count_of(environment, "SLURM_NTASKS");
    }
    return ret->rank >= 0 && (!dialect->sign || value_of(environment, dialect->sign));
}

/* PMI and PMIx are protocols, which another launcher that is found may be speaking. */
static bool is_echo(const struct launcher *protocol, const struct launcher *other) {
    return protocol->rank == other->rank && (!protocol->rank_count || !other->rank_count ||
                                             protocol->rank_count == other->rank_count);
}

/* A bit for each dialect in which `environment` names a rank. */
static unsigned find_launchers(char *const *environment, int32_t pid,
                               struct launcher found[DIALECT_COUNT]) {
    const unsigned protocols = 1u << PMI | 1u << PMIX;
    unsigned present = 0;
    for (enum dialect which = 0; which < DIALECT_COUNT; which++)
        present |= (unsigned)read_dialect(environment, which, &found[which]) << which;
    for (enum dialect which = 0; which < DIALECT_COUNT; which++)
        for (enum dialect protocol = PMI; protocol <= PMIX; protocol++)
            if (present & ~protocols & 1u << which && is_echo(&found[protocol], &found[which]))
                present &= ~(1u << protocol);
    if (present & 1u << SLURM && is_slurm_shell(environment, pid, &found[SLURM]))
        present &= ~(1u << SLURM);
    return present;
}

/* The launcher's own process is the nearest ancestor that lacks its variables. A wrapper script
 * that only copies the rank to another launcher's name gives no size, and is passed over. */
static unsigned find_newest(unsigned present, const struct launcher *found, int32_t pid) {
    for (int i = 0; i < ANCESTORS_TRIED && (pid = parent_of(pid)) > 1; i++) {
        AUTO(environment_deinit) struct environment above;
        environment_init(&above, pid);
        unsigned newest = 0;
        struct launcher unused;
        for (enum dialect which = 0; which < DIALECT_COUNT; which++)
            if (found[which].rank_count && !read_dialect(above.variables.at, which, &unused))
                newest |= present & 1u << which;
        if (newest)
            return newest;
    }
    return present;
}

bool launcher_detect(char *const *environment, int32_t pid, struct launcher *ret) {
    struct launcher found[DIALECT_COUNT];
    unsigned present = find_launchers(environment, pid, found);
    if (__builtin_popcount(present) > 1)
        present = find_newest(present, found, pid);
    if (present)
        *ret = found[__builtin_ctz(present)];
    return present;
}

int32_t launcher_rank_of(int32_t pid, int32_t otherwise) {
    AUTO(environment_deinit) struct environment environment;
    environment_init(&environment, pid);
    struct launcher launcher;
    return launcher_detect(environment.variables.at, pid, &launcher) ? launcher.rank : otherwise;
}

/* MPICH puts no job id in the environment, but each of its proxies is told the same address. */
static void append_hydra_address(struct buffer *out) {
    int32_t pid = getppid();
    for (int i = 0; i < ANCESTORS_TRIED && pid > 1; i++, pid = parent_of(pid)) {
        AUTO_FREE char *command = procfs_command(pid);
        const char *option = command ? strstr(command, " --control-port ") : NULL;
        if (option) {
            option += strlen(" --control-port ");
            buffer_bytes(out, option, strcspn(option, " "));
            return;
        }
    }
}

static void append_values(struct buffer *out, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (value_of(environ, names[i]))
            buffer_printf(out, "%s,", value_of(environ, names[i]));
}

char *launcher_job(void) {
    static const char *const allocations[] = {"FLUX_JOB_ID", "SLURM_JOB_ID"};
    struct launcher launcher;
    if (!launcher_detect(environ, getpid(), &launcher))
        return NULL;
    const struct launcher_dialect *dialect = launcher.dialect;
    AUTO(buffer_deinit) struct buffer marks = {0};
    append_values(&marks, dialect->job, COUNT_OF(dialect->job));
    if (!marks.count && (dialect == &dialects[HYDRA] || dialect == &dialects[MVAPICH]))
        append_hydra_address(&marks);
    append_values(&marks, allocations, COUNT_OF(allocations));
    return marks.count ? xasprintf("%08x", XXH32(marks.at, marks.count, 0)) : NULL;
}

uint32_t launcher_node_sharers(const struct launcher *launcher, uint32_t cpu_count) {
    if (launcher->local_count)
        return launcher->local_count;
    uint32_t ranks = launcher->rank_count, nodes = launcher->node_count;
    if (ranks && nodes == 1)
        return ranks;
    uint32_t worst = MIN(ranks ? ranks : UINT32_MAX, MAX(cpu_count, CROWDED_NODE_RANKS));
    if (!ranks || !nodes || launcher->local_rank < 0)
        return worst;
    /* As many ranks as an even spread puts here share one half, and any further ones the other. */
    uint32_t even = (ranks - 1) / nodes + 1;
    return 2 * ((uint32_t)launcher->local_rank < even ? even : worst);
}
