#include "base/text.h"
#include "resolve/tasks/launcher.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input is an environment, with a variable on each line. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = xstrndup(size ? (const char *)data : "", size);
    AUTO(text_list_free) owned_text_list variables = {0};
    text_split(text, "\n", &variables);
    vec_push(&variables, NULL);
    struct launcher launcher;
    if (launcher_detect(variables.at, 0, &launcher) && !launcher_node_sharers(&launcher, 256))
        abort();
    return 0;
}
