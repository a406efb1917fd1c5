#include "perfabi/probe_site.h"

#include "base/buffer.h"
#include "perfabi/arch.h"

void probe_action_deinit(struct probe_action *action) {
    vec_free(&action->values);
}

void probe_table_deinit(struct probe_table *table) {
    vec_each (site, &table->sites) {
        vec_each (action, &site->actions)
            probe_action_deinit(action);
        vec_free(&site->actions);
    }
    vec_free(&table->sites);
    vec_free(&table->probes);
}

static uint64_t read_at(struct cursor payload, uint32_t offset, size_t size) {
    cursor_bytes(&payload, offset);
    return cursor_uint(&payload, size);
}

static uint64_t float_to_double(uint32_t bits) {
    float narrow;
    memcpy(&narrow, &bits, sizeof narrow);
    double wide = narrow;
    uint64_t result;
    memcpy(&result, &wide, sizeof result);
    return result;
}

uint64_t fetch_number(const struct fetch *fetch, struct cursor payload) {
    uint64_t bits = fetch->constant;
    if (fetch_is_by_kernel(fetch))
        bits = read_at(payload, fetch->offset + fetch->shift / 8, fetch->size);
    if (fetch->type == VALUE_REAL && fetch->size == 4)
        return float_to_double((uint32_t)bits);
    unsigned spare_bits = 64 - 8 * fetch->size;
    bits <<= spare_bits;
    return fetch->type == VALUE_SIGNED ? (uint64_t)((int64_t)bits >> spare_bits)
                                       : bits >> spare_bits;
}

struct cursor fetch_string(const struct fetch *fetch, struct cursor payload) {
    uint64_t location = read_at(payload, fetch->offset, 4);
    cursor_bytes(&payload, location & 0xffff);
    return cursor_split(&payload, location >> 16, 1);
}

static bool is_inside(const struct guard *guard, uint64_t elf_addr) {
    for (size_t i = 0; i < COUNT_OF(guard->inside); i++)
        if (elf_addr >= guard->inside[i].start && elf_addr < guard->inside[i].end)
            return true;
    return false;
}

bool guard_holds(const struct guard *guard, const struct probe_site *site, struct cursor payload) {
    if (guard->kind == GUARD_ALWAYS)
        return true;
    uint64_t value = fetch_number(&guard->fetch, payload);
    switch (guard->kind) {
    case GUARD_FLAGS:
        return perf_arch_of(guard->arch)->condition_holds(guard->operand, value);
    case GUARD_ZERO:
        return !(value & guard->operand);
    case GUARD_NOT_ZERO:
        return value & guard->operand;
    default:
        return !is_inside(guard,
                          value - read_at(payload, PROBE_ADDRESS_OFFSET, 8) + site->elf_addr);
    }
}

char *probe_name_list(const text_list *names) {
    const size_t shown = MIN(names->count, 12);
    struct buffer list = {0};
    for (size_t i = 0; i < shown; i++)
        buffer_printf(&list, "%s%s", i ? ", " : "", names->at[i]);
    if (names->count > shown)
        buffer_printf(&list, " and %zu more", names->count - shown);
    return buffer_string(&list);
}
