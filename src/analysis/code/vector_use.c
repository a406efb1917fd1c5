#include "analysis/code/vector_use.h"

#include "analysis/code/arch.h"

typedef VEC(struct reading) reading_list;

/* A width that the processor chooses counts as the widest. */
static void widen(struct reading *widest, const struct reading *reading) {
    bool is_wider = widest->bits && (!reading->bits || reading->bits > widest->bits);
    if (!widest->isa || is_wider || (reading->bits == widest->bits && reading->isa_is_newer))
        *widest = *reading;
}

/* Follows addresses back to what computed them. The second pass does so across turns of the loop.
 */
static void trace_addresses(reading_list *readings) {
    uint32_t wanted = 0;
    for (size_t step = 2 * readings->count; step--;) {
        struct reading *reading = &readings->at[step % readings->count];
        if (reading->written & wanted) {
            reading->feeds_address = true;
            wanted = (wanted & ~reading->written) | reading->sources;
        }
        wanted |= reading->addressing;
    }
}

struct vector_use vector_use_of(enum arch arch, const instruction_list *instructions,
                                const u32_list *body) {
    const struct code_arch *ops = code_arch_of(arch);
    if (!ops->read)
        return (struct vector_use){0};
    AUTO(vec_free) reading_list readings = {0};
    uint32_t loaded = 0;
    vec_each (index, body) {
        vec_push(&readings, ops->read(&instructions->at[*index]));
        loaded |= vec_last(&readings)->work == WORK_LOAD ? vec_last(&readings)->written : 0;
    }
    trace_addresses(&readings);

    struct vector_use use = {0};
    struct reading computing = {0}, moving = {0};
    vec_each (reading, &readings) {
        bool is_integer = reading->work == WORK_INTEGER ||
                          (reading->work == WORK_STEP && reading->written & loaded);
        use.scalar_integer += is_integer && !reading->feeds_address;
        use.scalar_float += reading->work == WORK_FLOAT;
        use.vector += reading->work == WORK_VECTOR;
        use.uses_pointers |= !!(reading->addressing & ~ops->frame_registers);
        use.waits |= reading->work == WORK_WAIT;
        if (reading->work == WORK_VECTOR || reading->work == WORK_VECTOR_TRANSFER)
            widen(reading->work == WORK_VECTOR ? &computing : &moving, reading);
    }
    const struct reading *widest = vector_use_arithmetic(&use) ? &computing : &moving;
    use.isa = widest->isa;
    use.bits = widest->bits;
    return use;
}

char *vector_use_text(const struct vector_use *use) {
    return use->bits ? xasprintf("%s %u", use->isa, use->bits)
                     : xstrdup(use->isa                ? use->isa
                               : vector_use_spins(use) ? "spins"
                                                       : "scalar");
}
