#include "capture/probes/probe_jobs.h"

#include <errno.h>

#include "base/text.h"
#include "capture/probes/return_safety.h"

enum {
    FOLLOW_DEPTH_LIMIT = 6,
};

void probe_jobs_deinit(struct probe_jobs *jobs) {
    vec_each (job, &jobs->all) {
        function_code_deinit(&job->code);
        vec_free(&job->edges.exits);
    }
    vec_each (target, &jobs->targets)
        vec_free(&target->jobs);
    map_free(&jobs->all);
    map_free(&jobs->targets);
    strtab_deinit(&jobs->strings);
}

/* NAME+0 and NAME%return together, as perf probe has it, are the same as NAME. */
static void add_chosen(struct probe_jobs *jobs, const struct function_choice *choice) {
    const struct named_function *function = &choice->function;
    struct probe_job *job = map_put(&jobs->all, choice->key.file, function->start);
    job->choice = choice;
    job->code = (struct function_code){{function->start, function->start + function->size},
                                       function->symbol};
    vec_each (spec, &choice->specs) {
        job->wants_exits |= (*spec)->kind != SPEC_OFFSET;
        job->wants_entry |= (*spec)->kind != SPEC_RETURN && !(*spec)->offset;
    }
    job->wants_entry &= job->wants_exits;
}

/* Of the jobs from `first` on that are in this file. */
static struct error *read_code(struct probe_jobs *jobs, size_t first, struct probe_file *file) {
    AUTO(vec_free) VEC(struct function_code) codes = {0};
    for (size_t i = first; i < jobs->all.count; i++)
        if (jobs->all.at[i].key.file == file)
            vec_push(&codes, jobs->all.at[i].code);
    struct error *error = probe_code_read(file, codes.at, codes.count, &jobs->strings);
    vec_each (code, &codes)
        map_get(&jobs->all, file, code->main.start)->code = *code;
    if (!error || error->system_code != ENOENT)
        return error;
    jobs->has_no_disassembler = true;
    error_destroy(error);
    return NULL;
}

static void find_edges(struct probe_jobs *jobs, struct probe_job *job) {
    struct probe_file *file = job->key.file;
    job->obstacle = jobs->has_no_disassembler ? NO_DISASSEMBLER
                                              : probe_exits_find(file, &job->code, &job->edges);
    if (!job->obstacle)
        return;
    vec_free(&job->edges.exits);
    job->edges = (struct function_edges){.entry_addr = job->key.start};
    /* What lies on the stack at a program's entry point is no return address. */
    if (!job->wants_exits || !probe_code_is_steppable(file, job->key.start) ||
        !strcmp(job->code.symbol, "_start"))
        return;
    const char *doubt = return_safety_doubt(jobs->files, file);
    AUTO_FREE char *text = doubt
                               ? xasprintf("%s, and the kernel's return probes are not safe, as %s",
                                           job->obstacle, doubt)
                               : NULL;
    job->obstacle = doubt ? strtab_keep(&jobs->strings, text) : NULL;
    job->uses_kernel_return = !doubt;
}

static struct error *examine(struct probe_jobs *jobs, size_t first) {
    AUTO(vec_free) probe_file_list files = {0};
    for (size_t i = first; i < jobs->all.count; i++)
        probe_file_list_include(&files, jobs->all.at[i].key.file);
    vec_each (file, &files)
        TRY(read_code(jobs, first, *file));
    for (size_t i = first; i < jobs->all.count; i++)
        find_edges(jobs, &jobs->all.at[i]);
    return NULL;
}

