#include "object/build_id.h"

#include <elf.h>

#include "base/buffer.h"

enum {
    PERF_DIGITS = 40,
    SIZE_LIMIT = 64
};

char *build_id_text(const uint8_t *bytes, size_t size) {
    if (!size)
        return NULL;
    char *text = xcalloc(2 * size + 1, 1);
    for (size_t i = 0; i < 2 * size; i++)
        text[i] = "0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    return text;
}

char *build_id_in_notes(struct cursor notes) {
    while (notes.left) {
        uint64_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_bytes(&notes, roundup(name_size, 4));
        const uint8_t *bytes = cursor_bytes(&notes, size);
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
            !memcmp(name, ELF_NOTE_GNU, name_size) && size <= SIZE_LIMIT)
            return build_id_text(bytes, size);
        cursor_bytes(&notes, -size % 4);
    }
    return NULL;
}

bool build_id_matches(const char *recorded, const char *actual) {
    if (!recorded || !actual)
        return false;
    if (strlen(recorded) != PERF_DIGITS)
        return !strcmp(recorded, actual);
    size_t common = MIN(strlen(actual), PERF_DIGITS);
    return !strncmp(recorded, actual, common) && !recorded[common + strspn(recorded + common, "0")];
}
