/* The half of the planner that deals with functions. */
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "capture/probe_choice.h"
#include "capture/probe_exits.h"
#include "capture/probe_operand.h"
#include "capture/return_safety.h"

/* A chosen function, and how it will be probed. */
struct job {
    const struct function_choice *choice;
    bool wants_entry, wants_exits;
    bool uses_kernel_return;
    struct function_code code;
    struct function_edges edges;
    const char *obstacle; /* why it cannot be probed; or NULL */
};

struct planner {
    struct probe_plan *plan;
    struct probe_files *files;
    struct probe_choices choices;
    VEC(struct job) jobs;  /* one for each choice */
    struct strtab strings; /* of instructions and obstacles */
    struct strtab entered; /* "NAME@plt" for each function whose entry is probed */
    bool has_no_disassembler;
};

static void planner_deinit(struct planner *planner) {
    vec_each (job, &planner->jobs) {
        function_code_deinit(&job->code);
        vec_free(&job->edges.exits);
    }
    vec_free(&planner->jobs);
    probe_choices_deinit(&planner->choices);
    strtab_deinit(&planner->strings);
    strtab_deinit(&planner->entered);
}

/* NAME+0 and NAME%return together, as perf probe has it, are the same as NAME. */
static struct job job_for(const struct function_choice *choice) {
    const struct named_function *function = &choice->function;
    struct job job = {
        .choice = choice,
        .code = {{function->start, function->start + function->size}, function->symbol},
    };
    vec_each (spec, &choice->specs) {
        job.wants_exits |= (*spec)->kind != SPEC_OFFSET;
        job.wants_entry |= (*spec)->kind != SPEC_RETURN && !(*spec)->offset;
    }
    job.wants_entry &= job.wants_exits;
    return job;
}

static struct error *read_code(struct planner *planner, struct probe_file *file) {
    AUTO(vec_free) VEC(struct function_code) codes = {0};
    vec_each (job, &planner->jobs)
        if (job->choice->key.file == file)
            vec_push(&codes, job->code);
    struct error *error = probe_code_read(file, codes.at, codes.count, &planner->strings);
    const struct function_code *next = codes.at;
    vec_each (job, &planner->jobs)
        if (job->choice->key.file == file)
            job->code = *next++;
    if (!error || error->system_code != ENOENT)
        return error;
    planner->has_no_disassembler = true;
    error_destroy(error);
    return NULL;
}

#define NO_DISASSEMBLER "no disassembler is installed (the package binutils or llvm has one)"

static void find_edges(struct planner *planner, struct job *job) {
    struct probe_file *file = job->choice->key.file;
    const char *obstacle = planner->has_no_disassembler
                               ? NO_DISASSEMBLER
                               : probe_exits_find(file, &job->code, &job->edges);
    if (!obstacle)
        return;
    job->edges.exits.count = 0;
    job->edges.entry_addr = job->code.main.start;
    job->edges.arguments_are_lost = false;
    const char *doubt = return_safety_doubt(planner->files, file);
    /* What lies on the stack of a program's entry point is no return address. */
    if (!probe_code_is_steppable(file, job->code.main.start) ||
        !strcmp(job->code.symbol, "_start")) {
        job->obstacle = obstacle;
    } else if (doubt) {
        AUTO_FREE char *text =
            xasprintf("%s, and the kernel's return probes are not safe, as %s", obstacle, doubt);
        job->obstacle = strtab_keep(&planner->strings, text);
    } else {
        job->uses_kernel_return = true;
    }
}

static uint32_t probe_of(struct planner *planner, const struct job *job, const char *name) {
    return probe_plan_probe(planner->plan, probe_file_name(job->choice->key.file), name);
}

static bool has_value(const struct probe_action *action, const char *name) {
    vec_each (value, &action->values)
        if (!strcmp(value->name, name))
            return true;
    return false;
}

