#include "analysis/wall/findings_waits.h"

#include "analysis/query/findings.h"
#include "analysis/query/thread_order.h"
#include "analysis/sched/wait_text.h"
#include "base/clock.h"

enum {
    PLACE_BYTES = 180, /* beyond which outer frames are left out */
    DEADLOCKS_SHOWN = 8,
    /* A wait is worth a finding from this share of the run's length, and of its threads' time. */
    LEAST_PERCENT = 15,
    LEAST_THREAD_PERCENT = 10,
};

static const uint64_t shortest_ns = 20 * NS_PER_MS;

static void add_thread(struct buffer *out, const struct dict *dict, thread_id thread) {
    AUTO_FREE char *name = thread_describe(dict, thread);
    buffer_text(out, name);
}

static void add_caller(struct buffer *out, const struct dict *dict, stack_id stack) {
    buffer_text(out, stack ? " in " : "");
    wait_text_place(out, dict, wait_caller(dict, stack), 1);
}

static void add_deadlock(const struct run *run, const struct deadlock *deadlock,
                         struct report *report) {
    const struct dict *dict = run->dict;
    AUTO(buffer_deinit) struct buffer message = {0};
    AUTO(buffer_deinit) struct buffer stacks = {0};
    vec_each (link, &deadlock->links) {
        const struct cause *cause = &link->cause;
        bool is_first = link == deadlock->links.at;
        buffer_text(&message, is_first ? "Deadlock: " : "; ");
        add_thread(&message, dict, link->thread);
        buffer_text(&message, " waits");
        add_caller(&message, dict, cause->stack);
        if (cause->awaited == AWAITS_MUTEX)
            buffer_printf(&message, " for the mutex %s, held by ", dict_text(dict, cause->object));
        else
            buffer_text(&message, " for the end of ");
        add_thread(&message, dict, cause->holder);
        buffer_printf(&stacks, "%sthread %d: ", is_first ? "" : "; ",
                      dict->threads.at[link->thread].tid);
        wait_text_place(&stacks, dict, cause->stack, SIZE_MAX);
    }
    buffer_text(&message, deadlock->links.count > 1
                              ? ". Take locks in one order, and hold none while joining."
                              : ". It locked that mutex twice.");
    findings_add(report, "deadlock", buffer_string(&message), "%s", buffer_string(&stacks));
}

static bool is_chosen(const struct run *run, const struct deadlock *deadlock) {
    bool has_chosen = false;
    vec_each (link, &deadlock->links)
        has_chosen |= run->thread_chosen[link->thread];
    return has_chosen && !deadlock->is_void && deadlock->start_ns < run->end_ns;
}

static void add_blocked(const struct run *run, const struct long_wait *wait,
                        struct report *report) {
    const struct dict *dict = run->dict;
    const struct wait_key *key = &wait->largest->key;
    const struct cause *cause = &key->cause;
    AUTO(buffer_deinit) struct buffer text = {0};
    if (wait->threads > 1)
        buffer_printf(&text, "%u threads, such as ", wait->threads);
    add_thread(&text, dict, key->thread);
    *text.at = (char)(*text.at == 't' ? 'T' : *text.at == 'r' ? 'R' : *text.at);
    buffer_printf(&text, "%s blocked for %.2f s%s", wait->threads > 1 ? ", are" : " is",
                  clock_seconds(wait->ns), wait->threads > 1 ? " in all" : "");
    add_caller(&text, dict, key->stack);
    const char *call = dict_text(dict, cause->call);
    if (cause->awaited == AWAITS_MUTEX)
        buffer_text(&text, ", waiting for the mutex ");
    else if (strstr(call, "read") || strstr(call, "recv"))
        buffer_printf(&text, ", waiting for input%s", cause->object ? " from " : "");
    else if (strstr(call, "write") || strstr(call, "send") || strstr(call, "sync"))
        buffer_printf(&text, ", waiting to write%s", cause->object ? " to " : "");
    else if (cause->object || cause->awaited)
        buffer_text(&text, ", waiting for ");
    else if (strstr(call, "sleep"))
        buffer_text(&text, ", sleeping on a timer");
    else if (!key->stack)
        buffer_text(&text, ", at a place that was not seen");
    long_wait_object(&text, dict, wait);
    if (cause->awaited == AWAITS_MUTEX) {
        buffer_text(&text, ", which ");
        add_thread(&text, dict, cause->holder);
        buffer_text(&text, " holds");
        add_caller(&text, dict, cause->holder_stack);
    }
    buffer_char(&text, '.');

    AUTO(buffer_deinit) struct buffer place = {0};
    stack_id entry = wait_entry(dict, key->stack);
    size_t frames = LONG_WAIT_FRAMES;
    do {
        place.count = 0;
        wait_text_place(&place, dict, entry, frames);
    } while (place.count > PLACE_BYTES && --frames >= 2);
    findings_add(report, "blocked", buffer_string(&text), "%.0f%% of %s time, in %llu wait%s%s%s",
                 percent_of(wait->ns, wait->life_ns), wait->threads > 1 ? "their" : "its",
                 (unsigned long long)wait->count, wait->count == 1 ? "" : "s",
                 place.count ? ": " : "", buffer_string(&place));
}

/* A thread that sleeps in a parallel runtime waits for its peers, unless it is for a file. */
static bool is_notable(const struct run *run, const struct owner *owners,
                       const struct long_wait *wait) {
    const struct wait_key *key = &wait->largest->key;
    enum category category = owners[key->stack].category;
    bool awaits_peers = category != CATEGORY_PTHREAD && category_is_runtime(category) &&
                        *dict_text(run->dict, key->cause.object) != '/';
    return !awaits_peers && wait->ns >= shortest_ns &&
           percent_of(wait->ns, run->end_ns - run->start_ns) >= LEAST_PERCENT &&
           percent_of(wait->ns, wait->life_ns) >= LEAST_THREAD_PERCENT &&
           !wait_is_runtimes_own(run->dict, key->stack);
}

void findings_add_waits(const struct run *run, const struct waits *waits, const long_waits *longest,
                        const struct owner *owners, struct report *report) {
    size_t shown = 0;
    vec_each (deadlock, &waits->deadlocks.all)
        if (is_chosen(run, deadlock) && shown++ < DEADLOCKS_SHOWN)
            add_deadlock(run, deadlock, report);
    if (shown)
        return;
    const struct long_wait *largest = NULL, *mutex = NULL;
    vec_each (wait, longest) {
        if (!is_notable(run, owners, wait))
            continue;
        largest = largest ? largest : wait;
        mutex = mutex || wait->key.awaited != AWAITS_MUTEX ? mutex : wait;
    }
    /* Contention is never meant, so it comes first even beside a longer wait. */
    if (mutex)
        add_blocked(run, mutex, report);
    if (largest && largest != mutex)
        add_blocked(run, largest, report);
}
