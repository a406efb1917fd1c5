#include "analysis/spans/pairer.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analysis/spans/open_spans.h"
#include "model/goroutine.h"

enum {
    /* How many open spans with one field value are searched for one of the same process. */
    NAMESAKE_LIMIT = 256,
};

struct thread_progress {
    struct chain nest;
    span_slot jumped; /* made a tail call at the thread's last hit */
    uint64_t hit_ns;  /* when that hit was */
    uint64_t off_cpu_ns, off_cpu_at_hit_ns;
    uint64_t switched_out_ns;
    bool is_off_cpu;
};

struct goroutine {
    struct {
        process_id process;
        uint32_t number;
    } key;
    struct chain calls;
};

struct pairer {
    const struct dict *dict;
    const struct span_types *types;
    struct scan *scan;
    struct span_listener *listener;
    struct open_spans open;
    struct thread_progress *threads;
    struct chain *origins;
    MAP(struct goroutine) goroutines;
    origin_id origin; /* of the latest record that has a thread */
    uint64_t next_serial;
};

static struct open_span *at(const struct pairer *pairer, span_slot slot) {
    return &pairer->open.slots.at[slot];
}

static const struct span_type *type_of(const struct pairer *pairer, span_slot slot) {
    return &pairer->types->types.at[at(pairer, slot)->span.type];
}

static origin_id origin_of(const struct pairer *pairer, thread_id thread) {
    return dict_thread_process(pairer->dict, thread)->origin;
}

/* NULL unless the stack pointer is a goroutine's. Go reuses those that have ended, so few exist. */
static struct chain *goroutine_calls(struct pairer *pairer, thread_id thread,
                                     uint64_t stack_pointer) {
    uint32_t number = goroutine_of(stack_pointer);
    process_id process = pairer->dict->threads.at[thread].process;
    return number ? &map_put(&pairer->goroutines, process, number)->calls : NULL;
}

/* Takes a span off its thread's nest, and counts `covered_ns` against its parent's self time. */
static void leave_nest(struct pairer *pairer, span_slot slot, uint64_t covered_ns) {
    const struct open_span *open = at(pairer, slot);
    if (open->links[CHAIN_THREAD].linked && open->links[CHAIN_THREAD].older)
        at(pairer, open->links[CHAIN_THREAD].older)->children_ns += covered_ns;
    open_spans_unlink(&pairer->open, CHAIN_THREAD, &pairer->threads[open->span.thread].nest, slot);
}

/* The span may still finish, but is nobody's parent: its children become its parent's. */
static void set_aside(struct pairer *pairer, span_slot slot) {
    leave_nest(pairer, slot, at(pairer, slot)->children_ns);
}

/* Returns the span that jumped to this one, which shares its fate. */
static span_slot retire(struct pairer *pairer, span_slot slot, const struct record *hit) {
    const struct open_span *open = at(pairer, slot);
    struct thread_progress *thread = &pairer->threads[open->span.thread];
    if (open->span.reported)
        pairer->listener->closed(pairer->listener, &open->span, hit);
    if (open->callee)
        at(pairer, open->callee)->caller = 0;
    if (open->caller)
        at(pairer, open->caller)->callee = 0;
    if (thread->jumped == slot)
        thread->jumped = 0;
    open_spans_unlink(&pairer->open, CHAIN_ORIGIN,
                      &pairer->origins[origin_of(pairer, open->span.thread)], slot);
    if (open->links[CHAIN_GOROUTINE].linked)
        open_spans_unlink(&pairer->open, CHAIN_GOROUTINE,
                          goroutine_calls(pairer, open->span.thread, open->key.value), slot);
    open_spans_remove(&pairer->open, slot);
    return open->caller;
}

static void give_up(struct pairer *pairer, span_slot slot, enum span_fate fate) {
    for (; slot; slot = retire(pairer, slot, NULL)) {
        set_aside(pairer, slot);
        at(pairer, slot)->span.fate = fate;
    }
}

/* Whether a hit lies within a call that began after the span did, so that the call is the one
 * to keep its place in the nest. */
static bool ends_inside_call(const struct pairer *pairer, span_slot slot, span_slot top,
                             const struct record *hit) {
    return hit && hit->stack_pointer && type_of(pairer, slot)->key.kind == SPAN_INTERVAL &&
           type_of(pairer, top)->entered && hit->stack_pointer <= at(pairer, top)->stack_pointer;
}

