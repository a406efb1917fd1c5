/* What llvm-mca prints. */
#include "load/llvm_mca.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *report = xstrndup((const char *)data, size);
    llvm_mca_parse(report);
    return 0;
}
