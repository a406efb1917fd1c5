/* The half of the planner that deals with functions. */
#include <inttypes.h>

#include "capture/probes/arch.h"
#include "capture/probes/probe_jobs.h"
#include "capture/probes/probe_operand.h"
#include "object/gopclntab.h"

enum {
    GO_STACK_TOP_OFFSET = 8 /* in runtime.g */
};

struct planner {
    struct probe_plan *plan;
    struct probe_choices choices;
    struct probe_jobs jobs;
};

static void planner_deinit(struct planner *planner) {
    probe_jobs_deinit(&planner->jobs);
    probe_choices_deinit(&planner->choices);
}

static uint32_t probe_of(struct planner *planner, const struct function_choice *choice,
                         const char *name) {
    return probe_plan_probe(planner->plan, probe_file_name(choice->key.file), name);
}

static bool is_unknown_go(const struct probe_job *job) {
    return gopclntab_is_expected(job->key.file->object) && !gopclntab_of(job->key.file->object);
}

static bool find_go_frame(const struct probe_job *job, struct go_frame *ret) {
    const struct gopclntab *table = gopclntab_of(job->key.file->object);
    return table && gopclntab_frame(table, job->key.start, ret);
}

static bool is_go(const struct probe_job *job) {
    return is_unknown_go(job) || find_go_frame(job, &(struct go_frame){0});
}

static struct probe_site site_in(const struct probe_job *job, uint64_t elf_addr) {
    struct probe_site site = {elf_addr};
    struct go_frame frame;
    if (find_go_frame(job, &frame) && !frame.is_assembly) {
        site.goroutine = probe_arch_of(ARCH_HOST)->goroutine;
        site.stack_top = fetch_memory_at(site.goroutine, GO_STACK_TOP_OFFSET);
    }
    return site;
}

static bool has_value(const struct probe_action *action, const char *name) {
    vec_each (value, &action->values)
        if (!strcmp(value->name, name))
            return true;
    return false;
}

/* Adds the arguments, or the return value, that any of the function's specs ask for. */
static void add_values(struct planner *planner, const struct probe_job *job, bool wants_arguments,
                       bool are_available, struct probe_action *action) {
    enum function_form form = job->choice->function.form;
    are_available &= (form == FORM_PLAIN || form == FORM_IFUNC) && !is_go(job);
    vec_each (spec, &job->choice->specs)
        vec_each (value, &(*spec)->values) {
            if ((value->argument != 0) != wants_arguments || has_value(action, value->name) ||
                action->values.count == PROBE_VALUE_LIMIT)
                continue;
            struct fetch fetch = operand_of_call(ARCH_HOST, value->argument);
            fetch.type = VALUE_HEX;
            if (action->role == ROLE_JUMP_FOLLOWED)
                fetch.kind = FETCH_CONSTANT; /* filled in when the callee returns */
            if (!are_available)
                fetch.kind = FETCH_UNAVAILABLE;
            vec_push(&action->values, probe_plan_value(planner->plan, fetch, value));
        }
}

static struct probe_action action_for_exit(struct planner *planner, const struct probe_job *job,
                                           const struct function_exit *exit, uint32_t probe) {
    struct probe_action action = {exit->role, probe, exit->guard};
    enum jump_kind jump = probe_jobs_jump_kind(&planner->jobs, job, exit, job->wants_entry);
    if (jump == JUMP_TO_SPAN)
        action.role = ROLE_TAIL_CALL;
    if (jump == JUMP_FOLLOWED) {
        action.role = ROLE_JUMP_FOLLOWED;
        action.return_address = operand_of_return_address(ARCH_HOST);
        action.has_entry = job->wants_entry;
    }
    if (action.role == ROLE_RETURN || action.role == ROLE_JUMP_FOLLOWED)
        add_values(planner, job, false, true, &action);
    return action;
}

/* The exits of a function that others jump to, on their behalf. */
static struct error *add_callee_exits(struct planner *planner, const struct probe_job *job) {
    uint32_t probe = probe_of(planner, job->serves, job->serves->function.span);
    vec_each (exit, &job->edges.exits) {
        enum jump_kind jump = probe_jobs_jump_kind(&planner->jobs, job, exit, true);
        if (exit->role == ROLE_LOOP_BACK || jump == JUMP_FOLLOWED)
            continue;
        struct probe_action action = {ROLE_CALLEE_JUMP_OUT, probe, exit->guard};
        action.return_address = operand_of_return_address(ARCH_HOST);
        if (jump == JUMP_TO_SPAN)
            action.role = ROLE_CALLEE_TAIL_CALL;
        if (exit->role == ROLE_RETURN) {
            action.role = ROLE_CALLEE_RETURN;
            vec_push(&action.values, operand_of_call(ARCH_HOST, 0));
        }
        struct probe_site site = site_in(job, exit->elf_addr);
        TRY(probe_plan_add(planner->plan, job->key.file, &site, 0, action));
    }
    return NULL;
}

