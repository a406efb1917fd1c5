/* What this machine lets this user do, and the command that mends each lack. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "capture/bpf/python_bpf.h"
#include "capture/events/event_spec.h"
#include "capture/events/kernel.h"
#include "capture/events/precision.h"
#include "capture/probes/tracefs.h"
#include "capture/rings/buffers.h"
#include "cli/command.h"
#include "cli/print.h"
#include "load/llvm_mca.h"
#include "object/disasm.h"
#include "resolve/names/debuginfod.h"
#include "resolve/tasks/launcher.h"
#include "tui/terminal.h"

enum {
    ROOMY_RING_KB = 1024,     /* holds whole copies of the stack at the default rate */
    ROOMY_RANK_RING_KB = 256, /* the same for a rank, which samples less often */
    USUAL_RATE_HZ = 999,
};

#define RAISE_LOCKABLE "Raise 'ulimit -l', or: sudo sysctl kernel.perf_event_mlock_kb=8192"
#define LOWER_PARANOID(level) "use sudo, or: sudo sysctl kernel.perf_event_paranoid=" #level

struct checkup {
    struct report *report;
    struct table *table;
};

/* Text shows remedies under the table, where they are not cut to fit. */
PRINTF_LIKE(5, 6)
static void verdict(const struct checkup *checkup, const char *check, bool is_ok,
                    const char *remedy, const char *detail_format, ...) {
    va_list arguments;
    va_start(arguments, detail_format);
    AUTO_FREE char *detail = xvasprintf(detail_format, arguments);
    va_end(arguments);
    table_row(checkup->table, 0);
    table_text(checkup->table, check);
    table_int(checkup->table, is_ok);
    table_text(checkup->table, detail);
    table_text(checkup->table, is_ok ? NULL : remedy);
    if (!is_ok)
        report_note(checkup->report, "%s: %s", check, remedy);
}

static bool kallsyms_has_addresses(void) {
    char start[256] = "";
    AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, start, sizeof start - 1) <= 0)
        return false;
    for (char *rest = start; rest;)
        if (strtoull(strsep(&rest, "\n"), NULL, 16))
            return true;
    return false;
}

static bool check_permissions(const struct checkup *checkup) {
    struct kernel_support support = {0};
    struct error *denied = kernel_probe(&support);
    long long level = file_number(PARANOID_SETTING, 2);
    bool is_privileged = support.may_sample_kernel && (level > 1 || !geteuid());
    verdict(checkup, "your programs", !denied, denied ? denied->message : NULL,
            "perf_event_paranoid is %lld%s", level,
            is_privileged ? ", and you are privileged" : "");
    verdict(checkup, "kernel time", support.may_sample_kernel, LOWER_PARANOID(1),
            "needs perf_event_paranoid 1");
    verdict(checkup, "kernel names", kallsyms_has_addresses(),
            "use sudo, or: sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1",
            "from /proc/kallsyms; kptr_restrict is %lld",
            file_number("/proc/sys/kernel/kptr_restrict", 0));
    verdict(checkup, "whole machine", is_privileged || (!denied && level <= 0), LOWER_PARANOID(0),
            "-a and --cgroup need perf_event_paranoid 0");
    if (!denied)
        verdict(checkup, "hardware counters", support.has_pmu,
                "cpu-clock is sampled instead. In a virtual machine, enable the virtual PMU",
                "cycles, instructions, cache misses");
    error_destroy(denied);
    return !denied;
}

static void check_limits(const struct checkup *checkup) {
    struct ring_site site = buffers_site(0);
    uint64_t ring_kb = (site.user_lockable + site.own_lockable) / MAX(site.online, 1) >> 10;
    if (site.own_lockable == UINT64_MAX)
        verdict(checkup, "buffer memory", true, NULL, "no limit");
    else
        verdict(checkup, "buffer memory", ring_kb > ROOMY_RING_KB,
                "deep stacks may be cut. " RAISE_LOCKABLE, "%" PRIu64 " KiB for each CPU", ring_kb);
    verdict(checkup, "sampling rate", kernel_steady_hz() >= USUAL_RATE_HZ,
            "sonde samples at half of that by default. The kernel lowers the limit when samples "
            "take long. To undo that: sudo sysctl kernel.perf_event_max_sample_rate=100000",
            "up to %lld Hz", file_number(MAX_RATE_SETTING, 0));
    long long scope = file_number("/proc/sys/kernel/yama/ptrace_scope", 0);
    verdict(checkup, "reading memory", scope < (geteuid() ? 2 : 3),
            "sudo sysctl kernel.yama.ptrace_scope=1", "to mend holes in stacks");
}

