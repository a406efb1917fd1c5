#include "capture/events/pfm.h"

/* libpfm ships its own copy of the kernel's header; this keeps it out. */
#define __PERFMON_PERF_EVENT_H__ // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <perfmon/pfmlib_perf_event.h>

#include "base/buffer.h"

const char *pfm_encode(const char *spelling, struct event_request *ret, bool *known) {
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t encoding = {.attr = &attr, .size = sizeof encoding};
    int status = pfm_initialize();
    if (status == PFM_SUCCESS)
        status =
            pfm_get_os_event_encoding(spelling, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
    *known = status == PFM_SUCCESS || status == PFM_ERR_UMASK || status == PFM_ERR_ATTR ||
             status == PFM_ERR_ATTR_VAL || status == PFM_ERR_FEATCOMB;
    if (status != PFM_SUCCESS)
        return pfm_strerror(status);
    ret->attr.type = attr.type;
    ret->attr.config = attr.config;
    ret->attr.config1 = attr.config1;
    pfm_event_info_t info = {.size = sizeof info};
    if (pfm_get_event_info(encoding.idx, PFM_OS_NONE, &info) == PFM_SUCCESS)
        ret->description = xstrdup(info.desc);
    return NULL;
}

static void append_masks(const pfm_event_info_t *event, struct buffer *out) {
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
            buffer_printf(out, "%s:%s", out->count ? " " : "", mask.name);
    }
}

void pfm_each_event(void (*visit)(void *context, const char *name, const char *masks,
                                  const char *description),
                    void *context) {
    if (pfm_initialize() != PFM_SUCCESS)
        return;
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index)) {
            pfm_event_info_t event = {.size = sizeof event};
            AUTO(buffer_deinit) struct buffer masks = {0};
            if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
                continue;
            append_masks(&event, &masks);
            visit(context, event.name, buffer_string(&masks), event.desc);
        }
    }
}
