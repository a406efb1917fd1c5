#include "import/perf_meta.h"

#include "import/import.h"

enum {
    MISC_BUILD_ID_SIZE = 1 << 15,
    BUILD_ID_FIELD_SIZE = 24,
    EVENT_UPDATE_NAME = 2,
};

void perf_meta_deinit(struct perf_meta *meta) {
    perf_layout_deinit(&meta->layout);
    vec_free(&meta->names);
    vec_free(&meta->build_ids);
    vec_each (format, &meta->formats)
        tracefmt_deinit(format);
    vec_free(&meta->formats);
}

bool perf_meta_add_attr(struct perf_meta *meta, struct cursor attr, struct cursor ids) {
    if (attr.left < PERF_ATTR_SIZE_VER0)
        return false;
    struct perf_event_attr known = {0};
    memcpy(&known, attr.at, MIN(attr.left, sizeof known));
    uint32_t index = perf_layout_add_attr(&meta->layout, &known);
    vec_push(&meta->names, 0);
    while (ids.left >= sizeof(uint64_t))
        perf_layout_add_id(&meta->layout, index, cursor_u64(&ids));
    return true;
}

/* Text that fills the cursor, or ends earlier with a zero. */
static string_id padded_text(struct perf_meta *meta, struct cursor text) {
    size_t length = text.left ? strnlen((const char *)text.at, text.left) : 0;
    return length ? strtab_add_bytes(&meta->dict->strings, (const char *)text.at, length) : 0;
}

static string_id read_text(struct perf_meta *meta, struct cursor *bytes) {
    return padded_text(meta, cursor_split(bytes, cursor_u32(bytes), 1));
}

static void read_command_line(struct perf_meta *meta, struct cursor *bytes) {
    AUTO(vec_free) text_list words = {0};
    for (uint32_t count = cursor_u32(bytes); count && !bytes->failed; count--)
        vec_push(&words, dict_text(meta->dict, read_text(meta, bytes)));
    import_describe_command(meta->dict, &words, &meta->origin);
}

static void read_event_names(struct perf_meta *meta, struct cursor *bytes) {
    uint32_t count = cursor_u32(bytes), attr_size = cursor_u32(bytes);
    for (uint32_t i = 0; i < count && !bytes->failed; i++) {
        cursor_bytes(bytes, attr_size);
        uint32_t id_count = cursor_u32(bytes);
        string_id name = read_text(meta, bytes);
        struct cursor ids = cursor_split(bytes, id_count, sizeof(uint64_t));
        const struct perf_id *id = map_get(&meta->layout.ids, cursor_u64(&ids));
        uint32_t attr = id ? id->attr : i;
        if (!bytes->failed && attr < meta->names.count && !meta->names.at[attr])
            meta->names.at[attr] = name;
    }
}

bool perf_meta_update_event(struct perf_meta *meta, struct cursor body) {
    uint64_t kind = cursor_u64(&body);
    const struct perf_id *id = map_get(&meta->layout.ids, cursor_u64(&body));
    if (kind == EVENT_UPDATE_NAME && id)
        meta->names.at[id->attr] = padded_text(meta, body);
    return !body.failed;
}

static bool read_build_id(struct perf_meta *meta, uint16_t misc, struct cursor body) {
    cursor_u32(&body); /* a guest's pid */
    const uint8_t *field = cursor_bytes(&body, BUILD_ID_FIELD_SIZE);
    if (!field)
        return false;
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return true;
    struct perf_build_id id = {.path = padded_text(meta, body), .size = PERF_BUILD_ID_MAX};
    memcpy(id.bytes, field, sizeof id.bytes);
    if (misc & MISC_BUILD_ID_SIZE)
        id.size = MIN(id.size, field[PERF_BUILD_ID_MAX]);
    else /* before 5.11, perf pads a shorter id with zeroes */
        while (id.size && !memcmp(id.bytes + id.size - 4, "\0\0\0", 4))
            id.size -= 4;
    if (id.size)
        vec_push(&meta->build_ids, id);
    return true;
}

