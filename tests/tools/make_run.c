/* make_run [--counters] PATH RANKS SAMPLES [JOB]: writes a made-up run with the real writer, as a
 * folder of rank files or, if RANKS is 0, as one recording. Each file has SAMPLES samples of 1 ms
 * in four threads. All ranks run one program, whose stacks are 8 to 30 frames deep and have a long
 * tail. With --counters the samples are of three hardware events in turn, which were multiplexed.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "store/writer.h"

enum {
    THREADS = 4,
    RANKS_PER_NODE = 64,
    FUNCTIONS = 2000,
    CALL_PATHS = 1000,
    LEAVES_PER_PATH = 64,
    SAMPLES_PER_FLUSH = 4096,
};

static const char *const images[] = {"/usr/bin/app", "/usr/bin/app", "/usr/lib/libmpi.so.40",
                                     "/usr/lib/libopenblas.so.0"};

static bool has_counters;

static void add_events(struct dict *dict) {
    static const struct {
        const char *name;
        uint64_t running_ms; /* of each second */
    } counters[] = {{"cycles", 500}, {"instructions", 250}, {"cache-misses", 250}};
    if (!has_counters) {
        event_id event = dict_add_event(dict, "cpu-clock");
        dict->events.at[event].flags = EVENT_NANOSECONDS;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        event_id event = dict_add_event(dict, counters[i].name);
        dict->events.at[event].enabled_ns = NS_PER_S;
        dict->events.at[event].running_ns = counters[i].running_ms * NS_PER_MS;
    }
}

static uint64_t mix(uint64_t value) {
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
    return (value ^ value >> 32) * 0xd6e8feb86659fd93 >> 16;
}

/* Below `limit`, and far more often small than large. */
static uint32_t skewed(uint64_t *serial, uint32_t limit) {
    double unit = (double)(mix(++*serial) % 65536) / 65536, square = unit * unit;
    return (uint32_t)(square * square * square * limit);
}

static stack_id push(struct dict *dict, stack_id stack, uint64_t choice, uint64_t offset,
                     bool is_leaf) {
    uint64_t function = mix(choice + 1) % FUNCTIONS, start = 0x1000 * (function + 1);
    const char *path = images[is_leaf ? function % COUNT_OF(images) : 0];
    image_id image = dict_add_image(dict, path, NULL, image_kind_from_path(path));
    AUTO_FREE char *name = xasprintf("function_%" PRIu64, function);
    symbol_id symbol = dict_add_symbol(dict, image, name, start, 0x1000, SYMBOL_NAMED);
    return dict_add_stack(dict, stack,
                          dict_add_frame(dict, symbol, start + offset, is_leaf ? 0 : FRAME_RETURN));
}

/* Paths form a tree: each goes on from an earlier one. */
static stack_id call_path(struct dict *dict, stack_id *known, uint32_t path) {
    if (known[path])
        return known[path];
    stack_id stack = path ? call_path(dict, known, path / 3) : 0;
    for (uint64_t depth = 0; depth < (path ? 3 : 7); depth++)
        stack = push(dict, stack, path * UINT64_C(8) + depth, 0x800, false);
    return known[path] = stack;
}

static struct dict *describe(int32_t rank, uint32_t rank_count, uint64_t samples, const char *job) {
    struct dict *dict = dict_create();
    uint32_t node = (uint32_t)MAX(rank, 0) / RANKS_PER_NODE;
    AUTO_FREE char *host = xasprintf("node%u", node);
    uint64_t start_ns = (node + 1) * NS_PER_S;
    string_id name = dict_add_string(dict, "app");
    dict_add_origin(dict, (struct origin){.command = name,
                                          .job = dict_add_string(dict, job),
                                          .host = dict_add_string(dict, host),
                                          .boot_id = dict_add_string(dict, host),
                                          .stacks = STACKS_FULL,
                                          .flags = ORIGIN_COMPLETE,
                                          .rank = rank,
                                          .rank_count = rank_count,
                                          .start_ns = start_ns,
                                          .end_ns = start_ns + (samples / THREADS + 1) * NS_PER_MS,
                                          .start_realtime_ns = 1700000000 * NS_PER_S});
    add_events(dict);
    dict->counters[COUNTER_STACKS_WHOLE] = samples;
    int32_t pid = 1000 + rank * THREADS;
    process_id process =
        dict_add_process(dict, (struct process){.pid = pid, .rank = rank, .name = name});
    for (int32_t i = 0; i < THREADS; i++)
        dict_add_thread(dict, (struct thread){.process = process, .tid = pid + i, .name = name});
    return dict;
}

