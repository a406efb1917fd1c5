/* The MPI agent's messages and counters, as a program that has gone astray could leave them,
 * through to the view of MPI calls. */
#include "analysis/views/view.h"
#include "resolve/agents/mpi_decoder.h"
#include "store/spool.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
    PIDS = 3,
    CHANGED_COUNTERS = 256,
};

enum step {
    STEP_MESSAGE,
    STEP_COUNT,
    STEP_POLL,
    STEP_END,
    STEP_KINDS,
};

static uint64_t counters[AGENT_COUNTERS];

static void take_step(struct agent_decoder *decoder, struct resolver *resolver, struct cursor *in,
                      uint64_t time_ns) {
    unsigned choice = cursor_u8(in);
    int32_t pid = (int32_t)(1 + choice / STEP_KINDS % PIDS);
    uint8_t operand = cursor_u8(in);
    if (choice % STEP_KINDS == STEP_MESSAGE) {
        size_t length = cursor_u8(in);
        struct agent_message message = {
            operand, pid, cursor_split(in, MIN(length, in->left), 1),
            .base = {.time_ns = time_ns, .thread = resolver_thread(resolver, pid, pid, NULL)}};
        decoder->message(decoder, resolver, &message);
    } else if (choice % STEP_KINDS == STEP_COUNT) {
        counters[operand] = cursor_varint(in);
    } else if (choice % STEP_KINDS == STEP_POLL) {
        decoder->poll(decoder, resolver, time_ns);
    } else {
        decoder->ended(decoder, resolver, pid, time_ns);
    }
}

static void decode(struct cursor in, struct dict *dict, struct sink *sink) {
    struct images *images = images_create(&(struct images_config){.dict = dict, .arch = ARCH_HOST});
    struct resolver *resolver =
        resolver_create(&(struct resolver_config){.dict = dict, .sink = sink, .images = images});
    struct agent_decoder *decoder = mpi_decoder_create();
    decoder->counters = memset(counters, 0, CHANGED_COUNTERS * sizeof *counters);
    for (uint64_t time_ns = 1; in.left; time_ns++)
        take_step(decoder, resolver, &in, time_ns);
    if (resolver_flush(resolver))
        abort();
    decoder->destroy(decoder);
    resolver_destroy(resolver);
    images_destroy(images);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct dict *dict = dict_create();
    dict_add_origin(dict, (struct origin){.arch = ARCH_HOST, .flags = ORIGIN_MPI_CALLS});
    struct spool *spool;
    if (spool_create(dict, &spool))
        abort();
    decode(cursor_over(bytes, size), dict, spool_sink(spool));

    const struct view *view;
    struct source *source;
    struct run *run;
    struct report *report;
    struct filter everything = {0};
    if (view_find("mpi", &view) || spool_into_source(spool, &source) ||
        run_create(source, "input", &everything, &run) ||
        view_build(view, &run, 1, &(struct view_options){0}, &report))
        abort();
    report_destroy(report);
    run_destroy(run);
    spool_destroy(spool);
    return 0;
}