/* Makes a span that is about to finish the innermost of its thread, or sets it aside. A call that
 * outlives its caller is either dead or in a coroutine, and only a stack pointer can show which. */
static void uncover(struct pairer *pairer, span_slot slot, const struct record *hit) {
    const struct chain *nest = &pairer->threads[at(pairer, slot)->span.thread].nest;
    while (at(pairer, slot)->links[CHAIN_THREAD].linked && nest->newest != slot) {
        span_slot top = nest->newest;
        bool calls = type_of(pairer, slot)->key.kind == SPAN_FUNCTION &&
                     type_of(pairer, top)->key.kind == SPAN_FUNCTION;
        bool identified = type_of(pairer, top)->pair_by ||
                          (type_of(pairer, top)->entered && at(pairer, top)->stack_pointer);
        if (ends_inside_call(pairer, slot, top, hit))
            set_aside(pairer, slot);
        else if (calls && !identified)
            give_up(pairer, top, FATE_ABANDONED);
        else
            set_aside(pairer, top);
    }
}

/* Its thread runs other goroutines too, so neither their calls nor its sleeps are the span's. */
static void account_by_goroutine(struct pairer *pairer, struct open_span *open) {
    uint64_t ns = open->span.end_ns - open->span.start_ns;
    if (open->links[CHAIN_GOROUTINE].older)
        at(pairer, open->links[CHAIN_GOROUTINE].older)->goroutine_children_ns += ns;
    open->span.self_ns = ns - MIN(open->goroutine_children_ns, ns);
    open->span.has_off_cpu = false;
    open->span.off_cpu_ns = 0;
}

/* Ends a span at the last hit of `closer`. */
static void finish_one(struct pairer *pairer, span_slot slot, thread_id closer,
                       const struct record *hit) {
    const struct thread_progress *thread = &pairer->threads[closer];
    struct open_span *open = at(pairer, slot);
    struct span *span = &open->span;
    bool at_home = closer == span->thread;
    if (at_home)
        uncover(pairer, slot, hit);
    else
        set_aside(pairer, slot);
    span->fate = open->links[CHAIN_THREAD].linked ? FATE_NESTED : FATE_OVERLAPPING;
    span->end_ns = MAX(thread->hit_ns, span->start_ns);
    uint64_t ns = span->end_ns - span->start_ns;
    span->self_ns = at_home ? ns - MIN(open->children_ns, ns) : ns;
    span->has_off_cpu =
        at_home && pairer->dict->origins.at[origin_of(pairer, closer)].flags & ORIGIN_SWITCHES;
    span->off_cpu_ns =
        span->has_off_cpu ? MIN(thread->off_cpu_at_hit_ns - span->off_cpu_ns, ns) : 0;
    if (open->links[CHAIN_GOROUTINE].linked)
        account_by_goroutine(pairer, open);
    leave_nest(pairer, slot, ns);
}

static void finish(struct pairer *pairer, span_slot slot, thread_id closer,
                   const struct record *hit) {
    for (; slot; hit = NULL) {
        finish_one(pairer, slot, closer, hit);
        slot = retire(pairer, slot, hit);
    }
}

/* Of a hit that is not yet in its thread's nest. */
static uint8_t focus_marks_of(const struct pairer *pairer, const struct record *hit) {
    span_slot around = pairer->threads[hit->thread].nest.newest;
    return pairer->types->types.at[pairer->types->roles[hit->point].type].focus_marks |
           (around ? at(pairer, around)->span.focus_marks : 0);
}

static bool is_reported(struct pairer *pairer, const struct record *hit) {
    return pairer->types->types.at[pairer->types->roles[hit->point].type].chosen &&
           focus_marks_of(pairer, hit) == pairer->types->needed_marks &&
           scan_wants(pairer->scan, hit);
}

static void tell_alone(struct pairer *pairer, const struct record *hit) {
    if (pairer->listener->alone && is_reported(pairer, hit))
        pairer->listener->alone(pairer->listener, hit);
}

static uint64_t pairing_value(const struct pairer *pairer, const struct record *hit) {
    uint32_t field = pairer->types->roles[hit->point].pair_field;
    uint64_t value = pairer->scan->batch->values.at[hit->first_value + field];
    if (pairer->dict->points.at[hit->point].fields.at[field].type != FIELD_STRING)
        return value;
    const char *text = batch_text(pairer->scan->batch, value);
    return XXH3_64bits(text, strlen(text));
}

