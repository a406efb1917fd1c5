/* Puts a thread's Python frames among its native ones. They were read at the moment of the sample,
 * and come beside it.
 *
 * Each call of the interpreter's C function, _PyEval_EvalFrameDefault, gives way to the Python
 * frames that it runs. The interpreter's functions that only pass a call on are dropped. If the two
 * stacks do not fit each other, the native one is left as it is. */
#include "base/text.h"
#include "model/python.h"
#include "resolve/runtimes/python_build.h"
#include "resolve/runtimes/python_decoder.h"
#include "resolve/runtimes/runtime.h"
#include "resolve/runtimes/source_frame.h"

enum role {
    ROLE_NOT_ASKED,
    ROLE_FOREIGN,
    ROLE_CONDITION,  /* pthread_cond_wait and its like */
    ROLE_ANONYMOUS,  /* made at run time, and nameless */
    ROLE_TRAMPOLINE, /* of python -X perf */
    /* The interpreter's: */
    ROLE_WORK,
    ROLE_NAMELESS,
    ROLE_EVALUATOR,
    ROLE_INSTRUCTION, /* a part of the evaluator, where that is built of tail calls */
    ROLE_GLUE,
    ROLE_GIL,
    ROLE_THROW, /* links the frames of the generators that it passes through, with no evaluator */
};

struct interpreter {
    struct dict *dict;
    image_id image;
    bool is_alone; /* the file holds nothing but Python */
    MAP(struct known_role {
        symbol_id key;
        enum role role;
    }) roles;

    /* The sample in hand. */
    const runtime_frame_list *natives;
    python_call_list calls;
    u32_list hosts; /* for each entry among the calls, the native frame that runs it */
};

static void *attach(const struct runtime_host *host, int32_t pid, const struct mapping *mapping) {
    (void)pid;
    if (!host->live)
        return NULL;
    image_id image = mapped_image_id(mapping->image);
    struct interpreter python = {host->dict, image,
                                 MATCHES(dict_image_name(host->dict, image), PYTHON_FILES)};
    return xmemdup(&python, sizeof python);
}

static void detach(void *process) {
    struct interpreter *python = process;
    map_free(&python->roles);
    vec_free(&python->calls);
    vec_free(&python->hosts);
    free(python);
}

static enum role find_role(const struct interpreter *python, const struct symbol *symbol) {
    const char *raw_name = dict_text(python->dict, symbol->key.raw_name);
    AUTO_FREE char *name = xstrndup(raw_name, strcspn(raw_name, ".@"));
    if (!strcmp(name, "[jit]"))
        return ROLE_ANONYMOUS;
    if (symbol->key.image != python->image)
        return MATCHES(name, "*pthread_cond_*wait*") ? ROLE_CONDITION
               : text_starts_with(name, "py::")      ? ROLE_TRAMPOLINE
                                                     : ROLE_FOREIGN;
    if (symbol->kind != SYMBOL_NAMED)
        return python->is_alone ? ROLE_NAMELESS : ROLE_FOREIGN;
    if (!strcmp(name, "_PyEval_EvalFrameDefault"))
        return ROLE_EVALUATOR;
    if (text_starts_with(name, "_TAIL_CALL_"))
        return ROLE_INSTRUCTION;
    if (!strcmp(name, "_gen_throw"))
        return ROLE_THROW;
    if (MATCHES(name, "take_gil", "drop_gil*", "PyEval_*Thread", "_PyEval_*Lock"))
        return ROLE_GIL;
    return MATCHES(name, "*Py*Vector[Cc]all*", "*_vectorcall*", "vectorcall_*", "*PyEval_Eval*",
                   "_PyEval_Vector", "*PyObject_*Call*", "_Py_*Call*StackRef*", "call_function",
                   "function_code_fastcall", "do_call_core", "cfunction_call*", "slot_tp_*",
                   "type_call", "object_vacall", "gen_send*", "gen_iternext", "*Py*_Send",
                   "py_trampoline_evaluator")
               ? ROLE_GLUE
               : ROLE_WORK;
}

static enum role role_at(struct interpreter *python, size_t index) {
    if (index >= python->natives->count)
        return ROLE_FOREIGN;
    symbol_id symbol = python->dict->frames.at[python->natives->at[index].id].symbol;
    struct known_role *known = map_put(&python->roles, symbol);
    if (known->role == ROLE_NOT_ASKED)
        known->role = find_role(python, &python->dict->symbols.at[symbol]);
    return known->role;
}

static uint64_t sp_at(const struct interpreter *python, size_t index) {
    const runtime_frame_list *natives = python->natives;
    return index < natives->count && natives->at[index].entry ? natives->at[index].entry->sp : 0;
}

/* 0 if it is not known. */
static uint64_t size_at(const struct interpreter *python, size_t index) {
    uint64_t low = sp_at(python, index), high = sp_at(python, index + 1);
    return low && high > low ? high - low : 0;
}

/* From 3.11 on, an entry's address lies in its host's frame. Where the native stack was followed
 * by frame pointers it has no addresses, nor has an entry that is cut; then the next evaluator is
 * the host. */
static bool find_hosts_by_address(struct interpreter *python, bool is_whole) {
    size_t index = 0, count = python->natives->count;
    vec_each (call, &python->calls) {
        if (!call->c_addr && call->frame)
            continue;
        while (index < count && (call->c_addr && size_at(python, index)
                                     ? call->c_addr - sp_at(python, index) >= size_at(python, index)
                                     : role_at(python, index) != ROLE_EVALUATOR))
            index++;
        if (index == count)
            return !call->frame || (!is_whole && call->c_addr >= sp_at(python, count - 1));
        if (role_at(python, index) < ROLE_WORK)
            return false;
        vec_push(&python->hosts, (uint32_t)index++);
    }
    return true;
}

