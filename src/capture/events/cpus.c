#include "capture/events/cpus.h"

#include <sched.h>

#include "base/file.h"
#include "base/text.h"

enum {
    CPU_LIMIT = 8192,
};

typedef cpu_set_t cpu_mask[CPU_LIMIT / CPU_SETSIZE];

static void append_mask(const cpu_set_t *mask, u32_list *ret) {
    for (uint32_t cpu = 0; cpu < CPU_LIMIT; cpu++)
        if (CPU_ISSET_S(cpu, sizeof(cpu_mask), mask))
            vec_push(ret, cpu);
}

bool cpus_parse(const char *text, u32_list *ret) {
    AUTO(text_list_free) owned_text_list ranges = {0};
    cpu_mask mask = {0};
    text_split(text, ",", &ranges);
    vec_each (range, &ranges) {
        uint64_t first, last;
        if (!text_to_range(*range, &first, &last) || last >= CPU_LIMIT)
            return false;
        for (uint64_t cpu = first; cpu <= last; cpu++)
            CPU_SET_S(cpu, sizeof mask, mask);
    }
    append_mask(mask, ret);
    return ranges.count;
}

void cpus_online(u32_list *ret) {
    AUTO_FREE char *text = file_text("/sys/devices/system/cpu/online");
    if (!text || !cpus_parse(text, ret))
        cpus_reachable(ret);
}

void cpus_allowed(u32_list *ret) {
    cpu_mask mask = {0};
    sched_getaffinity(0, sizeof mask, mask);
    append_mask(mask, ret);
}

/* Asking for every CPU gives those of the cpuset. */
void cpus_reachable(u32_list *ret) {
    cpu_mask before = {0}, every;
    memset(every, 0xff, sizeof every);
    sched_getaffinity(0, sizeof before, before);
    sched_setaffinity(0, sizeof every, every);
    cpus_allowed(ret);
    sched_setaffinity(0, sizeof before, before);
}

bool cpus_contain(const u32_list *cpus, uint32_t cpu) {
    vec_each (member, cpus)
        if (*member == cpu)
            return true;
    return false;
}
