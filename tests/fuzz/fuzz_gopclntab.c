/* An ELF file with the table of a Go program. */
#include "object/gopclntab.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct object *object = NULL;
    error_destroy(object_open_memory(xmemdup(bytes, size), size, "/nowhere/input", &object));
    const struct gopclntab *table = object ? gopclntab_of(object) : NULL;
    AUTO(vec_free) function_list functions = {0};
    AUTO(vec_free) place_list places = {0};
    if (table)
        gopclntab_list(table, &functions);
    for (size_t i = 0; i < MIN(functions.count, 64); i++) {
        for (uint64_t addr = functions.at[i].start, n = 0; n < 64; n++, addr += 3) {
            struct go_frame frame;
            if (gopclntab_frame(table, addr, &frame) && (addr < frame.start || addr >= frame.end))
                abort();
            uint64_t end = gopclntab_places(table, addr, &places);
            if (end && end <= addr)
                abort();
        }
    }
    object_destroy(object);
    return 0;
}
