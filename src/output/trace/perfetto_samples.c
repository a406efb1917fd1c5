#include "output/trace/perfetto_samples.h"

#include "output/trace/perfetto_proto.h"

enum cpu_mode {
    CPU_MODE_KERNEL = 1,
    CPU_MODE_USER = 2,
};

/* Our ids count from 0, and Perfetto's from 1. */
static uint64_t iid_of(uint32_t id) {
    return (uint64_t)id + 1;
}

/* True the first time that it is asked. */
static bool is_new(struct perfetto_samples *samples, const struct timeline_sample *sample,
                   uint32_t table, uint32_t id) {
    size_t known = samples->defined.count;
    return map_intern(&samples->defined, sample->record->event, table, id) == known;
}

static void start_sequence(struct buffer *out, const struct timeline_sample *sample) {
    event_id event = sample->record->event;
    size_t packet = perfetto_begin_packet(out, SEQUENCE_OF_FIRST_EVENT + event, SEQUENCE_STARTS);
    size_t defaults = protobuf_begin(out, PACKET_DEFAULTS);
    size_t for_samples = protobuf_begin(out, DEFAULTS_PERF_SAMPLE);
    size_t timebase = protobuf_begin(out, SAMPLE_DEFAULTS_TIMEBASE);
    protobuf_string(out, TIMEBASE_NAME, dict_event_name(sample->dict, event));
    protobuf_end(out, timebase);
    protobuf_end(out, for_samples);
    protobuf_end(out, defaults);
    perfetto_end_packet(out, packet);
}

static void define_image(struct buffer *out, const struct dict *dict, image_id image) {
    perfetto_define_text(out, INTERNED_MAPPING_PATH, iid_of(image), dict_image_name(dict, image));
    size_t entry = protobuf_begin(out, INTERNED_MAPPING);
    protobuf_uint(out, ENTRY_IID, iid_of(image));
    protobuf_uint(out, MAPPING_PATH_IID, iid_of(image));
    protobuf_end(out, entry);
}

static void define_frame(struct perfetto_samples *samples, const struct timeline_sample *sample,
                         frame_id id) {
    struct buffer *out = samples->out;
    const struct dict *dict = sample->dict;
    const struct frame *frame = &dict->frames.at[id];
    image_id image = dict_symbol_image(dict, frame->symbol);
    if (is_new(samples, sample, INTERNED_MAPPING, image))
        define_image(out, dict, image);
    bool is_guessed = frame->key.flags & FRAME_GUESSED;
    uint32_t name = 2 * frame->symbol + is_guessed;
    if (is_new(samples, sample, INTERNED_FUNCTION_NAME, name)) {
        AUTO_FREE char *text = xasprintf("%s%s", dict_symbol_name(dict, frame->symbol),
                                         is_guessed ? " [guessed]" : "");
        perfetto_define_text(out, INTERNED_FUNCTION_NAME, iid_of(name), text);
    }
    size_t entry = protobuf_begin(out, INTERNED_FRAME);
    protobuf_uint(out, ENTRY_IID, iid_of(id));
    protobuf_uint(out, FRAME_FUNCTION_IID, iid_of(name));
    protobuf_uint(out, FRAME_MAPPING_IID, iid_of(image));
    protobuf_uint(out, FRAME_ADDRESS, frame->key.addr);
    protobuf_end(out, entry);
}

static void define_stack(struct perfetto_samples *samples, const struct timeline_sample *sample) {
    struct buffer *out = samples->out;
    const struct dict *dict = sample->dict;
    size_t interned = protobuf_begin(out, PACKET_INTERNED_DATA);
    stack_id stack = sample->record->stack;
    do {
        frame_id frame = dict->stacks.at[stack].key.frame;
        vec_push(&samples->frames, frame);
        if (is_new(samples, sample, INTERNED_FRAME, frame))
            define_frame(samples, sample, frame);
        stack = dict_stack_parent(dict, stack);
    } while (stack);
    size_t entry = protobuf_begin(out, INTERNED_CALLSTACK);
    protobuf_uint(out, ENTRY_IID, iid_of(sample->record->stack));
    while (samples->frames.count)
        protobuf_uint(out, CALLSTACK_FRAME_IID,
                      iid_of(samples->frames.at[--samples->frames.count]));
    protobuf_end(out, entry);
    protobuf_end(out, interned);
}

static enum cpu_mode cpu_mode_of(const struct dict *dict, stack_id stack) {
    enum image_kind kind =
        dict->images.at[dict_symbol_image(dict, dict_stack_symbol(dict, stack))].kind;
    return kind == IMAGE_KERNEL || kind == IMAGE_MODULE ? CPU_MODE_KERNEL : CPU_MODE_USER;
}

void perfetto_samples_add(struct perfetto_samples *samples, const struct timeline_sample *sample) {
    struct buffer *out = samples->out;
    const struct record *record = sample->record;
    uint32_t cpu = record->cpu == NO_CPU ? 0 : record->cpu;
    struct perfetto_total *total = map_put(&samples->totals, record->event, cpu);
    total->weight += record->weight;
    if (is_new(samples, sample, PACKET_DEFAULTS, 0))
        start_sequence(out, sample);

    size_t packet =
        perfetto_begin_packet(out, SEQUENCE_OF_FIRST_EVENT + record->event, SEQUENCE_CONTINUES);
    protobuf_uint(out, PACKET_TIMESTAMP, sample->time_ns);
    if (is_new(samples, sample, INTERNED_CALLSTACK, record->stack))
        define_stack(samples, sample);
    size_t body = protobuf_begin(out, PACKET_PERF_SAMPLE);
    protobuf_uint(out, SAMPLE_CPU, cpu);
    protobuf_uint(out, SAMPLE_PID, (uint32_t)sample->thread->pid);
    protobuf_uint(out, SAMPLE_TID, (uint32_t)sample->thread->tid);
    protobuf_uint(out, SAMPLE_CALLSTACK_IID, iid_of(record->stack));
    protobuf_uint(out, SAMPLE_CPU_MODE, cpu_mode_of(sample->dict, record->stack));
    protobuf_uint(out, SAMPLE_TIMEBASE_COUNT, total->weight);
    protobuf_end(out, body);
    perfetto_end_packet(out, packet);
}

void perfetto_samples_deinit(struct perfetto_samples *samples) {
    map_free(&samples->defined);
    map_free(&samples->totals);
    vec_free(&samples->frames);
}
