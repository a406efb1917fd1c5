#include "agent/mpi/transfers.h"

#include "agent/mpi/requests.h"

#define HAS(role) call_has(call, role)
#define ARGUMENT(role) call_argument(call, arguments, role)

static int destination_count(const struct call *call, word communicator) {
    return call->rule == RULE_TO_PEERS   ? library_peer_count(communicator)
           : call->rule == RULE_TO_GROUP ? library_size(communicator)
                                         : library_neighbor_count(communicator);
}

static uint64_t count_bytes(const struct call *call, const word *arguments) {
    bool is_in_place = HAS(ROLE_BUFFER) && ARGUMENT(ROLE_BUFFER) == library.abi->in_place;
    int side = is_in_place ? ROLE_OTHER_COUNT - ROLE_COUNT : 0;
    bool to_each = call->rule >= RULE_TO_PEERS;
    int end = to_each ? destination_count(call, ARGUMENT(ROLE_COMMUNICATOR)) : 1, first = 0;
    if (HAS(ROLE_COUNT + side)) {
        word count = ARGUMENT(ROLE_COUNT + side);
        return library_bytes((call->has_large_counts ? (int64_t)count : (int)count) * (int64_t)end,
                             ARGUMENT(ROLE_TYPE + side));
    }
    if (!to_each)
        end = (first = library_rank(ARGUMENT(ROLE_COMMUNICATOR))) + 1;
    word counts = ARGUMENT(ROLE_COUNTS + side);
    uint64_t bytes = 0;
    int64_t elements = 0;
    for (int i = first; i < end; i++) {
        int64_t count = call->has_large_counts ? ((int64_t *)counts)[i] : ((int *)counts)[i];
        if (HAS(ROLE_TYPES + side))
            bytes += library_bytes(count, library_handle_at(ARGUMENT(ROLE_TYPES + side), i));
        else
            elements += count;
    }
    return HAS(ROLE_TYPE + side) ? library_bytes(elements, ARGUMENT(ROLE_TYPE + side)) : bytes;
}

static bool names_nobody(const struct call *call, const word *arguments, enum role role) {
    return HAS(role) && (int)ARGUMENT(role) == library.abi->proc_null;
}

/* On an intercommunicator, the root's group gives a negative root and has no part of its own. */
static struct transfer describe(const struct call *call, const word *arguments) {
    struct transfer transfer = {.awaits = (call->rule == RULE_RECEIVE || call->rule == RULE_READ) &&
                                          !names_nobody(call, arguments, ROLE_SOURCE),
                                .can_be_cancelled =
                                    call->rule == RULE_RECEIVE && call->form != FORM_BLOCKING,
                                .world_rank = -1};
    int root = HAS(ROLE_ROOT) ? (int)ARGUMENT(ROLE_ROOT) : 0;
    if (!(HAS(ROLE_COUNT) || HAS(ROLE_COUNTS)) || names_nobody(call, arguments, ROLE_PEER) ||
        (call->rule == RULE_BROADCAST ? names_nobody(call, arguments, ROLE_ROOT) : root < 0))
        return transfer;
    word communicator = HAS(ROLE_COMMUNICATOR) ? library_handle(ARGUMENT(ROLE_COMMUNICATOR)) : 0;
    transfer.bytes = count_bytes(call, arguments);
    transfer.receives = call->rule == RULE_FETCH || (call->rule == RULE_BROADCAST && root >= 0 &&
                                                     root != library_rank(communicator));
    transfer.sends = !transfer.receives;
    if (HAS(ROLE_PEER) && communicator)
        transfer.world_rank = library_world_rank(communicator, (int)ARGUMENT(ROLE_PEER));
    return transfer;
}

int transfers_call(const struct call *call, mpi_function next, word *arguments, uint64_t *site) {
    word own_status[STATUS_WORDS] = {0}, *last = &arguments[call->last];
    bool has_status =
        call->form == FORM_BLOCKING && (call->rule == RULE_RECEIVE || call->rule == RULE_READ);
    if (has_status && *last == library.abi->status_ignore)
        *last = (word)own_status;
    int failure = call_pass_on(next, arguments);
    if (failure)
        return failure;
    struct transfer transfer = describe(call, arguments);
    bool is_persistent = call->form == FORM_PERSISTENT;
    if (!is_persistent)
        transfer_begin(&transfer, site);
    if (has_status)
        transfer_end(&transfer, site, *last);
    else if (is_persistent || transfer.awaits)
        requests_add((struct request){library_handle_at(*last, 0), transfer, is_persistent,
                                      is_persistent ? NULL : site});
    return 0;
}
