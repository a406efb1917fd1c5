#include "agent/mpi/completions.h"

#include <stdlib.h>

#include "agent/mpi/requests.h"

#define HAS(role) call_has(call, role)
#define ARGUMENT(role) call_argument(call, arguments, role)

enum {
    FEW = 32, /* requests, which fit on the stack */
};

/* MPI erases the handles of those that complete. Another thread may then be given the same one, so
 * with threads the request is taken out of the table beforehand. */
struct watched {
    word handle;
    struct request *request;
};

static void start(word handles, int count, uint64_t *site) {
    for (int i = 0; i < count; i++) {
        struct request *request = requests_take(library_handle_at(handles, i));
        if (!request)
            continue;
        transfer_begin(&request->transfer, site);
        request->site = site;
        requests_put_back(request);
    }
}

static struct request *take(struct watched *watched) {
    struct request *request = library.is_serial ? requests_take(watched->handle) : watched->request;
    watched->request = NULL;
    return request;
}

static void complete(struct watched *watched, word status) {
    struct request *request = take(watched);
    if (!request)
        return;
    if (request->site && status)
        transfer_end(&request->transfer, request->site, status);
    request->site = NULL;
    (request->is_persistent ? requests_put_back : requests_discard)(request);
}

void completions_end(word handle, word status) {
    complete(&(struct watched){handle}, status);
}

static void complete_those_done(const struct call *call, const word *arguments,
                                struct watched *watched, int count) {
    if (HAS(ROLE_FLAG) && !*(int *)ARGUMENT(ROLE_FLAG))
        return;
    int done = HAS(ROLE_DONE_COUNT) ? *(int *)ARGUMENT(ROLE_DONE_COUNT)
               : HAS(ROLE_INDEXES)  ? 1
                                    : count;
    for (int i = 0; i < done; i++) {
        int index = HAS(ROLE_INDEXES) ? ((int *)ARGUMENT(ROLE_INDEXES))[i] : i;
        if (index >= 0 && index < count)
            complete(&watched[index], ARGUMENT(ROLE_STATUSES) + i * library.abi->status_size);
    }
}

static int watch(const struct call *call, mpi_function next, word *arguments, int count,
                 struct watched *watched, word *statuses) {
    word handles = ARGUMENT(ROLE_REQUESTS);
    for (int i = 0; i < count; i++) {
        watched[i].handle = library_handle_at(handles, i);
        watched[i].request = library.is_serial ? NULL : requests_take(watched[i].handle);
    }
    if (call->rule == RULE_COMPLETE && ARGUMENT(ROLE_STATUSES) == library.abi->status_ignore)
        arguments[call->places[ROLE_STATUSES] - 1] = (word)statuses;
    int failure = call_pass_on(next, arguments);
    bool is_usual = !failure && call->rule == RULE_COMPLETE;
    if (is_usual)
        complete_those_done(call, arguments, watched, count);
    for (int i = 0; i < count && !(is_usual && library.is_serial); i++) {
        struct request *request = take(&watched[i]);
        if (request)
            (library_handle_at(handles, i) == request->handle ? requests_put_back
                                                              : requests_discard)(request);
    }
    return failure;
}

int completions_call(const struct call *call, mpi_function next, word *arguments, uint64_t *site) {
    int count = HAS(ROLE_REQUEST_COUNT) ? (int)ARGUMENT(ROLE_REQUEST_COUNT) : 1;
    if (count <= 0 || !ARGUMENT(ROLE_REQUESTS) || (library.is_serial && !requests_exist()))
        return call_pass_on(next, arguments);
    if (call->rule == RULE_START) {
        int failure = call_pass_on(next, arguments);
        start(ARGUMENT(ROLE_REQUESTS), failure ? 0 : count, site);
        return failure;
    }
    struct watched few[FEW];
    word few_statuses[FEW * STATUS_WORDS];
    if (count <= FEW)
        return watch(call, next, arguments, count, few, few_statuses);
    struct watched *many = malloc((size_t)count * (sizeof *many + sizeof(word[STATUS_WORDS])));
    int failure = many ? watch(call, next, arguments, count, many, (word *)(many + count))
                       : call_pass_on(next, arguments);
    free(many);
    return failure;
}