/* Quicker than a probe, and called from everywhere: probing them would slow the whole program. */
static bool is_too_common(const char *name) {
    static const char *const patterns[] = {"free",          "malloc",       "calloc",
                                           "realloc",       "_Z[nd][alw]*", "pthread_*_unlock",
                                           "__x86_*_thunk*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (text_matches(patterns[i], name))
            return true;
    return false;
}

/* False if the function is not to be followed. */
static bool add_callee(struct probe_jobs *jobs, struct probe_file *file,
                       const struct function *callee, const char *name, u32_list *ret) {
    struct probe_job *job = map_get(&jobs->all, file, callee->start);
    if (!job || !job->wants_exits) {
        if (callee->is_ifunc || is_too_common(name) ||
            (!job && jobs->all.count >= PROBE_FUNCTION_LIMIT))
            return false;
    }
    if (!job) {
        job = map_put(&jobs->all, file, callee->start);
        job->code = (struct function_code){{callee->start, callee->start + callee->size},
                                           strtab_keep(&jobs->strings, name)};
    }
    vec_push(ret, map_index(&jobs->all, job));
    return true;
}

/* Which definition the loader will pick is not known, so all of them are followed. */
static bool add_definitions(struct probe_jobs *jobs, struct probe_file *user, const char *name,
                            u32_list *ret) {
    AUTO(vec_free) probe_file_list seen = {0};
    probe_files_seen_by(jobs->files, user, &seen);
    vec_each (file, &seen) {
        const function_list *implementations = functions_implementations((*file)->functions);
        const function_list *symbols = functions_symbols((*file)->functions);
        vec_each (symbol, symbols)
            if (!strcmp(symbol->name, name) && !symbol->is_ifunc &&
                !add_callee(jobs, *file, symbol, name, ret))
                return false;
        /* The implementations of memcpy and its kind are followed only if they are timed anyway. */
        vec_each (body, implementations)
            if (!strcmp(body->name, name) && (!map_get(&jobs->all, *file, body->start) ||
                                              !add_callee(jobs, *file, body, name, ret)))
                return false;
    }
    return true;
}

static void add_target(struct probe_jobs *jobs, struct probe_file *file, uint64_t elf_addr) {
    struct function callee;
    if (!elf_addr || map_get(&jobs->targets, file, elf_addr) ||
        !functions_find(file->functions, elf_addr, &callee) || callee.start != elf_addr)
        return;
    u32_list *found = &map_put(&jobs->targets, file, elf_addr)->jobs;
    const char *name = callee.name ? callee.name : "";
    AUTO_FREE char *imported = xstrndup(name, strcspn(name, "@"));
    if (!(text_ends_with(name, "@plt") ? add_definitions(jobs, file, imported, found)
                                       : add_callee(jobs, file, &callee, name, found)))
        found->count = 0;
}

enum jump_kind probe_jobs_jump_kind(const struct probe_jobs *jobs, const struct probe_job *from,
                                    const struct function_exit *exit, bool may_join_span) {
    const struct jump_target *target = map_get(&jobs->targets, from->key.file, exit->target);
    if (exit->role != ROLE_JUMP_OUT || !target || !target->jobs.count)
        return JUMP_UNSEEN;
    size_t spans = 0, followable = 0;
    vec_each (index, &target->jobs) {
        const struct probe_job *callee = &jobs->all.at[*index];
        spans += callee->wants_entry && !callee->obstacle;
        followable += !callee->obstacle && !callee->uses_kernel_return;
    }
    /* Of several definitions, the one that the user chose to time is the one that runs. */
    if (may_join_span && spans)
        return JUMP_TO_SPAN;
    return followable == target->jobs.count ? JUMP_FOLLOWED : JUMP_UNSEEN;
}

/* Marks the jobs whose exits may end a call of `origin`. */
static void mark_served(struct probe_jobs *jobs, const struct probe_job *origin) {
    AUTO(vec_free) VEC(const struct probe_job *) pending = {0};
    vec_push(&pending, origin);
    for (size_t next = 0; next < pending.count; next++) {
        const struct probe_job *job = pending.at[next];
        vec_each (exit, &job->edges.exits) {
            if (probe_jobs_jump_kind(jobs, job, exit, next || job->wants_entry) != JUMP_FOLLOWED)
                continue;
            const struct jump_target *target = map_get(&jobs->targets, job->key.file, exit->target);
            vec_each (index, &target->jobs) {
                struct probe_job *callee = &jobs->all.at[*index];
                if (callee->serves)
                    continue;
                callee->serves = origin->choice;
                vec_push(&pending, callee);
            }
        }
    }
}

struct error *probe_jobs_make(struct probe_jobs *jobs, const struct probe_choices *choices) {
    vec_each (choice, &choices->functions)
        add_chosen(jobs, choice);
    for (size_t first = 0, depth = 0; first < jobs->all.count; depth++) {
        TRY(examine(jobs, first));
        for (size_t end = jobs->all.count; first < end; first++) {
            /* A copy, as adding a job moves the others. */
            const struct probe_job job = jobs->all.at[first];
            if (depth < FOLLOW_DEPTH_LIMIT && (job.wants_exits || !job.choice))
                vec_each (exit, &job.edges.exits)
                    if (exit->role == ROLE_JUMP_OUT)
                        add_target(jobs, job.key.file, exit->target);
        }
    }
    vec_each (job, &jobs->all)
        if (job->wants_exits)
            mark_served(jobs, job);
    return NULL;
}
