#include "store/schema.h"

#define SIZE_OF(type, name) sizeof(((struct type *)NULL)->name)
#define MEMBER(type, name, ...)                                                                    \
    { offsetof(struct type, name), SIZE_OF(type, name), __VA_ARGS__ }

static const struct member origin_members[] = {
    MEMBER(origin, label, MEMBER_TEXT),
    MEMBER(origin, command, MEMBER_TEXT),
    MEMBER(origin, producer, MEMBER_TEXT),
    MEMBER(origin, job, MEMBER_TEXT),
    MEMBER(origin, host, MEMBER_TEXT),
    MEMBER(origin, boot_id, MEMBER_TEXT),
    MEMBER(origin, kernel, MEMBER_TEXT),
    MEMBER(origin, cpu_model, MEMBER_TEXT),
    MEMBER(origin, arch, MEMBER_ENUM, ARCH_LAST),
    MEMBER(origin, scope, MEMBER_ENUM, SCOPE_MACHINE),
    MEMBER(origin, stacks, MEMBER_ENUM, STACKS_FULL),
    MEMBER(origin, flags, MEMBER_NUMBER),
    MEMBER(origin, cpu_mhz, MEMBER_NUMBER),
    MEMBER(origin, cpus_online, MEMBER_NUMBER),
    MEMBER(origin, cpus_allowed, MEMBER_NUMBER),
    MEMBER(origin, rank, MEMBER_DELTA),
    MEMBER(origin, rank_count, MEMBER_NUMBER),
    MEMBER(origin, exit_status, MEMBER_NUMBER),
    MEMBER(origin, start_ns, MEMBER_DELTA),
    MEMBER(origin, end_ns, MEMBER_DELTA),
    MEMBER(origin, start_realtime_ns, MEMBER_DELTA),
    MEMBER(origin, recorder_cpu_ns, MEMBER_NUMBER),
    MEMBER(origin, cpu_id, MEMBER_TEXT),
    MEMBER(origin, vector_bits, MEMBER_NUMBER),
    MEMBER(origin, heap_interval, MEMBER_NUMBER),
    MEMBER(origin, cpu.clocked_ns, MEMBER_NUMBER),
    MEMBER(origin, cpu.unclocked_ns, MEMBER_NUMBER),
};

static const struct member process_members[] = {
    MEMBER(process, origin, MEMBER_ID, TABLE_ORIGINS),
    MEMBER(process, pid, MEMBER_DELTA),
    MEMBER(process, parent_pid, MEMBER_DELTA),
    MEMBER(process, rank, MEMBER_DELTA),
    MEMBER(process, name, MEMBER_TEXT),
    MEMBER(process, command, MEMBER_TEXT),
    MEMBER(process, members, MEMBER_NUMBER),
};

static const struct member thread_members[] = {
    MEMBER(thread, process, MEMBER_ID, TABLE_PROCESSES),
    MEMBER(thread, tid, MEMBER_DELTA),
    MEMBER(thread, name, MEMBER_TEXT),
    MEMBER(thread, cpus_allowed, MEMBER_NUMBER),
    MEMBER(thread, start_ns, MEMBER_DELTA),
    MEMBER(thread, end_ns, MEMBER_DELTA),
    MEMBER(thread, pool, MEMBER_ENUM, POOL_IDLE),
    MEMBER(thread, members, MEMBER_NUMBER),
    MEMBER(thread, running_ns, MEMBER_NUMBER),
    MEMBER(thread, work_ns, MEMBER_NUMBER),
};

static const struct member event_members[] = {
    MEMBER(event, key, MEMBER_TEXT),          MEMBER(event, description, MEMBER_TEXT),
    MEMBER(event, flags, MEMBER_NUMBER),      MEMBER(event, unit_mask, MEMBER_NUMBER),
    MEMBER(event, period, MEMBER_NUMBER),     MEMBER(event, frequency_hz, MEMBER_NUMBER),
    MEMBER(event, counted, MEMBER_NUMBER),    MEMBER(event, enabled_ns, MEMBER_NUMBER),
    MEMBER(event, running_ns, MEMBER_NUMBER), MEMBER(event, lost, MEMBER_NUMBER),
    MEMBER(event, throttles, MEMBER_NUMBER),  MEMBER(event, throttled_ns, MEMBER_NUMBER),
};

static const struct member image_members[] = {
    MEMBER(image, key.name, MEMBER_TEXT),
    MEMBER(image, key.identity, MEMBER_TEXT),
    MEMBER(image, path, MEMBER_TEXT),
    MEMBER(image, build_id, MEMBER_TEXT),
    MEMBER(image, kind, MEMBER_ENUM, IMAGE_JIT),
    MEMBER(image, stamp, MEMBER_NUMBER),
};

