#include "resolve/agents/heap_decoder.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"

/* A thinned sample comes from a place that frees its blocks at once, so the many that it stands for
 * were never live together, and their weight would make a false peak. Only one that grows this old
 * stands for them as live memory too. */
static const uint64_t maturity_ns = 100 * NS_PER_MS;
static const double heaviest_block = 0x1p56;

struct block {
    int32_t pid; /* 0 while the ticket is not in use */
    thread_id thread;
    uint32_t previous, next; /* among those of its process */
    uint64_t time_ns, live_bytes;
};

struct young_block {
    uint32_t ticket;
    uint64_t time_ns, weight;
};

struct heap_decoder {
    struct agent_decoder decoder;
    uint64_t interval;
    VEC(struct block) blocks; /* by ticket */
    MAP(struct owner {
        int32_t key;
        uint32_t first;
    }) owners;
    VEC(struct young_block) young; /* by age, from `matured` on */
    size_t matured;
};

static void set_live_bytes(struct heap_decoder *heap, struct resolver *resolver, uint32_t ticket,
                           uint64_t bytes, enum heap_change why, uint64_t time_ns) {
    struct block *block = &heap->blocks.at[ticket];
    block->live_bytes = bytes;
    agent_emit(resolver,
               (struct record){.kind = RECORD_HEAP_CHANGE,
                               .time_ns = time_ns,
                               .thread = block->thread,
                               .comm = resolver_dict(resolver)->threads.at[block->thread].name,
                               .cpu = NO_CPU,
                               .subject = why},
               (uint64_t[]){[HEAP_BLOCK] = ticket, [HEAP_LIVE_BYTES] = bytes});
}

static struct block *live_block(const struct heap_decoder *heap, uint32_t ticket) {
    return ticket < heap->blocks.count && heap->blocks.at[ticket].pid ? &heap->blocks.at[ticket]
                                                                      : NULL;
}

static void end_block(struct heap_decoder *heap, struct resolver *resolver, uint32_t ticket,
                      enum heap_change why, uint64_t time_ns) {
    struct block *block = live_block(heap, ticket);
    if (!block)
        return;
    set_live_bytes(heap, resolver, ticket, 0, why, time_ns);
    heap->blocks.at[block->next].previous = block->previous;
    *(block->previous ? &heap->blocks.at[block->previous].next
                      : &map_put(&heap->owners, block->pid)->first) = block->next;
    block->pid = 0;
}

/* The block belongs to whoever called `new`, which in the standard library calls malloc. */
static stack_id without_operator_new(const struct dict *dict, stack_id stack) {
    while (dict_stack_parent(dict, stack) &&
           MATCHES(dict_text(dict, dict->symbols.at[dict_stack_symbol(dict, stack)].key.raw_name),
                   "_Zn[wa]m", "_Zn[wa]m[RS]*_t"))
        stack = dict_stack_parent(dict, stack);
    return stack;
}

static void add_block(struct heap_decoder *heap, struct resolver *resolver,
                      const struct agent_message *message, struct agent_allocation allocation) {
    uint32_t ticket = allocation.ticket;
    if (!ticket || ticket >= AGENT_TICKETS)
        return;
    struct record record = message->base;
    double size = (double)allocation.size;
    bool is_certain = !allocation.thinning || heap->interval <= 1 || !allocation.size;
    double stands_for = is_certain ? size : size / -expm1(-size / (double)heap->interval);
    uint64_t live_bytes = (uint64_t)round(MIN(stands_for, heaviest_block));
    uint64_t weight =
        (uint64_t)round(MIN(stands_for * MAX(allocation.thinning, 1), heaviest_block));

    end_block(heap, resolver, ticket, HEAP_RESIZED, record.time_ns);
    vec_extend(&heap->blocks, ticket + 1);
    struct owner *owner = map_put(&heap->owners, message->pid);
    heap->blocks.at[ticket] =
        (struct block){message->pid, record.thread, 0, owner->first, record.time_ns, live_bytes};
    heap->blocks.at[owner->first].previous = ticket;
    owner->first = ticket;
    if (weight > live_bytes)
        vec_push(&heap->young, (struct young_block){ticket, record.time_ns, weight});
    record.kind = RECORD_HEAP_BLOCK;
    record.stack = without_operator_new(resolver_dict(resolver), record.stack);
    agent_emit(resolver, record,
               (uint64_t[]){[HEAP_BLOCK] = ticket,
                            [HEAP_LIVE_BYTES] = live_bytes,
                            [HEAP_ALLOCATED_BYTES] = weight,
                            [HEAP_SIZE] = MIN(allocation.size, live_bytes)});
}

static void mature_blocks(struct heap_decoder *heap, struct resolver *resolver, uint64_t now_ns) {
    for (; heap->matured < heap->young.count; heap->matured++) {
        struct young_block young = heap->young.at[heap->matured];
        const struct block *block = live_block(heap, young.ticket);
        if (!block || block->time_ns != young.time_ns)
            continue;
        if (now_ns - young.time_ns < maturity_ns)
            return;
        set_live_bytes(heap, resolver, young.ticket, young.weight, HEAP_RESIZED, now_ns);
    }
    heap->matured = heap->young.count = 0;
}

static struct agent_allocation read_allocation(struct cursor *payload) {
    struct agent_allocation allocation = {.size = cursor_u64(payload)};
    allocation.ticket = cursor_u32(payload);
    allocation.thinning = cursor_u32(payload);
    return allocation;
}

static void add_message(struct agent_decoder *decoder, struct resolver *resolver,
                        const struct agent_message *message) {
    struct heap_decoder *heap = (struct heap_decoder *)decoder;
    struct cursor payload = message->payload;
    struct record record = message->base;
    mature_blocks(heap, resolver, record.time_ns);
    if (message->kind == AGENT_TICKET) {
        end_block(heap, resolver, cursor_u32(&payload), HEAP_RESIZED, record.time_ns);
    } else if (message->kind == AGENT_ALLOCATION) {
        add_block(heap, resolver, message, read_allocation(&payload));
    } else if (message->kind == AGENT_SHRINKING) {
        struct agent_allocation part = read_allocation(&payload);
        const struct block *block = live_block(heap, part.ticket);
        if (block && part.size < block->live_bytes)
            set_live_bytes(heap, resolver, part.ticket, block->live_bytes - part.size, HEAP_RESIZED,
                           record.time_ns);
    } else if (message->kind == AGENT_RESIDENT) {
        record.kind = RECORD_RESIDENT;
        agent_emit(resolver, record, (uint64_t[]){cursor_u64(&payload)});
    }
}

static void end_process(struct agent_decoder *decoder, struct resolver *resolver, int32_t pid,
                        uint64_t time_ns) {
    struct heap_decoder *heap = (struct heap_decoder *)decoder;
    for (const struct owner *owner; (owner = map_get(&heap->owners, pid)) && owner->first;) {
        vec_push(&decoder->void_tickets, owner->first);
        end_block(heap, resolver, owner->first, HEAP_LEFT, time_ns);
    }
}

static void destroy(struct agent_decoder *decoder) {
    struct heap_decoder *heap = (struct heap_decoder *)decoder;
    vec_free(&decoder->void_tickets);
    vec_free(&heap->blocks);
    map_free(&heap->owners);
    vec_free(&heap->young);
    free(heap);
}

struct agent_decoder *heap_decoder_create(uint64_t interval) {
    struct heap_decoder *heap = xcalloc(1, sizeof *heap);
    *heap = (struct heap_decoder){{add_message, end_process, .destroy = destroy}, interval};
    return &heap->decoder;
}