static void check_rank_rings(const struct checkup *checkup, struct ring_site site,
                             const char *who) {
    struct ring_plan plan = ring_plan_make(&site, ROOMY_RING_KB << 10);
    site.own_lockable = UINT64_MAX;
    struct ring_group unlimited = ring_plan_make(&site, ROOMY_RING_KB << 10).full;
    bool is_locked_out = unlimited.size > plan.full.size || unlimited.count > plan.full.count;
    bool is_whole = plan.full.count == site.bound;
    AUTO_FREE char *remedy = xasprintf(
        "%s. %s", is_whole ? "deep stacks may be cut" : "time on the other CPUs is not sampled",
        is_locked_out
            ? RAISE_LOCKABLE
            : "Have the launcher bind each rank to its own CPUs, as srun --cpu-bind=cores "
              "and mpirun --bind-to core do");
    verdict(checkup, "rank buffers", is_whole && plan.full.size >= ROOMY_RANK_RING_KB << 10, remedy,
            "%s: %zu KiB on %u of %u CPUs", who, plan.full.size >> 10, plan.full.count, site.bound);
}

/* Run by a launcher, doctor speaks for that rank. */
static void check_launcher(const struct checkup *checkup) {
    struct launcher launcher;
    struct ring_site site = buffers_site(0);
    if (!launcher_detect(environ, getpid(), &launcher)) {
        verdict(checkup, "launcher", true, NULL, "none: this is no rank");
        site.sharers = site.reachable;
        check_rank_rings(checkup, site, "with an unbound rank for each CPU");
        return;
    }
    AUTO_FREE char *job = launcher_job();
    AUTO_FREE char *size = launcher.rank_count ? xasprintf(" of %u", launcher.rank_count) : NULL;
    verdict(checkup, "launcher", job != NULL, "it gives no job id, so give each job its own -o",
            "%s: rank %d%s", launcher.name, launcher.rank, size ? size : "");
    site.sharers = launcher_node_sharers(&launcher, site.online);
    AUTO_FREE char *who =
        xasprintf("for %s%u on this node", launcher.local_count ? "" : "up to ", site.sharers);
    check_rank_rings(checkup, site, who);
}

static void check_precision(const struct checkup *checkup, const pmu_list *pmus) {
    AUTO(request_list_free) request_list requests = {0};
    error_destroy(event_spec_parse("cycles:u,cache-misses:u", pmus, &requests, NULL));
    bool is_offered = false, works = true;
    vec_each (request, &requests) {
        request->attr.freq = request->attr.sample_freq = 1;
        if (!request->max_precise || !kernel_accepts(request->attr))
            continue;
        is_offered = true;
        works &= precision_choose(request) > 0;
    }
    if (is_offered)
        verdict(
            checkup, "precise samples", works,
            "a precise event is refused or never fires, so sonde samples it plainly, and blames "
            "a slightly later instruction. Leave out :p",
            "of cycles and cache misses");
}

static void check_processor(const struct checkup *checkup) {
    AUTO(pmu_list_free) pmu_list pmus = {0};
    pmu_list_load(PMU_ROOT, &pmus);
    if (pmu_list_cores(&pmus) > 1)
        verdict(checkup, "kinds of core", true, NULL, "%zu, whose counts are summed",
                pmu_list_cores(&pmus));
    check_precision(checkup, &pmus);
}

