#include "agent/heap/sampler.h"

#include <link.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/heap/blocks.h"
#include "agent/mix.h"

/* A loop of malloc and free can ask for samples faster than they are worth taking. Once a thread
 * has used up its burst, a place that asks often and has freed its last sample has only a part of
 * its samples kept, and those weigh more. Places that ask seldom or hold on to memory lose none. */
enum {
    BURST_SAMPLES = 2048,
    WINDOW_NS = 100000000,
    THREAD_SAMPLES_PER_WINDOW = 200,
    PLACE_SAMPLES_PER_WINDOW = 64,
    BYTES_BETWEEN_LOOKS = 64 << 10, /* for a recorder, while there is none */
    PLACE_BITS = 6,
    FRACTION_BITS = 16,
    LN_2 = 45426, /* in those */
};

PER_THREAD struct sampler sampler;

static PER_THREAD struct {
    uint64_t random, window;
    uint32_t spent;
    struct place {
        uint32_t asked;  /* halved with each window */
        uint32_t ticket; /* and address of its last sample */
        const void *block;
    } places[1 << PLACE_BITS], *chosen;
    bool is_sending;
} own;

static struct {
    uintptr_t start, end;
    bool is_known;
} allocator;

static int find_allocator(struct dl_phdr_info *object, size_t size, void *function) {
    (void)size;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || (uintptr_t)function - start >= segment->p_memsz)
            continue;
        if ((uintptr_t)NEXT(getpagesize) - start >= segment->p_memsz) { /* not the C library */
            allocator.start = start;
            allocator.end = start + segment->p_memsz;
        }
        return 1;
    }
    return 0;
}

static void start(void) {
    if (__atomic_load_n(&allocator.is_known, __ATOMIC_ACQUIRE) || sampler.is_starting)
        return;
    KEEP_ERRNO;
    sampler.is_starting = true;
    bool is_connected = channel_get();
    if (is_connected)
        dl_iterate_phdr(find_allocator, NEXT(malloc));
    sampler.is_starting = false;
    __atomic_store_n(&allocator.is_known, is_connected, __ATOMIC_RELEASE);
}

bool sampler_is_allocator(const void *code) {
    start();
    return (uintptr_t)code >= allocator.start && (uintptr_t)code < allocator.end;
}

/* The C library's generators have a lock, or a state that the program can see. */
static uint32_t draw(void) {
    return (uint32_t)agent_mix(++own.random);
}

/* mean * -ln(uniform), in integers so as to leave the floating-point flags alone. Each squaring
 * gives one more bit of the logarithm. */
static uint64_t draw_distance(uint64_t mean) {
    uint32_t uniform = draw() | 1;
    uint64_t zeroes = (uint64_t)__builtin_clz(uniform), rest = uniform << zeroes, fraction = 0;
    for (int bit = 0; bit < FRACTION_BITS; bit++) {
        rest = rest * rest >> 31;
        fraction = fraction << 1 | rest >> 32;
        rest >>= rest >> 32;
    }
    uint64_t logarithm = (((zeroes + 1) << FRACTION_BITS) - fraction) * LN_2 >> FRACTION_BITS;
    return 1 + (mean * logarithm >> FRACTION_BITS);
}

static void pass_windows(void) {
    uint64_t window = channel_now_ns() / WINDOW_NS, passed = MIN(window - own.window, 31);
    own.window = window;
    own.spent -= MIN(own.spent, passed * THREAD_SAMPLES_PER_WINDOW);
    for (size_t place = 0; passed && place < 1 << PLACE_BITS; place++)
        own.places[place].asked >>= passed;
}

static uint32_t thin(size_t size, uint64_t interval, const void *caller) {
    pass_windows();
    uint64_t depth = (uintptr_t)__builtin_frame_address(0);
    uint64_t key =
        agent_mix(agent_mix((uintptr_t)caller + depth) + (uintptr_t)sampler.outer_caller);
    struct place *place = own.chosen = &own.places[key >> (64 - PLACE_BITS)];
    place->asked = blocks_holds(place->block, place->ticket) ? 0 : place->asked + 1;
    uint64_t thinning = place->asked / PLACE_SAMPLES_PER_WINDOW * interval / MAX(size, interval);
    if (own.spent < BURST_SAMPLES)
        own.spent++;
    else if (thinning > 1)
        return draw() % thinning ? 0 : (uint32_t)thinning;
    return 1;
}

uint32_t sampler_choose(size_t size, const void *caller) {
    sampler.was_asked = true;
    start();
    if (sampler.is_starting || own.is_sending)
        return 0;
    const struct agent_channel *channel = channel_get();
    if (!channel) {
        sampler.bytes_left = BYTES_BETWEEN_LOOKS;
        return 0;
    }
    uint64_t interval = channel->setting;
    if (interval <= 1)
        return !sampler_is_allocator(caller);
    if (!own.random) {
        own.random = agent_mix(channel_now_ns()) ^ (uintptr_t)&own;
        sampler.bytes_left = draw_distance(interval);
        if (sampler_passes(size))
            return 0;
    }
    sampler.bytes_left = draw_distance(interval);
    return sampler_is_allocator(caller) ? 0 : thin(size, interval, caller);
}

uint32_t sampler_send(size_t size, uint32_t thinning) {
    struct agent_allocation message = {size, channel_take_ticket(), thinning};
    if (!message.ticket)
        return 0;
    own.is_sending = true;
    bool is_sent =
        channel_send(AGENT_ALLOCATION, &message, sizeof message, CHANNEL_STACK | CHANNEL_WAIT);
    own.is_sending = false;
    if (!is_sent)
        channel_return_ticket(message.ticket);
    return is_sent ? message.ticket : 0;
}

void sampler_record(const void *block, size_t size, uint32_t thinning) {
    if (!block || !thinning || !blocks_can_add())
        return;
    blocks_release(block); /* if it is still there, it was freed in a way that we did not see */
    uint32_t ticket = sampler_send(size, thinning);
    if (ticket)
        blocks_add(block, ticket);
    if (own.chosen) {
        own.chosen->block = block;
        own.chosen->ticket = ticket;
    }
}
