/* An ELF file: its symbols, stubs, unwind ranges, IFUNCs, jump tables and DWARF. */
#include "object/functions.h"
#include "object/jump_tables.h"
#include "object/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct object *object = NULL;
    error_destroy(object_open_memory(xmemdup(bytes, size), size, "/nowhere/input", &object));
    if (!object)
        return 0;
    const char *problem;
    struct lines *lines = lines_of(object, &problem);
    struct functions *functions = functions_create(object);
    AUTO(vec_free) place_list places = {0};
    for (uint64_t addr = 0; addr < 0x2000; addr += 13) {
        struct function found;
        if (functions_find(functions, addr, &found) && !function_covers(&found, addr))
            abort();
        if (lines && lines_find(lines, addr, &places) <= addr)
            abort();
    }
    AUTO(vec_free) jump_case_list cases = {0};
    jump_tables_read(object, cursor_over(bytes, MIN(size, 0x2000)), 0, &cases);
    functions_destroy(functions);
    object_destroy(object);
    return 0;
}