/* A frame belongs to its process, as a coroutine may resume on any thread. */
static struct span_key key_of(const struct pairer *pairer, const struct record *hit) {
    uint32_t id = pairer->types->roles[hit->point].type;
    const struct span_type *type = &pairer->types->types.at[id];
    if (type->pair_by)
        return (struct span_key){pairing_value(pairer, hit), id, origin_of(pairer, hit->thread)};
    if (type->entered && hit->stack_pointer)
        return (struct span_key){hit->stack_pointer, id,
                                 pairer->dict->threads.at[hit->thread].process};
    return (struct span_key){0, id, hit->thread};
}

static void open_span(struct pairer *pairer, const struct record *hit) {
    struct thread_progress *thread = &pairer->threads[hit->thread];
    struct chain *origin = &pairer->origins[origin_of(pairer, hit->thread)];
    struct span_key key = key_of(pairer, hit);
    if (key.value && !pairer->types->types.at[key.type].pair_by)
        give_up(pairer, open_spans_find(&pairer->open, key), FATE_ABANDONED);
    bool is_call =
        pairer->types->types.at[key.type].entered && !pairer->types->types.at[key.type].pair_by;
    struct chain *calls = is_call ? goroutine_calls(pairer, hit->thread, key.value) : NULL;
    while (calls && calls->newest && at(pairer, calls->newest)->stack_pointer < key.value)
        give_up(pairer, calls->newest, FATE_ABANDONED); /* a panic has passed through it */
    if (origin->length == PAIRER_MAX_OPEN)
        give_up(pairer, origin->oldest, FATE_CROWDED_OUT);

    uint8_t focus_marks = focus_marks_of(pairer, hit);
    bool reported = is_reported(pairer, hit);
    span_slot slot = open_spans_add(&pairer->open, key);
    open_spans_link(&pairer->open, CHAIN_THREAD, &thread->nest, slot);
    open_spans_link(&pairer->open, CHAIN_ORIGIN, origin, slot);
    if (calls)
        open_spans_link(&pairer->open, CHAIN_GOROUTINE, calls, slot);
    struct open_span *open = at(pairer, slot);
    open->stack_pointer = hit->stack_pointer;
    open->caller = thread->jumped;
    if (open->caller)
        at(pairer, open->caller)->callee = slot;
    thread->jumped = 0;
    open->span = (struct span){.serial = pairer->next_serial,
                               .start_ns = thread->hit_ns,
                               .type = key.type,
                               .thread = hit->thread,
                               .comm = hit->comm,
                               .focus_marks = focus_marks,
                               .reported = reported,
                               .off_cpu_ns = thread->off_cpu_ns};
    pairer->next_serial += open->span.reported;
    if (open->span.reported && pairer->listener->opened)
        pairer->listener->opened(pairer->listener, &open->span, hit);
}

/* Workers that each number their own requests must not close one another's. */
static span_slot prefer_own_process(const struct pairer *pairer, span_slot newest,
                                    thread_id thread) {
    const struct thread *threads = pairer->dict->threads.at;
    span_slot slot = newest;
    for (int i = 0; slot && i < NAMESAKE_LIMIT; i++) {
        if (threads[at(pairer, slot)->span.thread].process == threads[thread].process)
            return slot;
        slot = at(pairer, slot)->links[CHAIN_KEY].older;
    }
    return newest;
}

static span_slot find_span(const struct pairer *pairer, const struct record *hit) {
    span_slot slot = open_spans_find(&pairer->open, key_of(pairer, hit));
    if (!slot)
        return 0;
    const struct span_type *type = type_of(pairer, slot);
    if (type->pair_by)
        return prefer_own_process(pairer, slot, hit->thread);
    /* A recursive call returned without passing the mark that its caller passed. */
    bool marked_further_out = type->key.kind == SPAN_FUNCTION && hit->stack_pointer &&
                              at(pairer, slot)->stack_pointer > hit->stack_pointer;
    return marked_further_out ? 0 : slot;
}

static void close_span(struct pairer *pairer, const struct record *hit) {
    span_slot slot = find_span(pairer, hit);
    if (!slot) {
        tell_alone(pairer, hit);
    } else if (pairer->dict->points.at[hit->point].key.kind == POINT_TAIL_CALL &&
               at(pairer, slot)->span.thread == hit->thread) {
        open_spans_hide(&pairer->open, slot);
        at(pairer, slot)->stack_pointer = hit->stack_pointer;
        pairer->threads[hit->thread].jumped = slot;
    } else {
        finish(pairer, slot, hit->thread, hit);
    }
}

