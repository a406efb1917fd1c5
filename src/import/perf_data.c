/* Reads perf.data: perf's own records describe the stream, and the kernel's go through the queue
 * to the same resolver that serves live recordings. */
#include <inttypes.h>

#include "base/clock.h"
#include "import/import.h"
#include "import/perf_deferred.h"
#include "import/perf_events.h"
#include "import/perf_file.h"
#include "import/perf_queue.h"
#include "import/perf_reader.h"
#include "import/perf_turns.h"
#include "resolve/hits/tracepoint.h"
#include "resolve/names/enrich.h"

#define START_UP_NS (5 * NS_PER_S)
#define DRIFT_ONE_IN 10000

#define MAGIC "PERFILE2"
#define MAGIC_SWAPPED "2ELIFREP"
#define MAGIC_BEFORE_3_4 "PERFFILE"

struct perf_data {
    struct sink counting_sink; /* finds the hot frames on the way to the caller's */
    u64_list stack_samples;
    const struct import *import;
    struct dict *dict;
    struct perf_meta meta;
    struct perf_reader reader;
    struct perf_queue queue;
    struct perf_deferred deferred;
    struct perf_turns turns;
    bool is_unfinished;

    /* These wait for the first record to be resolved, as a pipe describes itself before that. */
    struct images *images;
    struct resolver *resolver;
    struct tracepoints *tracepoints;
    u32_list events; /* of the attributes that are bound; NO_EVENT if one gives no samples */

    size_t sample_time_offset; /* if every event has it in one place; else 0 */
    uint64_t previous_ns, start_ns, end_ns;
    uint64_t samples, switches;
    bool has_cpu_switches, has_sched_switch, has_branches;
};

static void perf_data_deinit(struct perf_data *data) {
    resolver_destroy(data->resolver);
    tracepoints_destroy(data->tracepoints);
    images_destroy(data->images);
    perf_queue_deinit(&data->queue);
    perf_deferred_deinit(&data->deferred);
    perf_turns_deinit(&data->turns);
    vec_free(&data->events);
    perf_reader_deinit(&data->reader);
    perf_meta_deinit(&data->meta);
    vec_free(&data->stack_samples);
}

/* Resolving */

static struct error *count_and_pass(struct sink *sink, const struct batch *batch) {
    struct perf_data *data = (struct perf_data *)sink;
    if (data->import->detail >= DETAIL_LINES)
        dict_count_stacks(data->dict, batch, &data->stack_samples);
    return data->import->sink->add(data->import->sink, batch);
}

static void start_resolver(struct perf_data *data) {
    struct origin *origin = &data->meta.origin;
    perf_events_describe(&data->meta);
    origin_id id = dict_add_origin(data->dict, *origin);
    data->images = images_create(
        &(struct images_config){.dict = data->dict,
                                .arch = origin->arch,
                                .symfs = data->import->symfs,
                                .recorded_realtime_ns = data->import->stream->modified_ns});
    data->resolver = resolver_create(&(struct resolver_config){.dict = data->dict,
                                                               .origin = id,
                                                               .sink = &data->counting_sink,
                                                               .layout = &data->meta.layout,
                                                               .images = data->images});
    data->tracepoints = tracepoints_create(origin->arch, origin->flags & ORIGIN_SWITCHES
                                                             ? SWITCHES_FROM_RECORDS
                                                             : SWITCHES_FROM_TRACEPOINT);
}

