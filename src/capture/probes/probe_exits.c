#include "capture/probes/probe_exits.h"

#include "base/text.h"
#include "capture/probes/arch.h"
#include "object/gopclntab.h"

#define UNDECODABLE "its code cannot be decoded with certainty"
#define UNSTEPPABLE "the kernel cannot probe one of its instructions"

struct survey {
    struct probe_file *file;
    const struct function_code *code;
    const struct probe_arch *arch;
    VEC(bool) reached;     /* by instruction: direct jumps lead there from the entry */
    bool has_unreached;    /* other than padding */
    bool trusts_unreached; /* it is code, reached by a jump table, an exception or a panic */
    const struct instruction *go_entry;
};

static void survey_deinit(struct survey *survey) {
    vec_free(&survey->reached);
}

static bool is_direct_jump(const struct instruction *instruction) {
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}

static bool goes_on(const struct instruction *instruction) {
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_CALL ||
           instruction->flow == FLOW_BRANCH;
}

static bool is_padding(const struct survey *survey, const struct instruction *instruction) {
    const char *operands = survey->arch->padding_operands;
    return text_starts_with(instruction->mnemonic, "nop") || instruction->flow == FLOW_TRAP ||
           (operands && !strcmp(instruction->operands, operands));
}

/* The instruction that a jump lands on. Older glibc jumps over lock prefixes. */
static const struct instruction *landing_at(const instruction_list *list, uint64_t addr) {
    const struct instruction *locked = instruction_at(list, addr - 1);
    return locked && !strcmp(locked->prefixes, "lock") ? locked : instruction_at(list, addr);
}

static void mark_reached(struct survey *survey) {
    const instruction_list *list = &survey->code->instructions;
    vec_extend(&survey->reached, list->count);
    AUTO(vec_free) u64_list pending = {0};
    vec_push(&pending, survey->code->main.start);
    while (pending.count) {
        const struct instruction *at = landing_at(list, pending.at[--pending.count]);
        if (!at || survey->reached.at[at - list->at])
            continue;
        survey->reached.at[at - list->at] = true;
        survey->trusts_unreached |= at->flow == FLOW_INDIRECT_JUMP;
        if (goes_on(at))
            vec_push(&pending, at->addr + at->size);
        if (is_direct_jump(at))
            vec_push(&pending, at->target);
    }
    vec_each (at, list)
        survey->has_unreached |= !survey->reached.at[at - list->at] && !is_padding(survey, at);
}

static bool is_code(const struct survey *survey, const struct instruction *instruction) {
    return survey->trusts_unreached ||
           survey->reached.at[instruction - survey->code->instructions.at];
}

static bool has_calls(const struct function_code *code) {
    vec_each (at, &code->instructions)
        if (at->flow == FLOW_CALL)
            return true;
    return false;
}

/* A Go function that finds its stack too small has it moved, and starts again. Only once in a call
 * does it get to the instruction that makes its frame. NULL if there is none such. */
static const struct instruction *go_entry(const struct survey *survey) {
    const struct gopclntab *table = gopclntab_of(survey->file->object);
    struct go_frame frame;
    if (!table || !gopclntab_frame(table, survey->code->main.start, &frame) || frame.is_assembly ||
        frame.end >= survey->code->main.end)
        return NULL;
    vec_each (at, &survey->code->instructions)
        if (at->addr + at->size == frame.end && probe_code_is_steppable(survey->file, at->addr))
            return at;
    return NULL;
}

/* Hand-written functions may hold data, where a breakpoint would do harm, and after which the
 * disassembler may be out of step. False if there is any sign of that in what would be probed. */
static bool survey_init(struct survey *survey, struct probe_file *file,
                        const struct function_code *code) {
    GElf_Shdr header;
    *survey = (struct survey){
        .file = file, .code = code, .arch = probe_arch_of(object_arch(file->object))};
    survey->go_entry = go_entry(survey);
    survey->trusts_unreached =
        survey->go_entry ||
        (object_section(file->object, ".gcc_except_table", &header) && has_calls(code));
    mark_reached(survey);
    vec_each (at, &code->instructions) {
        if (!is_code(survey, at))
            continue;
        if (at->flow == FLOW_INVALID)
            return false;
        if (is_direct_jump(at) && function_code_holds(code, at->target) &&
            !landing_at(&code->instructions, at->target))
            return false;
    }
    return instruction_at(&code->instructions, code->main.start);
}

/* An instruction that the kernel cannot step is passed over, and so is one that is slow to probe.
 * The stack pointer must stay as it was. */
static const char *find_entry(const struct survey *survey, struct function_edges *ret) {
    const instruction_list *list = &survey->code->instructions;
    const struct instruction *at = instruction_at(list, survey->code->main.start);
    const struct instruction *next = instruction_at(list, at->addr + at->size);
    const char *slow = survey->arch->slow_entry;
    if (slow && !strcmp(at->mnemonic, slow) && next &&
        probe_code_is_steppable(survey->file, next->addr))
        at = next;
    while (!probe_code_is_steppable(survey->file, at->addr)) {
        enum entry_effect effect = survey->arch->entry_effect(at);
        if (at->flow != FLOW_NEXT || effect == ENTRY_MOVES_STACK)
            return UNSTEPPABLE;
        ret->arguments_are_lost |= effect == ENTRY_LOSES_ARGUMENTS;
        at = instruction_at(list, at->addr + at->size);
        if (!at || probe_code_is_in_exclusive(survey->file, survey->code, at))
            return UNSTEPPABLE;
    }
    ret->entry_addr = at->addr;
    return NULL;
}

