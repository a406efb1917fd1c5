/* Reads `perf script` text line by line. A sample stays open until the next head, because its
 * frames follow it and blank lines cannot be relied on. */
#include <inttypes.h>

#include "base/text.h"
#include "import/import.h"
#include "import/script_extras.h"
#include "import/script_hits.h"
#include "import/script_stack.h"
#include "import/script_tasks.h"

enum {
    QUOTE_BYTES = 100,
    PREAMBLE_LINE_LIMIT = 10000, /* unreadable lines before the first sample */
    BATCH_TEXT_BYTES = 1 << 20,
};

enum event_role {
    ROLE_SAMPLED,
    ROLE_HIT,
    ROLE_SWITCH,
    ROLE_WAKING,
    ROLE_LATE_WAKEUP,
    ROLE_FIRST_WAKEUP,
};

struct known_event {
    string_id key;
    enum event_role role; /* its index is the event's id */
};

/* The sample whose frames are being read. */
struct sample {
    enum {
        SAMPLE_NONE,
        SAMPLE_OPEN,
        SAMPLE_ENDED
    } state;
    struct script_head head; /* its slices point into `text` */
    struct buffer text;
    struct slice payload;
    event_id event; /* if the head is certain */
    uint64_t line_number, line_count;
    bool is_chain;         /* its frames are on lines of their own */
    bool is_double_spaced; /* a blank line came before the first of them */
};

struct script {
    const struct import *import;
    struct dict *dict;
    struct origin origin;
    struct batch batch;
    struct script_stack stack;
    struct script_tasks *tasks;
    struct script_hits *hits;
    MAP(struct known_event) events;
    struct sample sample;
    uint64_t line_number, records, last_ns;
    bool has_times, has_certain_heads, has_event_names, has_waking, has_lone_returns, has_binary;
    uint64_t first_bad_number;
    struct buffer first_bad;
};

static void script_deinit(struct script *script) {
    batch_deinit(&script->batch);
    script_stack_deinit(&script->stack);
    script_tasks_destroy(script->tasks);
    script_hits_destroy(script->hits);
    map_free(&script->events);
    buffer_deinit(&script->sample.text);
    buffer_deinit(&script->first_bad);
}

static void count_bad(struct script *script, uint64_t number, uint64_t count, struct slice line) {
    script->dict->counters[COUNTER_BAD_LINES] += count;
    if (script->first_bad_number && script->first_bad_number < number)
        return;
    line = slice_trim(line);
    AUTO_FREE char *quote = xstrndup(line.at, MIN(line.length, QUOTE_BYTES));
    script->first_bad_number = number;
    script->first_bad.count = 0;
    text_append_printable(&script->first_bad, quote);
}

/* Samples */

static enum event_role role_of(const char *name) {
    if (!script_is_tracepoint(name))
        return ROLE_SAMPLED;
    struct slice bare = {name, strcspn(name, "/")}, modifiers;
    if (!slice_cut_prefix(&bare, "sched:sched_"))
        return ROLE_HIT;
    slice_split(bare, ":", &bare, &modifiers);
    return slice_is(bare, "switch")       ? ROLE_SWITCH
           : slice_is(bare, "waking")     ? ROLE_WAKING
           : slice_is(bare, "wakeup")     ? ROLE_LATE_WAKEUP
           : slice_is(bare, "wakeup_new") ? ROLE_FIRST_WAKEUP
                                          : ROLE_HIT;
}

