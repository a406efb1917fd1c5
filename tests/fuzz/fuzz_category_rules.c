/* A user's file of category rules. */
#include "analysis/categories/category_rules.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    AUTO(category_rules_deinit) struct category_rules rules = {0};
    error_destroy(category_rules_parse(&rules, (const char *)bytes, size));
    AUTO_FREE char *name = xstrndup((const char *)bytes, MIN(size, 100));
    category_rules_find_library(&rules, name);
    category_rules_find_function(&rules, name);
    category_rules_find_libc(&rules, name);
    return 0;
}
