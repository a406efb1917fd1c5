#include "output/data/pprof.h"

#include <zlib.h>

#include "analysis/stacks/inlines.h"
#include "analysis/stacks/thread_stacks.h"
#include "base/protobuf.h"
#include "model/origins.h"

/* Field numbers, message by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_TYPE,
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT,
    LABEL_NUMBER,
    LABEL_UNIT
};
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_PATH = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES,
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_RAW_NAME,
    FUNCTION_FILE
};

enum {
    GZIP_WINDOW = 16 + MAX_WBITS,
    GZIP_MEMORY_LEVEL = 8,
    GZIP_STEP = 64 << 10,
};

struct function {
    struct {
        symbol_id symbol;
        file_id file;
    } key;
};

struct mapping {
    image_id key;
    uint64_t last_addr;
    bool has_lines;
};

/* Ids in the file are one more than indexes here, or than frame ids. */
struct writer {
    const struct run *run;
    const struct dict *dict;
    bool with_inlines;
    struct buffer plain, *out;
    z_stream gzip;
    struct strtab strings;
    bool *frame_used;
    event_id first_event; /* that has samples; UINT32_MAX if none has */
    MAP(struct function) functions;
    MAP(struct mapping) mappings;
    inline_chain chain;
};

/* Call it between messages. */
static void compress_some(struct writer *writer, int flush) {
    if (flush != Z_FINISH && writer->plain.count < GZIP_STEP)
        return;
    writer->gzip.next_in = (Bytef *)writer->plain.at;
    writer->gzip.avail_in = (uInt)writer->plain.count;
    do {
        writer->gzip.next_out = (Bytef *)buffer_claim(writer->out, GZIP_STEP);
        writer->gzip.avail_out = GZIP_STEP;
        deflate(&writer->gzip, flush);
        writer->out->count -= writer->gzip.avail_out;
    } while (!writer->gzip.avail_out);
    writer->plain.count = 0;
    buffer_drain(writer->out);
}

static void put_text(struct writer *writer, unsigned field, const char *text) {
    protobuf_uint(&writer->plain, field, strtab_add(&writer->strings, text));
}

static void put_type(struct writer *writer, unsigned field, event_id event) {
    size_t begun = protobuf_begin(&writer->plain, field);
    put_text(writer, TYPE_NAME, dict_event_name(writer->dict, event));
    put_text(writer, TYPE_UNIT,
             writer->dict->events.at[event].flags & EVENT_NANOSECONDS ? "nanoseconds"
             : writer->dict->events.at[event].flags & EVENT_BYTES     ? "bytes"
                                                                      : "count");
    protobuf_end(&writer->plain, begun);
}

static void put_heading(struct writer *writer) {
    const struct run *run = writer->run;
    struct origin whole = origins_whole(writer->dict);
    AUTO_FREE char *commands = origins_commands(writer->dict);
    vec_each (event, &run->events)
        put_type(writer, PROFILE_SAMPLE_TYPE, *event);
    if (whole.start_realtime_ns)
        protobuf_uint(&writer->plain, PROFILE_TIME,
                      whole.start_realtime_ns + run->start_ns - whole.start_ns);
    protobuf_uint(&writer->plain, PROFILE_DURATION, run->end_ns - run->start_ns);
    if (*commands)
        put_text(writer, PROFILE_COMMENT, commands);
    vec_each (warning, &writer->dict->warnings)
        put_text(writer, PROFILE_COMMENT, dict_text(writer->dict, *warning));
    event_id first = writer->first_event;
    if (first == UINT32_MAX)
        return;
    put_text(writer, PROFILE_DEFAULT_TYPE, dict_event_name(writer->dict, first));
    put_type(writer, PROFILE_PERIOD_TYPE, first);
    protobuf_uint(&writer->plain, PROFILE_PERIOD, writer->dict->events.at[first].period);
}

static void put_label(struct writer *writer, const char *key, const char *text) {
    size_t begun = protobuf_begin(&writer->plain, SAMPLE_LABEL);
    put_text(writer, LABEL_KEY, key);
    put_text(writer, LABEL_TEXT, text);
    protobuf_end(&writer->plain, begun);
}

