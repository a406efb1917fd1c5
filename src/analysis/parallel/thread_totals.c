#include "analysis/parallel/thread_totals.h"

#include <math.h>

#include "analysis/categories/breakdown.h"
#include "analysis/categories/unseen_kernel.h"

static struct error *add_unseen(struct run *run, const struct breakdown *breakdown,
                                struct batch *ret) {
    AUTO(vec_free) unseen_shares shares = {0};
    TRY(unseen_kernel_find(run, breakdown->time.event, breakdown->owners, &shares));
    vec_each (share, &shares) {
        vec_push(&ret->records, (struct record){.kind = RECORD_UNSEEN,
                                                .event = breakdown->time.event,
                                                .thread = share->thread,
                                                .comm = run->dict->threads.at[share->thread].name,
                                                .stack = share->stack,
                                                .first_value = (uint32_t)ret->values.count});
        vec_push(&ret->values, share->ns);
    }
    return NULL;
}

struct error *thread_totals_find(struct run *run, struct batch *ret) {
    AUTO(categories_deinit) struct categories categories;
    TRY(categories_init(&categories, &run, 1, &(struct view_options){0}));
    AUTO(breakdown_deinit) struct breakdown breakdown;
    TRY(breakdown_init(&breakdown, run, &categories, 0));
    vec_each (row, &breakdown.rows) {
        if (row->level != LEVEL_THREAD)
            continue;
        struct thread *thread = &run->dict->threads.at[row->thread];
        bool is_timed = !isnan(row->seconds);
        thread->running_ns = is_timed ? (uint64_t)llround(row->seconds * 1e9) : 0;
        thread->work_ns =
            MAX(is_timed ? (uint64_t)llround(row->work_seconds * 1e9) : row->tally.weight, 1);
    }
    return breakdown.time.unseen_ns ? add_unseen(run, &breakdown, ret) : NULL;
}
