#include "agent/mpi/requests.h"

#include <stdlib.h>

#include "agent/interpose.h"
#include "agent/mix.h"

enum {
    BUCKETS = 1 << 12,
};

static struct request *buckets[BUCKETS], *spares;
static size_t count;

void transfer_begin(const struct transfer *transfer, uint64_t *site) {
    if (transfer->sends || transfer->receives)
        counts_add_message(site, transfer->sends ? AGENT_MPI_SENT : AGENT_MPI_RECEIVED,
                           transfer->bytes);
    counts_add_pair(transfer->world_rank, transfer->bytes);
}

void transfer_end(const struct transfer *transfer, uint64_t *site, word status) {
    if (transfer->awaits && !(transfer->can_be_cancelled && library_was_cancelled(status)))
        counts_add_message(site, AGENT_MPI_RECEIVED, library_arrived_bytes(status));
}

bool requests_exist(void) {
    return __atomic_load_n(&count, __ATOMIC_RELAXED);
}

static void push(struct request **list, struct request *request) {
    library_lock();
    request->next = *list;
    *list = request;
    __atomic_store_n(&count, count + (list != &spares), __ATOMIC_RELAXED);
    library_unlock();
}

void requests_add(struct request request) {
    KEEP_ERRNO;
    library_lock();
    struct request *kept = spares;
    spares = kept ? kept->next : NULL;
    library_unlock();
    if (!kept && !(kept = malloc(sizeof *kept)))
        return;
    *kept = request;
    requests_put_back(kept);
}

struct request *requests_take(word handle) {
    library_lock();
    struct request **link = &buckets[agent_mix(handle) % BUCKETS];
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    struct request *request = *link;
    if (request) {
        *link = request->next;
        __atomic_store_n(&count, count - 1, __ATOMIC_RELAXED);
    }
    library_unlock();
    return request;
}

void requests_put_back(struct request *request) {
    push(&buckets[agent_mix(request->handle) % BUCKETS], request);
}

void requests_discard(struct request *request) {
    push(&spares, request);
}