/* A number, as pprof takes digits in a filter for one. It drops a 0 that has no unit. */
static void put_id_label(struct writer *writer, const char *key, int32_t id) {
    if (id < 0)
        return;
    size_t begun = protobuf_begin(&writer->plain, SAMPLE_LABEL);
    put_text(writer, LABEL_KEY, key);
    protobuf_uint(&writer->plain, LABEL_NUMBER, (uint64_t)id);
    put_text(writer, LABEL_UNIT, "count");
    protobuf_end(&writer->plain, begun);
}

/* Names the guessed frames, innermost first. */
static void put_guessed_label(struct writer *writer, stack_id stack) {
    const struct dict *dict = writer->dict;
    AUTO(buffer_deinit) struct buffer names = {0};
    for (; stack; stack = dict_stack_parent(dict, stack))
        if (dict_stack_is_guessed(dict, stack))
            buffer_printf(&names, "%s%s", names.count ? ";" : "",
                          dict_symbol_name(dict, dict_stack_symbol(dict, stack)));
    if (names.count)
        put_label(writer, "guessed", buffer_string(&names));
}

static void put_sample(void *context, const struct sample_sum *sample) {
    struct writer *writer = context;
    const struct dict *dict = writer->dict;
    struct buffer *plain = &writer->plain;
    size_t begun = protobuf_begin(plain, PROFILE_SAMPLE);
    size_t list = protobuf_begin(plain, SAMPLE_LOCATIONS);
    stack_id stack = sample->key.stack;
    do {
        frame_id frame = dict->stacks.at[stack].key.frame;
        writer->frame_used[frame] = true;
        buffer_varint(plain, (uint64_t)frame + 1);
    } while ((stack = dict_stack_parent(dict, stack)));
    protobuf_end(plain, list);

    list = protobuf_begin(plain, SAMPLE_VALUES);
    vec_each (event, &writer->run->events)
        buffer_varint(plain, *event == sample->key.event ? sample->weight : 0);
    protobuf_end(plain, list);

    const struct process *process = dict_thread_process(dict, sample->key.thread);
    if (sample->key.comm)
        put_label(writer, "thread", dict_text(dict, sample->key.comm));
    put_guessed_label(writer, sample->key.stack);
    put_id_label(writer, "tid", dict->threads.at[sample->key.thread].tid);
    put_id_label(writer, "pid", process->pid);
    put_id_label(writer, "rank", process->rank);
    protobuf_end(plain, begun);
    writer->first_event = MIN(writer->first_event, sample->key.event);
    compress_some(writer, Z_NO_FLUSH);
}

static void put_location(struct writer *writer, frame_id id) {
    const struct dict *dict = writer->dict;
    const struct frame *frame = &dict->frames.at[id];
    struct buffer *plain = &writer->plain;
    uint64_t addr = frame->key.addr - (frame->key.addr && frame->key.flags & FRAME_RETURN);
    size_t begun = protobuf_begin(plain, PROFILE_LOCATION);
    protobuf_uint(plain, LOCATION_ID, (uint64_t)id + 1);
    struct mapping *mapping = map_put(&writer->mappings, dict_symbol_image(dict, frame->symbol));
    mapping->last_addr = MAX(mapping->last_addr, addr);
    protobuf_uint(plain, LOCATION_MAPPING, map_index(&writer->mappings, mapping) + 1);
    protobuf_uint(plain, LOCATION_ADDRESS, addr);
    inlines_expand(dict, frame, writer->with_inlines, &writer->chain);
    vec_each (step, &writer->chain) {
        const struct location_key *place = &dict->locations.at[step->location].key;
        size_t line = protobuf_begin(plain, LOCATION_LINE);
        protobuf_uint(plain, LINE_FUNCTION,
                      map_intern(&writer->functions, step->symbol, place->file) + 1);
        protobuf_uint(plain, LINE_NUMBER, place->line);
        protobuf_end(plain, line);
        mapping->has_lines |= place->line != 0;
    }
    protobuf_end(plain, begun);
}

