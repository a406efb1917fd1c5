#include "resolve/stacks/stacks.h"

#include "perfabi/arch.h"
#include "resolve/stacks/calls.h"
#include "resolve/stacks/deep.h"
#include "resolve/stacks/holes.h"
#include "resolve/stacks/leaves.h"
#include "resolve/stacks/skid.h"
#include "unwind/arch.h"
#include "unwind/walk.h"

enum {
    PATHS = 256,
    SMALL_COPY_BYTES = 1024, /* a smaller copy is only there to repair a chain */
    CHAIN_LIMIT = PERF_MAX_STACK_DEPTH,
    START_FRAMES = 3, /* how near the end of a chain its thread's start is looked for */
};

/* The stack last interned for some threads, outermost first. The next one mostly starts alike. */
struct path {
    stack_id root;
    VEC(struct path_step {
        frame_id frame;
        stack_id stack;
    }) steps;
};

/* Whether a stack may end at a frame: see chain_reaches_start and has_left_user_space. */
enum ending {
    ENDING_NOT_ASKED,
    ENDING_NO,
    ENDING_YES,
};

struct stacks {
    struct dict *dict;
    bool live, can_unwind;
    const struct perf_arch *registers;
    uint64_t vector_granules;
    struct sites *sites;
    struct leaves *leaves;
    struct runtimes *runtimes;
    struct runtime_stack merged;
    struct calls calls;
    struct holes holes;
    struct deep_stacks deep;
    struct skid skid;
    struct path paths[PATHS];
    VEC(uint8_t) endings; /* by frame */

    /* The sample in hand. */
    const struct space *space;
    bool precise, has_runtime;
    u32_list frames; /* innermost first */
    struct unwinder unwinder;
    struct unwind_result walked;
    bool lost_to_skid; /* the callers of a precise address */
};

/* A sample's call chain, split where the kernel marked it. Each part starts with an exact address.
 */
struct chains {
    struct cursor kernel, user;
    size_t length;
};

uint64_t stacks_register_mask(enum arch arch) {
    return perf_arch_of(arch)->general_registers;
}

static const struct unwind_site *find_site(void *context, uint64_t addr, bool exact) {
    return sites_find(((struct stacks *)context)->sites, addr, exact);
}

static enum unwind_link find_link(void *context, uint64_t return_addr, uint64_t callee) {
    struct stacks *stacks = context;
    return calls_link(&stacks->calls, stacks->space, return_addr, callee);
}

static struct unwind_rule derive_rule(void *context, uint64_t addr, bool exact) {
    return sites_derive(((struct stacks *)context)->sites, addr, exact);
}

static enum unwind_status step_runtime(void *context, struct unwind_frame *frame,
                                       struct unwind_entry *entry, uint64_t *slot) {
    struct stacks *stacks = context;
    return stacks->has_runtime ? runtimes_step(stacks->runtimes, frame, entry, slot)
                               : UNWIND_NO_RULE;
}

struct stacks *stacks_create(struct dict *dict, struct images *images, enum arch arch, bool live) {
    struct stacks *stacks = xcalloc(1, sizeof *stacks);
    stacks->dict = dict;
    stacks->live = live;
    stacks->sites = sites_create(dict, images, arch, live);
    stacks->leaves = leaves_create(dict, images, live);
    stacks->runtimes = runtimes_create((struct runtime_host){dict, images, arch, live});
    stacks->calls = (struct calls){dict, arch};
    stacks->skid.arch = arch;
    stacks->registers = perf_arch_of(arch);
    stacks->can_unwind = unwind_abi(arch);
    stacks->unwinder.abi = stacks->can_unwind ? unwind_abi(arch) : &unwind_chain_abi;
    stacks->unwinder.code = (struct unwind_code){
        find_site, find_link, stacks, sites_table(stacks->sites), derive_rule, step_runtime};
    /* Programs inherit the vector length, and very few change it. */
    if (live && stacks->registers->own_vector_granules)
        stacks->vector_granules = stacks->registers->own_vector_granules();
    return stacks;
}

void stacks_destroy(struct stacks *stacks) {
    if (!stacks)
        return;
    for (size_t i = 0; i < PATHS; i++)
        vec_free(&stacks->paths[i].steps);
    vec_free(&stacks->frames);
    vec_free(&stacks->endings);
    calls_deinit(&stacks->calls);
    deep_stacks_deinit(&stacks->deep);
    skid_deinit(&stacks->skid);
    sites_destroy(stacks->sites);
    leaves_destroy(stacks->leaves);
    runtimes_destroy(stacks->runtimes);
    vec_free(&stacks->merged.frames);
    free(stacks);
}