static const struct member symbol_members[] = {
    MEMBER(symbol, key.image, MEMBER_ID, TABLE_IMAGES),
    MEMBER(symbol, key.raw_name, MEMBER_TEXT),
    MEMBER(symbol, key.start, MEMBER_DELTA),
    MEMBER(symbol, size, MEMBER_NUMBER),
    MEMBER(symbol, kind, MEMBER_ENUM, SYMBOL_INLINED),
};

static const struct member file_members[] = {
    MEMBER(source_file, key, MEMBER_TEXT),
    MEMBER(source_file, size, MEMBER_NUMBER),
    MEMBER(source_file, hash, MEMBER_NUMBER),
};

static const struct member location_members[] = {
    MEMBER(location, key.symbol, MEMBER_ID, TABLE_SYMBOLS),
    MEMBER(location, key.file, MEMBER_ID, TABLE_FILES),
    MEMBER(location, key.line, MEMBER_DELTA),
    MEMBER(location, key.outer, MEMBER_ID, TABLE_LOCATIONS),
};

#define APPENDED(type, members) sizeof(struct type), 0, members, COUNT_OF(members)
#define KEYED(type, members) sizeof(struct type), SIZE_OF(type, key), members, COUNT_OF(members)

const struct schema schemas[TABLES_WITH_IDS] = {
    [TABLE_ORIGINS] = {0, APPENDED(origin, origin_members)},
    [TABLE_PROCESSES] = {1, APPENDED(process, process_members)},
    [TABLE_THREADS] = {1, APPENDED(thread, thread_members)},
    [TABLE_EVENTS] = {0, KEYED(event, event_members)},
    [TABLE_POINTS] = {1},
    [TABLE_IMAGES] = {1, KEYED(image, image_members)},
    [TABLE_SYMBOLS] = {SYMBOL_TRUNCATED + 1, KEYED(symbol, symbol_members)},
    [TABLE_FILES] = {1, KEYED(source_file, file_members)},
    [TABLE_LOCATIONS] = {1, KEYED(location, location_members)},
    [TABLE_FRAMES] = {FRAME_TRUNCATED + 1},
    [TABLE_STACKS] = {STACK_TRUNCATED + 1},
    [TABLE_COMMS] = {1},
};

#define ROWS(name) ((struct rows){(char *)dict->name.at, dict->name.count})

struct rows schema_rows(const struct dict *dict, enum table_kind table) {
    const struct rows rows[TABLES_WITH_IDS] = {
        [TABLE_ORIGINS] = ROWS(origins),     [TABLE_PROCESSES] = ROWS(processes),
        [TABLE_THREADS] = ROWS(threads),     [TABLE_EVENTS] = ROWS(events),
        [TABLE_POINTS] = ROWS(points),       [TABLE_IMAGES] = ROWS(images),
        [TABLE_SYMBOLS] = ROWS(symbols),     [TABLE_FILES] = ROWS(files),
        [TABLE_LOCATIONS] = ROWS(locations), [TABLE_FRAMES] = ROWS(frames),
        [TABLE_STACKS] = ROWS(stacks),
    };
    return rows[table];
}

static inline __attribute__((always_inline)) uint32_t
add_keyed(struct map *map, const struct schema *schema, const union row *row) {
    size_t known = map->count;
    char *entry = map_find_or_add(map, row, schema->key_size, schema->row_size);
    if (map->count > known)
        memcpy(entry, row, schema->row_size);
    return (uint32_t)((size_t)(entry - (char *)map->entries) / schema->row_size);
}

uint32_t schema_add_row(struct dict *dict, enum table_kind table, const union row *row) {
    switch (table) {
    case TABLE_ORIGINS:
        return dict_add_origin(dict, row->origin);
    case TABLE_PROCESSES:
        return dict_add_process(dict, row->process);
    case TABLE_THREADS:
        return dict_add_thread(dict, row->thread);
    case TABLE_EVENTS:
        return add_keyed(&dict->events.raw, &schemas[TABLE_EVENTS], row);
    case TABLE_IMAGES:
        return add_keyed(&dict->images.raw, &schemas[TABLE_IMAGES], row);
    case TABLE_SYMBOLS:
        return add_keyed(&dict->symbols.raw, &schemas[TABLE_SYMBOLS], row);
    case TABLE_FILES:
        return add_keyed(&dict->files.raw, &schemas[TABLE_FILES], row);
    default:
        return add_keyed(&dict->locations.raw, &schemas[TABLE_LOCATIONS], row);
    }
}
