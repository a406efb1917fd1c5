/* Writes a recording of a binary that never ran, so that code for any processor can be analysed.
 *
 *     sample_code BINARY OUT STEP [CPU_ID VECTOR_BITS [CYCLES]]
 *
 * Each named function gets a sample at its start, and one every STEP bytes after it. With CYCLES,
 * each of those is many samples of two counters, which count that many cycles an instruction. */
#include <fcntl.h>
#include <stdio.h>

#include "base/text.h"
#include "resolve/names/naming.h"
#include "store/writer.h"

static void add_samples(struct dict *dict, image_id image, struct object *object, uint64_t step,
                        struct batch *batch) {
    process_id process = dict_add_process(dict, (struct process){.pid = 1, .rank = NO_RANK});
    thread_id thread = dict_add_thread(dict, (struct thread){.process = process, .tid = 1});
    struct functions *functions = functions_create(object);
    vec_each (function, functions_symbols(functions)) {
        for (uint64_t addr = function->start; function_covers(function, addr); addr += step) {
            symbol_id symbol = naming_symbol(dict, image, object, functions, addr, 0);
            stack_id stack = dict_add_stack(dict, 0, dict_add_frame(dict, symbol, addr, 0));
            vec_push(&batch->records,
                     (struct record){.weight = 1000, .thread = thread, .stack = stack, .count = 1});
        }
    }
    functions_destroy(functions);
}

static void turn_into_counters(struct dict *dict, uint64_t cycles, struct batch *batch) {
    const size_t count = batch->records.count, repeats = 50;
    event_id events[] = {dict_add_event(dict, "cycles"), dict_add_event(dict, "instructions")};
    for (size_t i = 0; i < 2 * repeats * count; i++) {
        struct record record = batch->records.at[i / 2 % count];
        record.event = events[i % 2];
        record.weight *= i % 2 ? 1 : cycles;
        vec_push(&batch->records, record);
    }
}

static struct error *write_recording(const char *path, const struct dict *dict,
                                     const struct batch *batch) {
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (fd < 0)
        return error_errno("cannot create %s", path);
    struct store_writer *writer;
    TRY(store_writer_create(fd, dict, &writer));
    struct error *error = store_writer_sink(writer)->add(store_writer_sink(writer), batch);
    error = error ? error : store_writer_finish(writer);
    store_writer_destroy(writer);
    return error;
}

int main(int argc, char **argv) {
    uint64_t step;
    struct object *object =
        argc >= 4 && text_to_u64(argv[3], &step) && step ? object_try(argv[1], NULL) : NULL;
    if (!object)
        return EXIT_FAILURE;
    struct dict *dict = dict_create();
    dict_add_origin(dict, (struct origin){.arch = object_arch(object),
                                          .flags = ORIGIN_COMPLETE | ORIGIN_UNTIMED,
                                          .rank = NO_RANK});
    if (argc >= 6) {
        dict->origins.at[0].cpu_id = dict_add_string(dict, argv[4]);
        dict->origins.at[0].vector_bits = (uint32_t)strtoul(argv[5], NULL, 10);
    }
    event_id event = dict_add_event(dict, "cpu-clock");
    dict->events.at[event].flags = EVENT_NANOSECONDS;
    AUTO(batch_deinit) struct batch batch = {0};
    add_samples(dict, dict_add_image(dict, argv[1], object_build_id(object), IMAGE_PROGRAM), object,
                step, &batch);
    if (argc >= 7)
        turn_into_counters(dict, strtoul(argv[6], NULL, 10), &batch);
    struct error *error = write_recording(argv[2], dict, &batch);
    int status = error ? EXIT_FAILURE : EXIT_SUCCESS;
    if (error)
        (void)fprintf(stderr, "%s\n", error->message);
    error_destroy(error);
    dict_destroy(dict);
    object_destroy(object);
    return status;
}