static event_id bind_attr(struct perf_data *data, uint32_t index) {
    const struct perf_event_attr *attr = &data->meta.layout.attrs.at[index];
    if (!perf_events_is_sampled(&data->meta, index))
        return NO_EVENT;
    event_id event = perf_events_add(&data->meta, index);
    struct resolver_binding binding = {0};
    struct trace_format *format = perf_meta_format(&data->meta, attr);
    if (format)
        binding = tracepoints_bind(data->tracepoints, format);
    else if (attr->type == PERF_TYPE_TRACEPOINT)
        dict_warn(data->dict,
                  "some tracepoints have no format in the file, so they are only counted");
    binding.event = event;
    resolver_bind(data->resolver, index, binding);
    data->has_sched_switch |= binding.gives_switches;
    data->has_branches |= (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
    return event;
}

/* Passes on what the stream has said about itself since the last call. */
static void update_resolver(struct perf_data *data) {
    if (!data->resolver)
        start_resolver(data);
    while (data->events.count < data->meta.layout.attrs.count)
        vec_push(&data->events, bind_attr(data, (uint32_t)data->events.count));
    vec_each (id, &data->meta.build_ids)
        images_expect_build_id(data->images, dict_text(data->dict, id->path), id->bytes, id->size);
    data->meta.build_ids.count = 0;
}

static void drop_callers(struct perf_sample *sample) {
    if (!sample->ip)
        return;
    sample->callchain.left = sample->stack.left = 0;
    sample->regs_mask = sample->stack_wanted = 0;
    sample->function_only = true;
}

/* perf creates its file just before the first record, whose time counts from the boot on a clock
 * that may drift from ours. */
static bool was_created_then(const struct perf_data *data, uint64_t first_record_ns) {
    uint64_t then_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC) + first_record_ns;
    uint64_t created_ns = data->import->stream->created_ns;
    return MAX(then_ns, created_ns) - MIN(then_ns, created_ns) <
           START_UP_NS + first_record_ns / DRIFT_ONE_IN;
}

static struct error *resolve_waiting(struct perf_data *data) {
    for (struct perf_record record; perf_deferred_take(&data->deferred, &record);)
        TRY(resolver_add(data->resolver, &record));
    return NULL;
}

static struct error *resolve_ready(struct perf_data *data) {
    size_t size;
    const void *bytes = perf_queue_take(&data->queue, &size);
    if (!bytes)
        return NULL;
    update_resolver(data);
    do {
        struct perf_record record;
        if (!perf_decode(&data->meta.layout, bytes, size, &record) ||
            (record.time_ns > INT64_MAX && record.type == PERF_RECORD_SAMPLE)) {
            data->dict->counters[COUNTER_BAD_RECORDS]++;
            continue;
        }
        if (record.time_ns > INT64_MAX)
            record.time_ns = 0;
        if (record.time_ns && !data->start_ns && was_created_then(data, record.time_ns))
            images_note_local_clock(data->images);
        if (record.time_ns && (!data->start_ns || record.time_ns < data->start_ns))
            data->start_ns = record.time_ns;
        data->end_ns = MAX(data->end_ns, record.time_ns);
        data->samples += record.type == PERF_RECORD_SAMPLE;
        data->has_cpu_switches |= record.type == PERF_RECORD_SWITCH_CPU_WIDE;
        data->switches +=
            record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE;
        if (perf_turns_are_in(&record))
            perf_turns_add(&data->turns, &record);
        if (record.type == PERF_RECORD_SAMPLE && data->import->detail == DETAIL_LEAVES)
            drop_callers(&record.sample);
        TRY(perf_deferred_hold(&data->deferred, &record, bytes, size)
                ? resolve_waiting(data)
                : resolver_add(data->resolver, &record));
    } while ((bytes = perf_queue_take(&data->queue, &size)));
    return NULL;
}

/* Reading */

static size_t common_time_offset(const struct perf_layout *layout) {
    const uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    uint64_t fields = layout->attrs.at[0].sample_type & before;
    vec_each (attr, &layout->attrs)
        if ((attr->sample_type & (before | PERF_SAMPLE_TIME)) != (fields | PERF_SAMPLE_TIME))
            return 0;
    return PERF_HEADER_SIZE + sizeof(uint64_t) * (size_t)__builtin_popcountll(fields);
}

/* 0 for what perf made up to describe the start. Where only samples have times, another record
 * stays behind its neighbour in the ring. */
static uint64_t time_of(struct perf_data *data, const struct perf_raw *raw) {
    const struct perf_layout *layout = &data->meta.layout;
    struct cursor bytes = cursor_over(raw->at, raw->size);
    struct perf_record record;
    if (raw->type == PERF_RECORD_SAMPLE && data->sample_time_offset) {
        cursor_bytes(&bytes, data->sample_time_offset);
        data->previous_ns = cursor_u64(&bytes);
    } else if (perf_decode(layout, bytes.at, bytes.left, &record) &&
               (raw->type == PERF_RECORD_SAMPLE || layout->attrs.at[record.attr].sample_id_all)) {
        data->previous_ns = record.time_ns;
    }
    return data->previous_ns > INT64_MAX ? 0 : data->previous_ns;
}

