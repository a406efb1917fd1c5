#include "analysis/spans/open_spans.h"

enum {
    SPARE_KEYS = 4096,
};

void open_spans_deinit(struct open_spans *open) {
    vec_free(&open->slots);
    vec_free(&open->free_slots);
    map_free(&open->keys);
}

void open_spans_link(struct open_spans *open, enum span_chain which, struct chain *chain,
                     span_slot slot) {
    struct open_span *slots = open->slots.at;
    slots[slot].links[which].older = chain->newest;
    slots[slot].links[which].linked = true;
    *(chain->newest ? &slots[chain->newest].links[which].newer : &chain->oldest) = slot;
    chain->newest = slot;
    chain->length++;
}

void open_spans_unlink(struct open_spans *open, enum span_chain which, struct chain *chain,
                       span_slot slot) {
    struct open_span *slots = open->slots.at;
    if (!slots[slot].links[which].linked)
        return;
    span_slot older = slots[slot].links[which].older, newer = slots[slot].links[which].newer;
    *(older ? &slots[older].links[which].newer : &chain->oldest) = newer;
    *(newer ? &slots[newer].links[which].older : &chain->newest) = older;
    slots[slot].links[which].linked = false;
    chain->length--;
}

/* A map cannot drop entries, so it is rebuilt once most of its keys have no span. */
static void forget_unused_keys(struct open_spans *open) {
    if (open->keys.count < 2 * open->slots.count + SPARE_KEYS)
        return;
    typeof(open->keys) used = {0};
    vec_each (entry, &open->keys)
        if (entry->chain.length)
            map_put(&used, entry->key)->chain = entry->chain;
    map_free(&open->keys);
    open->keys = used;
}

span_slot open_spans_add(struct open_spans *open, struct span_key key) {
    forget_unused_keys(open);
    span_slot slot = open->free_slots.count ? open->free_slots.at[--open->free_slots.count]
                                            : (span_slot)MAX(open->slots.count, 1);
    vec_extend(&open->slots, slot + 1);
    open->slots.at[slot] = (struct open_span){.key = key};
    open_spans_link(open, CHAIN_KEY, &map_put(&open->keys, key)->chain, slot);
    return slot;
}

span_slot open_spans_find(const struct open_spans *open, struct span_key key) {
    const struct key_chain *entry = map_get(&open->keys, key);
    return entry ? entry->chain.newest : 0;
}

void open_spans_hide(struct open_spans *open, span_slot slot) {
    const struct open_span *span = &open->slots.at[slot];
    if (span->links[CHAIN_KEY].linked)
        open_spans_unlink(open, CHAIN_KEY, &map_put(&open->keys, span->key)->chain, slot);
}

void open_spans_remove(struct open_spans *open, span_slot slot) {
    open_spans_hide(open, slot);
    vec_push(&open->free_slots, slot);
}