/* Each is tried, as distributions carry features back to older kernels. */
static void check_kernel(const struct checkup *checkup) {
    struct kernel_support events = {0};
    struct error *denied = kernel_probe(&events);
    struct tracefs *tracefs = NULL;
    error_destroy(tracefs_open(&tracefs));
    struct tracefs_support probes =
        tracefs ? tracefs_support(tracefs) : (struct tracefs_support){0};
    if (tracefs) {
        verdict(checkup, "SDT semaphores", probes.has_semaphores,
                "SDT probes that have one are refused; trace functions instead", "Linux 4.20");
        verdict(checkup, "many probes", probes.shares_events,
                "each breakpoint delays sonde's end by 50 ms; keep patterns narrow", "Linux 5.4");
    }
    if (!denied) {
        verdict(checkup, "build ids", events.has_build_ids,
                "files are told apart by inode; do not rebuild a program while it is recorded",
                "in the kernel's records: Linux 5.12");
        verdict(checkup, "loss by event", events.counts_lost,
                "lost samples are counted for all events together; record one at a time to tell "
                "which",
                "Linux 6.0");
        verdict(checkup, "group samples", events.reads_inherited,
                "{a,b}:S works only with -a or --cgroup; name the events without it",
                "{a,b}:S on a command: Linux 6.12");
    }
    tracefs_destroy(tracefs);
    error_destroy(denied);
}

static void check_outcome(const struct checkup *checkup, const char *check, struct error *error,
                          const char *detail) {
    verdict(checkup, check, !error, error ? error->message : NULL, "%s", detail);
    error_destroy(error);
}

static void check_bpf(const struct checkup *checkup) {
    struct python_bpf *bpf = NULL;
    struct error *error = python_bpf_create(0, &bpf);
    if (!error)
        error = python_bpf_load(bpf);
    python_bpf_destroy(bpf);
    check_outcome(checkup, "BPF", error ? error_wrap(error, "record Python with --python") : NULL,
                  "for Python's frames with no option, and with -p");
}

static void check_tools(const struct checkup *checkup) {
    struct tracefs *tracefs = NULL;
    check_outcome(checkup, "probes", tracefs_open(&tracefs), "--probe, --sdt and tracepoints");
    tracefs_destroy(tracefs);

    static const uint8_t zeroes[4];
    struct disasm_piece piece = {.bytes = zeroes, .size = sizeof zeroes};
    AUTO(strtab_deinit) struct strtab strings = {0};
    check_outcome(checkup, "disassembler", disasm_run(ARCH_HOST, &piece, 1, &strings),
                  "for annotate, loops and the exits of probed functions");
    vec_free(&piece.instructions);
    check_outcome(checkup, "llvm-mca", llvm_mca_check(), "for the cycles that a loop's turn takes");
    check_outcome(checkup, "ncurses", terminal_check(), "for browse");
    check_outcome(checkup, "debuginfod", debuginfod_check(), "for symbolize, from DEBUGINFOD_URLS");
}

static struct error *run(struct invocation *invocation) {
    struct utsname system = {0};
    uname(&system);
    struct checkup checkup = {report_create("doctor")};
    report_say(checkup.report, &checkup.report->heading, "sonde " SONDE_VERSION " on Linux %s, %s",
               system.release, system.machine);
    checkup.table = report_add_table(checkup.report, "rows", NULL);
    table_column(checkup.table, "check");
    table_column(checkup.table, "ok", .title = "works", .type = COLUMN_BOOL);
    table_column(checkup.table, "detail");
    table_column(checkup.table, "remedy", .flags = COLUMN_DATA_ONLY);
    bool can_record = check_permissions(&checkup);
    check_limits(&checkup);
    check_launcher(&checkup);
    check_tools(&checkup);
    check_bpf(&checkup);
    check_processor(&checkup);
    check_kernel(&checkup);
    print_report(checkup.report, invocation->arguments, stdout);
    report_destroy(checkup.report);
    invocation->exit_status = can_record ? EXIT_SUCCESS : EXIT_FAILURE;
    return NULL;
}

const struct command cmd_doctor = {
    .name = "doctor",
    .family = FAMILY_MACHINE,
    .summary = "show what this machine allows, and how to allow the rest",
    .description = "Checks permissions, counters, limits and tools, and changes nothing. The exit "
                   "status is 1 if you cannot record at all.",
    .options = (const struct option_group[]){{"Output", print_option_specs, 0}, {0}},
    .arguments_size = sizeof(struct print_options),
    .run = run,
};