static void put_function(struct writer *writer, const struct function *function) {
    const struct dict *dict = writer->dict;
    const struct symbol *symbol = &dict->symbols.at[function->key.symbol];
    /* pprof merges functions by name, so nameless code is called after its image. */
    const char *image = dict_image_name(dict, symbol->key.image);
    AUTO_FREE char *stand_in = symbol->kind == SYMBOL_UNKNOWN && symbol->key.image
                                   ? xasprintf(*image == '[' ? "%s" : "[%s]", image)
                                   : NULL;
    size_t begun = protobuf_begin(&writer->plain, PROFILE_FUNCTION);
    protobuf_uint(&writer->plain, FUNCTION_ID, map_index(&writer->functions, function) + 1);
    put_text(writer, FUNCTION_NAME, stand_in ? stand_in : dict_text(dict, symbol->name));
    put_text(writer, FUNCTION_RAW_NAME, dict_text(dict, symbol->key.raw_name));
    put_text(writer, FUNCTION_FILE, dict_text(dict, dict->files.at[function->key.file].key));
    protobuf_end(&writer->plain, begun);
}

static void put_mapping(struct writer *writer, const struct mapping *mapping) {
    const struct image *image = &writer->dict->images.at[mapping->key];
    struct buffer *plain = &writer->plain;
    size_t begun = protobuf_begin(plain, PROFILE_MAPPING);
    protobuf_uint(plain, MAPPING_ID, map_index(&writer->mappings, mapping) + 1);
    protobuf_uint(plain, MAPPING_LIMIT, MAX(mapping->last_addr, mapping->last_addr + 1));
    put_text(writer, MAPPING_PATH,
             dict_text(writer->dict, image->path ? image->path : image->key.name));
    put_text(writer, MAPPING_BUILD_ID, dict_text(writer->dict, image->build_id));
    protobuf_uint(plain, MAPPING_HAS_FUNCTIONS, true);
    protobuf_uint(plain, MAPPING_HAS_FILES, mapping->has_lines);
    protobuf_uint(plain, MAPPING_HAS_LINES, mapping->has_lines);
    protobuf_uint(plain, MAPPING_HAS_INLINES, mapping->has_lines && writer->with_inlines);
    protobuf_end(plain, begun);
}

/* pprof takes the first mapping for the program: let that be the one with the most frames. */
static void reserve_program_mapping(struct writer *writer) {
    const struct dict *dict = writer->dict;
    AUTO_FREE uint32_t *frames = xcalloc(dict->images.count, sizeof *frames);
    image_id best = 0;
    for (frame_id frame = 0; frame < dict->frames.count; frame++) {
        image_id image = dict_symbol_image(dict, dict->frames.at[frame].symbol);
        if (writer->frame_used[frame] && dict->images.at[image].kind == IMAGE_PROGRAM &&
            ++frames[image] > frames[best])
            best = image;
    }
    if (best)
        map_put(&writer->mappings, best);
}

/* What the samples refer to, which may follow them. */
static void put_tables(struct writer *writer) {
    put_heading(writer);
    reserve_program_mapping(writer);
    for (frame_id frame = 0; frame < writer->dict->frames.count; frame++) {
        if (writer->frame_used[frame])
            put_location(writer, frame);
        compress_some(writer, Z_NO_FLUSH);
    }
    vec_each (function, &writer->functions)
        put_function(writer, function);
    vec_each (mapping, &writer->mappings)
        put_mapping(writer, mapping);
    for (uint32_t id = 0; id < strtab_count(&writer->strings); id++) {
        protobuf_string(&writer->plain, PROFILE_STRING, strtab_text(&writer->strings, id));
        compress_some(writer, Z_NO_FLUSH);
    }
    compress_some(writer, Z_FINISH);
}

struct error *pprof_write(struct run *run, bool with_inlines, struct buffer *out) {
    struct writer writer = {run, run->dict, with_inlines, .out = out, .first_event = UINT32_MAX};
    if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        alloc_failed();
    writer.frame_used = xcalloc(run->dict->frames.count, sizeof *writer.frame_used);
    struct error *error = thread_stacks_each(run, put_sample, &writer);
    if (!error)
        put_tables(&writer);
    deflateEnd(&writer.gzip);
    buffer_deinit(&writer.plain);
    strtab_deinit(&writer.strings);
    free(writer.frame_used);
    map_free(&writer.functions);
    map_free(&writer.mappings);
    vec_free(&writer.chain);
    return error;
}
