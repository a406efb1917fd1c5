#include "resolve/names/jitdump.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "base/text.h"

/* No machine has been up for 30 years, so such a time is a date. */
#define UPTIME_LIMIT_NS (1000000000 * (uint64_t)NS_PER_S)

enum {
    MAGIC = 0x4A695444,
    HEADER_SIZE = 40,
    PREFIX_SIZE = 16,
    HAS_PROCESSOR_CLOCK = 1,
    RECORD_READ_LIMIT = 4096, /* a longer name is cut */
};

enum {
    CODE_LOAD,
    CODE_MOVE,
};

bool jitdump_is_path(const char *path) {
    return !fnmatch("jit-[0-9]*.dump", text_base_name(path), 0);
}

static bool parse_header(struct jitdump *dump, struct cursor bytes) {
    if (bytes.left < HEADER_SIZE)
        return false;
    uint32_t magic = cursor_u32(&bytes);
    cursor_u32(&bytes); /* the version; both have the same records */
    dump->offset = cursor_u32(&bytes);
    cursor_bytes(&bytes, 20); /* the processor, padding, the pid and a time */
    dump->is_untimed = cursor_u64(&bytes) & HAS_PROCESSOR_CLOCK;
    dump->is_damaged = magic != MAGIC || dump->offset < HEADER_SIZE;
    return !dump->is_damaged;
}

static void parse_code(struct jitdump *dump, uint32_t kind, struct cursor body) {
    cursor_bytes(&body, 16); /* the pid, the tid, and the address a second time */
    const struct jit_entry *moved =
        kind == CODE_MOVE ? jit_map_find(&dump->map, cursor_u64(&body)) : NULL;
    struct jit_entry entry = {.start = cursor_u64(&body)};
    entry.size = cursor_u64(&body);
    cursor_u64(&body); /* a serial number */
    if (body.failed)
        return;
    AUTO_FREE char *name = kind == CODE_LOAD ? xstrndup((const char *)body.at, body.left)
                                             : xstrdup(moved ? moved->name : "[jit]");
    entry.name = name;
    entry.made =
        dump->is_untimed ? JIT_ANY_TIME : (struct jit_period){dump->last_ns, dump->last_ns};
    jit_map_add(&dump->map, entry);
}

bool jitdump_parse(struct jitdump *dump, struct cursor bytes) {
    if (!dump->offset && !dump->is_damaged)
        return parse_header(dump, bytes);
    uint64_t before = dump->offset;
    while (!dump->is_damaged && bytes.left >= PREFIX_SIZE) {
        uint32_t kind = cursor_u32(&bytes), size = cursor_u32(&bytes);
        uint64_t time_ns = cursor_u64(&bytes);
        dump->is_damaged = size < PREFIX_SIZE;
        size_t wanted = MIN(size - PREFIX_SIZE, RECORD_READ_LIMIT);
        if (dump->is_damaged || bytes.left < wanted)
            break;
        if (kind == CODE_LOAD || kind == CODE_MOVE) {
            dump->is_untimed |= !time_ns || time_ns > UPTIME_LIMIT_NS;
            dump->last_ns = MAX(dump->last_ns, time_ns);
            parse_code(dump, kind, cursor_over(bytes.at, wanted));
        }
        cursor_bytes(&bytes, size - PREFIX_SIZE);
        dump->offset += size;
    }
    return dump->offset > before;
}
