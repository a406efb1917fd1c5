#include "load/llvm_mca.h"

#include <errno.h>
#include <math.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/tool.h"

enum {
    NEWEST_VERSION = 22, /* Debian names the program by its version */
    OLDEST_VERSION = 14,
};

static double number_after(const char *report, const char *label) {
    const char *at = strstr(report, label);
    return at ? strtod(at + strlen(label), NULL) : 0;
}

static const char *next_line(const char *text) {
    text += strcspn(text, "\n");
    return text + !!*text;
}

/* The largest of the figures that start a line. An unused resource has a dash. */
static double largest_figure(const char *line) {
    double largest = 0;
    for (;;) {
        line += strspn(line, " -");
        if (*line < '0' || *line > '9')
            return largest;
        char *rest;
        largest = fmax(largest, strtod(line, &rest));
        line = rest;
    }
}

struct simulation llvm_mca_parse(const char *report) {
    double turns = number_after(report, "Iterations:"),
           width = number_after(report, "Dispatch Width:");
    double instructions = number_after(report, "\nInstructions:") / turns;
    const char *total = strstr(report, "Resource pressure per iteration:");
    const char *each = strstr(report, "Resource pressure by instruction:");
    if (!(turns >= 1 && width >= 1 && instructions >= 1 && instructions < UINT32_MAX) || !total ||
        !each)
        return (struct simulation){0};
    struct simulation run = {
        .instructions = (uint32_t)instructions,
        .cycles = number_after(report, "Total Cycles:") / turns,
        .dispatch_cycles = number_after(report, "Total uOps:") / turns / width,
        .port_cycles = largest_figure(next_line(next_line(total))),
    };
    for (const char *line = next_line(next_line(each)); *line; line = next_line(line))
        run.longest_use = fmax(run.longest_use, largest_figure(line));
    return run;
}

struct error *llvm_mca_run(const char *triple, const char *processor, const char *assembly,
                           struct simulation *ret) {
    AUTO_CLOSE int input = memfd_create("turn", MFD_CLOEXEC);
    if (input < 0 || !file_write_all(input, assembly, strlen(assembly)) ||
        lseek(input, 0, SEEK_SET))
        return error_errno("cannot make a file for llvm-mca");
    AUTO_FREE char *target = xasprintf("-mtriple=%s", triple),
                   *cpu = xasprintf("-mcpu=%s", processor);
    AUTO(buffer_deinit) struct buffer report = {0};
    for (int version = NEWEST_VERSION;; version--) {
        bool is_plain = version < OLDEST_VERSION;
        AUTO_FREE char *name = is_plain ? xstrdup("llvm-mca") : xasprintf("llvm-mca-%d", version);
        const char *const argv[] = {name, target, cpu, "-iterations=500", "-instruction-info=false",
                                    NULL};
        struct error *error = tool_run(argv, input, &report);
        if (!error)
            break;
        if (error->system_code != ENOENT)
            return error;
        error_destroy(error);
        if (is_plain)
            return error_new("install llvm-mca, which is in the package llvm-19");
    }
    *ret = llvm_mca_parse(buffer_string(&report));
    return NULL;
}

struct error *llvm_mca_check(void) {
    struct simulation unused;
    return llvm_mca_run("", "", "", &unused);
}
