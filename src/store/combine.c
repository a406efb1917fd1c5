#include "store/combine.h"

#include "base/clock.h"
#include "model/coverage.h"
#include "store/ranks.h"
#include "store/schema.h"

enum {
    WARNING_LIMIT = 24, /* thousands of ranks may each word the same trouble differently */
    ROWS_AHEAD = 8,
};

void combination_deinit(struct combination *combination) {
    dict_destroy(combination->dict);
    vec_free(&combination->parts);
}

struct adding {
    struct dict *into;
    const struct dict *from;
    struct id_map *ids;
};

static string_id copy_string(const struct adding *adding, string_id string) {
    return dict_add_string(adding->into, dict_text(adding->from, string));
}

static uint32_t new_id(const struct adding *adding, enum table_kind table, uint32_t id) {
    return adding->ids->tables[table].at[id];
}

static void sum_event(struct event *sum, const struct event *part) {
    sum->flags |= part->flags;
    sum->period = sum->period == part->period ? sum->period : 0;
    sum->frequency_hz = sum->frequency_hz == part->frequency_hz ? sum->frequency_hz : 0;
    sum->counted += part->counted;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
    sum->lost += part->lost;
    sum->throttles += part->throttles;
    sum->throttled_ns += part->throttled_ns;
}

static uint32_t add_plain_row(const struct adding *adding, enum table_kind table,
                              const void *original) {
    const struct schema *schema = &schemas[table];
    union row row;
    memcpy(&row, original, schema->row_size);
    for (size_t i = 0; i < schema->member_count; i++) {
        const struct member *member = &schema->members[i];
        uint32_t value = (uint32_t)member_get(member, &row);
        if (member->type == MEMBER_TEXT)
            member_set(member, &row, copy_string(adding, value));
        else if (member->type == MEMBER_ID)
            member_set(member, &row, new_id(adding, member->detail, value));
    }
    if (table == TABLE_SYMBOLS)
        row.symbol.name = row.symbol.key.raw_name;
    size_t known_events = adding->into->events.count;
    uint32_t id = schema_add_row(adding->into, table, &row);
    if (table == TABLE_EVENTS && id < known_events)
        sum_event(&adding->into->events.at[id], &row.event);
    if (table == TABLE_IMAGES && adding->into->images.at[id].stamp != row.image.stamp)
        adding->into->images.at[id].stamp = 0;
    return id;
}

static point_id add_point(const struct adding *adding, const struct point *point) {
    AUTO_FREE struct field *fields = xcalloc(point->fields.count, sizeof *fields);
    for (size_t i = 0; i < point->fields.count; i++)
        fields[i] =
            (struct field){copy_string(adding, point->fields.at[i].name), point->fields.at[i].type};
    return dict_add_point(adding->into, dict_text(adding->from, point->key.group),
                          dict_text(adding->from, point->key.name), point->key.kind, fields,
                          point->fields.count);
}

static frame_id add_frame(const struct adding *adding, const struct frame *frame) {
    frame_id id =
        dict_add_frame(adding->into, new_id(adding, TABLE_SYMBOLS, frame->key.first_symbol),
                       frame->key.addr, frame->key.flags);
    struct frame *known = &adding->into->frames.at[id];
    if (frame_naming_quality(frame) > frame_naming_quality(known)) {
        known->symbol = new_id(adding, TABLE_SYMBOLS, frame->symbol);
        known->location = new_id(adding, TABLE_LOCATIONS, frame->location);
    }
    return id;
}

static stack_id add_stack(const struct adding *adding, const struct stack *stack) {
    return dict_add_stack(adding->into, new_id(adding, TABLE_STACKS, stack->key.parent),
                          new_id(adding, TABLE_FRAMES, stack->key.frame));
}

