#include "support/random_run.h"

#include <inttypes.h>

#include "support/check.h"

static uint32_t below(struct random_run *run, size_t limit) {
    return (uint32_t)(random_next(&run->seed) % limit);
}

static string_id some_text(struct random_run *run, const char *prefix, size_t variety) {
    AUTO_FREE char *text = xasprintf("%s%u", prefix, below(run, variety));
    return dict_add_string(run->dict, text);
}

struct random_run random_run_create(uint64_t seed, int32_t rank) {
    struct random_run run = {.seed = seed, .time_ns = 5000000, .dict = dict_create()};
    struct dict *dict = run.dict;
    dict_add_origin(dict, (struct origin){.host = some_text(&run, "node", 4),
                                          .job = dict_add_string(dict, "job"),
                                          .arch = ARCH_AARCH64,
                                          .rank = rank,
                                          .start_ns = run.time_ns});
    dict_add_event(dict, "cycles");
    dict_add_event(dict, "cache-misses");
    const struct field fields[] = {{dict_add_string(dict, "size"), FIELD_SIGNED},
                                   {dict_add_string(dict, "path"), FIELD_STRING}};
    dict_add_point(dict, "app", "open", POINT_START, fields, COUNT_OF(fields));
    return run;
}

void random_run_deinit(struct random_run *run) {
    dict_destroy(run->dict);
    batch_deinit(&run->batch);
}

static symbol_id some_symbol(struct random_run *run) {
    struct dict *dict = run->dict;
    const char *path = dict_text(dict, some_text(run, "/lib/libx.so.", 3));
    uint64_t start = 0x1000 + below(run, 40) * UINT64_C(0x100);
    AUTO_FREE char *name = xasprintf("f%" PRIx64, start);
    return dict_add_symbol(dict, dict_add_image(dict, path, NULL, IMAGE_LIBRARY), name, start,
                           0x100, SYMBOL_NAMED);
}

static stack_id some_stack(struct random_run *run) {
    struct dict *dict = run->dict;
    stack_id stack = below(run, dict->stacks.count);
    for (uint32_t depth = below(run, 3); depth; depth--) {
        symbol_id symbol = some_symbol(run);
        uint64_t addr = dict->symbols.at[symbol].key.start + below(run, 2);
        stack = dict_add_stack(dict, stack, dict_add_frame(dict, symbol, addr, FRAME_RETURN));
    }
    return stack;
}

static void add_lines(struct random_run *run) {
    struct dict *dict = run->dict;
    symbol_id symbol = some_symbol(run);
    frame_id frame = dict_add_frame(dict, symbol, dict->symbols.at[symbol].key.start, FRAME_RETURN);
    file_id file = map_intern(&dict->files, dict_add_string(dict, "x.c"));
    dict->files.at[file].hash = UINT64_MAX;
    location_id outer = map_intern(&dict->locations, symbol, file, 10, 0);
    symbol_id inlined =
        dict_add_symbol(dict, dict_symbol_image(dict, symbol), "inlined", 0, 0, SYMBOL_INLINED);
    dict->frames.at[frame].location = map_intern(&dict->locations, inlined, file, 20, outer);
    struct code *code = map_put(&dict->codes, symbol);
    if (code->bytes.count)
        return;
    vec_push(&code->bytes, 0xc3);
    vec_push(&code->lines, (struct code_line){0, outer});
    vec_push(&code->cases, (struct code_case){2, 1});
    code->producer = dict_add_string(dict, "GNU C17 -O2");
}

static void add_thread(struct random_run *run) {
    struct dict *dict = run->dict;
    int32_t pid = (int32_t)below(run, 30000) + 1;
    string_id name = some_text(run, "comm", 5);
    struct process process = {.pid = pid, .rank = dict->origins.at[0].rank, .name = name};
    dict_add_thread(dict, (struct thread){.process = dict_add_process(dict, process),
                                          .tid = pid,
                                          .name = name,
                                          .start_ns = run->time_ns});
}

static void add_record(struct random_run *run) {
    struct dict *dict = run->dict;
    struct record record = {.time_ns = run->time_ns += below(run, 100000),
                            .thread = 1 + below(run, dict->threads.count - 1),
                            .comm = some_text(run, "comm", 5),
                            .cpu = below(run, 3) - 1,
                            .kind = below(run, 2) ? RECORD_SAMPLE : below(run, RECORD_KIND_COUNT)};
    record.stack = below(run, 8) ? some_stack(run) : 0;
    if (record.kind == RECORD_SAMPLE) {
        record.event = below(run, 2);
        record.count = 1;
        record.weight = 1000 + below(run, 3);
    } else if (record.kind == RECORD_HIT) {
        record.point = 1;
        record.stack_pointer = random_next(&run->seed);
        record.first_value = (uint32_t)run->batch.values.count;
        vec_push(&run->batch.values, random_next(&run->seed));
        batch_add_text(&run->batch, "/etc/passwd", below(run, 12));
    } else if (record.kind == RECORD_LOSS) {
        record.count = below(run, 100);
    } else {
        record.subject = below(run, 2);
    }
    const char *layout = record_shape(record.kind).values;
    if (*layout)
        record.first_value = (uint32_t)run->batch.values.count;
    for (; *layout; layout++)
        if (*layout == 't')
            batch_add_text(&run->batch, "/etc/passwd", below(run, 12));
        else
            vec_push(&run->batch.values, random_next(&run->seed));
    vec_push(&run->batch.records, record);
}

