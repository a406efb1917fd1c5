#include "resolve/runtimes/runtimes.h"

#define X(name) extern const struct runtime runtime_##name;
#include "runtime_list.inc"
#undef X

static const struct runtime *const all[] = {
#define X(name) &runtime_##name,
#include "runtime_list.inc"
#undef X
    NULL,
};

/* What a space keeps for us. */
struct residents {
    uint64_t files_seen; /* space_files_mapped when they were looked for */
    VEC(struct resident {
        const struct runtime *runtime;
        struct mapping mapping;
        void *process; /* NULL if the runtime leaves it alone */
    }) list;
    bool any;
};

struct known_image {
    struct {
        struct mapped_image *image;
    } key;
    uint32_t runtimes; /* a bit for each of `all` that it holds */
};

struct delivery {
    int32_t key; /* the tid */
    uint64_t until_ns;
    VEC(uint8_t) bytes;
};

struct runtimes {
    struct runtime_host host;
    MAP(struct known_image) images;
    MAP(struct delivery) deliveries;
    runtime_frame_list spare;
    bool wants_haste;

    /* The sample in hand. */
    struct residents *residents;
    struct runtime_sample sample;
};

struct runtimes *runtimes_create(struct runtime_host host) {
    return xmemdup(&(struct runtimes){host}, sizeof(struct runtimes));
}

void runtimes_destroy(struct runtimes *runtimes) {
    if (!runtimes)
        return;
    vec_each (delivery, &runtimes->deliveries)
        vec_free(&delivery->bytes);
    map_free(&runtimes->deliveries);
    map_free(&runtimes->images);
    vec_free(&runtimes->spare);
    free(runtimes);
}

void runtimes_receive(struct runtimes *runtimes, int32_t tid, uint64_t until_ns,
                      struct cursor bytes) {
    struct delivery *delivery = map_put(&runtimes->deliveries, tid);
    delivery->until_ns = until_ns;
    vec_reserve(&delivery->bytes, bytes.left);
    delivery->bytes.count = bytes.left;
    if (bytes.left)
        memcpy(delivery->bytes.at, bytes.at, bytes.left);
}

static void detach(const struct resident *resident) {
    if (resident->process)
        resident->runtime->detach(resident->process);
}

static void destroy_residents(void *value) {
    struct residents *residents = value;
    vec_each (resident, &residents->list)
        detach(resident);
    vec_free(&residents->list);
    free(residents);
}

static uint32_t runtimes_in(struct runtimes *runtimes, struct mapped_image *image) {
    size_t count = runtimes->images.count;
    struct known_image *known = map_put(&runtimes->images, image);
    struct object *object = mapped_image_object(image);
    if (runtimes->images.count > count && object)
        for (size_t i = 0; all[i]; i++)
            known->runtimes |= (uint32_t)(all[i]->is_in && all[i]->is_in(object)) << i;
    return known->runtimes;
}

static bool is_same_load(const struct mapping *a, const struct mapping *b) {
    return a && a->image == b->image && a->bias == b->bias;
}

static void drop_unmapped(struct residents *residents, const struct space *space) {
    size_t kept = 0;
    vec_each (resident, &residents->list) {
        if (is_same_load(space_find(space, resident->mapping.start), &resident->mapping))
            residents->list.at[kept++] = *resident;
        else
            detach(resident);
    }
    residents->list.count = kept;
}

static void add_resident(struct runtimes *runtimes, const struct runtime *runtime, int32_t pid,
                         const struct mapping *mapping) {
    vec_each (resident, &runtimes->residents->list)
        if (resident->runtime == runtime && is_same_load(mapping, &resident->mapping))
            return;
    vec_push(&runtimes->residents->list,
             (struct resident){runtime, *mapping, runtime->attach(&runtimes->host, pid, mapping)});
}

static void find_residents(struct runtimes *runtimes, const struct space *space, int32_t pid) {
    struct residents *residents = runtimes->residents;
    drop_unmapped(residents, space);
    for (const struct mapping *mapping = space_next(space, 0); mapping;
         mapping = space_next(space, mapping->end))
        for (uint32_t bits = runtimes_in(runtimes, mapping->image); bits; bits &= bits - 1)
            add_resident(runtimes, all[__builtin_ctz(bits)], pid, mapping);
    residents->files_seen = space_files_mapped(space);
    residents->any = false;
    vec_each (resident, &residents->list)
        residents->any |= resident->process != NULL;
}

bool runtimes_enter(struct runtimes *runtimes, struct space *space,
                    const struct perf_record *record, struct unwinder *unwinder) {
    struct space_part *part = space_part(space);
    if (!part->value)
        *part = (struct space_part){xcalloc(1, sizeof(struct residents)), destroy_residents};
    runtimes->residents = part->value;
    if (runtimes->residents->files_seen != space_files_mapped(space))
        find_residents(runtimes, space, record->pid);
    if (!runtimes->residents->any)
        return false;
    runtimes->sample = (struct runtime_sample){record, space, unwinder};
    struct delivery *delivery = map_get(&runtimes->deliveries, record->tid);
    if (delivery && record->time_ns <= delivery->until_ns) {
        runtimes->sample.beside = cursor_over(delivery->bytes.at, delivery->bytes.count);
        delivery->bytes.count = 0;
    }
    return true;
}

enum unwind_status runtimes_step(struct runtimes *runtimes, struct unwind_frame *frame,
                                 struct unwind_entry *entry, uint64_t *slot) {
    enum unwind_status status = UNWIND_NO_RULE;
    vec_each (resident, &runtimes->residents->list)
        if (status == UNWIND_NO_RULE && resident->process && resident->runtime->step)
            status =
                resident->runtime->step(resident->process, &runtimes->sample, frame, entry, slot);
    return status;
}

void runtimes_merge(struct runtimes *runtimes, struct runtime_stack *stack) {
    stack->wants_haste = false;
    vec_each (resident, &runtimes->residents->list) {
        if (!resident->process || !resident->runtime->merge)
            continue;
        runtime_frame_list frames = stack->frames;
        stack->frames = runtimes->spare;
        stack->frames.count = 0;
        resident->runtime->merge(resident->process, &runtimes->sample, &frames, stack);
        runtimes->spare = frames;
    }
    runtimes->wants_haste |= stack->wants_haste;
}

bool runtimes_take_haste(struct runtimes *runtimes) {
    bool wanted = runtimes->wants_haste;
    runtimes->wants_haste = false;
    return wanted;
}

bool runtimes_describe(struct object *object, uint64_t elf_addr, bool exact,
                       struct unwind_table *table, struct unwind_site *site) {
    for (size_t i = 0; all[i]; i++)
        if (all[i]->describe && all[i]->describe(object, elf_addr, exact, table, site))
            return true;
    return false;
}
