#include "analysis/timeline/timeline_tracks.h"

#include "base/buffer.h"

enum {
    FIRST_SPARE_ID = 1 << 22, /* the kernel's PID_MAX_LIMIT */
};

struct node {
    struct {
        string_id host, boot_id;
    } key;
    uint64_t to_realtime_ns; /* wraps around */
};

enum role {
    ROLE_PROCESS, /* of a node and a pid */
    ROLE_THREAD,  /* of a process's track and a tid */
    ROLE_STATES,  /* of a thread's track */
    ROLE_MACHINE, /* of a node */
    ROLE_CPU,     /* of a node and a CPU */
    ROLE_LOSSES,  /* of a node */
    ROLE_LANES,   /* of a process's track and a name: the first that is free */
};

struct place {
    struct {
        enum role role;
        uint32_t owner, number;
    } key;
    uint32_t track;
};

struct made_track {
    struct track track;
    uint32_t place, next_free; /* of a lane */
};

/* What a real pid or tid of one node is shown as. */
struct task_id {
    struct {
        uint32_t node;
        int32_t real;
    } key;
    int32_t shown;
};

struct taken_id {
    int32_t key;
};

struct tracks {
    const struct dict *dict;
    struct timeline_writer *writer;
    MAP(struct node) nodes;
    uint32_t *node_of_origin;
    uint64_t zero_ns;
    VEC(struct made_track *) made; /* by id - 1 */
    MAP(struct place) places;
    const struct track **of_thread;
    MAP(struct task_id) task_ids;
    MAP(struct taken_id) taken_ids;
    int32_t next_spare_id;
    struct strtab names;
};

/* Each node's clock counts from its own boot, so they are lined up by the time of day. */
static void find_nodes(struct tracks *tracks) {
    const struct dict *dict = tracks->dict;
    bool dated = true;
    vec_each (origin, &dict->origins)
        dated &= origin->start_realtime_ns != 0;
    tracks->zero_ns = UINT64_MAX;
    vec_each (origin, &dict->origins) {
        size_t known = tracks->nodes.count;
        struct node *node = map_put(&tracks->nodes, origin->host, origin->boot_id);
        if (dated && tracks->nodes.count > known)
            node->to_realtime_ns = origin->start_realtime_ns - origin->start_ns;
        tracks->node_of_origin[origin - dict->origins.at] = map_index(&tracks->nodes, node);
        tracks->zero_ns = MIN(tracks->zero_ns, origin->start_ns + node->to_realtime_ns);
    }
}

struct tracks *tracks_create(const struct dict *dict, struct timeline_writer *writer) {
    struct tracks *tracks = xmalloc(sizeof *tracks);
    *tracks = (struct tracks){.dict = dict,
                              .writer = writer,
                              .node_of_origin = xcalloc(dict->origins.count, sizeof(uint32_t)),
                              .of_thread = xcalloc(dict->threads.count, sizeof(void *)),
                              .next_spare_id = FIRST_SPARE_ID};
    find_nodes(tracks);
    return tracks;
}

void tracks_destroy(struct tracks *tracks) {
    vec_each (made, &tracks->made)
        free(*made);
    vec_free(&tracks->made);
    map_free(&tracks->nodes);
    map_free(&tracks->places);
    map_free(&tracks->task_ids);
    map_free(&tracks->taken_ids);
    strtab_deinit(&tracks->names);
    free(tracks->node_of_origin);
    free((void *)tracks->of_thread);
    free(tracks);
}

size_t tracks_node_count(const struct tracks *tracks) {
    return tracks->nodes.count;
}

static uint32_t node_of(const struct tracks *tracks, thread_id thread) {
    return tracks->node_of_origin[dict_thread_process(tracks->dict, thread)->origin];
}

static const char *host_of(const struct tracks *tracks, uint32_t node) {
    return dict_text(tracks->dict, tracks->nodes.at[node].key.host);
}

uint64_t tracks_time_ns(const struct tracks *tracks, thread_id thread, uint64_t time_ns) {
    time_ns += tracks->nodes.at[node_of(tracks, thread)].to_realtime_ns;
    return time_ns - MIN(time_ns, tracks->zero_ns);
}

static int32_t shown_id(struct tracks *tracks, uint32_t node, int32_t real) {
    struct task_id *id = map_put(&tracks->task_ids, node, real);
    if (!id->shown) {
        bool usable = real > 0 && real < FIRST_SPARE_ID && !map_get(&tracks->taken_ids, real);
        id->shown = usable ? map_put(&tracks->taken_ids, real)->key : tracks->next_spare_id++;
    }
    return id->shown;
}

static struct made_track *make(struct tracks *tracks, enum track_kind kind,
                               const struct track *parent, int32_t task_id, const char *name) {
    struct made_track *made = xcalloc(1, sizeof *made);
    vec_push(&tracks->made, made);
    made->track = (struct track){.id = (uint32_t)tracks->made.count,
                                 .parent = parent ? parent->id : 0,
                                 .kind = kind,
                                 .pid = parent ? parent->pid : task_id,
                                 .tid = task_id,
                                 .name = strtab_keep(&tracks->names, name)};
    tracks->writer->track(tracks->writer, &made->track);
    return made;
}

