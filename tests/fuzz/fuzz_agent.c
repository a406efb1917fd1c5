/* An agent's channel, as a program that has gone astray could leave it, through to heap events. */
#include "analysis/heap/heap_events.h"
#include "capture/agent/agent_feed.h"
#include "resolve/agents/heap_decoder.h"
#include "store/spool.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
    CELL_START_SIZE = offsetof(struct agent_cell, body) + sizeof(struct agent_allocation),
    FEW = 16,
};

struct rig {
    struct feed_sink sink;
    struct agent_decoder *decoder;
    struct resolver *resolver;
};

static void add(struct feed_sink *sink, struct perf_record *record, const void *bytes,
                size_t size) {
    struct rig *rig = (struct rig *)sink;
    struct agent_message message = {
        record->sample.period,
        record->pid,
        record->sample.raw,
        {.time_ns = record->time_ns,
         .thread = resolver_thread(rig->resolver, record->pid, record->tid, NULL)}};
    (void)bytes, (void)size;
    rig->decoder->message(rig->decoder, rig->resolver, &message);
    if (record->time_ns % FEW == 1)
        rig->decoder->ended(rig->decoder, rig->resolver, record->pid, record->time_ns);
}

static void scribble(struct agent_channel *channel, struct cursor *in) {
    channel->cell_pool = (struct agent_pool){.sent = cursor_u8(in)};
    channel->ticket_pool = (struct agent_pool){.sent = cursor_u8(in)};
    for (size_t i = 1; i < FEW; i++) {
        channel->cell_links[i] = cursor_u8(in) % FEW;
        channel->ticket_links[i] = cursor_u8(in) % i;
        struct cursor cell = cursor_split(in, MIN(in->left, CELL_START_SIZE), 1);
        memset(&channel->cells[i], 0, CELL_START_SIZE);
        if (cell.left)
            memcpy(&channel->cells[i], cell.at, cell.left);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static struct agent_channel channel;
    struct cursor in = cursor_over(bytes, size);
    struct dict *dict = dict_create();
    dict_add_origin(dict, (struct origin){.arch = ARCH_HOST, .heap_interval = 4096});
    struct spool *spool;
    struct drain_feed *feed;
    if (spool_create(dict, &spool) ||
        agent_feed_create(&(struct agent_feed_config){&channel}, &feed))
        abort();
    struct images *images = images_create(&(struct images_config){.dict = dict, .arch = ARCH_HOST});
    struct rig rig = {{add},
                      heap_decoder_create(4096),
                      resolver_create(&(struct resolver_config){
                          .dict = dict, .sink = spool_sink(spool), .images = images})};
    do {
        scribble(&channel, &in);
        feed->read(feed, &rig.sink, false);
    } while (in.left);

    struct source *source;
    if (resolver_flush(rig.resolver))
        abort();
    resolver_destroy(rig.resolver);
    images_destroy(images);
    rig.decoder->destroy(rig.decoder);
    agent_feed_destroy(feed);
    if (spool_into_source(spool, &source) || heap_events_add(&source) ||
        source->start(source, &(struct query){.kinds = KINDS_ALL, .to_ns = UINT64_MAX}))
        abort();
    for (const struct batch *batch; !source->next(source, &batch) && batch;)
        continue;
    source->destroy(source);
    spool_destroy(spool);
    return 0;
}
