#include "capture/probes/probe_events.h"

#include <inttypes.h>

#include "base/buffer.h"

enum slot_kind {
    SLOT_8,
    SLOT_16,
    SLOT_32,
    SLOT_64,
    SLOT_STRING,
    SLOT_KIND_COUNT,
};

static const struct {
    const char *type;
    uint32_t size; /* in the payload */
} slot_kinds[] = {{"u8", 1}, {"u16", 2}, {"u32", 4}, {"u64", 8}, {"string", 4}};

typedef VEC(struct fetch *) fetch_pointers;

struct layout {
    struct {
        uint32_t is_kernel_return, strings;
        uint32_t site; /* or SITE_IN_PAYLOAD */
    } key;
    uint32_t slots[SLOT_KIND_COUNT];
    u32_list sites;
};

typedef MAP(struct layout) layout_map;

static void layouts_free(layout_map *layouts) {
    vec_each (layout, layouts)
        vec_free(&layout->sites);
    map_free(layouts);
}

/* Memory is read at its exact size, as the next byte may not be mapped. */
static enum slot_kind slot_of(const struct fetch *fetch) {
    if (fetch->type == VALUE_STRING)
        return SLOT_STRING;
    return fetch->kind == FETCH_REGISTER ? SLOT_64 : (enum slot_kind)__builtin_ctz(fetch->size);
}

static void offer(struct fetch *fetch, enum slot_kind kind, fetch_pointers *ret) {
    if (fetch_is_by_kernel(fetch) && slot_of(fetch) == kind)
        vec_push(ret, fetch);
}

static void gather(struct probe_site *site, enum slot_kind kind, fetch_pointers *ret) {
    ret->count = 0;
    offer(&site->goroutine, kind, ret);
    offer(&site->stack_top, kind, ret);
    vec_each (action, &site->actions) {
        offer(&action->guard.fetch, kind, ret);
        offer(&action->return_address, kind, ret);
        vec_each (value, &action->values)
            offer(value, kind, ret);
    }
}

static void lay_out(struct probe_table *table, bool shares_events, layout_map *ret) {
    AUTO(vec_free) fetch_pointers fetches = {0};
    vec_each (site, &table->sites) {
        gather(site, SLOT_STRING, &fetches);
        uint32_t number = (uint32_t)(site - table->sites.at);
        struct layout *layout = map_put(ret, site->is_kernel_return, (uint32_t)fetches.count,
                                        shares_events ? SITE_IN_PAYLOAD : number);
        vec_push(&layout->sites, number);
        for (enum slot_kind kind = 0; kind < SLOT_KIND_COUNT; kind++) {
            gather(site, kind, &fetches);
            layout->slots[kind] = MAX(layout->slots[kind], (uint32_t)fetches.count);
        }
    }
}

/* The kernel packs arguments in the order given, without padding. */
static void spell_arguments(const struct layout *layout, struct probe_site *site,
                            struct buffer *out) {
    uint32_t offset = site->is_kernel_return ? RETURN_PROBE_SITE_OFFSET : PROBE_SITE_OFFSET;
    offset += layout->key.site == SITE_IN_PAYLOAD ? sizeof(uint32_t) : 0;
    AUTO(vec_free) fetch_pointers fetches = {0};
    for (enum slot_kind kind = 0; kind < SLOT_KIND_COUNT; kind++) {
        gather(site, kind, &fetches);
        for (uint32_t i = 0; i < layout->slots[kind]; i++, offset += slot_kinds[kind].size) {
            const char *source = "\\0";
            if (i < fetches.count) {
                source = fetches.at[i]->source;
                fetches.at[i]->offset = offset;
            }
            buffer_printf(out, kind == SLOT_STRING ? " at%u=+0(%s):%s" : " at%u=%s:%s", offset,
                          source, slot_kinds[kind].type);
        }
    }
}

static struct error *define_site(struct probe_plan *plan, const struct layout *layout,
                                 uint32_t number, struct tracefs *tracefs, const char *event) {
    struct probe_site *site = &plan->table.sites.at[number];
    const struct site_place *place = &plan->places.at[number];
    AUTO(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "/proc/self/fd/%d:0x%" PRIx64, place->key.file->fd,
                  place->key.file_offset);
    if (place->semaphore_offset)
        buffer_printf(&text, "(0x%" PRIx64 ")", place->semaphore_offset);
    if (layout->key.site == SITE_IN_PAYLOAD)
        buffer_printf(&text, " site=\\%u:u32", number);
    spell_arguments(layout, site, &text);
    return error_wrap(
        tracefs_add_uprobe(tracefs, event, site->is_kernel_return, buffer_string(&text)),
        "%s in %s", plan->table.probes.at[site->actions.at[0].probe].name,
        object_path(place->key.file->object));
}

static struct error *check_support(const struct probe_plan *plan, struct tracefs_support support) {
    if (!support.shares_events && plan->table.sites.count > LONE_SITE_LIMIT)
        return error_new("the probes need %zu breakpoints, and before Linux 5.4 the limit is %d: "
                         "narrow the patterns",
                         plan->table.sites.count, LONE_SITE_LIMIT);
    vec_each (place, &plan->places) {
        const struct probe_site *site = &plan->table.sites.at[map_index(&plan->places, place)];
        if (place->semaphore_offset && !support.has_semaphores)
            return error_new("%s fires only when its semaphore is set, which needs Linux 4.20: "
                             "leave it out",
                             plan->table.probes.at[site->actions.at[0].probe].name);
    }
    return NULL;
}

struct error *probe_events_define(struct probe_plan *plan, struct tracefs *tracefs,
                                  probe_event_list *ret) {
    AUTO(layouts_free) layout_map layouts = {0};
    struct tracefs_support support = tracefs_support(tracefs);
    TRY(check_support(plan, support));
    lay_out(&plan->table, support.shares_events, &layouts);
    vec_each (layout, &layouts) {
        AUTO_FREE char *event = xasprintf("sites%u", map_index(&layouts, layout));
        vec_each (number, &layout->sites)
            TRY(define_site(plan, layout, *number, tracefs, event));
        AUTO(tracefmt_deinit) struct trace_format format = {0};
        TRY(tracefs_format(tracefs, event, &format));
        vec_push(ret,
                 (struct probe_event){format.id, layout->key.is_kernel_return, layout->key.site});
    }
    return NULL;
}