static struct error *write_samples(struct store_writer *writer, struct dict *dict,
                                   uint64_t samples) {
    AUTO_FREE stack_id *paths = xcalloc(CALL_PATHS, sizeof *paths);
    AUTO_FREE stack_id *leaves = xcalloc(CALL_PATHS, LEAVES_PER_PATH * sizeof *leaves);
    AUTO(batch_deinit) struct batch batch = {0};
    const struct origin *origin = &dict->origins.at[0];
    uint64_t serial = (uint64_t)origin->rank << 40;
    for (uint64_t i = 0; i < samples; i++) {
        uint32_t path = skewed(&serial, CALL_PATHS), leaf = skewed(&serial, LEAVES_PER_PATH);
        stack_id *stack = &leaves[path * LEAVES_PER_PATH + leaf];
        if (!*stack)
            *stack = push(dict, call_path(dict, paths, path), path, leaf, true);
        uint64_t time_ns = origin->start_ns + i * (NS_PER_MS / THREADS) + mix(++serial) % 4000;
        vec_push(&batch.records, (struct record){.time_ns = time_ns,
                                                 .weight = NS_PER_MS,
                                                 .event = i % dict->events.count,
                                                 .thread = 1 + i % THREADS,
                                                 .comm = origin->command,
                                                 .stack = *stack,
                                                 .cpu = i % THREADS,
                                                 .count = 1});
        if (batch.records.count < SAMPLES_PER_FLUSH && i + 1 < samples)
            continue;
        TRY(store_writer_sink(writer)->add(store_writer_sink(writer), &batch));
        TRY(store_writer_flush(writer));
        batch_clear(&batch);
    }
    return store_writer_finish(writer);
}

/* Takes `dict`. */
static struct error *write_file(const char *path, struct dict *dict, uint64_t samples) {
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    struct store_writer *writer = NULL;
    struct error *error =
        fd < 0 ? error_errno("cannot create %s", path) : store_writer_create(fd, dict, &writer);
    error = error ? error : write_samples(writer, dict, samples);
    store_writer_destroy(writer);
    dict_destroy(dict);
    return error;
}

static struct error *write_run(const char *path, uint32_t ranks, uint64_t samples,
                               const char *job) {
    if (!ranks)
        return write_file(path, describe(NO_RANK, 0, samples, ""), samples);
    mkdir(path, 0700);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        AUTO_FREE char *file = xasprintf("%s/rank-%u.sonde", path, rank);
        TRY(write_file(file, describe((int32_t)rank, ranks, samples, job), samples));
    }
    return NULL;
}

int main(int argc, char **argv) {
    has_counters = argc > 1 && !strcmp(argv[1], "--counters");
    argc -= has_counters;
    argv += has_counters;
    uint64_t ranks, samples;
    struct error *error =
        argc < 4 || !text_to_u64(argv[2], &ranks) || !text_to_u64(argv[3], &samples)
            ? error_new("usage: make_run [--counters] PATH RANKS SAMPLES [JOB]")
            : write_run(argv[1], (uint32_t)ranks, samples, argc > 4 ? argv[4] : "job");
    if (!error)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", error->message);
    error_destroy(error);
    return EXIT_FAILURE;
}