struct runtimes *stacks_runtimes(struct stacks *stacks) {
    return stacks->runtimes;
}

static struct chains split_chain(struct cursor chain, bool in_kernel) {
    struct chains chains = {0};
    struct cursor ignored, *part = in_kernel ? &chains.kernel : &chains.user;
    *part = cursor_over(chain.at, 0);
    while (chain.left >= UNWIND_WORD) {
        uint64_t addr = cursor_u64(&chain);
        if (addr < (uint64_t)PERF_CONTEXT_MAX) {
            part->left += UNWIND_WORD;
            chains.length++;
            continue;
        }
        part = addr == (uint64_t)PERF_CONTEXT_KERNEL ? &chains.kernel
               : addr == (uint64_t)PERF_CONTEXT_USER ? &chains.user
                                                     : &ignored;
        *part = cursor_over(chain.at, 0);
    }
    return chains;
}

/* Takes a chain that starts at `first`, some instructions after the precise `leaf`, back to the
 * callers of that. False if its function has returned. */
static bool rewind_kernel_chain(struct stacks *stacks, frame_id leaf, uint64_t first,
                                struct cursor *chain) {
    uint64_t addr = first;
    for (size_t depth = 0; addr && depth < SKID_MAX_CALLS; depth++, addr = cursor_u64(chain)) {
        frame_id frame = sites_kernel_frame(stacks->sites, addr, !depth);
        if (stacks->dict->frames.at[frame].symbol == stacks->dict->frames.at[leaf].symbol)
            return true;
    }
    return false;
}

/* False if the sampled function's callers were lost to skid. */
static bool add_kernel_frames(struct stacks *stacks, const struct perf_sample *sample,
                              struct cursor chain) {
    uint64_t first = cursor_u64(&chain), ip = sample->ip ? sample->ip : first;
    frame_id leaf = sites_kernel_frame(stacks->sites, ip, true);
    vec_push(&stacks->frames, leaf);
    if (stacks->precise && first && first != ip &&
        !rewind_kernel_chain(stacks, leaf, first, &chain))
        return false;
    for (uint64_t addr; (addr = cursor_u64(&chain));)
        vec_push(&stacks->frames, sites_kernel_frame(stacks->sites, addr, false));
    return true;
}

static void read_registers(const struct stacks *stacks, const struct perf_sample *sample,
                           struct unwind_registers *ret) {
    ret->known = 0;
    ret->vector_granules = stacks->vector_granules;
    if (!stacks->can_unwind || sample->regs_abi != PERF_SAMPLE_REGS_ABI_64)
        return;
    const uint8_t *dwarf_numbers = stacks->registers->dwarf_numbers;
    uint64_t wanted = stacks->registers->general_registers;
    struct cursor values = sample->regs;
    for (uint64_t mask = sample->regs_mask; mask && values.left; mask &= mask - 1) {
        unsigned number = (unsigned)__builtin_ctzll(mask);
        uint64_t value = cursor_u64(&values);
        if (wanted & unwind_bit(number))
            unwind_set(ret, dwarf_numbers ? dwarf_numbers[number] : number, value);
        else if (stacks->registers->vector_granules_bit & unwind_bit(number))
            ret->vector_granules = value;
    }
}

/* A signature lies in the bits above those that addresses use. */
static uint64_t address_mask(const struct stacks *stacks) {
    uint64_t end = space_end(stacks->space);
    if (!stacks->unwinder.abi->signs_addresses || end < 2)
        return UINT64_MAX;
    return UINT64_MAX >> __builtin_clzll(end - 1);
}

/* Goes on beyond the copy if the rest of the stack is known. */
static void walk_from(struct stacks *stacks, const struct perf_record *record,
                      const struct unwind_sample *input) {
    struct unwinder *unwinder = &stacks->unwinder;
    const struct unwind_stack copy = {input->registers.value[unwinder->abi->sp],
                                      record->sample.stack.at, record->sample.stack.left};
    const struct deep_watch *watch = deep_stacks_find(&stacks->deep, record->tid, record->time_ns);
    unwinder->stack = copy;
    if (watch)
        unwinder->stack.outer = watch->outer;
    unwind_walk(unwinder, input, &stacks->walked);
    if (!watch || !unwinder->stack.read_outer || deep_watch_proves(watch, &copy, &stacks->walked))
        return;
    unwinder->stack = copy;
    unwind_walk(unwinder, input, &stacks->walked);
}

