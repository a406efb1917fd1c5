#include "resolve/hits/sightings.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "model/python.h"
#include "object/demangle.h"
#include "object/variables.h"
#include "perfabi/sighting.h"
#include "resolve/tasks/space.h"

enum {
    LARGEST_LOCK = 56, /* a variable of this size is one lock, whichever of its words is awaited */
    FUTEX_FRAMES = 5,  /* from the system call to the function that the program called */
    LOCK_NAMES_KEPT = 1 << 16,
};

void sightings_deinit(struct sightings *sightings) {
    map_free(&sightings->locks);
}

/* A file's data follows its code. */
static const struct mapping *code_below(const struct space *space, uint64_t runtime_addr) {
    const struct mapping *found = NULL;
    for (const struct mapping *next = space_next(space, 0); next && next->start <= runtime_addr;
         next = space_next(space, next->end))
        if (next->image && mapped_image_object(next->image))
            found = next;
    return found;
}

static string_id name_variable(struct dict *dict, struct object *object, uint64_t elf_addr) {
    struct variable variable;
    if (!variables_at(object, elf_addr, &variable))
        return 0;
    AUTO_FREE char *demangled = demangle(variable.raw_name);
    const char *name = demangled ? demangled : variable.raw_name;
    if (variable.size <= LARGEST_LOCK || elf_addr == variable.start)
        return dict_add_string(dict, name);
    AUTO_FREE char *member = xasprintf("%s+%#" PRIx64, name, elf_addr - variable.start);
    return dict_add_string(dict, member);
}

static void name_lock(struct sightings *sightings, struct resolver *resolver, int32_t pid,
                      struct sighting *sighting) {
    struct dict *dict = resolver_dict(resolver);
    snprintf(sighting->object, sizeof sighting->object, "%#" PRIx64, sighting->address);
    const struct mapping *code = code_below(resolver_space(resolver, pid), sighting->address);
    if (!code)
        return;
    if (sightings->locks.count == LOCK_NAMES_KEPT)
        map_clear(&sightings->locks);
    struct lock_name *lock =
        map_put(&sightings->locks, sighting->address - code->bias, mapped_image_id(code->image));
    if (!lock->is_looked_up)
        lock->name = name_variable(dict, mapped_image_object(code->image), lock->key.elf_addr);
    lock->is_looked_up = true;
    if (lock->name)
        snprintf(sighting->object, sizeof sighting->object, "%s", dict_text(dict, lock->name));
}

static bool waits_on_condition(const struct dict *dict, stack_id stack) {
    for (int depth = 0; stack && depth < FUTEX_FRAMES;
         depth++, stack = dict_stack_parent(dict, stack))
        if (strstr(dict_symbol_name(dict, dict_stack_symbol(dict, stack)), "pthread_cond_"))
            return true;
    return false;
}

static void warn_of_refusal(struct dict *dict, string_id name) {
    bool is_yama = file_number("/proc/sys/kernel/yama/ptrace_scope", 0) > 0;
    dict_warn(dict,
              "the blocking stacks of %s are unknown, as only a user who could attach a debugger "
              "may read them. %s",
              dict_text(dict, name),
              is_yama ? "Start the program under sonde, record as root, or run: sudo sysctl "
                        "kernel.yama.ptrace_scope=0"
                      : "Record as root, or with CAP_SYS_PTRACE");
}

void sightings_add(struct sightings *sightings, struct resolver *resolver,
                   const struct perf_record *record, const struct record *base) {
    static const enum awaited kinds[] = {[SIGHTED_FUTEX] = AWAITS_FUTEX,
                                         [SIGHTED_MUTEX] = AWAITS_MUTEX,
                                         [SIGHTED_THREAD] = AWAITS_THREAD,
                                         [SIGHTED_CHILD] = AWAITS_CHILD};
    struct sighting sighting;
    memcpy(&sighting, record->sample.raw.at, sizeof sighting);
    if (sighting.kind == SIGHTED_REFUSED && !sightings->has_warned) {
        struct dict *dict = resolver_dict(resolver);
        warn_of_refusal(dict, dict_thread_process(dict, base->thread)->name);
        sightings->has_warned = true;
    }
    /* The waiters on a condition variable of glibc's take turns on the two halves of one word. */
    if (sighting.kind == SIGHTED_FUTEX && waits_on_condition(resolver_dict(resolver), base->stack))
        sighting.address -= sighting.address % sizeof(uint64_t);
    if (sighting.kind == SIGHTED_FUTEX || sighting.kind == SIGHTED_MUTEX) {
        if (python_waits_for_gil(resolver_dict(resolver), base->stack))
            snprintf(sighting.object, sizeof sighting.object, "GIL");
        else
            name_lock(sightings, resolver, record->pid, &sighting);
    }
    struct record blocked = *base;
    struct batch *batch = resolver_batch(resolver);
    blocked.kind = RECORD_BLOCKED;
    blocked.holder = sighting.holder ? resolver_thread(resolver, -1, sighting.holder, NULL) : 0;
    blocked.first_value = (uint32_t)batch->values.count;
    batch_add_text(batch, sighting.call, sizeof sighting.call);
    batch_add_text(batch, sighting.object, sizeof sighting.object);
    vec_push(&batch->values, kinds[sighting.kind]);
    vec_push(&batch->values, sighting.has_timeout);
    vec_push(&batch->values, sighting.period_ns / 1000);
    vec_push(&batch->records, blocked);
}
