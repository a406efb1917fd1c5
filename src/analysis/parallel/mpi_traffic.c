#include "analysis/parallel/mpi_traffic.h"

#include "analysis/query/scan.h"

static void add_to_total(struct mpi_total *total, const struct record *record,
                         const uint64_t *values) {
    if (record->kind == RECORD_MPI_SIZES) {
        total->sizes[MIN(record->subject, MPI_SIZE_CLASSES - 1)] += values[MPI_CALL_COUNT];
        return;
    }
    total->count += values[MPI_CALL_COUNT];
    total->sent_bytes += values[MPI_SENT_BYTES];
    total->received_bytes += values[MPI_RECEIVED_BYTES];
}

static void add_pair(struct mpi_traffic *traffic, const uint64_t *values) {
    uint64_t highest = MAX(values[MPI_PAIR_FROM], values[MPI_PAIR_TO]);
    if (highest >= INT32_MAX)
        return;
    struct mpi_pair *pair =
        map_put(&traffic->pairs, (uint32_t)values[MPI_PAIR_FROM], (uint32_t)values[MPI_PAIR_TO]);
    pair->messages += values[MPI_PAIR_MESSAGES];
    pair->bytes += values[MPI_PAIR_BYTES];
    traffic->rank_count = MAX(traffic->rank_count, (uint32_t)highest + 1);
}

/* A process's counts are recorded under one of its threads, whichever made the calls. */
struct error *mpi_traffic_collect(struct run *run, struct mpi_traffic *ret) {
    const struct dict *dict = run->dict;
    AUTO_FREE bool *process_chosen = xcalloc(dict->processes.count, sizeof(bool));
    for (thread_id thread = 0; thread < dict->threads.count; thread++)
        process_chosen[dict->threads.at[thread].process] |= run->thread_chosen[thread];
    vec_each (origin, &dict->origins)
        ret->rank_count = MAX(ret->rank_count, MIN(origin->rank_count, INT32_MAX));
    struct scan scan =
        scan_begin(run, KIND(RECORD_MPI_CALLS) | KIND(RECORD_MPI_SIZES) | KIND(RECORD_MPI_PAIR),
                   SCAN_UNFILTERED);
    scan_each (record, &scan) {
        const uint64_t *values = &scan.batch->values.at[record->first_value];
        if (!process_chosen[dict->threads.at[record->thread].process] ||
            (run->comm_chosen && !run->comm_chosen[record->comm]))
            continue;
        if (record->kind == RECORD_MPI_PAIR) {
            add_pair(ret, values);
        } else if (!filter_chooses_code(run->filter) ||
                   run_chooses_frame(run, dict_stack_frame(dict, record->stack))) {
            uint32_t call = strtab_add(&ret->names, batch_text(scan.batch, values[MPI_CALL_NAME]));
            add_to_total(map_put(&ret->calls, call, 0), record, values);
            add_to_total(map_put(&ret->sites, call, dict->stacks.at[record->stack].key.frame),
                         record, values);
        }
    }
    return scan_end(&scan);
}

void mpi_traffic_deinit(struct mpi_traffic *traffic) {
    strtab_deinit(&traffic->names);
    map_free(&traffic->calls);
    map_free(&traffic->sites);
    map_free(&traffic->pairs);
}