static bool add_attr_record(struct perf_data *data, struct cursor body) {
    struct cursor ahead = body;
    uint32_t size = (uint32_t)(cursor_u64(&ahead) >> 32);
    struct cursor attr = cursor_split(&body, size ? size : PERF_ATTR_SIZE_VER0, 1);
    if (!perf_meta_add_attr(&data->meta, attr, body))
        return false;
    data->sample_time_offset = common_time_offset(&data->meta.layout);
    return true;
}

static bool add_description(struct perf_data *data, const struct perf_raw *raw) {
    struct cursor whole = cursor_over(raw->at, raw->size), body = whole;
    cursor_bytes(&body, PERF_HEADER_SIZE);
    switch (raw->type) {
    case USER_RECORD_ATTR:
        return add_attr_record(data, body);
    case USER_RECORD_TRACING_DATA:
        return perf_meta_add_feature(&data->meta, FEATURE_TRACING_DATA, whole);
    case USER_RECORD_BUILD_ID:
        return perf_meta_add_feature(&data->meta, FEATURE_BUILD_ID, whole);
    case USER_RECORD_EVENT_UPDATE:
        return perf_meta_update_event(&data->meta, body);
    case USER_RECORD_FEATURE: {
        uint64_t feature = cursor_u64(&body);
        return (!body.left && feature != FEATURE_STAT) ||
               perf_meta_add_feature(&data->meta, feature, body);
    }
    default:
        return true;
    }
}

static struct error *read_records(struct perf_data *data) {
    for (struct perf_raw raw; perf_reader_next(&data->reader, &raw);) {
        if (raw.type < USER_RECORD_ATTR) {
            if (perf_queue_add(&data->queue, time_of(data, &raw), raw.at, raw.size))
                TRY(resolve_ready(data));
        } else if (raw.type == USER_RECORD_FINISHED_ROUND) {
            perf_queue_end_round(&data->queue);
            if (data->queue.ready_ns)
                TRY(resolve_ready(data));
        } else if (!add_description(data, &raw)) {
            data->dict->counters[COUNTER_BAD_RECORDS]++;
        } else if (data->meta.layout.attrs.count > IMPORT_EVENT_LIMIT) {
            return error_new("has more than the limit of %d events", IMPORT_EVENT_LIMIT);
        }
    }
    TRY(stream_error(data->reader.stream));
    perf_queue_end_input(&data->queue);
    TRY(resolve_ready(data));
    data->deferred.limit_bytes = 0;
    return resolve_waiting(data);
}

/* The end */

static struct error *explain_emptiness(const struct perf_data *data) {
    if (data->meta.is_stat)
        return error_new("is from `perf stat record`, which takes no samples");
    if (data->meta.is_folder)
        return error_new("is from `perf record --threads`; pipe it through `perf script`");
    if (data->reader.aux_bytes)
        return error_new("holds only a hardware trace; make samples of it with "
                         "`perf inject --itrace=i100us`");
    if (data->reader.ending || data->is_unfinished || data->dict->counters[COUNTER_BAD_RECORDS])
        return error_new("this perf.data file is %s at byte %" PRIu64 ", before its first sample",
                         data->reader.ending == ENDING_DAMAGED ? "damaged" : "cut off",
                         data->reader.record_offset);
    return data->dict->events.count ? NULL : error_new("this perf.data file holds no samples");
}

static void warn_of_omissions(const struct perf_data *data) {
    struct dict *dict = data->dict;
    if (data->is_unfinished)
        dict_warn(dict, "perf did not finish this file, so it has no build ids or event names");
    if (data->reader.ending)
        dict_warn(dict, "the file is %s at byte %" PRIu64 "; only the records before it were read",
                  data->reader.ending == ENDING_CUT ? "cut off" : "damaged",
                  data->reader.record_offset);
    if (data->reader.aux_bytes)
        dict_warn(dict, "skipped %" PRIu64 " bytes of hardware trace (AUX data)",
                  data->reader.aux_bytes);
    if (data->deferred.unjoined)
        dict_warn(dict, "%" PRIu64 " samples lack their user call chain, which the kernel deferred",
                  data->deferred.unjoined);
    if (data->has_branches)
        dict_warn(dict, "skipped the branch stacks of the samples");
}

