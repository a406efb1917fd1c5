/* How library code tells a waiting user about long work, without printing. */
#pragma once
#include <stdint.h>

/* Called often, from the thread that started the work. `total` is 0 when it is not known. */
typedef void (*progress_fn)(const char *doing, uint64_t done, uint64_t total);

static inline void progress_tell(progress_fn progress, const char *doing, uint64_t done,
                                 uint64_t total) {
    if (progress)
        progress(doing, done, total);
}