/* Whether the walk began at an address that belongs with the stack: if not, its first step fails,
 * or finds the caller of some other function. */
static bool walk_fits_stack(struct stacks *stacks) {
    const struct unwind_result *walked = &stacks->walked;
    if (walked->count == 1)
        return walked->end != END_BAD_FRAME;
    const struct unwind_entry *entries = walked->entries;
    if (entries[1].guessed) { /* as it must be, where there is no unwind data */
        const struct unwind_site *site = sites_find(stacks->sites, entries[0].addr, true);
        return site && site->rule.kind != RULE_SP && site->rule.kind != RULE_FP;
    }
    return !entries[1].slot || find_link(stacks, entries[1].addr, entries[0].addr) != LINK_UNLIKELY;
}

/* A precise sample's registers hold the precise address, but mostly the interrupt's stack pointer.
 * The chain starts at the interrupt's address, `later`, which is 0 if there is no chain. From Ice
 * Lake on, the stack pointer can be the precise one too. */
static void walk_precise(struct stacks *stacks, const struct perf_record *record, uint64_t ip,
                         uint64_t later, struct unwind_sample *input) {
    struct unwind_result *walked = &stacks->walked;
    unsigned pc = stacks->unwinder.abi->pc;
    if (later) {
        unwind_set(&input->registers, pc, later);
        walk_from(stacks, record, input);
        if (walk_fits_stack(stacks) || !record->sample.stack.left) {
            stacks->lost_to_skid = !skid_rewind(&stacks->skid, stacks->space, ip, walked);
            return;
        }
    }
    unwind_set(&input->registers, pc, ip);
    input->chain.left = 0;
    walk_from(stacks, record, input);
    stacks->lost_to_skid = !walk_fits_stack(stacks);
}

/* `ip` is the sampled address if that is the user's, else 0. False if there is no user frame. */
static bool walk_user_stack(struct stacks *stacks, const struct perf_record *record, uint64_t ip,
                            struct cursor chain) {
    const struct perf_sample *sample = &record->sample;
    struct unwinder *unwinder = &stacks->unwinder;
    const struct unwind_abi *abi = unwinder->abi;
    struct unwind_sample input = {.prefer_chain =
                                      chain.left && sample->stack_wanted < SMALL_COPY_BYTES};
    read_registers(stacks, sample, &input.registers);
    uint64_t first = cursor_u64(&chain);
    input.chain = chain;
    if (!unwind_knows(&input.registers, abi->pc)) {
        if (!first && !ip)
            return false;
        unwind_set(&input.registers, abi->pc, first ? first : ip);
    }
    unwinder->address_mask = address_mask(stacks);
    stacks->lost_to_skid = false;
    if (stacks->precise && ip && ip != first)
        walk_precise(stacks, record, ip, first, &input);
    else
        walk_from(stacks, record, &input);
    if (stacks->lost_to_skid)
        stacks->walked.count = 1;
    if (ip && ip != stacks->walked.entries[0].addr)
        stacks->walked.entries[0] = (struct unwind_entry){ip, .exact = true};
    return true;
}

/* Returns whether any is guessed. */
static bool add_user_frames(struct stacks *stacks) {
    bool guessed = false;
    for (size_t i = 0; i < stacks->walked.count; i++) {
        const struct unwind_entry *entry = &stacks->walked.entries[i];
        guessed |= entry->guessed;
        vec_push(&stacks->frames,
                 entry->tag ? 0
                 : entry->label && !entry->guessed
                     ? entry->label
                     : sites_frame(stacks->sites, entry->addr, entry->exact, entry->guessed));
    }
    return guessed;
}

/* Lets the process's runtimes edit the user's frames. Returns the new outcome. */
static enum counter merge_runtimes(struct stacks *stacks, enum counter outcome, bool *guessed) {
    struct runtime_stack *merged = &stacks->merged;
    merged->outcome = outcome;
    merged->frames.count = 0;
    stacks->frames.count -= stacks->walked.count;
    for (size_t i = 0; i < stacks->walked.count; i++)
        vec_push(&merged->frames,
                 (struct runtime_frame){stacks->frames.at[stacks->frames.count + i],
                                        &stacks->walked.entries[i]});
    runtimes_merge(stacks->runtimes, merged);
    vec_each (frame, &merged->frames) {
        vec_push(&stacks->frames, frame->id);
        *guessed |= !frame->entry && stacks->dict->frames.at[frame->id].key.flags & FRAME_GUESSED;
    }
    return merged->outcome;
}

