#include "agent/mpi/counts.h"

#include <string.h>

#include "agent/channel.h"
#include "agent/interpose.h"
#include "agent/mix.h"

enum {
    SITE_SLOTS = 1 << 15,
    MOST_SITES = SITE_SLOTS / 2, /* further places share one site for each call */
    NAME_ROOM = 64,
};

static struct site {
    const char *name; /* is set last */
    const void *caller;
    uint64_t *counters;
} sites[SITE_SLOTS];

static size_t site_count;
static uint64_t *pairs;

static struct site *find(const char *name, const void *caller) {
    for (size_t slot = agent_mix((word)caller + (word)name);; slot++) {
        struct site *site = &sites[slot % SITE_SLOTS];
        const char *seen = __atomic_load_n(&site->name, __ATOMIC_ACQUIRE);
        if (!seen || (seen == name && site->caller == caller))
            return site;
    }
}

/* If the recorder cannot be told of a site, which it counts, the calls are counted for nobody. */
static uint64_t *announce(const char *name, const void *caller) {
    static uint64_t nowhere[AGENT_MPI_SITE_COUNTERS];
    struct {
        uint32_t first;
        char name[NAME_ROOM];
    } message = {0};
    uint64_t *counters = channel_take_counters(AGENT_MPI_SITE_COUNTERS, &message.first);
    memcpy(message.name, name, strnlen(name, NAME_ROOM - 1));
    if (counters)
        channel_send(AGENT_MPI_SITE, &message, sizeof message,
                     CHANNEL_WAIT | (caller ? CHANNEL_STACK : 0));
    return counters ? counters : nowhere;
}

static __attribute__((noinline)) uint64_t *add_site(const char *name, const void *caller) {
    library_lock();
    if (site_count >= MOST_SITES)
        caller = NULL;
    struct site *site = find(name, caller);
    if (!site->name) {
        site->caller = caller;
        site->counters = announce(name, caller);
        site_count++;
        __atomic_store_n(&site->name, name, __ATOMIC_RELEASE);
    }
    library_unlock();
    return site->counters;
}

uint64_t *counts_of_site(const char *name, const void *caller) {
    const struct site *site = find(name, caller);
    bool is_known =
        __atomic_load_n(&site->name, __ATOMIC_ACQUIRE) == name && site->caller == caller;
    return is_known ? site->counters : add_site(name, caller);
}

void counts_begin_pairs(void) {
    struct agent_mpi_world message = {0, (uint32_t)library.rank, (uint32_t)library.rank_count};
    pairs = channel_take_counters(2 * message.rank_count, &message.first);
    if (pairs)
        channel_send(AGENT_MPI_WORLD, &message, sizeof message, CHANNEL_WAIT);
}

void counts_add_pair(int rank, uint64_t bytes) {
    if (!pairs || rank < 0 || rank >= library.rank_count)
        return;
    counts_add(&pairs[2 * rank], 1);
    counts_add(&pairs[2 * rank + 1], bytes);
}
