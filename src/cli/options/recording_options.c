#include "cli/options/recording_options.h"

#include "recorder/session.h"
#include "recorder/target_options.h"

#define AT(member) offsetof(struct target_options, member)

const struct option_spec target_option_specs[] = {
    {"pid", 'p', OPTION_LIST, AT(pids), "PID,...",
     "running processes, with their threads and the children they start from now on"},
    {"cgroup", 0, OPTION_TEXT, AT(cgroup), "DIR", "every task in this cgroup and those below it"},
    {"all", 'a', OPTION_FLAG, AT(machine), NULL, "the whole machine"},
    {"duration", 'd', OPTION_REAL, AT(duration_s), "SECONDS",
     "stop measuring after this long. A command is left to run to its end"},
    {0},
};

#undef AT
#define AT(member) offsetof(struct session_options, member)

const struct option_spec session_event_specs[] = {
    {"event", 'e', OPTION_LIST, AT(events), "EVENT,...",
     "events to sample: cycles:u, page-faults/period=10/, r01c2, {a,b}, sched:sched_switch, "
     "CPU_CLK_UNHALTED:1000000. Default: cycles, or cpu-clock without a PMU"},
    {"frequency", 'F', OPTION_UINT, AT(frequency_hz), "HZ",
     "samples a second for events without a rate of their own. Default: 999, or 199 under an MPI "
     "launcher"},
    {0},
};

const struct option_spec session_stack_specs[] = {
    {"stacks", 0, OPTION_CHOICE, AT(stacks), "full|fp|none",
     "call stacks: from unwind data (the default), by frame pointer, or none"},
    {"stack-size", 0, OPTION_UINT, AT(stack_bytes), "BYTES",
     "how much of the stack a sample copies, up to 65528. Default: as much as the buffers allow"},
    {"no-wait-stacks", 0, OPTION_FLAG, AT(no_wait_stacks), NULL,
     "do not read the stacks of blocked threads"},
    {0},
};

const struct option_spec tracing_option_specs[] = {
    {"probe", 0, OPTION_LIST, offsetof(struct tracing_options, probes), "SPEC",
     "time the functions that match GLOB[@FILE]; also NAME+OFFSET, NAME%return"},
    {"sdt", 0, OPTION_LIST, offsetof(struct tracing_options, sdts), "SPEC",
     "trace the SDT probes that match PROVIDER:GLOB[@FILE]"},
    {"probes", 0, OPTION_LIST, offsetof(struct tracing_options, files), "FILE",
     "read probes from a file, one on each line"},
    {"sched", 0, OPTION_FLAG, offsetof(struct tracing_options, sched), NULL,
     "trace who runs, why each thread waits and who wakes it"},
    {0},
};
