/* The small inputs that names come from: JIT maps, kallsyms, line programs and mangled names. */
#include "object/demangle.h"
#include "object/line_program.h"
#include "resolve/names/jit_map.h"
#include "resolve/names/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    AUTO(jit_map_deinit) struct jit_map map = {0};
    jit_map_parse(&map, (const char *)bytes, size, JIT_ANY_TIME);
    vec_each (entry, &map.entries)
        if (!jit_map_find(&map, entry->start + entry->size - 1))
            abort();

    AUTO(vec_free) line_row_list rows = {0};
    line_program_run(cursor_over(bytes, size), &rows);
    for (size_t i = 1; i < rows.count; i++)
        if (rows.at[i - 1].addr >= rows.at[i].addr)
            abort();

    struct buffer text = {0};
    buffer_bytes(&text, bytes, size);
    free(demangle(buffer_string(&text)));
    AUTO(kallsyms_deinit) struct kallsyms symbols;
    kallsyms_init(&symbols, &text);
    return 0;
}