/* Adds the arguments, or the return value, that any of the function's specs ask for. */
static void add_values(struct planner *planner, const struct job *job, bool wants_arguments,
                       bool are_available, struct probe_action *action) {
    enum function_form form = job->choice->function.form;
    are_available &= form == FORM_PLAIN || form == FORM_IFUNC;
    vec_each (spec, &job->choice->specs)
        vec_each (value, &(*spec)->values) {
            if ((value->argument != 0) != wants_arguments || has_value(action, value->name) ||
                action->values.count == PROBE_VALUE_LIMIT)
                continue;
            struct fetch fetch = operand_of_call(ARCH_HOST, value->argument);
            fetch.type = VALUE_HEX;
            if (!are_available)
                fetch.kind = FETCH_UNAVAILABLE;
            vec_push(&action->values, probe_plan_value(planner->plan, fetch, value));
        }
}

static bool has_probed_entry(const struct job *job) {
    return job->wants_entry && !job->obstacle;
}

static bool is_probed_entry(struct planner *planner, struct probe_file *file, uint64_t elf_addr) {
    const struct function_choice *choice = map_get(&planner->choices.functions, file, elf_addr);
    if (choice)
        return has_probed_entry(&planner->jobs.at[map_index(&planner->choices.functions, choice)]);
    struct function stub;
    if (!functions_find(file->functions, elf_addr, &stub) || !stub.name)
        return false;
    vec_each (name, &planner->entered.entries)
        if (!strcmp(name->text, stub.name))
            return true;
    return false;
}

static struct error *add_span(struct planner *planner, const struct job *job) {
    struct probe_file *file = job->choice->key.file;
    uint32_t probe = probe_of(planner, job, job->choice->function.span);
    struct probe_site site = {.elf_addr = job->edges.entry_addr};
    if (job->wants_entry) {
        struct probe_action action = {ROLE_ENTRY, probe};
        add_values(planner, job, true, !job->edges.arguments_are_lost, &action);
        TRY(probe_plan_add(planner->plan, file, &site, 0, action));
    }
    if (job->uses_kernel_return) {
        struct probe_action action = {ROLE_RETURN, probe};
        add_values(planner, job, false, true, &action);
        site.is_kernel_return = true;
        return probe_plan_add(planner->plan, file, &site, 0, action);
    }
    vec_each (exit, &job->edges.exits) {
        struct probe_action action = {exit->role, probe, exit->guard};
        if (exit->role == ROLE_LOOP_BACK && !job->wants_entry)
            continue;
        if (exit->role == ROLE_JUMP_OUT && job->wants_entry &&
            is_probed_entry(planner, file, exit->target))
            action.role = ROLE_TAIL_CALL;
        if (exit->role != ROLE_LOOP_BACK)
            add_values(planner, job, false, exit->role == ROLE_RETURN, &action);
        site.elf_addr = exit->elf_addr;
        TRY(probe_plan_add(planner->plan, file, &site, 0, action));
    }
    return NULL;
}

static struct error *misplaced(const struct job *job, const struct probe_spec *spec,
                               const char *obstacle) {
    uint64_t start = job->code.main.start;
    vec_each (at, &job->code.instructions)
        if (at->addr < start + spec->offset && start + spec->offset < at->addr + at->size)
            return error_new("%s: %s; the nearest start at +%" PRIu64 " and +%" PRIu64, spec->label,
                             obstacle, at->addr - start, at->addr + at->size - start);
    return error_new("%s: %s", spec->label, obstacle);
}

static struct error *add_instant(struct planner *planner, const struct job *job,
                                 const struct probe_spec *spec) {
    const struct named_function *function = &job->choice->function;
    struct probe_file *file = job->choice->key.file;
    struct probe_site site = {.elf_addr = function->start + spec->offset};
    if (spec->offset && spec->offset >= function->size)
        return error_new("%s: %s has only %" PRIu64 " bytes", spec->label, function->span,
                         function->size);
    if (spec->offset || !probe_code_is_steppable(file, site.elf_addr)) {
        const char *obstacle = planner->has_no_disassembler
                                   ? NO_DISASSEMBLER
                                   : probe_exits_check_place(file, &job->code, site.elf_addr);
        if (obstacle)
            return misplaced(job, spec, obstacle);
    }
    AUTO_FREE char *name = spec->offset ? xasprintf("%s+%" PRIu64, function->span, spec->offset)
                                        : xstrdup(function->span);
    struct probe_action action = {ROLE_INSTANT, probe_of(planner, job, name)};
    if (!spec->offset)
        add_values(planner, job, true, true, &action);
    return probe_plan_add(planner->plan, file, &site, 0, action);
}

