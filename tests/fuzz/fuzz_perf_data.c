#include "importing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    import_bytes(import_perf_data, bytes, size);
    return 0;
}