static event_id find_event(struct script *script, const struct script_head *head) {
    struct dict *dict = script->dict;
    string_id key = head->event.length
                        ? strtab_add_bytes(&dict->strings, head->event.at, head->event.length)
                        : dict_add_string(dict, "samples");
    event_id id = map_intern(&script->events, key);
    if (id < dict->events.count)
        return id;
    const char *name = dict_text(dict, key);
    enum event_role role = script->events.at[id].role = role_of(name);
    import_add_event(dict, name);
    if (role != ROLE_SAMPLED)
        dict->events.at[id].flags = EVENT_TRACEPOINT;
    if (head->has_period &&
        (text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock")))
        dict->events.at[id].flags |= EVENT_NANOSECONDS;
    script->has_waking |= role == ROLE_WAKING;
    return id;
}

static void note_time(struct script *script, const struct script_head *head) {
    if (!head->has_time)
        return;
    struct origin *origin = &script->origin;
    script->dict->counters[COUNTER_LATE_RECORDS] += head->time_ns < script->last_ns;
    script->last_ns = head->time_ns;
    origin->start_ns = script->has_times ? MIN(origin->start_ns, head->time_ns) : head->time_ns;
    origin->end_ns = MAX(origin->end_ns, head->time_ns);
    script->has_times = true;
}

static void add_payload(struct script *script, enum event_role role, struct record base) {
    struct slice payload = script->sample.payload;
    /* sched_wakeup comes later than sched_waking, and often on the woken thread's CPU. */
    if (role == ROLE_LATE_WAKEUP && script->has_waking)
        return;
    struct record scheduling = base;
    scheduling.weight = scheduling.count = 0;
    if (!script->sample.is_chain)
        scheduling.stack = 0;
    bool is_scheduling =
        role == ROLE_SWITCH
            ? script_tasks_add_switch(script->tasks, payload, scheduling)
            : role != ROLE_HIT && script_tasks_add_wakeup(script->tasks, payload, scheduling);
    if (!is_scheduling)
        script_hits_add(script->hits, payload, base);
}

static void add_sample(struct script *script) {
    const struct sample *sample = &script->sample;
    struct record record = script_tasks_base(script->tasks, &sample->head);
    record.kind = RECORD_SAMPLE;
    record.event = sample->head.is_certain ? sample->event : find_event(script, &sample->head);
    record.weight = sample->head.has_period ? sample->head.period : 1;
    record.count = 1;
    record.stack = script_stack_intern(&script->stack, sample->is_chain,
                                       script_probe_address(sample->payload));
    vec_push(&script->batch.records, record);
    note_time(script, &sample->head);
    script->records++;
    if (sample->is_chain)
        script->origin.stacks = STACKS_FULL;
    enum event_role role = script->events.at[record.event].role;
    if (role != ROLE_SAMPLED && sample->head.has_time)
        add_payload(script, role, record);
}

/* A doubtful head counts only if frames bear it out, in a text that has no better ones. */
static void close_sample(struct script *script) {
    struct sample *sample = &script->sample;
    if (sample->state == SAMPLE_NONE)
        return;
    if (sample->head.is_certain || (script->stack.lines.count && !script->has_certain_heads))
        add_sample(script);
    else
        count_bad(script, sample->line_number, sample->line_count,
                  (struct slice){sample->text.at, sample->text.count});
    sample->state = SAMPLE_NONE;
    script_stack_clear(&script->stack);
}

static struct slice moved(struct slice piece, const char *from, const char *to) {
    return (struct slice){piece.length ? to + (piece.at - from) : to, piece.length};
}

/* Takes the frame off the end of `rest`, with the fields that trail it. A payload may look like any
 * field, so it is only cut where a frame shows its end. */
static void take_leaf(struct script *script, struct slice *rest, bool needs_column) {
    struct slice payload = script_before_extras(*rest);
    struct slice frame = script_cut_frame(&payload, needs_column);
    /* Without -F ip, the last address is that of the data. */
    if (!frame.length || memmem(frame.at, frame.length, " |OP ", strlen(" |OP ")))
        return;
    script_stack_add_leaf(&script->stack, frame);
    *rest = payload;
}

/* The same, much faster, for most payloads: they are followed by no frame, or by a known one. */
static bool take_plain_leaf(struct script *script, struct slice *rest) {
    struct slice frame = script_from_last_address(*rest);
    if (frame.length &&
        !(slice_ends_in(frame, ')') && script_stack_add_known_leaf(&script->stack, frame)))
        return false;
    rest->length -= frame.length;
    return true;
}

static void open_sample(struct script *script, struct slice line, struct script_head head) {
    close_sample(script);
    struct sample *sample = &script->sample;
    *sample = (struct sample){SAMPLE_OPEN, head, sample->text, .line_number = script->line_number,
                              .line_count = 1};
    sample->text.count = 0;
    buffer_bytes(&sample->text, line.at, line.length);
    const char *text = sample->text.at;
    sample->head.comm = moved(head.comm, line.at, text);
    sample->head.event = moved(head.event, line.at, text);

    struct slice rest = moved(head.rest, line.at, text);
    sample->event = head.is_certain ? find_event(script, &head) : 0;
    bool needs_column = !head.is_certain || script->events.at[sample->event].role != ROLE_SAMPLED;
    if (!rest.length || (!needs_column && script_stack_add_known_leaf(&script->stack, rest)))
        return;
    if (!needs_column || !take_plain_leaf(script, &rest))
        take_leaf(script, &rest, needs_column);
    sample->payload = slice_trim(script_before_columns(rest));
}

/* Lines */

/* "# KEY : VALUE", from perf script --header. */
static void read_comment(struct script *script, struct slice line) {
    struct slice key, value;
    if (!slice_cut_prefix(&line, "# ") || !slice_split(line, " : ", &key, &value))
        return;
    struct origin *origin = &script->origin;
    AUTO_FREE char *text = xstrndup(value.at, value.length);
    uint64_t number;
    if (slice_is(key, "hostname"))
        origin->host = dict_add_string(script->dict, text);
    else if (slice_is(key, "os release"))
        origin->kernel = dict_add_string(script->dict, text);
    else if (slice_is(key, "cpudesc"))
        origin->cpu_model = dict_add_string(script->dict, text);
    else if (slice_is(key, "arch"))
        origin->arch = arch_from_name(text);
    else if (slice_is(key, "nrcpus online") && slice_to_decimal(value, &number))
        origin->cpus_online = (uint32_t)number;
    else if (slice_is(key, "cmdline")) {
        AUTO(text_list_free) owned_text_list words = {0};
        text_split(text, " ", &words);
        import_describe_command(script->dict, &(text_list){(const char **)words.at, words.count},
                                origin);
    }
}

static void read_certain_head(struct script *script, struct slice line,
                              const struct script_head *head) {
    script->has_certain_heads = true;
    if (head->is_record) {
        close_sample(script);
        size_t before = script->batch.records.count;
        script_tasks_add_record(script->tasks, head);
        script->records += script->batch.records.count - before;
        if (head->time_ns)
            note_time(script, head);
    } else if (!head->event.length && script->has_event_names) {
        close_sample(script);
        count_bad(script, script->line_number, 1, line);
    } else {
        script->has_event_names |= head->event.length > 0;
        open_sample(script, line, *head);
    }
}

/* Whether the line could be the next frame of the open sample. What looked like a frame in the head
 * is a data address if a chain follows, which only perf's own tab can prove. */
static bool continues_chain(const struct script *script, struct slice line) {
    const struct sample *sample = &script->sample;
    return sample->state == SAMPLE_OPEN &&
           (sample->is_chain || !script->stack.lines.count || line.at[0] == '\t');
}

static bool read_frame(struct script *script, struct slice line) {
    struct sample *sample = &script->sample;
    struct slice rest = line;
    if (!sample->is_chain && !sample->head.is_certain && !script_cut_frame(&rest, true).length)
        return false;
    if (!sample->is_chain)
        script_stack_clear(&script->stack);
    if (!script_stack_add_known(&script->stack, line) &&
        !script_stack_add_frame(&script->stack, line))
        return false;
    sample->is_chain = true;
    sample->line_count++;
    return true;
}

static void read_doubtful_line(struct script *script, struct slice line,
                               const struct script_head *head) {
    struct sample *sample = &script->sample;
    bool is_indented = line.at[0] == '\t';
    if (script_stack_add_source(&script->stack, script_before_extras(line)) ||
        (continues_chain(script, line) && read_frame(script, line)))
        return;
    if (line.at[0] == '#') {
        read_comment(script, line);
    } else if (script->has_certain_heads) {
        count_bad(script, script->line_number, 1, line);
        if (!is_indented)
            close_sample(script);
    } else if (is_indented) {
        /* With -F ip,sym the head is an empty line. */
        open_sample(script, line, (struct script_head){.pid = -1, .tid = -1, .cpu = NO_CPU});
        sample->line_count -= read_frame(script, line);
    } else {
        open_sample(script, line, *head);
    }
}

static bool is_extra_line(const struct script *script, struct slice line) {
    return script->sample.state != SAMPLE_NONE && !script_stack_knows(&script->stack, line) &&
           script_is_extra_line(line);
}

static void read_blank_line(struct script *script) {
    struct sample *sample = &script->sample;
    if (sample->state != SAMPLE_OPEN)
        return;
    if (!script->stack.lines.count && sample->head.is_certain)
        sample->is_double_spaced = true;
    if (!sample->is_double_spaced)
        sample->state = SAMPLE_ENDED;
}

static void read_line(struct script *script, struct slice line) {
    while (line.length && (slice_is_blank(line.at[line.length - 1]) || slice_ends_in(line, '\r')))
        line.length--;
    if (!line.length) {
        read_blank_line(script);
        return;
    }
    struct sample *sample = &script->sample;
    if (sample->state == SAMPLE_OPEN && sample->is_chain &&
        script_stack_add_known(&script->stack, line)) {
        sample->line_count++;
        return;
    }
    bool is_no_head = line.at[0] == '\t' || line.at[0] == '|';
    if (is_no_head && is_extra_line(script, line))
        return;
    if (line.at[0] == '\t' && continues_chain(script, line) && read_frame(script, line))
        return;
    slice_cut_prefix(&line, "\xef\xbb\xbf");
    if (!line.length)
        return;
    bool is_binary = memchr(line.at, '\0', line.length);
    if (is_binary || memchr(line.at, '\r', line.length)) {
        *(is_binary ? &script->has_binary : &script->has_lone_returns) = true;
        count_bad(script, script->line_number, 1, line);
        return;
    }
    struct script_head head;
    script_parse_head(line, &head);
    if (slice_is(head.event, "metric")) /* -F metric repeats the head of a sample */
        return;
    /* A thread's name may start with #, but perf's comments have a space after it. */
    bool is_comment = line.at[0] == '#' && (line.length == 1 || line.at[1] == ' ');
    if (head.is_certain && !is_comment)
        read_certain_head(script, line, &head);
    else if (is_no_head || !is_extra_line(script, line))
        read_doubtful_line(script, line, &head);
}

/* The last line may lack its newline, or it may have been cut off within a name. */
static void read_last_line(struct script *script, struct slice line) {
    struct script_head head;
    script_parse_head(line, &head);
    bool has_frame = head.is_certain ? script_cut_frame(&head.rest, true).length
                                     : line.at[0] == '\t' && slice_trim(line).length;
    struct slice bare = line;
    slice_cut_suffix(&bare, "\r");
    bare = script_before_extras(bare);
    if (has_frame && script->stack.has_images && !slice_ends_in(slice_trim(bare), ')') &&
        !script_is_extra_line(line))
        count_bad(script, script->line_number, 1, line);
    else
        read_line(script, line);
}

static struct error *flush(struct script *script) {
    struct sink *sink = script->import->sink;
    TRY(sink->add(sink, &script->batch));
    batch_clear(&script->batch);
    return NULL;
}

static struct error *unreadable(struct script *script) {
    if (!script->first_bad_number)
        return error_new("holds no samples");
    if (script->has_lone_returns && !script->has_binary)
        return error_new(
            "its lines end in a carriage return alone; convert them with: tr '\\r' '\\n'");
    return error_new("is not a recording, a perf.data file or the text of `perf script`: "
                     "line %" PRIu64 " is \"%s\"",
                     script->first_bad_number, buffer_string(&script->first_bad));
}

static struct error *check_limits(struct script *script, size_t line_length) {
    if (line_length > IMPORT_LINE_LIMIT)
        return error_new("line %" PRIu64 " is longer than the limit of %d bytes; "
                         "is this the text of `perf script`?",
                         script->line_number + 1, IMPORT_LINE_LIMIT);
    if (script->events.count > IMPORT_EVENT_LIMIT)
        return error_new("has more than the limit of %d events", IMPORT_EVENT_LIMIT);
    if (!script->records && script->dict->counters[COUNTER_BAD_LINES] > PREAMBLE_LINE_LIMIT)
        return unreadable(script);
    return NULL;
}

static struct error *read_lines(struct script *script) {
    struct stream *stream = script->import->stream;
    for (size_t searched = 0; stream_want(stream, searched + 1);) {
        const char *end = memchr(stream->at + searched, '\n', stream->left - searched);
        searched = end ? (size_t)(end - stream->at) : stream->left;
        TRY(check_limits(script, searched));
        if (!end)
            continue;
        script->line_number++;
        read_line(script, (struct slice){stream->at, searched});
        stream_consume(stream, searched + 1);
        searched = 0;
        if (script->batch.records.count >= BATCH_RECORDS ||
            script->batch.texts.count >= BATCH_TEXT_BYTES)
            TRY(flush(script));
    }
    script->line_number++;
    if (stream->left)
        read_last_line(script, (struct slice){stream->at, stream->left});
    close_sample(script);
    return stream_error(stream);
}

struct error *import_script(const struct import *import) {
    struct dict *dict = import->dict;
    AUTO(script_deinit) struct script script = {.import = import, .dict = dict, .stack.dict = dict};
    script.origin = import_origin(dict, "perf script");
    origin_id origin = dict_add_origin(dict, script.origin);
    script.tasks = script_tasks_create(dict, &script.batch);
    script.hits = script_hits_create(dict, &script.batch);
    TRY(read_lines(&script));
    if (!script.records)
        return unreadable(&script);

    script_hits_finish(script.hits);
    script_stack_finish(&script.stack);
    script.origin.flags |= script_tasks_finish(script.tasks);
    if (!script.has_times)
        script.origin.flags |= ORIGIN_UNTIMED;
    dict->origins.at[origin] = script.origin;
    uint64_t bad = dict->counters[COUNTER_BAD_LINES];
    if (bad)
        dict_warn(dict, "%" PRIu64 " %s could not be read; the first is line %" PRIu64 ": %s", bad,
                  bad == 1 ? "line" : "lines", script.first_bad_number,
                  buffer_string(&script.first_bad));
    return flush(&script);
}
