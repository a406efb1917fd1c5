/* A run as a stream of events on tracks: all that the trace writers know.
 *
 * A track is announced before its first event, and after its parent. The slices of one track nest,
 * and its events come in order; there is no order between tracks. Times count from the run's start.
 * Everything that a callback is given is borrowed until it returns, but an event's name and
 * category stay as they are until the last event, so their addresses can be keys. */
#pragma once
#include "analysis/query/run.h"
#include "model/record.h"

enum track_kind {
    TRACK_PROCESS, /* a group of tracks, with no events of its own */
    TRACK_THREAD,
    TRACK_EXTRA, /* a CPU, a thread's states, or losses */
    TRACK_LANE,  /* one of a process's rows for spans that do not nest on a thread */
};

/* Pids and tids are the real ones, unless another node has the number too or the track is no task:
 * then they are beyond any that Linux gives. */
struct track {
    uint32_t id, parent; /* ids count from 1 */
    enum track_kind kind;
    int32_t pid, tid;
    const char *name;
};

struct timeline_argument {
    const char *name;
    enum field_type type; /* never FIELD_UNAVAILABLE */
    uint64_t value;
    const char *text; /* of FIELD_STRING */
};

enum phase {
    PHASE_BEGIN,
    PHASE_END, /* has the name and category of its beginning */
    PHASE_INSTANT,
    PHASE_WHOLE, /* a slice with `end_ns` */
};

struct timeline_event {
    enum phase phase;
    const struct track *track;
    uint64_t time_ns, end_ns;
    const char *name, *category;
    const struct timeline_argument *arguments;
    size_t argument_count;
};

/* A thread's time on a CPU. */
struct timeline_turn {
    const struct track *thread;
    const char *comm;
    uint32_t cpu;
    uint64_t start_ns, end_ns;
    enum thread_state then;
};

struct timeline_wakeup {
    const struct track *waker; /* NULL for an interrupt, or a thread that the filter hides */
    const struct track *woken;
    const char *woken_comm;
    uint32_t cpu;
    uint64_t time_ns;
};

struct timeline_sample {
    const struct track *thread;
    const struct dict *dict;
    const struct record *record; /* for its event, weight, CPU and stack */
    uint64_t time_ns;
};

struct timeline_writer {
    void (*track)(struct timeline_writer *writer, const struct track *track);
    void (*event)(struct timeline_writer *writer, const struct timeline_event *event);
    /* For a format with its own model of one machine's scheduler; both or neither. Otherwise, and
     * where that model does not fit, CPUs and thread states come as slices on tracks. */
    void (*turn)(struct timeline_writer *writer, const struct timeline_turn *turn);
    void (*wakeup)(struct timeline_writer *writer, const struct timeline_wakeup *wakeup);
    /* May be NULL. A run without probes also has its samples drawn as slices. */
    void (*sample)(struct timeline_writer *writer, const struct timeline_sample *sample);
};
