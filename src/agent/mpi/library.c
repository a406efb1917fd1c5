#include "agent/mpi/library.h"

#include <string.h>

#include "agent/channel.h"
#include "agent/interpose.h"
#include "agent/mix.h"

enum {
    VERSION_ROOM = 8192,
    THREAD_MULTIPLE = 3,
    KNOWN_PEERS = 4096,
};

struct mpi_library library;

static struct mpi_abi open_mpi = {sizeof(word), 24, .in_place = 1, .proc_null = -2, 1, 2};
static const struct mpi_abi mpich = {sizeof(int),    20, 1,          (word)-1,  -1,
                                     .cartesian = 2, 1,  0x44000000, 0x4c00010d};

#define HELPERS(X)                                                                                 \
    X(Type_size_x)                                                                                 \
    X(Get_elements_x)                                                                              \
    X(Test_cancelled)                                                                              \
    X(Query_thread)                                                                                \
    X(Comm_rank)                                                                                   \
    X(Comm_size)                                                                                   \
    X(Comm_test_inter)                                                                             \
    X(Comm_remote_size)                                                                            \
    X(Comm_group)                                                                                  \
    X(Comm_remote_group)                                                                           \
    X(Group_free)                                                                                  \
    X(Group_translate_ranks)                                                                       \
    X(Topo_test)                                                                                   \
    X(Cartdim_get)                                                                                 \
    X(Graph_neighbors_count)                                                                       \
    X(Dist_graph_neighbors_count)

static struct {
#define X(name) int (*name)(word, word, word, word, word);
    HELPERS(X)
#undef X
} helpers;

#define CALL(name, a, b, c) helpers.name((word)(a), (word)(b), (word)(c), 0, 0)

static bool is_locked, is_identified;

/* The program's own copy of a variable comes first. Python loads MPI into a scope of its own. */
static void *find(const char *name, const void *function) {
    void *found = dlsym(RTLD_DEFAULT, name);
    return found ? found : interpose_find_near(name, function);
}

/* Both families also have a build with the standard's ABI, whose constants are others. */
static const struct mpi_abi *find_abi(const void *function) {
    static char version[VERSION_ROOM];
    int (*get_version)(char *, int *) = find("PMPI_Get_library_version", function);
    int (*get_abi)(int *, int *) = find("PMPI_Abi_get_version", function);
    int length, major = 0, minor;
    if (!get_version || get_version(version, &length) ||
        (get_abi && !get_abi(&major, &minor) && major > 0))
        return NULL;
    open_mpi.world = (word)find("ompi_mpi_comm_world", function);
    open_mpi.byte = (word)find("ompi_mpi_byte", function);
    if (open_mpi.world && open_mpi.byte)
        return &open_mpi;
    return strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI")
               ? &mpich
               : NULL;
}

void library_identify(const void *function) {
    KEEP_ERRNO;
    library_lock();
    if (!is_identified && channel_get()) {
        const struct mpi_abi *abi = find_abi(function);
#define X(name) abi = (helpers.name = find("PMPI_" #name, function)) ? abi : NULL;
        HELPERS(X)
#undef X
        library.abi = abi;
        if (!abi)
            channel_warn("uses an MPI that is not of Open MPI's family or MPICH's, so its calls "
                         "were not counted");
    }
    is_identified = true;
    library_unlock();
}

static int ask(int (*function)(word, word, word, word, word), word subject) {
    int answer = 0;
    function(subject, (word)&answer, 0, 0, 0);
    return answer;
}

void library_learn_world(void) {
    int level = THREAD_MULTIPLE;
    CALL(Query_thread, &level, 0, 0);
    library.is_serial = level < THREAD_MULTIPLE;
    library.rank = library_rank(library.abi->world);
    library.rank_count = library_size(library.abi->world);
}

void library_lock(void) {
    while (!library.is_serial && __atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE))
        channel_pause();
}

void library_unlock(void) {
    __atomic_clear(&is_locked, __ATOMIC_RELEASE);
}

/* The type of no elements need not be valid. */
uint64_t library_bytes(int64_t count, word type) {
    int64_t size = 0;
    if (count > 0)
        CALL(Type_size_x, type, &size, 0);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

uint64_t library_arrived_bytes(word status) {
    int64_t bytes = 0;
    CALL(Get_elements_x, status, library.abi->byte, &bytes);
    return bytes > 0 ? (uint64_t)bytes : 0;
}

bool library_was_cancelled(word status) {
    return ask(helpers.Test_cancelled, status);
}

int library_rank(word communicator) {
    return ask(helpers.Comm_rank, communicator);
}

int library_size(word communicator) {
    return ask(helpers.Comm_size, communicator);
}

int library_peer_count(word communicator) {
    bool is_inter = ask(helpers.Comm_test_inter, communicator);
    return ask(is_inter ? helpers.Comm_remote_size : helpers.Comm_size, communicator);
}

int library_neighbor_count(word communicator) {
    int topology = ask(helpers.Topo_test, communicator), count = 0, unused;
    if (topology == library.abi->cartesian)
        return 2 * ask(helpers.Cartdim_get, communicator);
    if (topology == library.abi->graph)
        CALL(Graph_neighbors_count, communicator, library_rank(communicator), &count);
    else
        helpers.Dist_graph_neighbors_count(communicator, (word)&unused, (word)&count, (word)&unused,
                                           0);
    return count;
}

static int translate(word communicator, int peer) {
    word peers = 0, world = 0;
    int rank = -1;
    if (ask(helpers.Comm_test_inter, communicator))
        CALL(Comm_remote_group, communicator, &peers, 0);
    else
        CALL(Comm_group, communicator, &peers, 0);
    CALL(Comm_group, library.abi->world, &world, 0);
    helpers.Group_translate_ranks(peers, 1, (word)&peer, world, (word)&rank);
    CALL(Group_free, &peers, 0, 0);
    CALL(Group_free, &world, 0, 0);
    return rank;
}

static uint64_t generation = 1;

void library_forget_communicators(void) {
    __atomic_add_fetch(&generation, 1, __ATOMIC_RELAXED);
}

int library_world_rank(word communicator, int peer) {
    static struct known_peer {
        uint64_t generation;
        word communicator;
        int peer, rank;
    } known_peers[KNOWN_PEERS];
    if (!library.rank_count || communicator == library.abi->world)
        return library.rank_count ? peer : -1;
    struct known_peer *slot = &known_peers[(agent_mix(communicator) + (word)peer) % KNOWN_PEERS];
    uint64_t now = __atomic_load_n(&generation, __ATOMIC_RELAXED);
    library_lock();
    struct known_peer known = *slot;
    library_unlock();
    if (known.generation == now && known.communicator == communicator && known.peer == peer)
        return known.rank;
    known = (struct known_peer){now, communicator, peer, translate(communicator, peer)};
    library_lock();
    *slot = known;
    library_unlock();
    return known.rank;
}