/* Takes nameless frames of `cold_size` for the evaluator's cold part. Returns the size of one. */
static uint64_t list_evaluators(struct interpreter *python, uint64_t cold_size) {
    uint64_t size = 0;
    python->hosts.count = 0;
    for (uint32_t i = 0; i < python->natives->count; i++) {
        enum role role = role_at(python, i);
        if (role == ROLE_EVALUATOR && size_at(python, i))
            size = size_at(python, i);
        if (role == ROLE_EVALUATOR ||
            (role == ROLE_NAMELESS && cold_size && size_at(python, i) == cold_size))
            vec_push(&python->hosts, i);
    }
    return size;
}

/* How many evaluators lie within the innermost throw() that passed through a generator; or all. */
static size_t count_within_throw(struct interpreter *python) {
    size_t count = 0;
    for (size_t i = 0; i < python->natives->count &&
                       (role_at(python, i) != ROLE_THROW || role_at(python, i + 1) != ROLE_THROW);
         i++)
        count += count < python->hosts.count && python->hosts.at[count] == i;
    return count;
}

/* Before 3.11 each frame has an evaluator of its own. The innermost may not have linked its frame
 * yet, or no longer; it then calls nothing. A generator that throw() passes through has no link to
 * its caller. */
static bool find_hosts_by_count(struct interpreter *python, bool is_whole) {
    u32_list *hosts = &python->hosts;
    size_t count = python->calls.count;
    uint64_t size = list_evaluators(python, 0);
    size_t linked = count_within_throw(python);
    if (linked < hosts->count) {
        python->calls.count = hosts->count = linked;
        return count == linked + 1;
    }
    if (!is_whole || !vec_last(&python->calls)->frame) {
        hosts->count = MIN(hosts->count, count);
        return true;
    }
    if (hosts->count < count)
        list_evaluators(python, size);
    if (hosts->count == count + 1 && !hosts->at[0])
        memmove(hosts->at, hosts->at + 1, --hosts->count * sizeof *hosts->at);
    return hosts->count == count;
}

/* The interpreter waits on a condition variable for nothing else. */
static bool waits_for_gil(struct interpreter *python, size_t index) {
    enum role role = role_at(python, index);
    return (role == ROLE_GIL || role == ROLE_NAMELESS) && index &&
           role_at(python, index - 1) == ROLE_CONDITION;
}

/* Passes on the native frames from `first` to before `end`. Unless they are the innermost, they
 * lead to a Python function. */
static void add_natives(struct interpreter *python, size_t first, size_t end, bool has_host,
                        struct runtime_stack *ret) {
    /* The generators that throw() passed through are shown as the outer evaluator's, and so must
     * not seem to call what led to it. */
    for (size_t i = first; first && has_host && i < end; i++)
        if (role_at(python, i) == ROLE_THROW)
            end = i;
    /* Nameless helpers of the evaluator count as the Python function's own time. */
    size_t helpers = end;
    while (has_host && helpers > first &&
           (role_at(python, helpers - 1) == ROLE_NAMELESS ||
            role_at(python, helpers - 1) == ROLE_INSTRUCTION))
        helpers--;
    for (size_t i = first; i < end; i++) {
        enum role role = role_at(python, i);
        bool is_glue =
            role == ROLE_GLUE || role == ROLE_NAMELESS || (role == ROLE_ANONYMOUS && i == first);
        if (waits_for_gil(python, i)) {
            image_id image = source_frame_image(python->dict, PYTHON_IMAGE);
            vec_push(&ret->frames, (struct runtime_frame){
                                       source_frame(python->dict, image, PYTHON_GIL_WAIT, "", 0)});
        } else if (i < helpers && !(first && is_glue) && role != ROLE_TRAMPOLINE) {
            vec_push(&ret->frames, python->natives->at[i]);
        }
    }
}

static void interleave(struct interpreter *python, struct runtime_stack *ret) {
    size_t next = 0, entries = 0, count = python->natives->count;
    bool starts_entry = true;
    vec_each (call, &python->calls) {
        if (starts_entry) {
            bool has_host = entries < python->hosts.count;
            size_t end = has_host ? python->hosts.at[entries++] : count;
            if (call->frame && (has_host || next < count))
                add_natives(python, next, end, has_host, ret);
            next = end + has_host;
        }
        if (!call->frame) {
            ret->outcome = COUNTER_CUT_DEPTH;
            return;
        }
        vec_push(&ret->frames, (struct runtime_frame){call->frame});
        starts_entry = call->is_entry;
    }
    add_natives(python, next, count, false, ret);
}

static bool take_calls(struct interpreter *python, const struct runtime_sample *sample,
                       bool is_whole) {
    size_t count = sample->beside.left / sizeof *python->calls.at;
    if (!count)
        return false;
    vec_reserve(&python->calls, count);
    memcpy(python->calls.at, sample->beside.at, sample->beside.left);
    python->calls.count = count;
    python->hosts.count = 0;
    return python->calls.at[0].is_entry && !python->calls.at[0].c_addr
               ? find_hosts_by_count(python, is_whole)
               : find_hosts_by_address(python, is_whole);
}

static void merge(void *process, const struct runtime_sample *sample,
                  const runtime_frame_list *frames, struct runtime_stack *ret) {
    struct interpreter *python = process;
    python->natives = frames;
    if (take_calls(python, sample, ret->outcome == COUNTER_STACKS_WHOLE))
        interleave(python, ret);
    else
        vec_each (frame, frames)
            vec_push(&ret->frames, *frame);
}

const struct runtime runtime_python = {
    .is_in = python_build_is_in, .attach = attach, .detach = detach, .merge = merge};
