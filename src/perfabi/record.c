#include "perfabi/record.h"

#include <stddef.h>

enum {
    WORD = sizeof(uint64_t),
    BRANCH_ENTRY_SIZE = 3 * WORD,
    SAMPLE_BRANCH_COUNTERS = 1 << 19, /* Linux 6.8 */
};

/* What a record other than a sample ends with, under sample_id_all. */
static const uint64_t trailer_fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                       PERF_SAMPLE_IDENTIFIER;

void perf_layout_deinit(struct perf_layout *layout) {
    vec_free(&layout->attrs);
    map_free(&layout->ids);
}

uint32_t perf_layout_add_attr(struct perf_layout *layout, const struct perf_event_attr *attr) {
    vec_push(&layout->attrs, *attr);
    return (uint32_t)layout->attrs.count - 1;
}

void perf_layout_add_id(struct perf_layout *layout, uint32_t attr, uint64_t id) {
    map_put(&layout->ids, id)->attr = attr;
}

/* A sample's cursor stays in registers only if all that it is passed to is inlined. */
#define HOT static inline __attribute__((always_inline))

HOT size_t words_of(uint64_t fields) {
    size_t words = 0;
    for (; fields; fields &= fields - 1)
        words++;
    return words;
}

HOT uint64_t word_if(struct cursor *cursor, uint64_t present) {
    return present ? cursor_u64(cursor) : 0;
}

/* Member by member: a copy of the whole would wait for the stores that made `value`. */
HOT void set_cursor(struct cursor *cursor, struct cursor value) {
    cursor->at = value.at;
    cursor->left = value.left;
    cursor->failed = value.failed;
}

/* All the events of a stream keep the id in one place, so the first attribute says where. */
HOT uint64_t peek_id(const struct perf_event_attr *attr, bool is_sample, struct cursor body) {
    uint64_t fields = attr->sample_type;
    bool has_identifier = fields & PERF_SAMPLE_IDENTIFIER;
    if (!(has_identifier || fields & PERF_SAMPLE_ID) || !(is_sample || attr->sample_id_all))
        return 0;
    uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t between = has_identifier ? 0 : WORD * words_of(fields & (is_sample ? before : after));
    cursor_bytes(&body, is_sample ? between : body.left - between - WORD);
    return cursor_u64(&body);
}

HOT void read_task(struct cursor *cursor, int32_t *pid, int32_t *tid) {
    *pid = (int32_t)cursor_u32(cursor);
    *tid = (int32_t)cursor_u32(cursor);
}

/* From the thread to the CPU, samples and trailers are alike but for the data address. */
HOT void read_identity(struct cursor *cursor, uint64_t fields, struct perf_record *record) {
    if (fields & PERF_SAMPLE_TID)
        read_task(cursor, &record->pid, &record->tid);
    record->time_ns = word_if(cursor, fields & PERF_SAMPLE_TIME);
    word_if(cursor, fields & PERF_SAMPLE_ADDR);
    word_if(cursor, fields & PERF_SAMPLE_ID);
    word_if(cursor, fields & PERF_SAMPLE_STREAM_ID);
    if (fields & PERF_SAMPLE_CPU)
        record->cpu = (uint32_t)cursor_u64(cursor);
}

