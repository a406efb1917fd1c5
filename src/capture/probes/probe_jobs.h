/* The functions that get probes, with their code and their exits.
 *
 * Those are the chosen ones, and the functions that they end by jumping to. A call of
 * `f() { return g(); }` lasts until g returns, so g's exits are probed on f's behalf. */
#pragma once
#include "capture/probes/probe_choice.h"
#include "capture/probes/probe_exits.h"

#define NO_DISASSEMBLER "no disassembler is installed (the package binutils or llvm has one)"

struct probe_job {
    struct {
        struct probe_file *file;
        uint64_t start;
    } key;
    const struct function_choice *choice; /* NULL if it is only jumped to */
    bool wants_entry, wants_exits;        /* of its own spans */
    const struct function_choice *serves; /* one whose calls may end in it; or NULL */
    bool uses_kernel_return;
    struct function_code code;
    struct function_edges edges;
    const char *obstacle; /* why it cannot be probed; or NULL */
};

/* Where a jump out of a function leads. */
enum jump_kind {
    JUMP_UNSEEN,   /* nothing will say when that code returns */
    JUMP_FOLLOWED, /* its exits are probed */
    JUMP_TO_SPAN,  /* its entry is probed too */
};

struct jump_target {
    struct {
        const struct probe_file *file;
        uint64_t elf_addr;
    } key;
    u32_list jobs; /* several if it is a PLT stub, whose name more than one file may define */
};

/* Set `files`, which is borrowed, and leave the rest zero. */
struct probe_jobs {
    struct probe_files *files;
    MAP(struct probe_job) all;
    MAP(struct jump_target) targets;
    struct strtab strings; /* of instructions and obstacles */
    bool has_no_disassembler;
};

void probe_jobs_deinit(struct probe_jobs *jobs);
/* `choices` is borrowed. */
MUST_CHECK struct error *probe_jobs_make(struct probe_jobs *jobs,
                                         const struct probe_choices *choices);
/* For an exit of `from`. Without `may_join_span` the answer is never JUMP_TO_SPAN. */
enum jump_kind probe_jobs_jump_kind(const struct probe_jobs *jobs, const struct probe_job *from,
                                    const struct function_exit *exit, bool may_join_span);