static bool branch_guard(const struct survey *survey, const struct instruction *branch,
                         struct guard *ret) {
    uint8_t room[INSTRUCTION_BYTES_LIMIT];
    struct cursor bytes = probe_code_bytes(survey->file, branch->addr, room);
    return survey->arch->branch_guard(branch, bytes, ret);
}

static bool is_table_jump(const struct survey *survey, const struct instruction *jump) {
    uint8_t room[INSTRUCTION_BYTES_LIMIT];
    struct cursor bytes = probe_code_bytes(survey->file, jump->addr, room);
    return survey->arch->is_table_jump(&survey->code->instructions, jump, bytes,
                                       probe_code_has_frame(survey->file, jump->addr));
}

/* Whether the table at this address starts with another function. */
static bool is_table_of_functions(const struct survey *survey, uint64_t table) {
    uint64_t first = 0;
    struct function function;
    return table && object_read(survey->file->object, table, &first, sizeof first) &&
           !function_code_holds(survey->code, first) &&
           functions_find(survey->file->functions, first, &function) && function.start == first;
}

/* False if the jump stays inside. Where possible, that is left for each hit to tell. */
static bool indirect_guard(const struct survey *survey, const struct instruction *jump,
                           struct guard *ret) {
    if (is_table_jump(survey, jump))
        return false;
    struct indirect_jump read = survey->arch->read_jump(jump);
    if (!fetch_is_by_kernel(&read.target))
        return read.is_through_slot || !survey->has_unreached ||
               is_table_of_functions(survey, read.table_addr);
    *ret =
        (struct guard){.kind = GUARD_LEAVES, .fetch = read.target, .inside = {survey->code->main}};
    ret->inside[0].start++; /* a jump to the very start is a tail call of itself */
    if (survey->code->cold.count)
        ret->inside[1] = survey->code->cold.at[0];
    return true;
}

/* Hand-written code may run on into the next function, as __memcpy_chk does. */
static bool falls_out(const struct survey *survey, const struct instruction *at) {
    const struct function_code *code = survey->code;
    if ((at->flow != FLOW_NEXT && at->flow != FLOW_BRANCH) || is_padding(survey, at) ||
        !survey->reached.at[at - code->instructions.at])
        return false;
    const struct instruction *next = at;
    while ((next = instruction_at(&code->instructions, next->addr + next->size)))
        if (!is_padding(survey, next) || next->flow == FLOW_TRAP)
            return false;
    bool loops = at->flow == FLOW_BRANCH && function_code_holds(code, at->target);
    return !loops && at->addr < code->main.end && at->addr >= code->main.start &&
           !probe_code_has_frame(survey->file, at->addr) &&
           probe_code_is_steppable(survey->file, at->addr);
}

static const char *add_exit(const struct survey *survey, const struct instruction *at,
                            struct function_edges *edges) {
    struct function_exit exit = {.elf_addr = at->addr, .role = ROLE_JUMP_OUT};
    if (at->flow == FLOW_RETURN) {
        exit.role = ROLE_RETURN;
    } else if (at->flow == FLOW_INDIRECT_JUMP) {
        if (!indirect_guard(survey, at, &exit.guard))
            return NULL;
    } else if (!falls_out(survey, at)) {
        if (!is_direct_jump(at))
            return NULL;
        if (at->target >= survey->code->main.start && at->target <= edges->entry_addr &&
            !survey->go_entry)
            exit.role = ROLE_LOOP_BACK;
        else if (function_code_holds(survey->code, at->target))
            return NULL;
        if (at->flow == FLOW_BRANCH && !branch_guard(survey, at, &exit.guard))
            return UNSTEPPABLE;
        exit.target = at->target;
    }
    vec_push(&edges->exits, exit);
    return probe_code_is_steppable(survey->file, at->addr) ? NULL : UNSTEPPABLE;
}

const char *probe_exits_find(struct probe_file *file, const struct function_code *code,
                             struct function_edges *ret) {
    if (code->main.start == code->main.end)
        return "nothing says where it ends";
    AUTO(survey_deinit) struct survey survey;
    if (!survey_init(&survey, file, code))
        return UNDECODABLE;
    const struct instruction *entry = survey.go_entry;
    ret->entry_addr = entry ? entry->addr : 0;
    const char *obstacle = entry ? NULL : find_entry(&survey, ret);
    for (size_t i = 0; i < code->instructions.count && !obstacle; i++)
        if (is_code(&survey, &code->instructions.at[i]))
            obstacle = add_exit(&survey, &code->instructions.at[i], ret);
    return obstacle;
}

const char *probe_exits_check_place(struct probe_file *file, const struct function_code *code,
                                    uint64_t elf_addr) {
    AUTO(survey_deinit) struct survey survey;
    if (!survey_init(&survey, file, code))
        return UNDECODABLE;
    const struct instruction *at = instruction_at(&code->instructions, elf_addr);
    if (!at)
        return "no instruction starts there";
    if (!is_code(&survey, at))
        return "no code leads there";
    if (!probe_code_is_steppable(file, elf_addr) || probe_code_is_in_exclusive(file, code, at))
        return "the kernel cannot probe the instruction there";
    return NULL;
}