/* Much of a large job's report would go to waiting for these two tables. */
static void fetch_row(const struct adding *adding, enum table_kind table, size_t id,
                      bool wants_entry) {
    const struct dict *from = adding->from;
    if (table == TABLE_FRAMES && id < from->frames.count) {
        struct frame_key key = from->frames.at[id].key;
        map_prefetch(&adding->into->frames, wants_entry, key.addr,
                     new_id(adding, TABLE_SYMBOLS, key.first_symbol), key.flags);
    } else if (table == TABLE_STACKS && id < from->stacks.count &&
               dict_stack_parent(from, id) < adding->ids->tables[table].count) {
        map_prefetch(&adding->into->branches, wants_entry,
                     new_id(adding, TABLE_STACKS, dict_stack_parent(from, id)),
                     new_id(adding, TABLE_FRAMES, from->stacks.at[id].key.frame));
    }
}

static void add_table(const struct adding *adding, enum table_kind table) {
    const struct dict *from = adding->from;
    struct rows rows = schema_rows(from, table);
    for (size_t id = schemas[table].built_in; id < rows.count; id++) {
        fetch_row(adding, table, id + 2 * ROWS_AHEAD, false);
        fetch_row(adding, table, id + ROWS_AHEAD, true);
        uint32_t added;
        if (table == TABLE_STACKS)
            added = add_stack(adding, &from->stacks.at[id]);
        else if (table == TABLE_FRAMES)
            added = add_frame(adding, &from->frames.at[id]);
        else if (table == TABLE_POINTS)
            added = add_point(adding, &from->points.at[id]);
        else
            added = add_plain_row(adding, table, rows.at + id * schemas[table].row_size);
        vec_push(&adding->ids->tables[table], added);
    }
}

static void add_code(const struct adding *adding, const struct code *code) {
    struct code *known = map_put(&adding->into->codes, new_id(adding, TABLE_SYMBOLS, code->key));
    known->arch = known->arch ? known->arch : code->arch;
    if (!known->bytes.count)
        vec_each (byte, &code->bytes)
            vec_push(&known->bytes, *byte);
    if (!known->producer)
        known->producer = dict_add_string(adding->into, dict_text(adding->from, code->producer));
    if (!known->cases.count)
        vec_each (way, &code->cases)
            vec_push(&known->cases, *way);
    if (!known->lines.count)
        vec_each (line, &code->lines)
            vec_push(&known->lines, (struct code_line){line->offset, new_id(adding, TABLE_LOCATIONS,
                                                                            line->location)});
}

/* The ranks that one part lacks may be in another, so that warning is not carried over. */
static void add_warnings(const struct adding *adding) {
    AUTO_FREE char *missing_ranks = ranks_describe_missing(adding->from);
    vec_each (warning, &adding->from->warnings) {
        const char *text = dict_text(adding->from, *warning);
        size_t known = adding->into->warnings.count;
        if (known > WARNING_LIMIT || (missing_ranks && !strcmp(text, missing_ranks)))
            continue;
        dict_warn(adding->into, "%s", text);
        if (adding->into->warnings.count > WARNING_LIMIT)
            *vec_last(&adding->into->warnings) = dict_add_string(
                adding->into, "there are more warnings: sonde info shows those of each file");
    }
}

void combination_add(struct combination *combination, const struct dict *from, struct id_map *ids) {
    struct adding adding = {combination->dict, from, ids};
    vec_push(&combination->parts,
             (struct part){(origin_id)adding.into->origins.count,
                           (thread_id)adding.into->threads.count, adding.into->executions.count});
    for (enum table_kind table = 0; table < TABLE_COMMS; table++)
        add_table(&adding, table);
    if (from->origins.count)
        adding.into->origins.at[new_id(&adding, TABLE_ORIGINS, 0)].cpu = coverage_account(from, 0);
    vec_each (code, &from->codes)
        add_code(&adding, code);
    vec_each (execution, &from->executions)
        vec_push(&adding.into->executions,
                 (struct execution){new_id(&adding, TABLE_PROCESSES, execution->process),
                                    new_id(&adding, TABLE_IMAGES, execution->program),
                                    execution->start_ns});
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        adding.into->counters[counter] += from->counters[counter];
    add_warnings(&adding);
}