static uint8_t *ending_of(struct stacks *stacks, frame_id frame) {
    vec_extend(&stacks->endings, (size_t)frame + 1);
    return &stacks->endings.at[frame];
}

static bool chain_reaches_start(struct stacks *stacks) {
    const struct unwind_result *walked = &stacks->walked;
    for (size_t outer = 1; outer <= MIN(walked->count, START_FRAMES); outer++) {
        const struct unwind_entry *entry = &walked->entries[walked->count - outer];
        uint8_t *ending = ending_of(stacks, stacks->frames.at[stacks->frames.count - outer]);
        if (*ending == ENDING_NOT_ASKED)
            *ending =
                calls_starts_thread(&stacks->calls, stacks->space, entry->addr - !entry->exact)
                    ? ENDING_YES
                    : ENDING_NO;
        if (*ending == ENDING_YES)
            return true;
    }
    return false;
}

/* Whether what the walk lacked would have been copied but for a page that was not in memory. */
static bool ends_at_hole(const struct stacks *stacks, const struct perf_sample *sample) {
    uint64_t wanted = stacks->walked.wanted_addr;
    return wanted && sample->stack.left < sample->stack_wanted && !sample->stack_dropped &&
           (wanted == UINT64_MAX || wanted - stacks->unwinder.stack.start < sample->stack_wanted);
}

static enum counter user_outcome(struct stacks *stacks, const struct perf_sample *sample,
                                 const struct chains *chains) {
    const struct unwind_result *walked = &stacks->walked;
    if (stacks->lost_to_skid)
        return COUNTER_CUT_SKID;
    /* libc keeps no frame pointer, and musl has no unwind data either. */
    bool may_end_in_libc = walked->ends_in_chain || walked->end == END_NO_RULE ||
                           (walked->end == END_OF_CHAIN && chains->user.left);
    if (walked->end == END_WHOLE || (may_end_in_libc && chain_reaches_start(stacks)))
        return COUNTER_STACKS_WHOLE;
    if (sample->stack_dropped)
        return COUNTER_CUT_OVERLOAD;
    if (walked->end == END_TOO_DEEP || (walked->ends_in_chain && chains->length == CHAIN_LIMIT &&
                                        stacks->frames.count >= CHAIN_LIMIT))
        return COUNTER_CUT_DEPTH;
    if (walked->end == END_OF_CHAIN || sample->stack_wanted < SMALL_COPY_BYTES)
        return chains->user.left    ? COUNTER_CUT_FRAME_POINTER
               : sample->stack.left ? COUNTER_CUT_COPY_LIMIT
                                    : COUNTER_CUT_NOT_RECORDED;
    if (walked->end == END_OTHER_STACK)
        return COUNTER_CUT_OTHER_STACK;
    if (walked->end == END_RED_ZONE)
        return COUNTER_CUT_RED_ZONE;
    if (walked->end == END_OFF_COPY)
        return ends_at_hole(stacks, sample) ? COUNTER_CUT_HOLE : COUNTER_CUT_COPY_LIMIT;
    return walked->end == END_NO_RULE ? COUNTER_CUT_NO_UNWIND_DATA : COUNTER_CUT_BAD_FRAME;
}

/* Whether the first `count` frames, the kernel's, show that the thread has no user stack: it never
 * had one, or exit or exec has taken it away, and the registers are those of a program that is
 * gone. */
static bool has_left_user_space(struct stacks *stacks, size_t count) {
    static const char *const names[] = {"do_exit", "load_elf_binary", "bprm_execve", "kthread"};
    const struct dict *dict = stacks->dict;
    for (size_t i = count; i--;) {
        frame_id frame = stacks->frames.at[i];
        uint8_t *ending = ending_of(stacks, frame);
        if (*ending == ENDING_NOT_ASKED) {
            *ending = ENDING_NO;
            for (size_t k = 0; k < COUNT_OF(names); k++)
                if (!strcmp(dict_symbol_name(dict, dict->frames.at[frame].symbol), names[k]))
                    *ending = ENDING_YES;
        }
        if (*ending == ENDING_YES)
            return true;
    }
    return false;
}

static bool is_kernel_thread(const struct stacks *stacks, const struct perf_record *record) {
    const struct perf_sample *sample = &record->sample;
    return record->tid == 0 || !space_end(stacks->space) ||
           (sample->regs_mask && sample->regs_abi == PERF_SAMPLE_REGS_ABI_NONE);
}

