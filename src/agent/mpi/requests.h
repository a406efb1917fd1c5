/* The requests whose bytes are counted later: a receive's when it completes, and a persistent one's
 * each time that it starts. Memory follows the number that exist at once. */
#pragma once
#include "agent/mpi/counts.h"

/* What one call, or one start of a persistent request, moves. */
struct transfer {
    bool sends, receives; /* a known amount */
    bool awaits;          /* what its status will say */
    bool can_be_cancelled;
    int world_rank; /* that it sends to; or -1 */
    uint64_t bytes;
};

struct request {
    word handle;
    struct transfer transfer;
    bool is_persistent;
    uint64_t *site; /* while it is under way; else NULL */
    struct request *next;
};

/* Counts the known amount. */
void transfer_begin(const struct transfer *transfer, uint64_t *site);
/* Counts what has arrived. */
void transfer_end(const struct transfer *transfer, uint64_t *site, word status);

bool requests_exist(void);
void requests_add(struct request request);
/* Takes it out of the table, for the caller to put back or discard. NULL if it is none of ours. */
struct request *requests_take(word handle);
void requests_put_back(struct request *request);
void requests_discard(struct request *request);