void random_run_step(struct random_run *run, size_t record_count) {
    struct dict *dict = run->dict;
    batch_clear(&run->batch);
    add_thread(run);
    add_lines(run);
    while (record_count--)
        add_record(run);
    dict->threads.at[1 + below(run, dict->threads.count - 1)].end_ns = run->time_ns;
    dict->origins.at[0].end_ns = run->time_ns;
    dict->events.at[0].counted += below(run, 1000);
    dict->counters[COUNTER_STACKS_WHOLE] += below(run, 1000);
    dict_warn(dict, "warning %u", below(run, 2));
}

static void describe_record(const struct dict *dict, const struct batch *batch,
                            const struct record *record, struct buffer *out) {
    buffer_printf(out, "%" PRIu64 " kind %d cpu %u tid %d %s weight %" PRIu64, record->time_ns,
                  record->kind, record->cpu, dict->threads.at[record->thread].tid,
                  dict_text(dict, record->comm), record->weight);
    if (record->kind == RECORD_SAMPLE)
        buffer_printf(out, " %s x%u", dict_event_name(dict, record->event), record->count);
    else if (record->kind == RECORD_HIT)
        buffer_printf(out, " %s %" PRIu64 " %s",
                      dict_text(dict, dict->points.at[record->point].key.name),
                      batch->values.at[record->first_value],
                      batch_text(batch, batch->values.at[record->first_value + 1]));
    else if (record_shape(record->kind).subject == SUBJECT_THREAD)
        buffer_printf(out, " wakes %d", dict->threads.at[record->woken].tid);
    else
        buffer_printf(out, " %u %u", record->subject,
                      record_has_values(record->kind) ? 0 : record->count);
    const char *layout = record_shape(record->kind).values;
    for (size_t i = 0; layout[i]; i++) {
        uint64_t value = batch->values.at[record->first_value + i];
        if (layout[i] == 't')
            buffer_printf(out, " %s", batch_text(batch, value));
        else
            buffer_printf(out, " %" PRIu64, value);
    }
    for (stack_id stack = record->stack; stack; stack = dict_stack_parent(dict, stack)) {
        symbol_id symbol = dict_stack_symbol(dict, stack);
        buffer_printf(out, " %s!%s@%" PRIx64,
                      dict_image_name(dict, dict_symbol_image(dict, symbol)),
                      dict_symbol_name(dict, symbol), dict_stack_frame(dict, stack)->key.addr);
    }
    buffer_char(out, '\n');
}

void describe_batch(const struct dict *dict, const struct batch *batch, uint32_t kinds,
                    struct buffer *out) {
    vec_each (record, &batch->records)
        if (kinds & KIND(record->kind))
            describe_record(dict, batch, record, out);
}

void describe_records(struct source *source, uint32_t kinds, struct buffer *out) {
    assert_ok(source->start(source, &(struct query){.kinds = kinds, .to_ns = UINT64_MAX}));
    for (const struct batch *batch;;) {
        assert_ok(source->next(source, &batch));
        if (!batch)
            return;
        describe_batch(source->dict, batch, kinds, out);
    }
}

static void describe_location(const struct dict *dict, location_id at, struct buffer *out) {
    for (; at; at = dict->locations.at[at].key.outer) {
        const struct location_key *key = &dict->locations.at[at].key;
        buffer_printf(out, " %s %s:%u %" PRIx64, dict_symbol_name(dict, key->symbol),
                      dict_text(dict, dict->files.at[key->file].key), key->line,
                      dict->files.at[key->file].hash);
    }
    buffer_char(out, '\n');
}

void describe_dict(const struct dict *dict, struct buffer *out) {
    vec_each (origin, &dict->origins)
        buffer_printf(out, "origin %s %d %d %" PRIu64 " %" PRIu64 "\n",
                      dict_text(dict, origin->host), origin->arch, origin->rank, origin->start_ns,
                      origin->end_ns);
    vec_each (thread, &dict->threads)
        buffer_printf(out, "thread %d %s of %d %u %" PRIu64 " %" PRIu64 "\n", thread->tid,
                      dict_text(dict, thread->name), dict->processes.at[thread->process].pid,
                      dict->processes.at[thread->process].origin, thread->start_ns, thread->end_ns);
    vec_each (event, &dict->events)
        buffer_printf(out, "event %s %" PRIu64 "\n", dict_text(dict, event->key), event->counted);
    vec_each (frame, &dict->frames) {
        buffer_printf(out, "frame %s %u", dict_symbol_name(dict, frame->symbol), frame->key.flags);
        describe_location(dict, frame->location, out);
    }
    vec_each (code, &dict->codes) {
        buffer_printf(out, "code %s %x", dict_symbol_name(dict, code->key), code->bytes.at[0]);
        buffer_printf(out, " %s %zu %u", dict_text(dict, code->producer), code->cases.count,
                      code->cases.at[0].target);
        describe_location(dict, code->lines.at[0].location, out);
    }
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        buffer_printf(out, "%s %" PRIu64 "\n", counter_name(counter), dict->counters[counter]);
    vec_each (warning, &dict->warnings)
        buffer_printf(out, "%s\n", dict_text(dict, *warning));
}