static stack_id intern(struct stacks *stacks, int32_t tid, stack_id root) {
    struct path *path = &stacks->paths[(uint32_t)tid % PATHS];
    const frame_id *frames = stacks->frames.at;
    size_t count = stacks->frames.count, depth = 0;
    size_t reusable = path->root == root ? MIN(count, path->steps.count) : 0;
    while (depth < reusable && path->steps.at[depth].frame == frames[count - 1 - depth])
        depth++;
    stack_id id = depth ? path->steps.at[depth - 1].stack : root;
    path->root = root;
    path->steps.count = depth;
    for (; depth < count; depth++) {
        frame_id frame = frames[count - 1 - depth];
        id = dict_add_stack(stacks->dict, id, frame);
        vec_push(&path->steps, (struct path_step){frame, id});
    }
    return id;
}

static struct resolved_stack collect_frames(struct stacks *stacks,
                                            const struct perf_record *record) {
    const struct perf_sample *sample = &record->sample;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool in_kernel = mode == PERF_RECORD_MISC_KERNEL, in_user = mode == PERF_RECORD_MISC_USER;
    struct chains chains = split_chain(sample->callchain, in_kernel);
    struct resolved_stack result = {.outcome = COUNTER_CUT_NOT_RECORDED};
    if (in_kernel && !add_kernel_frames(stacks, sample, chains.kernel))
        return (struct resolved_stack){.outcome = COUNTER_CUT_SKID};
    if (!in_kernel && !in_user)
        vec_push(&stacks->frames, 0); /* a guest's or a hypervisor's address */
    size_t kernel_count = stacks->frames.count;
    bool has_kernel_chain = in_kernel && chains.kernel.left;

    if (!walk_user_stack(stacks, record, in_user ? sample->ip : 0, chains.user)) {
        if (in_user)
            vec_push(&stacks->frames, 0);
        else if (chains.length >= CHAIN_LIMIT)
            result.outcome = COUNTER_CUT_DEPTH;
        else if (has_kernel_chain &&
                 (is_kernel_thread(stacks, record) || has_left_user_space(stacks, kernel_count)))
            result.outcome = COUNTER_STACKS_WHOLE;
        return result;
    }
    if (has_kernel_chain && stacks->walked.count == 1 && stacks->walked.end != END_WHOLE &&
        has_left_user_space(stacks, kernel_count))
        return (struct resolved_stack){.outcome = COUNTER_STACKS_WHOLE};

    bool guessed = add_user_frames(stacks);
    result.outcome = user_outcome(stacks, sample, &chains);
    if (stacks->has_runtime)
        result.outcome = merge_runtimes(stacks, result.outcome, &guessed);
    result.guessed = guessed && result.outcome == COUNTER_STACKS_WHOLE;
    const struct unwind_stack *copy = &stacks->unwinder.stack;
    if (!stacks->live || sample->stack_wanted < SMALL_COPY_BYTES)
        return result;
    if (ends_at_hole(stacks, sample))
        holes_mend(&stacks->holes, record->tid, record->time_ns, copy->start,
                   copy->start + copy->size, copy->start + sample->stack_wanted);
    else if (copy->read_outer ||
             (stacks->walked.end == END_OFF_COPY &&
              (result.outcome == COUNTER_CUT_COPY_LIMIT || result.outcome == COUNTER_CUT_DEPTH)))
        deep_stacks_watch(&stacks->deep, record->tid, record->time_ns, copy, &stacks->walked);
    return result;
}

struct resolved_stack stacks_resolve(struct stacks *stacks, struct space *space,
                                     const struct perf_record *record, bool precise) {
    bool is_bare = leaves_is_bare(&record->sample), is_in_jit = false;
    stack_id leaf = is_bare ? leaves_resolve(stacks->leaves, space, record, &is_in_jit) : 0;
    stacks->has_runtime = (!is_bare || is_in_jit) &&
                          runtimes_enter(stacks->runtimes, space, record, &stacks->unwinder);
    if (is_bare && !stacks->has_runtime)
        return (struct resolved_stack){leaf, COUNTER_CUT_NOT_RECORDED};
    stacks->space = space;
    stacks->precise = precise;
    stacks->frames.count = 0;
    sites_enter(stacks->sites, space, record->pid);
    struct resolved_stack result = collect_frames(stacks, record);
    result.id =
        intern(stacks, record->tid, result.outcome == COUNTER_STACKS_WHOLE ? 0 : STACK_TRUNCATED);
    return result;
}