void combination_translate(struct combination *combination, const struct dict *from,
                           struct id_map *ids, struct record *record) {
    if (id_map_get(ids, TABLE_COMMS, record->comm) == NO_ID)
        id_map_set(ids, TABLE_COMMS, record->comm,
                   dict_add_string(combination->dict, dict_text(from, record->comm)));
    record->comm = id_map_get(ids, TABLE_COMMS, record->comm);
    record->thread = id_map_get(ids, TABLE_THREADS, record->thread);
    record->stack = id_map_get(ids, TABLE_STACKS, record->stack);
    enum record_subject subject = record_shape(record->kind).subject;
    if (subject == SUBJECT_EVENT)
        record->event = id_map_get(ids, TABLE_EVENTS, record->event);
    else if (subject == SUBJECT_POINT)
        record->point = id_map_get(ids, TABLE_POINTS, record->point);
    else if (subject == SUBJECT_THREAD)
        record->subject = id_map_get(ids, TABLE_THREADS, record->subject);
}

void combination_add_images(struct combination *combination, const struct dict *from,
                            struct id_map *ids) {
    add_table(&(struct adding){combination->dict, from, ids}, TABLE_IMAGES);
}

void combination_absorb(struct combination *combination, const struct combination *other,
                        struct id_map *ids) {
    combination_add(combination, other->dict, ids);
    struct part base = combination->parts.at[--combination->parts.count];
    vec_each (part, &other->parts)
        vec_push(&combination->parts, (struct part){base.first_origin + part->first_origin,
                                                    base.first_thread + part->first_thread -
                                                        schemas[TABLE_THREADS].built_in,
                                                    base.first_execution + part->first_execution});
}

struct boot {
    string_id key;
    uint64_t epoch_ns;
};

/* Sets each `shift_ns` to the real time at which the part's clock read zero, or to 0 if that is not
 * known. Parts of one boot get the same, so that their order stays exact; but not if they are far
 * apart, as after an earlier merge or a suspension. */
static void find_epochs(struct combination *combination) {
    AUTO(map_free) MAP(struct boot) boots = {0};
    vec_each (part, &combination->parts) {
        const struct origin *origin = &combination->dict->origins.at[part->first_origin];
        if (origin->start_realtime_ns <= origin->start_ns)
            continue;
        uint64_t epoch_ns = origin->start_realtime_ns - origin->start_ns;
        struct boot *boot = map_put(&boots, origin->boot_id);
        if (!boot->key || MAX(epoch_ns, boot->epoch_ns) - MIN(epoch_ns, boot->epoch_ns) > NS_PER_S)
            boot->epoch_ns = epoch_ns;
        part->shift_ns = boot->epoch_ns;
    }
}

static void shift_part(struct dict *dict, const struct part *part, const struct part *next) {
    for (origin_id id = part->first_origin; id < next->first_origin; id++) {
        dict->origins.at[id].start_ns += part->shift_ns;
        dict->origins.at[id].end_ns += part->shift_ns;
    }
    for (thread_id id = part->first_thread; id < next->first_thread; id++) {
        struct thread *thread = &dict->threads.at[id];
        thread->start_ns += thread->start_ns ? part->shift_ns : 0;
        thread->end_ns += thread->end_ns ? part->shift_ns : 0;
    }
    for (size_t at = part->first_execution; at < next->first_execution; at++)
        dict->executions.at[at].start_ns += dict->executions.at[at].start_ns ? part->shift_ns : 0;
}

void combination_align(struct combination *combination) {
    struct dict *dict = combination->dict;
    find_epochs(combination);
    uint64_t earliest_ns = UINT64_MAX;
    vec_each (part, &combination->parts)
        earliest_ns = part->shift_ns ? MIN(earliest_ns, part->shift_ns) : earliest_ns;
    const struct part end = {(origin_id)dict->origins.count, (thread_id)dict->threads.count,
                             dict->executions.count};
    vec_each (part, &combination->parts) {
        part->shift_ns -= part->shift_ns ? earliest_ns : 0;
        shift_part(dict, part, part == vec_last(&combination->parts) ? &end : part + 1);
    }
}