HOT struct cursor split_counter_values(struct cursor *body, uint64_t format) {
    size_t value_words = 1 + words_of(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    size_t words =
        words_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    if (!(format & PERF_FORMAT_GROUP))
        return cursor_split(body, words + value_words, WORD);
    struct cursor ahead = *body;
    uint64_t members = cursor_u64(&ahead);
    return cursor_split(body, 1 + words + MIN(members, UINT16_MAX) * value_words, WORD);
}

HOT void skip_branches(struct cursor *body, uint64_t branch_fields) {
    uint64_t count = cursor_u64(body);
    word_if(body, branch_fields & PERF_SAMPLE_BRANCH_HW_INDEX);
    cursor_split(body, count, BRANCH_ENTRY_SIZE);
    if (branch_fields & SAMPLE_BRANCH_COUNTERS)
        cursor_split(body, count, WORD);
}

HOT void read_user_state(struct cursor *body, const struct perf_event_attr *attr,
                         struct perf_sample *sample) {
    uint64_t abi = sample->regs_abi = word_if(body, attr->sample_type & PERF_SAMPLE_REGS_USER);
    sample->regs_mask = abi ? attr->sample_regs_user : 0;
    set_cursor(&sample->regs, cursor_split(body, words_of(sample->regs_mask), WORD));
    sample->stack_wanted = word_if(body, attr->sample_type & PERF_SAMPLE_STACK_USER);
    set_cursor(&sample->stack, cursor_split(body, sample->stack_wanted, 1));
    uint64_t valid = word_if(body, sample->stack_wanted);
    sample->stack.left = MIN(sample->stack.left, valid);
}

/* Sets each member in turn, which takes less time than clearing the whole beforehand. */
HOT bool read_sample(struct cursor body, const struct perf_event_attr *attr,
                     struct perf_record *record) {
    uint64_t fields = attr->sample_type;
    struct perf_sample *sample = &record->sample;
    word_if(&body, fields & PERF_SAMPLE_IDENTIFIER);
    sample->ip = word_if(&body, fields & PERF_SAMPLE_IP);
    read_identity(&body, fields, record);
    sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : attr->sample_period;
    sample->read_format = attr->read_format;
    set_cursor(&sample->read, fields & PERF_SAMPLE_READ
                                  ? split_counter_values(&body, attr->read_format)
                                  : cursor_over(NULL, 0));
    uint64_t chain_words = word_if(&body, fields & PERF_SAMPLE_CALLCHAIN);
    set_cursor(&sample->callchain, cursor_split(&body, chain_words, WORD));
    uint32_t raw_size = fields & PERF_SAMPLE_RAW ? cursor_u32(&body) : 0;
    set_cursor(&sample->raw, cursor_split(&body, raw_size, 1));
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&body, attr->branch_sample_type);
    read_user_state(&body, attr, sample);
    sample->stack_dropped = sample->function_only = false;
    return !body.failed;
}

static void read_file_identity(struct cursor *body, uint16_t misc, struct perf_mmap *mmap) {
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        size_t size = cursor_u32(body) & 0xff;
        const uint8_t *build_id = cursor_bytes(body, PERF_BUILD_ID_MAX);
        mmap->build_id_size = build_id ? MIN(size, PERF_BUILD_ID_MAX) : 0;
        if (build_id)
            memcpy(mmap->build_id, build_id, mmap->build_id_size);
        return;
    }
    mmap->device_major = cursor_u32(body);
    mmap->device_minor = cursor_u32(body);
    mmap->inode = cursor_u64(body);
    mmap->inode_generation = cursor_u64(body);
}

static void read_mmap(struct cursor *body, struct perf_record *record) {
    struct perf_mmap *mmap = &record->mmap;
    read_task(body, &record->pid, &record->tid);
    mmap->time_ns = record->time_ns;
    mmap->start = cursor_u64(body);
    mmap->size = cursor_u64(body);
    mmap->size = MIN(mmap->size, UINT64_MAX - mmap->start);
    mmap->file_offset = cursor_u64(body);
    mmap->executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (record->type == PERF_RECORD_MMAP2) {
        read_file_identity(body, record->misc, mmap);
        cursor_u64(body); /* protection and flags */
    }
    mmap->path = cursor_string(body);
}