static void add_hit(struct pairer *pairer, const struct record *hit) {
    struct thread_progress *thread = &pairer->threads[hit->thread];
    const struct point_role *role = &pairer->types->roles[hit->point];
    if (thread->jumped) {
        bool lands = at(pairer, thread->jumped)->stack_pointer == hit->stack_pointer;
        if (!lands || !role->opens || !pairer->types->types.at[role->type].entered)
            finish(pairer, thread->jumped, hit->thread, NULL);
    }
    thread->hit_ns = MAX(thread->hit_ns, hit->time_ns);
    thread->off_cpu_at_hit_ns = thread->off_cpu_ns;
    if (role->opens)
        open_span(pairer, hit);
    else if (role->closes)
        close_span(pairer, hit);
    else
        tell_alone(pairer, hit);
}

static void close_origin(struct pairer *pairer, origin_id origin, enum span_fate fate) {
    for (span_slot slot; (slot = pairer->origins[origin].newest);) {
        const struct open_span *open = at(pairer, slot);
        bool outlived = fate == FATE_STILL_OPEN && type_of(pairer, slot)->entered &&
                        !open->links[CHAIN_THREAD].linked;
        if (pairer->threads[open->span.thread].jumped == slot && fate != FATE_LOST)
            finish(pairer, slot, open->span.thread, NULL);
        else
            give_up(pairer, slot, outlived ? FATE_ABANDONED : fate);
    }
}

/* A hit shows that its thread is running, even if the switch to it went unrecorded. */
static void follow_cpu(struct thread_progress *thread, const struct record *record) {
    if (thread->is_off_cpu && record->time_ns > thread->switched_out_ns)
        thread->off_cpu_ns += record->time_ns - thread->switched_out_ns;
    thread->is_off_cpu = record->kind == RECORD_SWITCH_OUT;
    thread->switched_out_ns = record->time_ns;
}

void pairer_feed(struct pairer *pairer, const struct record *record) {
    if (record->thread)
        pairer->origin = origin_of(pairer, record->thread);
    /* Any open span may have lost its end and the next one's start, and would look too long. */
    if (record->kind == RECORD_LOSS)
        close_origin(pairer, pairer->origin, FATE_LOST);
    else if (KIND(record->kind) & PAIRER_KINDS)
        follow_cpu(&pairer->threads[record->thread], record);
    if (record->kind == RECORD_HIT)
        add_hit(pairer, record);
}

struct pairer *pairer_create(const struct span_types *types, struct scan *scan,
                             struct span_listener *listener) {
    const struct dict *dict = types->dict;
    struct pairer *pairer = xmalloc(sizeof *pairer);
    *pairer = (struct pairer){.dict = dict,
                              .types = types,
                              .scan = scan,
                              .listener = listener,
                              .threads = xcalloc(dict->threads.count, sizeof *pairer->threads),
                              .origins = xcalloc(dict->origins.count, sizeof *pairer->origins)};
    return pairer;
}

void pairer_finish(struct pairer *pairer) {
    for (origin_id origin = 0; origin < pairer->dict->origins.count; origin++)
        close_origin(pairer, origin, FATE_STILL_OPEN);
    open_spans_deinit(&pairer->open);
    free(pairer->threads);
    free(pairer->origins);
    map_free(&pairer->goroutines);
    free(pairer);
}

struct error *pairer_run(struct run *run, const struct span_types *types,
                         struct span_listener *listener) {
    struct scan scan = scan_begin(run, PAIRER_KINDS, SCAN_UNFILTERED);
    struct pairer *pairer = pairer_create(types, &scan, listener);
    scan_each (record, &scan)
        pairer_feed(pairer, record);
    pairer_finish(pairer);
    return scan_end(&scan);
}

const char *span_fate_reason(enum span_fate fate) {
    static const char *const reasons[FATE_COUNT] = {
        [FATE_ABANDONED] = "left without returning, as by an exception or longjmp",
        [FATE_STILL_OPEN] = "no end was seen before the thread or the recording ended",
        [FATE_LOST] = "records were lost in the meantime",
        [FATE_CROWDED_OUT] = "too many spans were open at once",
    };
    return reasons[fate];
}