static struct error *finish(struct perf_data *data) {
    update_resolver(data);
    if (!data->samples && !data->switches)
        TRY(explain_emptiness(data));
    images_refresh(data->images);
    tracepoints_finish(data->tracepoints, data->dict);
    for (uint32_t attr = 0; attr < data->events.count; attr++)
        if (data->events.at[attr] != NO_EVENT)
            perf_turns_describe(&data->turns, attr, &data->dict->events.at[data->events.at[attr]]);
    warn_of_omissions(data);
    /* Stacks that nobody looked at are neither whole nor cut. */
    if (data->import->detail == DETAIL_LEAVES)
        data->dict->counters[COUNTER_CUT_NOT_RECORDED] = 0;
    data->dict->counters[COUNTER_LATE_RECORDS] += data->queue.late;

    const struct perf_meta *meta = &data->meta;
    struct origin origin = meta->origin;
    origin.start_ns = data->start_ns;
    origin.end_ns = data->end_ns;
    if (meta->clock_realtime_ns)
        origin.start_realtime_ns = meta->clock_realtime_ns + data->start_ns - meta->clock_record_ns;
    if (data->has_cpu_switches || (data->has_sched_switch && origin.scope == SCOPE_MACHINE))
        origin.flags |= ORIGIN_SWITCHES | ORIGIN_CPU_SWITCHES;
    if (data->is_unfinished || data->reader.ending)
        origin.flags &= ~(uint32_t)ORIGIN_COMPLETE;
    origin.flags |= data->end_ns ? 0 : ORIGIN_UNTIMED;
    *vec_last(&data->dict->origins) = origin;
    TRY(resolver_flush(data->resolver));
    const struct import *import = data->import;
    if (import->detail >= DETAIL_LINES)
        enrich(data->images, &(struct enrich_options){.stack_samples = &data->stack_samples,
                                                      .thorough = import->detail == DETAIL_CODE,
                                                      .progress = import->stream->progress});
    return NULL;
}

static struct error *import_records(const struct import *import, bool is_piped) {
    struct stream *stream = import->stream;
    AUTO(perf_data_deinit)
    struct perf_data data = {
        .counting_sink = {count_and_pass},
        .import = import,
        .dict = import->dict,
        .meta = {import->dict, import_origin(import->dict, "perf.data")},
        .reader = {stream, UINT64_MAX},
        .queue = {PERF_QUEUE_BYTES},
        .deferred = {&data.meta.layout, PERF_DEFERRED_BYTES},
        .turns = {&data.meta},
    };
    struct perf_extent records = {PERF_PIPE_HEADER_SIZE};
    if (!is_piped) {
        TRY(perf_file_read(stream->fd, stream->size, &data.meta, &records));
        data.sample_time_offset = common_time_offset(&data.meta.layout);
        data.is_unfinished = !records.size;
    }
    if (records.size)
        data.reader.end_offset = records.offset + records.size;
    stream_skip(stream, records.offset);
    TRY(read_records(&data));
    return finish(&data);
}

bool import_is_perf_data(struct stream *stream) {
    return stream_starts_with(stream, MAGIC) || stream_starts_with(stream, MAGIC_SWAPPED) ||
           stream_starts_with(stream, MAGIC_BEFORE_3_4);
}

static uint64_t header_size(struct stream *stream) {
    stream_want(stream, PERF_PIPE_HEADER_SIZE);
    struct cursor header = cursor_over(stream->at, stream->left);
    cursor_bytes(&header, strlen(MAGIC));
    return cursor_u64(&header);
}

bool import_needs_file(struct stream *stream) {
    return import_is_perf_data(stream) && header_size(stream) != PERF_PIPE_HEADER_SIZE;
}

struct error *import_perf_data(const struct import *import) {
    struct stream *stream = import->stream;
    uint64_t size = header_size(stream);
    /* The old magic is the same in both byte orders. */
    if (stream_starts_with(stream, MAGIC_SWAPPED) || (size && !(uint32_t)size))
        return error_new("this perf.data file is big-endian, which sonde does not read; "
                         "pipe it through `perf script`");
    return import_records(import, size == PERF_PIPE_HEADER_SIZE);
}
