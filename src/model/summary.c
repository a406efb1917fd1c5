#include "model/summary.h"

#include "base/text.h"

char *summary_describe(const struct dict *dict) {
    size_t pooled = 0, all = dict->origins.count;
    vec_each (origin, &dict->origins)
        pooled += (origin->flags & ORIGIN_POOLED) != 0;
    AUTO_FREE char *threads =
        pooled ? xasprintf(
                     ". It has threads for %zu of its %zu ranks, the slowest, which --rank, --pid "
                     "and --tid can choose; those of the other %zu are pooled",
                     all - pooled, all, pooled)
               : xstrdup("");
    return xasprintf("this is a summary: it has every total, but no times, single waits, phases, "
                     "speed-ups, spans or pairs of ranks%s",
                     threads);
}
