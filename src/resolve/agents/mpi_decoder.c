#include "resolve/agents/mpi_decoder.h"

/* Some of a process's counters: those of a site, or of its pairs. */
struct group {
    int32_t pid;
    struct record base;
    string_id call; /* 0 for pairs */
    uint32_t rank, first;
    u64_list seen;
};

struct mpi_decoder {
    struct agent_decoder decoder;
    VEC(struct group) groups;
    uint64_t counters_seen;
};

/* Calls are told apart by their return address alone, so the site's callers are not known. A
 * Fortran binding lies between two of the agent's frames. */
static stack_id find_site(struct dict *dict, stack_id stack) {
    for (stack_id outer = stack; outer; outer = dict_stack_parent(dict, outer))
        if (agent_owns_frame(dict, outer))
            stack = dict_stack_parent(dict, outer);
    return stack <= STACK_TRUNCATED
               ? 0
               : dict_add_stack(dict, STACK_TRUNCATED, dict->stacks.at[stack].key.frame);
}

static void add_message(struct agent_decoder *decoder, struct resolver *resolver,
                        const struct agent_message *message) {
    struct mpi_decoder *mpi = (struct mpi_decoder *)decoder;
    struct dict *dict = resolver_dict(resolver);
    struct cursor payload = message->payload;
    struct group group = {message->pid, message->base, .first = cursor_u32(&payload)};
    uint64_t count = 0;
    if (message->kind == AGENT_MPI_SITE) {
        group.call = dict_add_string(dict, cursor_string(&payload));
        group.base.stack = find_site(dict, group.base.stack);
        count = group.call ? AGENT_MPI_SITE_COUNTERS : 0;
    } else if (message->kind == AGENT_MPI_WORLD) {
        group.rank = cursor_u32(&payload);
        count = 2 * (uint64_t)cursor_u32(&payload);
    }
    if (!count || payload.failed || MAX(group.first, mpi->counters_seen) + count > AGENT_COUNTERS)
        return;
    mpi->counters_seen += count;
    vec_extend(&group.seen, count);
    vec_push(&mpi->groups, group);
}

static uint64_t take_gain(const struct mpi_decoder *mpi, struct group *group, size_t index) {
    uint64_t before = group->seen.at[index];
    group->seen.at[index] =
        __atomic_load_n(&mpi->decoder.counters[group->first + index], __ATOMIC_RELAXED);
    return group->seen.at[index] - before;
}

static void read_site(const struct mpi_decoder *mpi, struct resolver *resolver, struct group *site,
                      struct record record) {
    uint64_t values[] = {[MPI_CALL_NAME] = site->call,
                         [MPI_CALL_COUNT] = take_gain(mpi, site, AGENT_MPI_CALLS),
                         [MPI_SENT_BYTES] = take_gain(mpi, site, AGENT_MPI_SENT),
                         [MPI_RECEIVED_BYTES] = take_gain(mpi, site, AGENT_MPI_RECEIVED)};
    record.kind = RECORD_MPI_CALLS;
    if (values[MPI_CALL_COUNT] || values[MPI_SENT_BYTES] || values[MPI_RECEIVED_BYTES])
        agent_emit(resolver, record, values);
    record.kind = RECORD_MPI_SIZES;
    for (record.subject = 0; record.subject < AGENT_MPI_SIZE_COUNT; record.subject++)
        if ((values[MPI_CALL_COUNT] = take_gain(mpi, site, AGENT_MPI_SIZES + record.subject)))
            agent_emit(resolver, record, values);
}

static void read_pairs(const struct mpi_decoder *mpi, struct resolver *resolver,
                       struct group *pairs, struct record record) {
    record.kind = RECORD_MPI_PAIR;
    for (size_t to = 0; to < pairs->seen.count / 2; to++) {
        uint64_t values[] = {[MPI_PAIR_FROM] = pairs->rank,
                             [MPI_PAIR_TO] = to,
                             [MPI_PAIR_MESSAGES] = take_gain(mpi, pairs, 2 * to),
                             [MPI_PAIR_BYTES] = take_gain(mpi, pairs, 2 * to + 1)};
        if (values[MPI_PAIR_MESSAGES] || values[MPI_PAIR_BYTES])
            agent_emit(resolver, record, values);
    }
}

static void read_group(const struct mpi_decoder *mpi, struct resolver *resolver,
                       struct group *group, uint64_t time_ns) {
    struct record record = group->base;
    record.time_ns = time_ns;
    (group->call ? read_site : read_pairs)(mpi, resolver, group, record);
}

static void read_all(struct agent_decoder *decoder, struct resolver *resolver, uint64_t time_ns) {
    struct mpi_decoder *mpi = (struct mpi_decoder *)decoder;
    vec_each (group, &mpi->groups)
        read_group(mpi, resolver, group, time_ns);
}

static void end_process(struct agent_decoder *decoder, struct resolver *resolver, int32_t pid,
                        uint64_t time_ns) {
    struct mpi_decoder *mpi = (struct mpi_decoder *)decoder;
    size_t kept = 0;
    vec_each (group, &mpi->groups) {
        if (group->pid != pid) {
            mpi->groups.at[kept++] = *group;
            continue;
        }
        read_group(mpi, resolver, group, time_ns);
        vec_free(&group->seen);
    }
    mpi->groups.count = kept;
}

static void destroy(struct agent_decoder *decoder) {
    struct mpi_decoder *mpi = (struct mpi_decoder *)decoder;
    vec_each (group, &mpi->groups)
        vec_free(&group->seen);
    vec_free(&mpi->groups);
    free(mpi);
}

struct agent_decoder *mpi_decoder_create(void) {
    struct mpi_decoder *mpi = xcalloc(1, sizeof *mpi);
    mpi->decoder = (struct agent_decoder){add_message, end_process, read_all, destroy};
    return &mpi->decoder;
}
