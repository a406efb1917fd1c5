/* The MPI functions that are counted: all that communicate, synchronise or touch a file. Each
 * wrapper takes as many words as the longest function has, and passes all of them on. */
#include "agent/interpose.h"
#include "agent/mpi/intercept.h"
#include "agent/mpi/polling.h"

#define WRAPPER(symbol, body)                                                                      \
    EXPORTED __typeof__(*(mpi_function)NULL) symbol;                                               \
    EXPORTED int symbol(word a, word b, word c, word d, word e, word f, word g, word h, word i,    \
                        word j, word k, word l, word m) {                                          \
        struct arguments arguments = {{a, b, c, d, e, f, g, h, i, j, k, l, m}};                    \
        return body;                                                                               \
    }

#define IN_C(Name, rule, signature, form, is_large)                                                \
    static struct call call_##Name = {"MPI_" #Name, signature, RULE_##rule, FORM_##form,           \
                                      is_large};                                                   \
    WRAPPER(MPI_##Name,                                                                            \
            intercept_call(&call_##Name, false, &arguments, __builtin_return_address(0)))          \
    WRAPPER(PMPI_##Name,                                                                           \
            intercept_call(&call_##Name, true, &arguments, __builtin_return_address(0)))

#define IN_FORTRAN(symbol)                                                                         \
    static struct binding binding_##symbol = {#symbol};                                            \
    WRAPPER(symbol, intercept_binding(&binding_##symbol, &arguments, __builtin_return_address(0)))

#define FUNCTION(Name, name, rule, signature, form)                                                \
    IN_C(Name, rule, signature, form, false) IN_FORTRAN(mpi_##name##_) IN_FORTRAN(mpi_##name##_f08_)

#define PLAIN(Name, name, rule, signature) FUNCTION(Name, name, rule, signature, BLOCKING)
#define COUNTED(Name, name) PLAIN(Name, name, COUNT, "")

/* One with a buffer also has a form with large counts, and one for Fortran's array descriptors. */
#define DATA(Name, name, rule, signature, form)                                                    \
    FUNCTION(Name, name, rule, signature, form)                                                    \
    IN_C(Name##_c, rule, signature, form, true) IN_FORTRAN(mpi_##name##_f08ts_)

#define BOTH(Name, name, rule, signature)                                                          \
    DATA(Name, name, rule, signature, BLOCKING) DATA(I##name, i##name, rule, signature, IMMEDIATE)

#define POINT_TO_POINT(Name, name, rule, signature)                                                \
    BOTH(Name, name, rule, signature) DATA(Name##_init, name##_init, rule, signature, PERSISTENT)

#define COLLECTIVE(Name, name, rule, signature)                                                    \
    BOTH(Name, name, rule, signature)                                                              \
    DATA(Name##_init, name##_init, rule, signature ".", PERSISTENT)

#define ONE_SIDED(Name, name, rule, signature)                                                     \
    DATA(Name, name, rule, signature, BLOCKING) DATA(R##name, r##name, rule, signature, IMMEDIATE)

/* `place` is the offset's letter, if it has one. */
#define FILE_ACCESS(how, place)                                                                    \
    DATA(File_read##how, file_read##how, READ, "." place "...", BLOCKING)                          \
    DATA(File_write##how, file_write##how, SEND, "." place ".nt", BLOCKING)
#define FILE_IMMEDIATE(how, place)                                                                 \
    DATA(File_iread##how, file_iread##how, READ, "." place "...", IMMEDIATE)                       \
    DATA(File_iwrite##how, file_iwrite##how, SEND, "." place ".nt", IMMEDIATE)
#define FILE_SPLIT(how, place)                                                                     \
    DATA(File_read##how##_begin, file_read##how##_begin, COUNT, "", BLOCKING)                      \
    DATA(File_read##how##_end, file_read##how##_end, READ, "..", BLOCKING)                         \
    DATA(File_write##how##_begin, file_write##how##_begin, SEND, "." place ".nt", BLOCKING)        \
    DATA(File_write##how##_end, file_write##how##_end, COUNT, "", BLOCKING)

#define POLLING_WRAPPER(symbol, call, is_profiling_name, count, handles, index, flag, status)      \
    static __attribute__((noinline)) int long_##symbol(word a, word b, word c, word d, word e,     \
                                                       const void *caller) {                       \
        return intercept_call(&call, is_profiling_name, &(struct arguments){{a, b, c, d, e}},      \
                              caller);                                                             \
    }                                                                                              \
    EXPORTED int symbol(word a, word b, word c, word d, word e);                                   \
    EXPORTED int symbol(word a, word b, word c, word d, word e) {                                  \
        const void *caller = __builtin_return_address(0);                                          \
        uint64_t *site = polling_site(&call, is_profiling_name, (int)count, handles, caller);      \
        return site ? polling_call(call.next[is_profiling_name], site, (int)count, handles, index, \
                                   flag, status)                                                   \
                    : long_##symbol(a, b, c, d, e, caller);                                        \
    }

/* After the signature come the arguments of polling_call, as the wrapper's a to e. */
#define POLLING(Name, name, signature, ...)                                                        \
    static struct recent_site recent_##Name[CALL_RECENT_SITES];                                    \
    static struct call call_##Name = {"MPI_" #Name, signature, RULE_COMPLETE,                      \
                                      .recent = recent_##Name};                                    \
    POLLING_WRAPPER(MPI_##Name, call_##Name, false, __VA_ARGS__)                                   \
    POLLING_WRAPPER(PMPI_##Name, call_##Name, true, __VA_ARGS__)                                   \
    IN_FORTRAN(mpi_##name##_) IN_FORTRAN(mpi_##name##_f08_)

/* clang-format off */
PLAIN(Init, init, INIT, "")
PLAIN(Init_thread, init_thread, INIT, "")
COUNTED(Finalize, finalize)

POINT_TO_POINT(Send, send, SEND, ".ntp.c")
POINT_TO_POINT(Bsend, bsend, SEND, ".ntp.c")
POINT_TO_POINT(Ssend, ssend, SEND, ".ntp.c")
POINT_TO_POINT(Rsend, rsend, SEND, ".ntp.c")
POINT_TO_POINT(Recv, recv, RECEIVE, "...s.c")
BOTH(Mrecv, mrecv, RECEIVE, "....")
BOTH(Sendrecv, sendrecv, RECEIVE, ".ntp....s.c")
BOTH(Sendrecv_replace, sendrecv_replace, RECEIVE, ".ntp.s.c")
COUNTED(Probe, probe)
COUNTED(Iprobe, iprobe)
COUNTED(Mprobe, mprobe)
COUNTED(Improbe, improbe)
COUNTED(Cancel, cancel)

PLAIN(Start, start, START, "q")
PLAIN(Startall, startall, START, "kq")
PLAIN(Wait, wait, COMPLETE, "qa")
PLAIN(Waitall, waitall, COMPLETE, "kqa")
PLAIN(Waitany, waitany, COMPLETE, "kqia")
PLAIN(Waitsome, waitsome, COMPLETE, "kqoia")
POLLING(Test, test, "qfa", 1, a, 0, b, c)
PLAIN(Testall, testall, COMPLETE, "kqfa")
POLLING(Testany, testany, "kqifa", a, b, c, d, e)
PLAIN(Testsome, testsome, COMPLETE, "kqoia")
PLAIN(Request_free, request_free, FREE_REQUEST, "q")

COUNTED(Barrier, barrier)
COUNTED(Ibarrier, ibarrier)
COUNTED(Barrier_init, barrier_init)
COLLECTIVE(Bcast, bcast, BROADCAST, ".ntrc")
COLLECTIVE(Reduce, reduce, SEND, "..nt.rc")
COLLECTIVE(Allreduce, allreduce, SEND, "..nt.c")
COLLECTIVE(Scan, scan, SEND, "..nt.c")
COLLECTIVE(Exscan, exscan, SEND, "..nt.c")
COLLECTIVE(Reduce_scatter, reduce_scatter, TO_GROUP, "..vt.c")
COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, TO_GROUP, "..nt.c")
COLLECTIVE(Gather, gather, SEND, "bnt.NTrc")
COLLECTIVE(Gatherv, gatherv, SEND, "bnt.V.Trc")
COLLECTIVE(Allgather, allgather, SEND, "bnt.NTc")
COLLECTIVE(Allgatherv, allgatherv, SEND, "bnt.V.Tc")
COLLECTIVE(Scatter, scatter, FETCH, ".NTbntrc")
COLLECTIVE(Scatterv, scatterv, FETCH, ".V.Tbntrc")
COLLECTIVE(Alltoall, alltoall, TO_PEERS, "bnt.NTc")
COLLECTIVE(Alltoallv, alltoallv, TO_PEERS, "bv.t.V.Tc")
COLLECTIVE(Alltoallw, alltoallw, TO_PEERS, "bv.w.V.Wc")
COLLECTIVE(Neighbor_allgather, neighbor_allgather, SEND, ".nt...c")
COLLECTIVE(Neighbor_allgatherv, neighbor_allgatherv, SEND, ".nt....c")
COLLECTIVE(Neighbor_alltoall, neighbor_alltoall, TO_NEIGHBORS, ".nt...c")
COLLECTIVE(Neighbor_alltoallv, neighbor_alltoallv, TO_NEIGHBORS, ".v.t....c")
COLLECTIVE(Neighbor_alltoallw, neighbor_alltoallw, TO_NEIGHBORS, ".v.w....c")

COUNTED(Comm_dup, comm_dup)
COUNTED(Comm_idup, comm_idup)
COUNTED(Comm_split, comm_split)
COUNTED(Comm_split_type, comm_split_type)
COUNTED(Comm_create, comm_create)
COUNTED(Comm_create_group, comm_create_group)
COUNTED(Cart_create, cart_create)
COUNTED(Cart_sub, cart_sub)
COUNTED(Graph_create, graph_create)
COUNTED(Dist_graph_create, dist_graph_create)
COUNTED(Dist_graph_create_adjacent, dist_graph_create_adjacent)
COUNTED(Intercomm_create, intercomm_create)
COUNTED(Intercomm_merge, intercomm_merge)
PLAIN(Comm_free, comm_free, FREE_COMMUNICATOR, "")
PLAIN(Comm_disconnect, comm_disconnect, FREE_COMMUNICATOR, "")

ONE_SIDED(Put, put, SEND, ".ntp")
ONE_SIDED(Get, get, FETCH, ".ntp")
ONE_SIDED(Accumulate, accumulate, SEND, ".ntp")
ONE_SIDED(Get_accumulate, get_accumulate, FETCH, "....ntp")
COUNTED(Fetch_and_op, fetch_and_op)
COUNTED(Compare_and_swap, compare_and_swap)
COUNTED(Win_create, win_create)
COUNTED(Win_allocate, win_allocate)
COUNTED(Win_allocate_shared, win_allocate_shared)
COUNTED(Win_free, win_free)
COUNTED(Win_fence, win_fence)
COUNTED(Win_post, win_post)
COUNTED(Win_start, win_start)
COUNTED(Win_complete, win_complete)
COUNTED(Win_wait, win_wait)
COUNTED(Win_lock, win_lock)
COUNTED(Win_lock_all, win_lock_all)
COUNTED(Win_unlock, win_unlock)
COUNTED(Win_unlock_all, win_unlock_all)
COUNTED(Win_flush, win_flush)
COUNTED(Win_flush_all, win_flush_all)

COUNTED(File_open, file_open)
COUNTED(File_close, file_close)
COUNTED(File_delete, file_delete)
COUNTED(File_sync, file_sync)
COUNTED(File_set_view, file_set_view)
COUNTED(File_set_size, file_set_size)
COUNTED(File_set_info, file_set_info)
COUNTED(File_set_atomicity, file_set_atomicity)
COUNTED(File_preallocate, file_preallocate)
COUNTED(File_seek_shared, file_seek_shared)
FILE_ACCESS(, "") FILE_IMMEDIATE(, "")
FILE_ACCESS(_at, ".") FILE_IMMEDIATE(_at, ".")
FILE_ACCESS(_shared, "") FILE_IMMEDIATE(_shared, "")
FILE_ACCESS(_all, "") FILE_IMMEDIATE(_all, "") FILE_SPLIT(_all, "")
FILE_ACCESS(_at_all, ".") FILE_IMMEDIATE(_at_all, ".") FILE_SPLIT(_at_all, ".")
FILE_ACCESS(_ordered, "") FILE_SPLIT(_ordered, "")
    /* clang-format on */
