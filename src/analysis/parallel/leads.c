#include "analysis/parallel/leads.h"

#include "analysis/query/scan.h"
#include "analysis/query/thread_order.h"
#include "base/clock.h"
#include "model/origins.h"

#define LONGEST_TURN_SECONDS 0.025 /* that a thread keeps a CPU which others want */
#define SURE_SHARE 0.2 /* of the other thread's work: far more than a lead may do beside it */

enum {
    LONGEST_TURN_SAMPLES = 8, /* at a low rate */
};

struct crew {
    struct {
        origin_id origin;
        string_id program;
        int32_t rank;
    } key;
    const struct breakdown_row *first, *slowest_other;
    double others_seconds;
    bool may_have_lead, have_others_begun;
    struct tally turn; /* the first thread's samples since another's last */
    uint64_t shared_weight;
};

typedef MAP(struct crew) crew_map;

static struct crew *crew_of(crew_map *crews, const struct dict *dict, thread_id thread) {
    const struct process *process = dict_thread_process(dict, thread);
    return map_put(crews, process->origin, process->name, process->rank);
}

static void add_member(struct crew *crew, const struct dict *dict,
                       const struct breakdown_row *row) {
    const struct breakdown_row *other = row;
    if (thread_is_main(dict, row->thread) &&
        (!crew->first ||
         dict->threads.at[row->thread].start_ns < dict->threads.at[crew->first->thread].start_ns)) {
        other = crew->first;
        crew->first = row;
    }
    if (!other)
        return;
    crew->others_seconds += other->work_seconds;
    if (!crew->slowest_other || other->work_seconds > crew->slowest_other->work_seconds)
        crew->slowest_other = other;
}

/* Two threads whose work does not fit in the run one after the other worked side by side. This
 * spares most jobs a pass over their samples. */
static bool must_share(const struct crew *crew, const struct dict *dict) {
    const struct origin *origin = &dict->origins.at[crew->key.origin];
    return origin->end_ns > origin->start_ns &&
           crew->first->work_seconds + (1 - SURE_SHARE) * crew->slowest_other->work_seconds >
               clock_seconds(origin->end_ns - origin->start_ns);
}

static bool may_have_lead(const struct crew *crew, const struct dict *dict, double least_share) {
    if (!crew->first || !crew->slowest_other || crew->first->in_regions || must_share(crew, dict))
        return false;
    uint64_t end_ns = dict->threads.at[crew->first->thread].end_ns;
    return crew->first->seconds >= least_share * crew->slowest_other->seconds &&
           crew->others_seconds > least_share * crew->first->seconds &&
           (!end_ns || end_ns > dict->threads.at[crew->slowest_other->thread].start_ns);
}

/* Of a long turn only one sample is shared, so that a helper that wakes now and then does not make
 * a lead of the thread that does all the work. */
static void end_turn(struct crew *crew, const struct cpu_time *time) {
    struct tally turn = crew->turn;
    bool is_long = turn.samples > LONGEST_TURN_SAMPLES &&
                   cpu_time_seconds(time, crew->first->thread, turn.weight) > LONGEST_TURN_SECONDS;
    if (crew->have_others_begun)
        crew->shared_weight += is_long ? turn.weight / turn.samples : turn.weight;
    crew->have_others_begun = true;
    crew->turn = (struct tally){0};
}

static struct error *measure_sharing(struct run *run, const struct breakdown *breakdown,
                                     crew_map *crews) {
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), 0);
    scan_each (sample, &scan) {
        if (sample->event != breakdown->time.event ||
            category_is_runtime(breakdown->owners[sample->stack].category))
            continue;
        struct crew *crew = crew_of(crews, run->dict, sample->thread);
        crew->may_have_lead &= sample->count == 1; /* folded samples have no order */
        if (crew->may_have_lead && sample->thread == crew->first->thread)
            tally_add(&crew->turn, (struct tally){sample->count, sample->weight});
        else if (crew->may_have_lead)
            end_turn(crew, &breakdown->time);
    }
    return scan_end(&scan);
}

struct error *leads_find(struct run *run, const struct breakdown *breakdown, double least_share,
                         uint32_t **ret) {
    const struct dict *dict = run->dict;
    *ret = xcalloc(dict->threads.count, sizeof **ret);
    AUTO(map_free) crew_map crews = {0};
    vec_each (row, &breakdown->rows)
        if (row->level == LEVEL_THREAD)
            add_member(crew_of(&crews, dict, row->thread), dict, row);
    bool any = false;
    vec_each (crew, &crews)
        any |= crew->may_have_lead = may_have_lead(crew, dict, least_share);
    if (!any || origins_any_has(dict, ORIGIN_UNTIMED))
        return NULL;
    TRY(measure_sharing(run, breakdown, &crews));
    for (thread_id thread = 0; thread < dict->threads.count; thread++) {
        const struct crew *crew = crew_of(&crews, dict, thread);
        if (crew->may_have_lead &&
            cpu_time_seconds(&breakdown->time, crew->first->thread, crew->shared_weight) <
                least_share * crew->slowest_other->work_seconds)
            (*ret)[thread] = (uint32_t)(crew->first - breakdown->rows.at);
    }
    return NULL;
}
