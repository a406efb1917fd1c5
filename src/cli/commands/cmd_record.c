#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/recording_options.h"
#include "recorder/recorder.h"

#define AT(member) offsetof(struct recorder_options, member)

static const struct option_spec output_specs[] = {
    {"output", 'o', OPTION_TEXT, AT(output), "PATH",
     "the recording; under an MPI launcher, a folder for one file per rank. Default: a new file in "
     "sonde-runs/"},
    {"name", 0, OPTION_TEXT, AT(label), "LABEL", "what reports call this run"},
    {"no-lines", 0, OPTION_FLAG, AT(no_lines), NULL,
     "do not add source lines and hot code at the end; 'sonde symbolize' can do it later"},
    {"quiet", 'q', OPTION_FLAG, AT(session.quiet), NULL, "print only warnings and errors"},
    {0},
};

static const struct option_spec agent_specs[] = {
    {"mpi", 0, OPTION_FLAG, AT(agents.mpi), NULL,
     "count MPI calls and their bytes, for --view mpi"},
    {"python", 0, OPTION_FLAG, AT(agents.python), NULL,
     "show Python's frames without root, and in the stacks of --heap and --mpi"},
    {"heap", 0, OPTION_FLAG, AT(agents.heap), NULL,
     "sample allocations, for the events heap-allocated, heap-live and heap-peak"},
    {"heap-interval", 0, OPTION_TEXT, AT(agents.heap_interval), "BYTES",
     "the mean distance between those samples, or 1 for every allocation. Default: 256K"},
    {0},
};

static struct error *run(struct invocation *invocation) {
    return recorder_run(invocation->arguments, &invocation->operands, &message_console,
                        &invocation->exit_status);
}

const struct command cmd_record = {
    .name = "record",
    .family = FAMILY_MEASURE,
    .summary = "sample and trace a command, running processes, a cgroup or the machine",
    .operands = "[-- COMMAND...]",
    .description =
        "Samples a command with all its threads and descendants, or what -p, --cgroup or "
        "-a names, and writes a recording that holds its own names. It stops when the "
        "command ends, after -d, or at Ctrl-C.\n\n"
        "The command keeps its input, output, signals and exit status.",
    .examples = "sonde record -- ./app input.dat\n"
                "sonde record -e cycles,cache-misses -p 1234 -d 10\n"
                "mpirun -n 64 sonde record -o job -- ./app\n"
                "sudo sonde record --probe 'parse_*' --sched -- ./server",
    .options =
        (const struct option_group[]){{"What to measure", target_option_specs, AT(target)},
                                      {"Sampling", session_event_specs, AT(session)},
                                      {"Stacks", session_stack_specs, AT(session)},
                                      {"Tracing", tracing_option_specs, AT(session.tracing)},
                                      {"Code that is loaded into the command", agent_specs, 0},
                                      {"Output", output_specs, 0},
                                      {0}},
    .arguments_size = sizeof(struct recorder_options),
    .runs_command = true,
    .run = run,
};