static const struct track *by_id(const struct tracks *tracks, uint32_t id) {
    return &tracks->made.at[id - 1]->track;
}

static const struct track *process_track(struct tracks *tracks, thread_id thread) {
    const struct process *process = dict_thread_process(tracks->dict, thread);
    const struct thread *task = &tracks->dict->threads.at[thread];
    uint32_t node = node_of(tracks, thread);
    int32_t pid = process->pid > 0 ? process->pid : task->tid;
    struct place *place = map_put(&tracks->places, ROLE_PROCESS, node, (uint32_t)pid);
    if (!place->track) {
        AUTO(buffer_deinit) struct buffer name = {0};
        buffer_text(&name, dict_text(tracks->dict, process->name ? process->name : task->name));
        if (process->rank != NO_RANK && task->process)
            buffer_printf(&name, " rank %d", process->rank);
        if (tracks->nodes.count > 1)
            buffer_printf(&name, " (pid %d on %s)", pid, host_of(tracks, node));
        place->track =
            make(tracks, TRACK_PROCESS, NULL, shown_id(tracks, node, pid), buffer_string(&name))
                ->track.id;
    }
    return by_id(tracks, place->track);
}

const struct track *tracks_thread(struct tracks *tracks, thread_id thread) {
    if (tracks->of_thread[thread])
        return tracks->of_thread[thread];
    const struct thread *task = &tracks->dict->threads.at[thread];
    const struct track *process = process_track(tracks, thread);
    struct place *place = map_put(&tracks->places, ROLE_THREAD, process->id, (uint32_t)task->tid);
    if (!place->track) {
        int32_t tid = shown_id(tracks, node_of(tracks, thread), task->tid);
        const char *name = dict_text(tracks->dict, task->name);
        AUTO_FREE char *renumbered = xasprintf("%s (tid %d)", name, task->tid);
        place->track =
            make(tracks, TRACK_THREAD, process, tid, tid == task->tid ? name : renumbered)
                ->track.id;
    }
    return tracks->of_thread[thread] = by_id(tracks, place->track);
}

/* Gives a place the track that it lacks. */
PRINTF_LIKE(4, 5)
static void furnish(struct tracks *tracks, struct place *place, const struct track *parent,
                    const char *name_format, ...) {
    if (place->track)
        return;
    va_list arguments;
    va_start(arguments, name_format);
    AUTO_FREE char *name = xvasprintf(name_format, arguments);
    va_end(arguments);
    place->track =
        make(tracks, parent ? TRACK_EXTRA : TRACK_PROCESS, parent, tracks->next_spare_id++, name)
            ->track.id;
}

const struct track *tracks_states(struct tracks *tracks, thread_id thread) {
    const struct track *owner = tracks_thread(tracks, thread);
    struct place *place = map_put(&tracks->places, ROLE_STATES, owner->id, 0);
    furnish(tracks, place, by_id(tracks, owner->parent), "%s %d state", owner->name, owner->tid);
    return by_id(tracks, place->track);
}

static const struct track *machine_track(struct tracks *tracks, uint32_t node) {
    struct place *place = map_put(&tracks->places, ROLE_MACHINE, node, 0);
    bool several = tracks->nodes.count > 1;
    furnish(tracks, place, NULL, "CPUs%s%s", several ? " of " : "",
            several ? host_of(tracks, node) : "");
    return by_id(tracks, place->track);
}

const struct track *tracks_cpu(struct tracks *tracks, thread_id thread, uint32_t cpu) {
    const struct track *machine = machine_track(tracks, node_of(tracks, thread));
    struct place *place = map_put(&tracks->places, ROLE_CPU, node_of(tracks, thread), cpu);
    furnish(tracks, place, machine, "CPU %u", cpu);
    return by_id(tracks, place->track);
}

const struct track *tracks_losses(struct tracks *tracks, thread_id thread) {
    const struct track *machine = machine_track(tracks, node_of(tracks, thread));
    struct place *place = map_put(&tracks->places, ROLE_LOSSES, node_of(tracks, thread), 0);
    furnish(tracks, place, machine, "Lost records");
    return by_id(tracks, place->track);
}

const struct track *tracks_take_lane(struct tracks *tracks, thread_id thread, string_id name) {
    const struct track *owner = tracks_thread(tracks, thread);
    struct place *place = map_put(&tracks->places, ROLE_LANES, owner->parent, name);
    struct made_track *lane = place->track ? tracks->made.at[place->track - 1]
                                           : make(tracks, TRACK_LANE, by_id(tracks, owner->parent),
                                                  owner->pid, dict_text(tracks->dict, name));
    lane->place = map_index(&tracks->places, place);
    place->track = lane->next_free;
    return &lane->track;
}

const struct track *tracks_return_lane(struct tracks *tracks, uint32_t id) {
    struct made_track *lane = tracks->made.at[id - 1];
    lane->next_free = tracks->places.at[lane->place].track;
    tracks->places.at[lane->place].track = id;
    return &lane->track;
}
