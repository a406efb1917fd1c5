/* Who ran and where: the recorders of a run, and their processes and threads. */
#pragma once
#include "base/arch.h"
#include "model/ids.h"

#define NO_RANK (-1)

enum {
    TASK_NAME_LENGTH = 15, /* the kernel cuts the names of threads and processes here */
};

/* These values are stored in recordings. */
enum origin_scope {
    SCOPE_UNKNOWN,
    SCOPE_COMMAND,
    SCOPE_PROCESSES,
    SCOPE_CGROUP,
    SCOPE_MACHINE,
};

enum stack_mode {
    STACKS_NONE,
    STACKS_FRAME_POINTER,
    STACKS_FULL,
};

enum origin_flag {
    ORIGIN_COMPLETE = 1,     /* the recorder ended in good order */
    ORIGIN_SWITCHES = 2,     /* every switch of the recorded threads is there */
    ORIGIN_CPU_SWITCHES = 4, /* so is every switch of every CPU, whoever ran */
    ORIGIN_UNTIMED = 8,      /* the input has no times */
    ORIGIN_HAS_STATUS = 16,  /* exit_status is known */
    ORIGIN_IDLE_COUNTS = 32, /* samples of the idle task count like any other, as in perf */
    ORIGIN_BY_THREAD = 64,   /* operf was asked to keep threads apart */
    ORIGIN_BY_CPU = 128,     /* or CPUs */
    ORIGIN_MPI_CALLS = 256,  /* MPI calls were to be counted */
    ORIGIN_SCHED = 512,      /* --sched was given */
    ORIGIN_SUMMARY = 1024,   /* its records are sums: see summary.h */
    ORIGIN_POOLED = 2048,    /* and it has no threads of its own */
};

/* What the counters COUNTER_TARGET_CPU_NS and COUNTER_UNCLOCKED_NS count. */
struct cpu_account {
    uint64_t clocked_ns, unclocked_ns;
};

/* One recorder's share of a run: a rank's, or all of it. Unknown members are 0. */
struct origin {
    string_id label;    /* the user's name for the run */
    string_id command;  /* what was recorded */
    string_id producer; /* "sonde 1.0.0", "perf.data", "perf script" */
    string_id job;      /* the launcher's id, alike in all ranks of one run */
    string_id host, boot_id, kernel, cpu_model;
    enum arch arch;
    enum origin_scope scope;
    enum stack_mode stacks;
    uint32_t flags;
    uint32_t cpu_mhz, cpus_online, cpus_allowed;
    int32_t rank; /* or NO_RANK */
    uint32_t rank_count;
    uint32_t exit_status;      /* as a shell gives it */
    uint64_t start_ns, end_ns; /* on the clock of the records */
    uint64_t start_realtime_ns;
    uint64_t recorder_cpu_ns;
    string_id cpu_id;       /* "AuthenticAMD-25-1", or implementer and part: "0x41-0xd40" */
    uint32_t vector_bits;   /* the widest that the processor has */
    uint64_t heap_interval; /* the mean bytes between heap samples; 0 without --heap */
    struct cpu_account cpu; /* see coverage_account */
};

/* One lifetime of a pid; an exec renames it. */
struct process {
    origin_id origin;
    int32_t pid, parent_pid;
    int32_t rank; /* or NO_RANK */
    string_id name, command;
    uint32_t members; /* of a summary: how many are pooled in it; else 0 */
};

/* From `start_ns` until its next execution, a process runs this program. A fork starts with its
 * parent's. Those of one process are in the order of time. */
struct execution {
    process_id process;
    image_id program;
    uint64_t start_ns; /* 0 if it was running when the process was first met */
};

/* Which threads of a summary's pooled ranks a thread stands for. */
enum thread_pool {
    POOL_NONE,    /* only itself */
    POOL_BUSIEST, /* of each rank, that with the most work */
    POOL_OTHERS,
    POOL_QUIET, /* those without samples of time */
    POOL_IDLE,
};

/* One lifetime of a tid. The idle task has tid 0. */
struct thread {
    process_id process;
    int32_t tid;
    string_id name;            /* its last; each record has the name of its own moment */
    uint32_t cpus_allowed;     /* the size of its affinity mask when last seen; 0 if never */
    uint64_t start_ns, end_ns; /* 0 when outside the recording or not known */

    /* Only in a summary. The times are sums over the members. */
    enum thread_pool pool;
    uint32_t members;
    uint64_t running_ns; /* 0 if not known */
    uint64_t
        work_ns; /* outside the parallel runtimes, or else its weight; 0 only without samples */
};