static bool repeats_offset(const struct function_choice *choice, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (choice->specs.at[i]->kind == SPEC_OFFSET &&
            choice->specs.at[i]->offset == choice->specs.at[index]->offset)
            return true;
    return false;
}

static struct error *add_job(struct planner *planner, const struct job *job) {
    const struct function_choice *choice = job->choice;
    for (size_t i = 0; i < choice->specs.count; i++) {
        const struct probe_spec *spec = choice->specs.at[i];
        if (spec->kind == SPEC_OFFSET && (spec->offset || !job->wants_entry) &&
            !repeats_offset(choice, i))
            TRY(add_instant(planner, job, spec));
    }
    if (job->obstacle && choice->named_by)
        return error_new("%s cannot be timed: %s", choice->named_by->label, job->obstacle);
    return job->wants_exits && !job->obstacle ? add_span(planner, job) : NULL;
}

/* One warning for each obstacle. */
static void warn_of_omissions(struct planner *planner) {
    AUTO(strtab_deinit) struct strtab obstacles = {0};
    vec_each (job, &planner->jobs)
        strtab_add(&obstacles, job->obstacle);
    vec_each (obstacle, &obstacles.entries) {
        AUTO(vec_free) text_list names = {0};
        vec_each (job, &planner->jobs)
            if (job->obstacle && !strcmp(job->obstacle, obstacle->text))
                vec_push(&names, job->choice->function.span);
        AUTO_FREE char *what = xasprintf("a function is left out if %s", obstacle->text);
        probe_plan_warn(planner->plan, what, &names);
    }
}

static void warn_of_limits(struct planner *planner) {
    AUTO(vec_free) text_list by_kernel = {0};
    AUTO(vec_free) text_list in_go = {0};
    vec_each (job, &planner->jobs) {
        GElf_Shdr header;
        if (job->uses_kernel_return)
            vec_push(&by_kernel, job->choice->function.span);
        if (object_section(job->choice->key.file->object, ".gopclntab", &header))
            vec_push(&in_go, job->choice->function.span);
    }
    probe_plan_warn(planner->plan,
                    "timed by the kernel's return probes, which see only 64 calls deep, cut "
                    "sampled stacks and take a loop back to the start for a call (with objdump "
                    "installed, few functions need them)",
                    &by_kernel);
    probe_plan_warn(planner->plan,
                    "Go moves stacks and changes threads in mid-call, so these spans may not pair",
                    &in_go);
}

struct error *probe_plan_functions(struct probe_plan *plan, const probe_spec_list *specs,
                                   struct probe_files *files) {
    AUTO(planner_deinit) struct planner planner = {.plan = plan, .files = files};
    vec_each (spec, specs)
        if (spec->kind != SPEC_SDT && spec->kind != SPEC_TRACEPOINT)
            TRY(probe_choices_add(&planner.choices, spec, files));
    vec_each (choice, &planner.choices.functions)
        vec_push(&planner.jobs, job_for(choice));
    vec_each (file, &planner.choices.files)
        TRY(read_code(&planner, file->key));
    vec_each (job, &planner.jobs) {
        if (job->wants_exits)
            find_edges(&planner, job);
        AUTO_FREE char *stub = xasprintf("%s@plt", job->code.symbol);
        if (has_probed_entry(job))
            strtab_add(&planner.entered, stub);
    }
    vec_each (job, &planner.jobs)
        TRY(add_job(&planner, job));
    warn_of_omissions(&planner);
    if (planner.jobs.count && !plan->table.sites.count)
        return error_new("none of the functions can be probed%s%s",
                         plan->warnings.count ? ": " : "",
                         plan->warnings.count ? plan->warnings.at[0] : "");
    warn_of_limits(&planner);
    return NULL;
}
