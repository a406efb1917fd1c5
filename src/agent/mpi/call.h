/* One MPI function, as the table in functions.c describes it. */
#pragma once
#include "agent/mpi/library.h"

enum {
    CALL_RECENT_SITES = 32,
    CALL_WORDS = 13, /* the most arguments that a function has */
};

enum rule {
    RULE_COUNT, /* it moves no data */
    RULE_INIT,
    RULE_FREE_COMMUNICATOR,
    RULE_SEND,    /* its count of elements, if its signature has one; also to a file or window */
    RULE_RECEIVE, /* the same, and what its status says */
    RULE_READ,
    RULE_FETCH,     /* it receives its count */
    RULE_BROADCAST, /* the root sends its count, and the others receive it */
    RULE_TO_PEERS,  /* its count to each */
    RULE_TO_GROUP,
    RULE_TO_NEIGHBORS,
    RULE_START,
    RULE_COMPLETE,
    RULE_FREE_REQUEST,
};

enum form {
    FORM_BLOCKING,   /* then comes a status, if it receives */
    FORM_IMMEDIATE,  /* then a request */
    FORM_PERSISTENT, /* then a request */
};

/* The letters of a signature. Any other stands for an argument that does not matter. Where the
 * buffer is MPI_IN_PLACE, the capitals take the place of the count and the type. */
#define ROLES "bnvtwNVTWpsrckqfoia"

enum role {
    ROLE_BUFFER,
    ROLE_COUNT,
    ROLE_COUNTS,
    ROLE_TYPE,
    ROLE_TYPES,
    ROLE_OTHER_COUNT,
    ROLE_OTHER_COUNTS,
    ROLE_OTHER_TYPE,
    ROLE_OTHER_TYPES,
    ROLE_PEER,
    ROLE_SOURCE,
    ROLE_ROOT,
    ROLE_COMMUNICATOR,
    ROLE_REQUEST_COUNT,
    ROLE_REQUESTS,
    ROLE_FLAG,
    ROLE_DONE_COUNT,
    ROLE_INDEXES,
    ROLE_STATUSES,
    ROLE_TOTAL,
};

typedef int (*mpi_function)(word, word, word, word, word, word, word, word, word, word, word, word,
                            word);

struct call {
    const char *name, *signature;
    uint8_t rule, form;
    bool has_large_counts;
    uint8_t places[ROLE_TOTAL]; /* of each role's argument, plus 1; 0 if it has none */
    uint8_t last;               /* the place after the signature */
    /* Where it was last called from, while only one thread can be in MPI. */
    struct recent_site {
        const void *caller;
        uint64_t *counters;
    } * recent;           /* NULL unless it is a function that programs poll with */
    mpi_function next[2]; /* for MPI_ and PMPI_ */
};

static inline struct recent_site *call_recent_site(const struct call *call, const void *caller) {
    return &call->recent[((word)caller >> 3) % CALL_RECENT_SITES];
}

static inline bool call_has(const struct call *call, enum role role) {
    return call->places[role];
}

static inline word call_argument(const struct call *call, const word *arguments, enum role role) {
    return arguments[call->places[role] - 1];
}

static inline int call_pass_on(mpi_function next, const word *a) {
    return next(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}
