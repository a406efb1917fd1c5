#include "capture/events/event_spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static pmu_list pmus;
    if (!pmus.count)
        pmu_list_load(PMU_ROOT, &pmus);
    AUTO_FREE char *list = xstrndup(size ? (const char *)data : "", size);
    AUTO(request_list_free) request_list requests = {0};
    AUTO(text_list_free) owned_text_list tracepoints = {0};
    error_destroy(event_spec_parse(list, &pmus, &requests, &tracepoints));
    return 0;
}
