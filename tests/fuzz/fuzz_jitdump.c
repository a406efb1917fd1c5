/* A jitdump file, read block by block, and the names that it gives over time. */
#include "resolve/names/jitdump.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct jitdump dump = {0};
    while (dump.offset < size &&
           jitdump_parse(&dump, cursor_over(bytes + dump.offset,
                                            MIN(size - dump.offset, JITDUMP_BLOCK_SIZE))))
        ;
    vec_each (entry, &dump.map.entries) {
        struct jit_answer answer = jit_map_name(&dump.map, entry->start, entry->made);
        if (!answer.name && !answer.has_rivals)
            abort();
    }
    jit_map_deinit(&dump.map);
    return 0;
}
