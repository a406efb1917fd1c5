#include "analysis/wall/long_waits.h"

#include "analysis/sched/wait_text.h"
#include "base/text.h"

static const char *const passing_kinds[] = {"pipe", "socket", "tcp", "udp"};

/* Pipes and connections come and go, and a wait is no smaller for being spread over many. */
static string_id kind_of(struct dict *dict, const struct cause *cause) {
    for (size_t i = 0; !cause->awaited && i < COUNT_OF(passing_kinds); i++)
        if (text_starts_with(dict_text(dict, cause->object), passing_kinds[i]))
            return dict_add_string(dict, passing_kinds[i]);
    return cause->object;
}

/* A mutex is one problem, whoever called the function that locks it. */
static uint32_t place_of(const struct dict *dict, const struct wait_key *key) {
    symbol_id symbols[LONG_WAIT_FRAMES] = {0};
    stack_id stack = wait_entry(dict, key->stack);
    for (size_t i = 0; i < (key->cause.awaited == AWAITS_MUTEX ? 2 : COUNT_OF(symbols)); i++) {
        symbols[i] = dict_stack_symbol(dict, stack);
        stack = dict_stack_parent(dict, stack);
    }
    return map_hash(symbols, sizeof symbols);
}

static int compare_waits(const void *left, const void *right) {
    const struct long_wait *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->largest, b->largest);
}

struct membership {
    struct {
        uint32_t wait;
        thread_id thread;
    } key;
};

void long_waits_find(const struct run *run, const struct waits *waits, const uint8_t *roles,
                     long_waits *ret) {
    struct dict *dict = run->dict;
    AUTO(map_free) MAP(struct long_wait) sums = {0};
    AUTO(map_free) MAP(struct membership) members = {0};
    AUTO_FREE uint64_t *off_ns = xcalloc(dict->threads.count, sizeof *off_ns);
    vec_each (wait, &waits->entries) {
        const struct wait_key *key = &wait->key;
        off_ns[key->thread] += wait->durations.total_ns;
        if (key->state == STATE_RUNNABLE || !(run->stack_match[key->stack] & MATCH_ANYWHERE) ||
            (!roles[key->thread] && key->cause.awaited != AWAITS_MUTEX) ||
            main_threads_delegate(dict, roles, wait))
            continue;
        struct long_wait *sum =
            map_put(&sums, place_of(dict, key), key->cause.awaited, kind_of(dict, &key->cause));
        const struct cause *other = sum->largest ? &sum->largest->key.cause : &key->cause;
        sum->has_many_objects |=
            other->object != key->cause.object ||
            (other->awaited == AWAITS_CHILD && other->holder != key->cause.holder);
        if (!sum->largest || wait->durations.total_ns > sum->largest->durations.total_ns)
            sum->largest = wait;
        sum->ns += wait->durations.total_ns;
        sum->count += wait->durations.count;
        map_put(&members, map_index(&sums, sum), key->thread);
    }
    vec_each (member, &members) {
        struct long_wait *sum = &sums.at[member->key.wait];
        sum->threads++;
        sum->life_ns += off_ns[member->key.thread] + waits->running_ns.at[member->key.thread];
    }
    vec_each (sum, &sums)
        vec_push(ret, *sum);
    vec_sort(ret, compare_waits);
}

void long_wait_object(struct buffer *out, const struct dict *dict, const struct long_wait *wait) {
    wait_text_object(out, dict, &wait->largest->key.cause, wait->has_many_objects);
    if (wait->has_many_objects && !text_ends_with(buffer_string(out), "*"))
        buffer_text(out, " and others");
}
