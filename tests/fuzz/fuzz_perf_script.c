#include "importing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    import_bytes(import_script, bytes, size);
    return 0;
}