static void read_side_record(struct cursor *body, const struct perf_event_attr *attr,
                             struct perf_record *record) {
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_mmap(body, record);
        break;
    case PERF_RECORD_COMM:
        read_task(body, &record->pid, &record->tid);
        record->comm = cursor_string(body);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        read_task(body, &record->pid, &record->other.pid);
        read_task(body, &record->tid, &record->other.tid);
        break;
    case PERF_RECORD_SWITCH_CPU_WIDE:
        read_task(body, &record->other.pid, &record->other.tid);
        break;
    case PERF_RECORD_READ:
        read_task(body, &record->pid, &record->tid);
        record->sample.read_format = attr->read_format;
        record->sample.read = split_counter_values(body, attr->read_format);
        break;
    case PERF_RECORD_LOST:
        cursor_u64(body); /* the event that noticed, not the one that lost */
        record->lost = cursor_u64(body);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = cursor_u64(body);
        break;
    case PERF_RECORD_KSYMBOL:
        record->ksymbol.start = cursor_u64(body);
        record->ksymbol.size = cursor_u32(body);
        record->ksymbol.removed = cursor_u32(body) >> 16 & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
        record->ksymbol.name = cursor_string(body);
        break;
    case RECORD_CALLCHAIN_DEFERRED:
        record->deferred.cookie = cursor_u64(body);
        record->deferred.addrs = cursor_split(body, cursor_u64(body), WORD);
        break;
    default:
        break;
    }
}

static bool read_other(const void *bytes, size_t size, const struct perf_event_attr *attr,
                       struct perf_record *record) {
    struct cursor body = cursor_over(bytes, size);
    memset(&record->sample, 0, sizeof *record - offsetof(struct perf_record, sample));
    if (attr->sample_id_all) {
        struct cursor trailer = body;
        cursor_bytes(&trailer, body.left - WORD * words_of(attr->sample_type & trailer_fields));
        read_identity(&trailer, attr->sample_type & trailer_fields, record);
        if (trailer.failed)
            return false;
    }
    read_side_record(&body, attr, record);
    return !body.failed;
}

bool perf_decode(const struct perf_layout *layout, const void *bytes, size_t size,
                 struct perf_record *ret) {
    struct cursor body = cursor_over(bytes, size);
    ret->type = cursor_u32(&body);
    ret->misc = (uint16_t)cursor_u32(&body);
    ret->pid = ret->tid = -1;
    ret->cpu = UINT32_MAX;
    ret->time_ns = ret->attr = 0;
    if (!layout->attrs.count || body.failed)
        return false;

    bool is_sample = ret->type == PERF_RECORD_SAMPLE;
    ret->id = peek_id(layout->attrs.at, is_sample, body);
    if (ret->id && layout->attrs.count > 1) {
        const struct perf_id *known = map_get(&layout->ids, ret->id);
        if (!known && is_sample)
            return false;
        ret->attr = known ? known->attr : 0;
    }
    const struct perf_event_attr *attr = &layout->attrs.at[ret->attr];
    return is_sample ? read_sample(body, attr, ret) : read_other(body.at, body.left, attr, ret);
}

bool perf_next_value(struct cursor *read, uint64_t read_format, struct perf_value *value) {
    bool is_group = read_format & PERF_FORMAT_GROUP;
    if (!read->left)
        return false;
    if (!value->left) {
        value->left = is_group ? cursor_u64(read) : 1;
        value->value = word_if(read, !is_group);
        value->enabled_ns = word_if(read, read_format & PERF_FORMAT_TOTAL_TIME_ENABLED);
        value->running_ns = word_if(read, read_format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    }
    if (is_group)
        value->value = cursor_u64(read);
    value->id = word_if(read, read_format & PERF_FORMAT_ID);
    value->lost = word_if(read, read_format & PERF_FORMAT_LOST);
    value->left--;
    return !read->failed;
}

bool perf_sample_register(const struct perf_sample *sample, unsigned number, uint64_t *ret) {
    if (number >= 64 || !(sample->regs_mask >> number & 1))
        return false;
    struct cursor regs = sample->regs;
    cursor_split(&regs, words_of(sample->regs_mask & ((UINT64_C(1) << number) - 1)), WORD);
    *ret = cursor_u64(&regs);
    return !regs.failed;
}