static struct error *add_span(struct planner *planner, const struct probe_job *job) {
    struct probe_file *file = job->key.file;
    uint32_t probe = probe_of(planner, job->choice, job->choice->function.span);
    struct probe_site site = site_in(job, job->edges.entry_addr);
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
        if (exit->role == ROLE_LOOP_BACK && !job->wants_entry)
            continue;
        struct probe_action action = action_for_exit(planner, job, exit, probe);
        site.elf_addr = exit->elf_addr;
        TRY(probe_plan_add(planner->plan, file, &site, 0, action));
    }
    return NULL;
}

static struct error *misplaced(const struct probe_job *job, const struct probe_spec *spec,
                               const char *obstacle) {
    uint64_t start = job->code.main.start;
    vec_each (at, &job->code.instructions)
        if (at->addr < start + spec->offset && start + spec->offset < at->addr + at->size)
            return error_new("%s: %s; the nearest start at +%" PRIu64 " and +%" PRIu64, spec->label,
                             obstacle, at->addr - start, at->addr + at->size - start);
    return error_new("%s: %s", spec->label, obstacle);
}

static struct error *add_instant(struct planner *planner, const struct probe_job *job,
                                 const struct probe_spec *spec) {
    const struct named_function *function = &job->choice->function;
    struct probe_file *file = job->key.file;
    struct probe_site site = site_in(job, function->start + spec->offset);
    if (spec->offset && spec->offset >= function->size)
        return error_new("%s: %s has only %" PRIu64 " bytes", spec->label, function->span,
                         function->size);
    if (spec->offset || !probe_code_is_steppable(file, site.elf_addr)) {
        const char *obstacle = planner->jobs.has_no_disassembler
                                   ? NO_DISASSEMBLER
                                   : probe_exits_check_place(file, &job->code, site.elf_addr);
        if (obstacle)
            return misplaced(job, spec, obstacle);
    }
    AUTO_FREE char *name = spec->offset ? xasprintf("%s+%" PRIu64, function->span, spec->offset)
                                        : xstrdup(function->span);
    struct probe_action action = {ROLE_INSTANT, probe_of(planner, job->choice, name)};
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

static struct error *add_job(struct planner *planner, const struct probe_job *job) {
    const struct function_choice *choice = job->choice;
    if (job->serves)
        TRY(add_callee_exits(planner, job));
    if (!choice)
        return NULL;
    for (size_t i = 0; i < choice->specs.count; i++) {
        const struct probe_spec *spec = choice->specs.at[i];
        if (spec->kind == SPEC_OFFSET && (spec->offset || !job->wants_entry) &&
            !repeats_offset(choice, i))
            TRY(add_instant(planner, job, spec));
    }
    if (job->wants_exits && job->obstacle && choice->named_by)
        return error_new("%s cannot be timed: %s", choice->named_by->label, job->obstacle);
    return job->wants_exits && !job->obstacle ? add_span(planner, job) : NULL;
}

/* One warning for each obstacle. */
static void warn_of_omissions(struct planner *planner) {
    AUTO(strtab_deinit) struct strtab obstacles = {0};
    vec_each (job, &planner->jobs.all)
        strtab_add(&obstacles, job->obstacle);
    vec_each (obstacle, &obstacles.entries) {
        AUTO(vec_free) text_list names = {0};
        vec_each (job, &planner->jobs.all)
            if (job->wants_exits && job->obstacle && !strcmp(job->obstacle, obstacle->text))
                vec_push(&names, job->choice->function.span);
        AUTO_FREE char *what = xasprintf("a function is left out if %s", obstacle->text);
        probe_plan_warn(planner->plan, what, &names);
    }
}

static void warn_of_limits(struct planner *planner) {
    AUTO(vec_free) text_list by_kernel = {0};
    AUTO(vec_free) text_list in_go = {0};
    vec_each (job, &planner->jobs.all) {
        if (job->uses_kernel_return)
            vec_push(&by_kernel, job->choice->function.span);
        if (job->wants_exits && is_unknown_go(job))
            vec_push(&in_go, job->choice->function.span);
    }
    probe_plan_warn(planner->plan,
                    "timed by the kernel's return probes, which see only 64 calls deep, cut "
                    "sampled stacks and take a loop back to the start for a call (with objdump "
                    "installed, few functions need them)",
                    &by_kernel);
    probe_plan_warn(
        planner->plan,
        "built by a Go whose goroutines sonde cannot follow, so these spans may not pair", &in_go);
}

struct error *probe_plan_functions(struct probe_plan *plan, const probe_spec_list *specs,
                                   struct probe_files *files) {
    AUTO(planner_deinit) struct planner planner = {.plan = plan, .jobs.files = files};
    vec_each (spec, specs)
        if (spec->kind != SPEC_SDT && spec->kind != SPEC_TRACEPOINT)
            TRY(probe_choices_add(&planner.choices, spec, files));
    TRY(probe_jobs_make(&planner.jobs, &planner.choices));
    vec_each (job, &planner.jobs.all)
        TRY(add_job(&planner, job));
    warn_of_omissions(&planner);
    if (planner.jobs.all.count && !plan->table.sites.count)
        return error_new("none of the functions can be probed%s%s",
                         plan->warnings.count ? ": " : "",
                         plan->warnings.count ? plan->warnings.at[0] : "");
    warn_of_limits(&planner);
    return NULL;
}