static void read_build_ids(struct perf_meta *meta, struct cursor *bytes) {
    while (bytes->left) {
        cursor_u32(bytes);
        uint16_t misc = cursor_u16(bytes);
        uint64_t size = cursor_u16(bytes);
        if (!read_build_id(meta, misc, cursor_split(bytes, size - PERF_HEADER_SIZE, 1)))
            cursor_fail(bytes);
    }
}

static void read_formats(struct perf_meta *meta, const char *group, struct cursor *bytes) {
    for (uint32_t count = cursor_u32(bytes); count && !bytes->failed; count--) {
        struct cursor text = cursor_split(bytes, cursor_u64(bytes), 1);
        if (!text.left || meta->formats.count >= 2 * (size_t)IMPORT_EVENT_LIMIT)
            continue;
        struct trace_format format;
        struct error *error = tracefmt_parse(group, (const char *)text.at, text.left, &format);
        if (!error)
            vec_push(&meta->formats, format);
        error_destroy(error); /* an event that needs the format warns of it */
    }
}

static void read_tracing_data(struct perf_meta *meta, struct cursor *bytes) {
    static const char magic[] = "\x17\x08\x44tracing";
    const uint8_t *start = cursor_bytes(bytes, sizeof magic - 1);
    if (!start || memcmp(start, magic, sizeof magic - 1) != 0)
        cursor_fail(bytes);
    cursor_string(bytes);   /* the version */
    cursor_bytes(bytes, 6); /* byte order, and the sizes of a long and a page */
    for (int header = 0; header < 2; header++) {
        cursor_string(bytes);
        cursor_bytes(bytes, cursor_u64(bytes));
    }
    read_formats(meta, "ftrace", bytes);
    for (uint32_t groups = cursor_u32(bytes); groups && !bytes->failed; groups--) {
        const char *group = cursor_string(bytes);
        read_formats(meta, group, bytes);
    }
}

bool perf_meta_uses_feature(uint64_t feature) {
    return feature <= FEATURE_EVENT_NAMES || feature == FEATURE_STAT || feature == FEATURE_FOLDER ||
           feature == FEATURE_CLOCK;
}

bool perf_meta_add_feature(struct perf_meta *meta, uint64_t feature, struct cursor bytes) {
    struct origin *origin = &meta->origin;
    switch (feature) {
    case FEATURE_TRACING_DATA:
        read_tracing_data(meta, &bytes);
        break;
    case FEATURE_BUILD_ID:
        read_build_ids(meta, &bytes);
        break;
    case FEATURE_HOSTNAME:
        origin->host = read_text(meta, &bytes);
        break;
    case FEATURE_OS_RELEASE:
        origin->kernel = read_text(meta, &bytes);
        break;
    case FEATURE_ARCH:
        origin->arch = arch_from_name(dict_text(meta->dict, read_text(meta, &bytes)));
        break;
    case FEATURE_CPU_COUNT:
        cursor_u32(&bytes); /* those present */
        origin->cpus_online = cursor_u32(&bytes);
        break;
    case FEATURE_CPU_MODEL:
        origin->cpu_model = read_text(meta, &bytes);
        break;
    case FEATURE_COMMAND_LINE:
        read_command_line(meta, &bytes);
        break;
    case FEATURE_EVENT_NAMES:
        read_event_names(meta, &bytes);
        break;
    case FEATURE_CLOCK:
        cursor_u64(&bytes); /* a version, and which clock */
        meta->clock_realtime_ns = cursor_u64(&bytes);
        meta->clock_record_ns = cursor_u64(&bytes);
        break;
    default:
        meta->is_stat |= feature == FEATURE_STAT;
        meta->is_folder |= feature == FEATURE_FOLDER;
    }
    return !bytes.failed;
}

struct trace_format *perf_meta_format(const struct perf_meta *meta,
                                      const struct perf_event_attr *attr) {
    if (attr->type == PERF_TYPE_TRACEPOINT)
        vec_each (format, &meta->formats)
            if (format->name && format->id == attr->config)
                return format;
    return NULL;
}
